//! What a lake records about itself when it is created.

use serde::{Deserialize, Serialize};

use super::{Lake, keys};
use crate::base::error::{Error, Result};
use crate::base::threads::locked;
use crate::tables::reports::EffectiveUsage;

pub const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Settings {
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

impl Lake {
    /// Returns whether the lake exists. One that does not is taken to have the asked rule.
    pub async fn open(&self, asked: Option<EffectiveUsage>) -> Result<bool> {
        let stored = self.read_rule().await?;
        match (stored, asked) {
            (Some(stored), Some(asked)) if stored != asked => {
                return Err(Error::misconfigured(format!(
                    "this lake's effective usage is {stored}, not {asked}; \
                     `ocp-usage rebuild --effective-usage {asked}` changes it"
                )));
            }
            (None, Some(asked)) => *locked(&self.rule) = asked,
            _ => {}
        }
        Ok(stored.is_some())
    }

    pub async fn open_or_create(&self, asked: Option<EffectiveUsage>) -> Result<()> {
        if !self.open(asked).await? {
            let settings = Settings {
                format_version: FORMAT_VERSION,
                effective_usage: self.rule(),
            };
            self.get_or_create(&keys::settings(), &settings).await?;
            self.open(asked).await?;
        }
        Ok(())
    }

    pub(super) async fn read_rule(&self) -> Result<Option<EffectiveUsage>> {
        let key = keys::settings();
        let Some(stored) = self.get_json::<Versioned>(&key).await? else {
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

    pub(super) async fn write_rule(&self, effective_usage: EffectiveUsage) -> Result<()> {
        self.put_json(
            &keys::settings(),
            &Settings {
                format_version: FORMAT_VERSION,
                effective_usage,
            },
        )
        .await
    }
}
