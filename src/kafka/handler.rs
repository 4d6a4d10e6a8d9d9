//! Takes one message of ours to a durable outcome and a reply.

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures::FutureExt;
use tempfile::TempDir;
use tokio::sync::{OwnedSemaphorePermit, watch};
use tracing::{Instrument, field};

use super::backoff::{Backoff, RetryOptions, Verdict};
use super::crashes::{CrashRecord, GIVE_UP_AFTER};
use super::message::{Announcement, BadMessage, Reply, Validation};
use super::metrics::{Ending, Metrics, Retried};
use super::producer::Producer;
use super::slots::Slots;
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, OrgId};
use crate::ingest::pipeline::{Job, Pipeline};
use crate::lake::{Parked, ParkedAs};
use crate::usage::payload::{Input, Stage};

pub struct Received {
    body: Bytes,
    id: Digest,
    parsed: Result<Announcement, BadMessage>,
    pub sent: DateTime<Utc>,
}

impl Received {
    pub fn new(body: Bytes, recorded: Option<DateTime<Utc>>) -> Self {
        let parsed = Announcement::parse(&body);
        // Go writes year 1 for a time that was never set.
        let stated = parsed
            .as_ref()
            .ok()
            .and_then(|announcement| announcement.sent)
            .filter(|sent| sent.timestamp() > 0);
        let sent = stated
            .or(recorded)
            .map_or_else(Utc::now, |sent| sent.min(Utc::now()));
        Self {
            id: Digest::of(&body),
            body,
            parsed,
            sent,
        }
    }

    /// The request id and the organisation, as far as they can be read.
    fn names(&self) -> (Option<&str>, Option<&OrgId>) {
        match &self.parsed {
            Ok(announcement) => (Some(&announcement.request_id), Some(&announcement.org)),
            Err(bad) => (bad.request_id.as_deref(), bad.org.as_ref()),
        }
    }

    fn age(&self) -> Duration {
        (Utc::now() - self.sent).to_std().unwrap_or_default()
    }
}

/// The process is stopping, and the message is left to its partition's next owner.
pub struct Abandoned;

pub struct Handler {
    pub pipeline: Pipeline,
    pub metrics: Arc<Metrics>,
    pub producer: Producer,
    /// `None` in shadow mode.
    pub validation_topic: Option<String>,
    pub slots: Slots,
    pub retry: RetryOptions,
    pub stopping: watch::Receiver<bool>,
}

/// A payload on the scratch disk, with its place among those in flight.
struct Download {
    path: PathBuf,
    _folder: TempDir,
    _slots: [OwnedSemaphorePermit; 2],
}

/// Why an attempt did not reach an outcome.
enum Setback {
    Retry(Retried, String),
    Stopping,
    Failed(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        match error.kind() {
            crate::base::error::Kind::Unavailable => Self::Retry(Retried::Store, error.to_string()),
            crate::base::error::Kind::Scratch => Self::Retry(Retried::Scratch, error.to_string()),
            _ => Self::Failed(error),
        }
    }
}

/// One message's way through its attempts.
struct Case<'a> {
    handler: &'a Handler,
    message: &'a Received,
    backoff: Backoff,
    /// Kept while the store is away, because the URL may expire meanwhile.
    download: Option<Download>,
    /// Set once it is clear that the payload will not be published.
    failure: Option<(Ending, String)>,
}

impl Handler {
    pub fn is_stopping(&self) -> bool {
        *self.stopping.borrow()
    }

    pub async fn handle(&self, message: Received) -> Result<(), Abandoned> {
        let (request_id, org) = message.names();
        let span = tracing::error_span!(
            "payload",
            request_id,
            org_id = org.map(field::display),
            cluster_id = field::Empty,
            manifest = field::Empty
        );
        let mut case = Case {
            handler: self,
            message: &message,
            backoff: Backoff::new(self.retry),
            download: None,
            failure: None,
        };
        case.run(request_id).instrument(span).await
    }

    async fn unless_stopping<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut stopping = self.stopping.clone();
        tokio::select! {
            biased;
            _ = stopping.wait_for(|&stopping| stopping) => None,
            result = work => Some(result),
        }
    }
}

