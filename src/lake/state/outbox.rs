//! Notes of what other systems still have to be told.
//!
//! A note is stored before the change that it is about and deleted after the telling, so no crash loses
//! one, and a system that is away holds up no payload.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::markers::Markers;
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::{Digest, Source};
use crate::base::json;
use crate::lake::clock::parse_seconds;
use crate::lake::keys;
use crate::lake::objects::{Objects, concurrently};
use crate::lake::store::Body;
use crate::tables::bill_lines;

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

impl ChangedDay {
    fn body(&self) -> Body {
        Body::Bytes(json::to_bytes(self).into())
    }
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

pub struct Outbox {
    objects: Objects,
    /// The queues that get a note of each changed day.
    followers: Vec<Queue>,
    /// Tells this process's notes from others'.
    process: String,
    news: watch::Sender<()>,
}

impl Outbox {
    pub(in crate::lake) fn new(objects: Objects, followers: Vec<Queue>) -> Self {
        Self {
            process: objects.clock.unique_name(),
            objects,
            followers,
            news: watch::Sender::default(),
        }
    }

    /// Changes when a note of this process becomes ready.
    pub fn news(&self) -> watch::Receiver<()> {
        self.news.subscribe()
    }

    pub(in crate::lake) fn announce_news(&self) {
        self.news.send_replace(());
    }

    /// Tells each follower that a table's day is about to change. The notes are open while `work` has a marker.
    pub(in crate::lake) async fn note_change(
        &self,
        change: &ChangedDay,
        table: &str,
        work: Digest,
    ) -> Result<()> {
        let mut queues = self.followers.clone();
        if table == bill_lines::NAME {
            // Events are about clusters, and the source of a bill's lines is an account.
            queues.retain(|&queue| queue != Queue::Events);
        }
        concurrently(
            queues
                .into_iter()
                .map(|queue| self.put(queue, work, change.body())),
        )
        .await?;
        Ok(())
    }

    /// Has Trino's partitions compared with the lake although nothing changed, if Trino follows it.
    pub async fn remind_trino(&self, change: &ChangedDay) -> Result<()> {
        if self.followers.contains(&Queue::Trino) {
            self.post(Queue::Trino, change.body()).await?;
        }
        Ok(())
    }

    /// Adds a note that is ready at once.
    pub async fn post(&self, queue: Queue, body: Body) -> Result<()> {
        let no_work = Digest::default();
        self.put(queue, no_work, body).await?;
        self.announce_news();
        Ok(())
    }

    async fn put(&self, queue: Queue, work: Digest, body: Body) -> Result<()> {
        let time = self.objects.clock.now().timestamp();
        let unique = self.objects.clock.unique_name();
        let key = format!("{}{time}.{}.{work}.{unique}", queue.prefix(), self.process);
        self.objects.store.put(&key, body).await
    }

    /// A queue's notes, oldest first.
    pub async fn notes(&self, queue: Queue, markers: &Markers) -> Result<Vec<Note>> {
        let keys = self.objects.store.list(&queue.prefix()).await?;
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        // Listed second: a note's marker is older than the note, so one that is missing now is released.
        let open_work: BTreeSet<String> = markers
            .leftovers()
            .await?
            .into_iter()
            .map(|work| work.id)
            .collect();
        Ok(keys
            .iter()
            .filter_map(|key| self.note_of(key, &open_work))
            .collect())
    }

    fn note_of(&self, key: &str, open_work: &BTreeSet<String>) -> Option<Note> {
        let parts: Vec<&str> = keys::name(key).split('.').collect();
        let [time, process, work, _unique] = parts[..] else {
            return None;
        };
        let age = self.objects.clock.now() - parse_seconds(time)?;
        Some(Note {
            key: key.to_owned(),
            age: age.abs().to_std().unwrap_or_default(),
            is_own: process == self.process,
            is_open: open_work.contains(work),
        })
    }

    /// What a note says, or `None` if another process has dealt with it meanwhile.
    pub async fn changed_day(&self, note: &Note) -> Result<Option<ChangedDay>> {
        self.objects.get_json(&note.key).await
    }

    /// Makes a note's content readable at `to`, if it is still there.
    pub async fn fetch(&self, note: &Note, to: &Path) -> Result<bool> {
        self.objects.store.fetch(&note.key, to).await
    }

    /// Deletes notes that have been acted on, except those that are open.
    pub async fn dismiss(&self, notes: &[Note]) -> Result<()> {
        let closed = notes.iter().filter(|note| !note.is_open);
        self.objects
            .delete_all(closed.map(|note| note.key.clone()).collect())
            .await
    }
}
