//! The log of an organisation's changes to labels, categories and cost models.
//!
//! Each change is an object of its own and none is ever overwritten, so two commands cannot undo each
//! other and earlier models stay on record.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, OrgId};
use crate::base::json;
use crate::base::threads::locked;
use crate::lake::keys;
use crate::lake::objects::{Objects, concurrently};
use crate::lake::org_settings::{OrgSettings, SettingsChange};

pub struct SettingsLog {
    objects: Objects,
    /// Entries by key. They are few, small and never rewritten.
    cache: Mutex<HashMap<String, Arc<SettingsChange>>>,
}

impl SettingsLog {
    pub(in crate::lake) fn new(objects: Objects) -> Self {
        Self {
            objects,
            cache: Mutex::default(),
        }
    }

    /// What the organisation's changes add up to.
    pub async fn current(&self, org: &OrgId) -> Result<OrgSettings> {
        let keys = self.objects.store.list(&keys::settings(org)).await?;
        let mut settings = OrgSettings::default();
        for change in concurrently(keys.iter().map(|key| self.read_entry(key))).await? {
            settings.apply(&change);
        }
        Ok(settings)
    }

    pub(in crate::lake) async fn append(
        &self,
        org: &OrgId,
        number: usize,
        change: &SettingsChange,
    ) -> Result<()> {
        let key = keys::settings_entry(org, number, Digest::of(json::to_bytes(change)));
        self.objects.put_json(&key, change).await
    }

    async fn read_entry(&self, key: &str) -> Result<Arc<SettingsChange>> {
        if let Some(change) = locked(&self.cache).get(key) {
            return Ok(change.clone());
        }
        let Some(change) = self.objects.get_json::<SettingsChange>(key).await? else {
            return Err(Error::damaged(key, "it is listed but cannot be read"));
        };
        let change = Arc::new(change);
        locked(&self.cache).insert(key.to_owned(), change.clone());
        Ok(change)
    }
}
