//! What a lake records about itself: its format and its rule for effective usage.

use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::base::error::{Code, Error, Result};
use crate::base::json;
use crate::base::threads::locked;
use crate::lake::keys;
use crate::lake::objects::Objects;
use crate::lake::store::Body;
use crate::tables::reports::EffectiveUsage;

/// The format that this release writes. It reads every earlier one as it is.
pub const FORMAT_VERSION: u32 = 2;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Document {
    format_version: u32,
    effective_usage: EffectiveUsage,
}

/// Read first, since a later format may change everything else.
#[derive(Deserialize)]
struct Versioned {
    format_version: u32,
}

#[derive(Clone, Copy)]
enum Known {
    /// No lake has been seen. One would be created with this rule.
    Absent(EffectiveUsage),
    Stored(Document),
}

pub struct FormatRecord {
    objects: Objects,
    /// As last read. Publishing reads it again, since a rebuild can change the rule.
    known: Mutex<Known>,
}

impl FormatRecord {
    pub(in crate::lake) fn new(objects: Objects) -> Self {
        Self {
            objects,
            known: Mutex::new(Known::Absent(EffectiveUsage::default())),
        }
    }

    pub fn rule(&self) -> EffectiveUsage {
        match *locked(&self.known) {
            Known::Absent(rule) => rule,
            Known::Stored(document) => document.effective_usage,
        }
    }

    pub fn version(&self) -> u32 {
        match *locked(&self.known) {
            Known::Absent(_) => FORMAT_VERSION,
            Known::Stored(document) => document.format_version,
        }
    }

    /// Whether every sound piece has a seal, which those of format 1 lack.
    pub(in crate::lake) fn seals_pieces(&self) -> bool {
        self.version() > 1
    }

    /// Returns whether the lake exists. One that does not is taken to have the asked rule.
    pub async fn open(&self, asked: Option<EffectiveUsage>) -> Result<bool> {
        let Some(stored) = self.read_rule().await? else {
            *locked(&self.known) = Known::Absent(asked.unwrap_or_default());
            return Ok(false);
        };
        if let Some(asked) = asked.filter(|&asked| asked != stored) {
            let message = format!("this lake's effective usage is {stored}, not {asked}");
            return Err(Error::new(Code::RuleDiffers, message).about(asked.to_string()));
        }
        Ok(true)
    }

    /// Records the current rule, unless another writer has created the lake meanwhile.
    pub(in crate::lake) async fn create(&self) -> Result<()> {
        self.objects
            .store
            .create(&keys::format_record(), document_of(self.rule()).into())
            .await
    }

    /// The stored rule, or `None` if the store holds no lake.
    pub(in crate::lake) async fn read_rule(&self) -> Result<Option<EffectiveUsage>> {
        let key = keys::format_record();
        let mut bytes = self.objects.store.get(&key).await?;
        if bytes.is_none() {
            let folders = self.objects.store.folders(&keys::state()).await?;
            if !folders.iter().any(|name| keys::org_of_folder(name).is_some()) {
                return Ok(None);
            }
            // The record is written before all else, perhaps just now.
            bytes = self.objects.store.get(&key).await?;
        }
        let damaged = |cause: &str| Error::damaged(&key, cause).with_code(Code::DamagedFormatRecord);
        let bytes = bytes.ok_or_else(|| damaged("it is missing"))?;
        let Versioned { format_version } = json::parse(&bytes).map_err(|cause| damaged(&cause))?;
        if format_version == 0 {
            return Err(damaged("no format has version 0"));
        }
        if format_version > FORMAT_VERSION {
            return Err(Error::misconfigured(format!(
                "this lake has format version {format_version}, and this release of ocp-usage reads up to version {FORMAT_VERSION}"
            )));
        }
        let document: Document = json::parse(&bytes).map_err(|cause| damaged(&cause))?;
        *locked(&self.known) = Known::Stored(document);
        Ok(Some(document.effective_usage))
    }

    /// Stores the rule, under this release's format.
    pub(in crate::lake) async fn write_rule(&self, rule: EffectiveUsage) -> Result<()> {
        self.objects
            .store
            .put(&keys::format_record(), Body::Bytes(document_of(rule).into()))
            .await
    }

    /// Stores the rule under format 1, so that the lake is upgraded like one: nothing else tells its format.
    pub(in crate::lake) async fn restore(&self, effective_usage: EffectiveUsage) -> Result<()> {
        let document = json::to_bytes(&Document {
            format_version: 1,
            effective_usage,
        });
        self.objects
            .store
            .put(&keys::format_record(), Body::Bytes(document.into()))
            .await
    }
}

fn document_of(effective_usage: EffectiveUsage) -> Vec<u8> {
    json::to_bytes(&Document {
        format_version: FORMAT_VERSION,
        effective_usage,
    })
}