impl Case<'_> {
    async fn run(&mut self, request_id: Option<&str>) -> Result<(), Abandoned> {
        let Handler {
            metrics,
            producer,
            validation_topic,
            ..
        } = self.handler;
        let mut outage = None;
        let ending = loop {
            match self.attempt().await {
                Ok(ending) => break ending,
                Err(Setback::Stopping) => return Err(Abandoned),
                Err(Setback::Failed(error)) if error.kind() == crate::base::error::Kind::Rejected => {
                    self.failure = Some((Ending::Rejected, crate::cli::advice::explain(&error)))
                }
                Err(Setback::Failed(error)) if error.kind() == crate::base::error::Kind::Unregistered => {
                    self.failure = Some((Ending::Unregistered, error.to_string()))
                }
                Err(Setback::Failed(error)) => self.failure = Some((Ending::Parked, error.to_string())),
                Err(Setback::Retry(retried, cause)) => {
                    outage = (retried != Retried::Download).then(|| metrics.outage());
                    // Downloads that wait for room would otherwise be what fills the disk.
                    if retried == Retried::Scratch && self.failure.is_none() {
                        self.download = None;
                    }
                    self.wait(retried, &cause).await?;
                }
            }
        };
        drop((outage, self.download.take()));
        self.crashes().clear();

        if let Some((request_id, validation_topic)) = request_id.zip(validation_topic.as_ref()) {
            // A payload can precede its source, and nothing is wrong with it then.
            let reason = self
                .failure
                .clone()
                .filter(|_| ending != Ending::Unregistered)
                .map(|(_, reason)| reason);
            let validation = if reason.is_some() {
                Validation::Failure
            } else {
                Validation::Success
            };
            let reply = Reply {
                request_id,
                validation,
                reason: reason.as_deref(),
            };
            while let Err(cause) = producer.send(validation_topic, None, &reply).await {
                self.wait(Retried::Reply, &cause).await?;
            }
        }
        metrics.finished(
            ending,
            self.failure.as_ref().map(|(_, reason)| reason.as_str()),
            self.message.age(),
        );
        Ok(())
    }

    async fn wait(&mut self, retried: Retried, cause: &str) -> Result<(), Abandoned> {
        let wait = self.backoff.next_wait();
        self.handler.metrics.retrying(retried, cause, wait);
        self.handler
            .unless_stopping(tokio::time::sleep(wait))
            .await
            .ok_or(Abandoned)
    }

    async fn attempt(&mut self) -> Result<Ending, Setback> {
        let announcement = match (&self.failure, &self.message.parsed) {
            (Some((ending, reason)), _) => return self.park(*ending, reason).await,
            (None, Err(bad)) => return Err(Error::rejected(bad.reason.clone()).into()),
            (None, Ok(announcement)) => announcement,
        };
        if let Some(download) = &self.download {
            return self.ingest(announcement, &download.path).await;
        }
        let Handler {
            pipeline,
            slots,
            metrics,
            ..
        } = self.handler;
        let slots = self
            .handler
            .unless_stopping(slots.admit(&announcement.org))
            .await
            .ok_or(Setback::Stopping)?;
        let folder = pipeline.lake.scratch().workspace()?;
        let (path, start) = (folder.path().join("payload"), Instant::now());
        let fetched = self
            .handler
            .unless_stopping(pipeline.downloader.fetch(&announcement.url, &path))
            .await;
        if let Err(error) = fetched.ok_or(Setback::Stopping)? {
            return match self.backoff.judge(error, self.message.age(), Instant::now()) {
                Verdict::TryAgain(cause) => Err(Setback::Retry(Retried::Download, cause)),
                Verdict::Failed(error) => Err(error.into()),
                Verdict::Gone(cause) => {
                    match pipeline
                        .lake
                        .finish_request(&announcement.org, &announcement.request_id)
                        .await?
                    {
                        true => Ok(Ending::Published),
                        false => Err(Error::rejected(cause).into()),
                    }
                }
            };
        }
        metrics.stage(Stage::Download, start.elapsed().as_secs_f64());
        self.download = Some(Download {
            path: path.clone(),
            _folder: folder,
            _slots: slots,
        });
        self.ingest(announcement, &path).await
    }

    fn crashes(&self) -> CrashRecord {
        CrashRecord::new(self.handler.pipeline.lake.scratch().root(), self.message.id)
    }

    async fn ingest(&self, announcement: &Announcement, payload: &Path) -> Result<Ending, Setback> {
        let Handler {
            pipeline,
            slots,
            metrics,
            ..
        } = self.handler;
        let crashes = self.crashes();
        if crashes.count() >= GIVE_UP_AFTER {
            return Err(
                Error::crashed(format!("this payload crashed its worker {GIVE_UP_AFTER} times")).into(),
            );
        }
        let _worker = self
            .handler
            .unless_stopping(slots.worker(crashes.must_run_alone()))
            .await
            .ok_or(Setback::Stopping)?;
        let attempt = crashes.begin()?;
        let job = Job {
            request_id: Some(&announcement.request_id),
            uploader: Some(&announcement.uploader),
            ..Job::new(&announcement.org)
        };
        let ingesting = pipeline.ingest(&job, Input::Archive(payload.to_owned()), Arc::default());
        let result = AssertUnwindSafe(ingesting).catch_unwind().await;
        match result.unwrap_or_else(|_| Err(Error::crashed("the worker panicked".to_owned()))) {
            Ok(outcome) => Ok(metrics.ingested(&outcome)),
            Err(cause) if cause.kind() == crate::base::error::Kind::Crashed => {
                attempt.crashed();
                Err(Setback::Retry(Retried::Crash, cause.to_string()))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn park(&self, ending: Ending, reason: &str) -> Result<Ending, Setback> {
        let (request_id, org_id) = self.message.names();
        let record = Parked {
            id: self.message.id,
            state: match ending {
                Ending::Rejected => ParkedAs::Rejected,
                Ending::Unregistered => ParkedAs::Unregistered,
                _ => ParkedAs::Parked,
            },
            reason: reason.to_owned(),
            since: Utc::now(),
            org_id: org_id.cloned(),
            request_id: request_id.map(str::to_owned),
            source_uuid: None,
            has_payload: false,
        };
        let payload = self.download.as_ref().map(|download| download.path.as_path());
        let parked = self
            .handler
            .pipeline
            .lake
            .park(&record, Some(self.message.body.clone()), payload)
            .await;
        parked.map_err(|error| Setback::Retry(Retried::Store, error.to_string()))?;
        Ok(ending)
    }
}
