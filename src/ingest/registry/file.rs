//! A registry in a TOML file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::Deserialize;
use uuid::Uuid;

use super::Entry;
use crate::base::error::{Error, Result};
use crate::base::ids::{ClusterId, OrgId, check_file_name, derived_source};
use crate::base::text::printable;
use crate::base::threads::locked;

type Entries = BTreeMap<(OrgId, ClusterId), Entry>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    source: Vec<Listed>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listed {
    org_id: Id,
    cluster_id: ClusterId,
    source_uuid: Option<Uuid>,
    alias: Option<String>,
    schema: Option<String>,
    source_id: Option<Id>,
    account: Option<Id>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text or a whole number")]
enum Id {
    Text(String),
    Number(u64),
}

impl Id {
    fn text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string(),
        }
    }
}

pub struct SourcesFile {
    path: PathBuf,
    /// The text last read, and the entries of the last text that was sound.
    state: Mutex<(String, Entries)>,
}

impl SourcesFile {
    pub fn open(path: &Path) -> Result<Self> {
        let wrong = |cause| Error::misconfigured(format!("--sources-file {}: {cause}", path.display()));
        let text = std::fs::read_to_string(path).map_err(|cause| wrong(cause.to_string()))?;
        let entries = parse(&text).map_err(wrong)?;
        Ok(Self {
            path: path.to_owned(),
            state: Mutex::new((text, entries)),
        })
    }

    /// Reads the file each time: Kubernetes swaps a link to update it, which no timestamp reliably shows.
    pub async fn look_up(&self, org: &OrgId, cluster: &ClusterId) -> Option<Entry> {
        let text = tokio::fs::read_to_string(&self.path)
            .await
            .map_err(|cause| cause.to_string());
        let (seen, entries) = &mut *locked(&self.state);
        if text.as_ref() != Ok(seen) {
            match text.and_then(|text| Ok((parse(&text)?, text))) {
                Ok(new) => (*entries, *seen) = new,
                Err(cause) => {
                    tracing::warn!("{}: {cause}; its last sound content holds", self.path.display())
                }
            }
        }
        entries.get(&(org.clone(), cluster.clone())).cloned()
    }

    pub fn describe(&self) -> String {
        format!(
            "sources in {}: {}",
            self.path.display(),
            locked(&self.state).1.len()
        )
    }
}

fn parse(text: &str) -> Result<Entries, String> {
    let document: Document = toml::from_str(text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        format!(
            "line {}: {}",
            before.filter(|&byte| byte == b'\n').count() + 1,
            printable(error.message())
        )
    })?;
    let (mut entries, mut uuids) = (Entries::new(), BTreeSet::new());
    for Listed {
        org_id,
        cluster_id,
        source_uuid,
        alias,
        schema,
        source_id,
        account,
    } in document.source
    {
        let org: OrgId = org_id.text().parse()?;
        schema
            .as_deref()
            .map(check_file_name)
            .transpose()
            .map_err(|cause| format!("schema {cause}"))?;
        let source_uuid = source_uuid.unwrap_or_else(|| derived_source(&org, &cluster_id));
        let (source_id, account) = (source_id.map(Id::text), account.map(Id::text));
        let entry = Entry {
            source_uuid,
            alias,
            schema,
            source_id,
            account,
        };
        if entries.insert((org.clone(), cluster_id.clone()), entry).is_some() {
            return Err(format!(
                "cluster {cluster_id} of organisation {org} is listed twice"
            ));
        }
        if !uuids.insert(source_uuid) {
            return Err(format!("source {source_uuid} is listed twice"));
        }
    }
    Ok(entries)
}
