//! Notes of what other systems still have to be told.
//!
//! A note is stored before the change that it is about and deleted after the telling, so no crash loses
//! one, and a system that is away holds up no payload.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use chrono::DateTime;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::{Lake, concurrently, keys};
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::{Digest, Source};
use crate::base::json;
use crate::bills;
use crate::lake::store::Body;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Queue {
    Trino,
    Events,
    Ros,
}

impl Queue {
    pub const ALL: [Self; 3] = [Self::Trino, Self::Events, Self::Ros];

    fn prefix(self) -> String {
        format!("{}{}/", keys::outbox(), json::name_of(&self))
    }
}

/// The content of a note for Trino or the events topic.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ChangedDay {
    #[serde(flatten)]
    pub source: Source,
    pub day: Day,
}

#[derive(Debug, Clone)]
pub struct Note {
    pub key: String,
    pub age: Duration,
    /// This process wrote it.
    pub is_own: bool,
    /// Its writer may still change the day, so the note must stay even after it is acted on.
    pub is_open: bool,
}

#[derive(Default)]
pub(super) struct Outbox {
    /// The queues that get a note of each changed day.
    followers: Vec<Queue>,
    process: String,
    news: watch::Sender<()>,
}

impl Outbox {
    pub fn ring(&self) {
        self.news.send_replace(());
    }
}

impl Lake {
    pub fn followed_by(mut self, followers: Vec<Queue>) -> Self {
        self.outbox = Outbox {
            followers,
            process: self.ambient.unique_name(),
            ..Outbox::default()
        };
        self
    }

    /// Changes when a note of this process becomes ready.
    pub fn outbox_news(&self) -> watch::Receiver<()> {
        self.outbox.news.subscribe()
    }

    /// `work` is the id of the marker that covers the change.
    pub(super) async fn note_change(&self, change: &ChangedDay, table: &str, work: Digest) -> Result<()> {
        let body = || Body::Bytes(json::to_bytes(change).into());
        // Events are about clusters, and the source of a bill's lines is an account.
        let queues = self
            .outbox
            .followers
            .iter()
            .filter(|&&queue| queue != Queue::Events || table != bills::TABLE);
        let notes = queues.map(|&queue| self.put_note(queue, Some(work), body()));
        concurrently(notes).await.map(drop)
    }

    /// Has Trino's partitions compared with the lake although nothing changed, if Trino follows it.
    pub async fn remind_trino(&self, change: &ChangedDay) -> Result<()> {
        if self.outbox.followers.contains(&Queue::Trino) {
            self.post(Queue::Trino, Body::Bytes(json::to_bytes(change).into()))
                .await?;
        }
        Ok(())
    }

    /// Adds a note that is ready at once.
    pub async fn post(&self, queue: Queue, body: Body) -> Result<()> {
        self.put_note(queue, None, body)
            .await
            .map(|()| self.outbox.ring())
    }

    async fn put_note(&self, queue: Queue, work: Option<Digest>, body: Body) -> Result<()> {
        let (time, unique) = (self.ambient.now().timestamp(), self.ambient.unique_name());
        let (process, work) = (&self.outbox.process, work.unwrap_or_default());
        self.store
            .put(
                &format!("{}{time}.{process}.{work}.{unique}", queue.prefix()),
                body,
            )
            .await
    }

    /// Oldest first.
    pub async fn notes(&self, queue: Queue) -> Result<Vec<Note>> {
        let keys = self.store.list(&queue.prefix()).await?;
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        // Listed second: a note's marker is older than the note, so one that is missing now is released.
        let open: BTreeSet<String> = self.leftovers().await?.into_iter().map(|work| work.id).collect();
        let note = |key: &String| {
            let [time, process, work, _] = keys::name(key).split('.').collect::<Vec<_>>()[..] else {
                return None;
            };
            let age = self.ambient.now() - DateTime::from_timestamp(time.parse().ok()?, 0)?;
            Some(Note {
                key: key.clone(),
                age: age.abs().to_std().unwrap_or_default(),
                is_own: process == self.outbox.process,
                is_open: open.contains(work),
            })
        };
        Ok(keys.iter().filter_map(note).collect())
    }

    /// `None` if another process has dealt with the note meanwhile.
    pub async fn changed_day(&self, note: &Note) -> Result<Option<ChangedDay>> {
        self.get_json(&note.key).await
    }

    pub async fn fetch_note(&self, note: &Note, to: &Path) -> Result<bool> {
        self.store.fetch(&note.key, to).await
    }

    /// For notes that have been acted on.
    pub async fn dismiss(&self, notes: &[Note]) -> Result<()> {
        self.delete_all(
            notes
                .iter()
                .filter(|note| !note.is_open)
                .map(|note| note.key.clone())
                .collect(),
        )
        .await
    }
}
