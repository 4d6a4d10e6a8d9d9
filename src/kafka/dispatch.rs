//! Works off the lake's outbox. Each queue has its own loop, so one system's outage delays no other.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use tokio::time::Instant;

use super::backoff::Backoff;
use super::handler::Handler;
use super::message::DayChanged;
use crate::base::error::{Error, Result};
use crate::lake::{ChangedDay, Lake, Note, Queue};
use crate::sinks::ros::RosBucket;
use crate::sinks::trino::Trino;

pub enum Recipient {
    Trino(Box<Trino>),
    Events { topic: String },
    Ros { bucket: Box<RosBucket>, topic: String },
}

/// What this process has tried with a note that is still there.
enum Tried {
    Failed(Backoff, Instant),
    WhileOpen,
}

/// A young note is its writer's to deal with. An open one is acted on early in case its writer has
/// crashed, and once more when it closes.
fn is_due(note: &Note, tried: Option<&Tried>, patience: Duration) -> bool {
    match tried {
        Some(&Tried::Failed(_, next)) => next <= Instant::now(),
        Some(Tried::WhileOpen) => !note.is_open,
        // A note's time is rounded down to the second.
        None => (note.is_own && !note.is_open) || note.age >= patience + Duration::from_secs(1),
    }
}

impl Recipient {
    fn queue(&self) -> Queue {
        match self {
            Self::Trino(_) => Queue::Trino,
            Self::Events { .. } => Queue::Events,
            Self::Ros { .. } => Queue::Ros,
        }
    }

    /// Never returns.
    pub async fn serve(&self, handler: &Handler, interval: Duration) {
        let (lake, queue) = (&handler.pipeline.lake, self.queue());
        let mut news = lake.outbox_news();
        let mut tried: HashMap<String, Tried> = HashMap::new();
        loop {
            let mut next_round = Instant::now() + interval;
            // The sweep reports a lake that is away.
            if let Ok(notes) = lake.notes(queue).await {
                handler.metrics.outbox_listed(queue, &notes);
                tried = notes
                    .iter()
                    .filter_map(|note| tried.remove_entry(&note.key))
                    .collect();
                let due = notes
                    .into_iter()
                    .filter(|note| is_due(note, tried.get(&note.key), interval));
                for (change, notes) in self.batches(lake, due.collect()).await {
                    let told = async { self.tell(handler, change?, &notes[0]).await };
                    let result = async {
                        told.await?;
                        lake.dismiss(&notes).await
                    }
                    .await;
                    self.record(handler, result, notes, &mut tried);
                }
                let retries = tried.values().filter_map(|tried| match tried {
                    Tried::Failed(_, next) => Some(*next),
                    Tried::WhileOpen => None,
                });
                next_round = retries.fold(next_round, Instant::min);
            }
            drop(tokio::time::timeout_at(next_round, news.changed()).await);
        }
    }

    /// Notes that one telling settles: a source's for Trino, and a day's for events.
    async fn batches(&self, lake: &Lake, notes: Vec<Note>) -> Vec<(Result<Option<ChangedDay>>, Vec<Note>)> {
        let (mut batches, mut alike) = (Vec::new(), BTreeMap::new());
        for note in notes {
            let change = if self.queue() == Queue::Ros {
                Ok(None)
            } else {
                lake.changed_day(&note).await
            };
            let subject = change.as_ref().ok().and_then(Option::as_ref).map(|change| {
                (
                    change.source.clone(),
                    (self.queue() == Queue::Events).then_some(change.day),
                )
            });
            let place = subject.map_or(batches.len(), |subject| {
                *alike.entry(subject).or_insert(batches.len())
            });
            if place == batches.len() {
                batches.push((change, Vec::new()));
            }
            batches[place].1.push(note);
        }
        batches
    }

    async fn tell(&self, handler: &Handler, change: Option<ChangedDay>, note: &Note) -> Result<()> {
        let (lake, producer) = (&handler.pipeline.lake, &handler.producer);
        match (self, change) {
            (Self::Trino(trino), Some(change)) => trino.register(lake, &change.source).await,
            (Self::Events { topic }, Some(change)) => {
                let event = DayChanged::new(&lake.registered(&change.source).await?, change.day);
                producer
                    .send(topic, None, &event)
                    .await
                    .map_err(Error::unavailable)
            }
            (Self::Ros { bucket, topic }, _) => match bucket.ship(lake, note).await? {
                Some(event) => producer
                    .send(topic, None, &event)
                    .await
                    .map_err(Error::unavailable),
                None => Ok(()),
            },
            (Self::Trino(_) | Self::Events { .. }, None) => Ok(()),
        }
    }

    fn record(
        &self,
        handler: &Handler,
        result: Result<()>,
        notes: Vec<Note>,
        tried: &mut HashMap<String, Tried>,
    ) {
        let Err(error) = result else {
            handler.metrics.outbox_told(self.queue(), &notes);
            return tried.extend(notes.into_iter().map(|note| (note.key, Tried::WhileOpen)));
        };
        let mut backoff = match tried.remove(&notes[0].key) {
            Some(Tried::Failed(backoff, _)) => backoff,
            Some(Tried::WhileOpen) | None => Backoff::new(handler.retry),
        };
        let wait = backoff.next_wait();
        handler.metrics.outbox_failed(self.queue(), &error, wait);
        let next = Instant::now() + wait;
        tried.extend(
            notes
                .into_iter()
                .map(|note| (note.key, Tried::Failed(backoff.clone(), next))),
        );
    }
}
