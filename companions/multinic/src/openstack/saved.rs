//! Saved lists of Nova and Neutron, which answer the same requests as a cloud.

use std::collections::HashMap;

use reqwest::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Subject;
use crate::http::{self, HttpError};

pub struct SavedCloud(pub HashMap<Subject, Vec<Value>>);

impl SavedCloud {
    pub(super) fn get<T: DeserializeOwned>(&self, what: Subject, id: &str) -> Result<T, HttpError> {
        let mut found = self.list(what, &[("id", id)])?;
        found.pop().ok_or(HttpError::Status(StatusCode::NOT_FOUND))
    }

    /// As in Neutron, an item must match every key of `filters`, and a repeated key lists alternatives.
    pub(super) fn list<T: DeserializeOwned>(
        &self,
        what: Subject,
        filters: &[(&str, &str)],
    ) -> Result<Vec<T>, HttpError> {
        let mut allowed = HashMap::<&str, Vec<&str>>::new();
        for (key, value) in filters {
            allowed.entry(key).or_default().push(value);
        }
        let mut found = Vec::new();
        for item in self.0.get(&what).into_iter().flatten() {
            let mut matches = true;
            for (key, values) in &allowed {
                // Passing over an item that cannot be judged would make a port look detached.
                let missing = || HttpError::Malformed(format!("an item has no {key}"));
                matches &= values.contains(&item[key].as_str().ok_or_else(missing)?);
            }
            if matches {
                found.push(http::decode(item.clone())?);
            }
        }
        Ok(found)
    }
}
