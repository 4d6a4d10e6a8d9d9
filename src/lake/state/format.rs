//! What a lake records about itself: its format and its rule for effective usage.

use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::base::error::{Code, Error, Result};
use crate::base::threads::locked;
use crate::lake::keys;
use crate::lake::objects::Objects;
use crate::tables::reports::EffectiveUsage;

pub const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Document {
    format_version: u32,
    effective_usage: EffectiveUsage,
}

/// Read first, since a later format may change everything else.
#[derive(Deserialize)]
struct Versioned {
    format_version: u32,
    #[serde(flatten)]
    rest: serde_json::Value,
}

pub struct FormatRecord {
    objects: Objects,
    /// The rule as last read. Publishing reads it again, since a rebuild can change it.
    rule: Mutex<EffectiveUsage>,
}

impl FormatRecord {
    pub(in crate::lake) fn new(objects: Objects) -> Self {
        Self {
            objects,
            rule: Mutex::default(),
        }
    }

    pub fn rule(&self) -> EffectiveUsage {
        *locked(&self.rule)
    }

    /// Returns whether the lake exists. One that does not is taken to have the asked rule.
    pub async fn open(&self, asked: Option<EffectiveUsage>) -> Result<bool> {
        let stored = self.read_rule().await?;
        match (stored, asked) {
            (Some(stored), Some(asked)) if stored != asked => {
                let message = format!("this lake's effective usage is {stored}, not {asked}");
                return Err(Error::new(Code::RuleDiffers, message).about(asked.to_string()));
            }
            (None, Some(asked)) => *locked(&self.rule) = asked,
            _ => {}
        }
        Ok(stored.is_some())
    }

    /// Records the current rule, unless another writer has created the lake meanwhile.
    pub(in crate::lake) async fn create(&self) -> Result<()> {
        let document = Document {
            format_version: FORMAT_VERSION,
            effective_usage: self.rule(),
        };
        self.objects
            .get_or_create(&keys::format_record(), &document)
            .await?;
        Ok(())
    }

    pub(in crate::lake) async fn read_rule(&self) -> Result<Option<EffectiveUsage>> {
        let key = keys::format_record();
        let Some(stored) = self.objects.get_json::<Versioned>(&key).await? else {
            return Ok(None);
        };
        if stored.format_version != FORMAT_VERSION {
            return Err(Error::misconfigured(format!(
                "this lake has format version {}, and this release of ocp-usage reads version {FORMAT_VERSION}",
                stored.format_version
            )));
        }
        let rule = EffectiveUsage::deserialize(&stored.rest["effective_usage"])
            .map_err(|cause| Error::damaged(&key, cause))?;
        *locked(&self.rule) = rule;
        Ok(Some(rule))
    }

    pub(in crate::lake) async fn write_rule(&self, effective_usage: EffectiveUsage) -> Result<()> {
        let document = Document {
            format_version: FORMAT_VERSION,
            effective_usage,
        };
        self.objects.put_json(&keys::format_record(), &document).await
    }
}
