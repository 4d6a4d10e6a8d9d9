//! Works off the lake's outbox. Each queue has its own loop, so one system's outage delays no other.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use tokio::time::Instant;

use super::backoff::Backoff;
use super::service::Service;
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::Source;
use crate::base::json;
use crate::lake::{ChangedDay, Lake, Note, Queue};
use crate::sinks::events::{DayChanged, Publisher};
use crate::sinks::ros::RosBucket;
use crate::sinks::trino::Trino;

/// A system that is told of one queue's notes.
pub enum Recipient {
    Trino(Box<Trino>),
    Events { topic: String },
    Ros { bucket: Box<RosBucket>, topic: String },
}

impl Recipient {
    fn queue(&self) -> Queue {
        match self {
            Self::Trino(_) => Queue::Trino,
            Self::Events { .. } => Queue::Events,
            Self::Ros { .. } => Queue::Ros,
        }
    }

    pub async fn dispatch_forever(&self, service: &Service, publisher: &dyn Publisher) {
        let mut dispatcher = Dispatcher {
            recipient: self,
            service,
            publisher,
            tried: HashMap::new(),
        };
        let mut news = service.pipeline.lake.outbox.news();
        loop {
            let next_round = dispatcher.run_once().await;
            tokio::select! {
                _ = news.changed() => {}
                () = tokio::time::sleep_until(next_round) => {}
            }
        }
    }
}

/// Registers with Trino, once, what this command or an earlier one changed.
pub async fn register_with_trino(lake: &Lake, trino: &Trino) -> Result<()> {
    let notes = lake.outbox.notes(Queue::Trino, &lake.markers).await?;
    // One organisation's broken table must not keep the others' from being registered.
    let mut outcome = Ok(());
    for batch in batches(lake, Queue::Trino, notes).await {
        let Some(change) = batch.change? else { continue };
        match trino.register(&lake.reader, &change.source).await {
            Ok(()) => lake.outbox.dismiss(&batch.notes).await?,
            Err(error) => outcome = Err(error),
        }
    }
    outcome
}

/// What this process has tried with a note that is still there.
enum Tried {
    Failed { backoff: Backoff, next_attempt: Instant },
    WhileOpen,
}

/// A young note is its writer's to deal with. An open one is acted on early in case its writer has
/// crashed, and once more when it closes.
fn is_due(note: &Note, tried: Option<&Tried>, patience: Duration) -> bool {
    match tried {
        Some(Tried::Failed { next_attempt, .. }) => *next_attempt <= Instant::now(),
        Some(Tried::WhileOpen) => !note.is_open,
        // A note's time is rounded down to the second.
        None => (note.is_own && !note.is_open) || note.age >= patience + Duration::from_secs(1),
    }
}

/// Notes that one telling settles.
struct NoteBatch {
    /// What they say. `None` for a shipment, and for a note that another process has dealt with.
    change: Result<Option<ChangedDay>>,
    notes: Vec<Note>,
}

/// Groups a source's notes for Trino, and a day's for events. Any other note stands alone.
async fn batches(lake: &Lake, queue: Queue, notes: Vec<Note>) -> Vec<NoteBatch> {
    let mut batches: Vec<NoteBatch> = Vec::new();
    let mut position_of: BTreeMap<(Source, Option<Day>), usize> = BTreeMap::new();
    for note in notes {
        let change = match queue {
            Queue::Trino | Queue::Events => lake.outbox.changed_day(&note).await,
            Queue::Ros => Ok(None),
        };
        if let Ok(Some(change)) = &change {
            let day = (queue == Queue::Events).then_some(change.day);
            let position = *position_of
                .entry((change.source.clone(), day))
                .or_insert(batches.len());
            if let Some(batch) = batches.get_mut(position) {
                batch.notes.push(note);
                continue;
            }
        }
        batches.push(NoteBatch {
            change,
            notes: vec![note],
        });
    }
    batches
}

struct Dispatcher<'a> {
    recipient: &'a Recipient,
    service: &'a Service,
    publisher: &'a dyn Publisher,
    /// By the note's key.
    tried: HashMap<String, Tried>,
}

impl Dispatcher<'_> {
    /// Acts on the notes that are due, and returns when to look again.
    async fn run_once(&mut self) -> Instant {
        let lake = &self.service.pipeline.lake;
        let queue = self.recipient.queue();
        let interval = self.service.config.sweep_interval;
        let mut next_round = Instant::now() + interval;
        let Ok(mut notes) = lake.outbox.notes(queue, &lake.markers).await else {
            // The sweep reports a lake that is away.
            return next_round;
        };
        self.service.metrics.outbox_listed(queue, &notes);
        self.tried = notes
            .iter()
            .filter_map(|note| self.tried.remove_entry(&note.key))
            .collect();
        notes.retain(|note| is_due(note, self.tried.get(&note.key), interval));
        for batch in batches(lake, queue, notes).await {
            let result = self.tell(&batch).await;
            self.record(result, batch.notes);
        }
        for tried in self.tried.values() {
            if let Tried::Failed { next_attempt, .. } = tried {
                next_round = next_round.min(*next_attempt);
            }
        }
        next_round
    }

    async fn tell(&self, batch: &NoteBatch) -> Result<()> {
        let lake = &self.service.pipeline.lake;
        match (self.recipient, batch.change.clone()?) {
            (Recipient::Trino(trino), Some(change)) => trino.register(&lake.reader, &change.source).await?,
            (Recipient::Events { topic }, Some(change)) => {
                let event = DayChanged::new(&lake.reader.sources.get(&change.source).await?, change.day);
                self.publisher.publish(topic, &json::to_bytes(&event)).await?;
            }
            (Recipient::Ros { bucket, topic }, _) => {
                if let Some(event) = bucket.ship(lake, &batch.notes[0]).await? {
                    self.publisher.publish(topic, &json::to_bytes(&event)).await?;
                }
            }
            (Recipient::Trino(_) | Recipient::Events { .. }, None) => {}
        }
        lake.outbox.dismiss(&batch.notes).await
    }

    fn record(&mut self, result: Result<()>, notes: Vec<Note>) {
        let queue = self.recipient.queue();
        let Err(error) = result else {
            self.service.metrics.outbox_told(queue, &notes);
            for note in notes {
                self.tried.insert(note.key, Tried::WhileOpen);
            }
            return;
        };
        let mut backoff = match self.tried.remove(&notes[0].key) {
            Some(Tried::Failed { backoff, .. }) => backoff,
            Some(Tried::WhileOpen) | None => Backoff::new(self.service.config.retry),
        };
        let wait = backoff.next_wait();
        self.service
            .metrics
            .outbox_failed(queue, &(self.service.pipeline.config.explain)(&error), wait);
        let next_attempt = Instant::now() + wait;
        for note in notes {
            self.tried.insert(
                note.key,
                Tried::Failed {
                    backoff: backoff.clone(),
                    next_attempt,
                },
            );
        }
    }
}
