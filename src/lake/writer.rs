//! The whole lake, for those who write to it.

use std::sync::Arc;

use async_trait::async_trait;

use super::objects::Objects;
use super::reader::LakeReader;
use super::state::grants::Grants;
use super::state::inbox::Inbox;
use super::state::markers::Markers;
use super::state::outbox::{Outbox, Queue};
use super::state::parked::ParkedPayloads;
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::Source;

/// A copy of the summaries somewhere else, brought up to date after them.
#[async_trait]
pub trait SummarySink: Send + Sync {
    async fn update(&self, lake: &LakeReader, source: &Source, days: &[Day]) -> Result<()>;

    /// The days that it holds, which the lake may no longer have.
    async fn days(&self, source: &Source) -> Result<Vec<Day>>;
}

/// Who writes, and what follows a change of the usage tables.
pub struct WriteOptions {
    pub summarizes: bool,
    pub sink: Option<Arc<dyn SummarySink>>,
    /// The queues of the outbox that get a note of each changed day.
    pub followers: Vec<Queue>,
    /// Who the settings log says made a change.
    pub author: String,
}

pub struct Lake {
    pub reader: Arc<LakeReader>,
    pub markers: Markers,
    pub outbox: Outbox,
    pub parked: ParkedPayloads,
    pub inbox: Inbox,
    pub grants: Grants,
    pub(super) author: String,
    pub(super) summarizes: bool,
    pub(super) compresses_archive: bool,
    pub(super) sink: Option<Arc<dyn SummarySink>>,
}

impl Lake {
    pub fn new(objects: Objects, options: WriteOptions) -> Self {
        Self {
            markers: Markers::new(objects.clone()),
            outbox: Outbox::new(objects.clone(), options.followers),
            parked: ParkedPayloads::new(objects.clone()),
            inbox: Inbox::new(objects.clone()),
            grants: Grants::new(objects.clone(), options.author.clone()),
            reader: Arc::new(LakeReader::new(objects)),
            summarizes: options.summarizes,
            compresses_archive: false,
            sink: options.sink,
            author: options.author,
        }
    }

    /// Who the settings log says made a command's changes.
    pub fn author(&self) -> &str {
        &self.author
    }

    /// The same lake, archiving reports with gzip.
    pub fn with_compressed_archive(self) -> Self {
        Self {
            compresses_archive: true,
            ..self
        }
    }

    /// The same lake, writing summaries whatever its options said.
    pub fn with_summaries(self) -> Self {
        Self {
            summarizes: true,
            ..self
        }
    }
}
