//! Reports for resource optimisation (ROS), which we pass on unread.
//!
//! A payload's files wait in the lake's outbox as one tar, so that the ROS bucket can be away without
//! holding up usage data.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::Source;
use crate::base::json;
use crate::base::threads::blocking;
use crate::lake::store::{Body, S3, Store};
use crate::lake::{Lake, Note, Queue};
use crate::usage::payload::Unpacked;

/// The longest that S3 signs a URL for.
pub const LONGEST_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

/// Who uploaded a payload. It has no `Debug`, since the identity is a credential.
#[derive(Clone, Default)]
pub struct Uploader {
    pub account: Option<String>,
    pub b64_identity: String,
}

/// What the source registry knows of a cluster, if there is one.
#[derive(Default)]
pub struct Tenant {
    pub schema: Option<String>,
    pub source_id: Option<String>,
    pub account: Option<String>,
    pub cluster_alias: Option<String>,
}

/// The value of a message on the ROS topic.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(title = "Resource-optimisation event")]
pub struct RosEvent {
    request_id: String,
    /// From the upload's announcement, undecoded.
    b64_identity: String,
    metadata: Metadata,
    /// A presigned GET URL for each of `object_keys`.
    files: Vec<String>,
    object_keys: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Metadata {
    account: String,
    org_id: String,
    source_id: String,
    provider_uuid: String,
    cluster_uuid: String,
    operator_version: String,
    cluster_alias: String,
}

/// One payload's files, and their event without its URLs.
pub struct Shipment {
    event: RosEvent,
    files: Vec<PathBuf>,
}

impl Shipment {
    /// The payload's files for resource optimisation, or `None` if it holds none.
    pub fn of(
        unpacked: &Unpacked,
        source: &Source,
        tenant: Tenant,
        request_id: &str,
        uploader: &Uploader,
        today: Day,
    ) -> Option<Self> {
        let manifest = &unpacked.manifest;
        let Source { org_id, source_uuid } = source;
        let schema = tenant.schema.unwrap_or_else(|| format!("org{org_id}"));
        let mut object_keys = Vec::new();
        let mut files = Vec::new();
        for name in &manifest.resource_optimization_files {
            let mut members = unpacked.unlisted.iter().chain(&unpacked.reports);
            let member = members.find(|member| member.name == *name && member.report.is_none());
            if let Some(file) = member.and_then(|member| member.kept.clone()) {
                object_keys.push(format!("{schema}/source={source_uuid}/date={today}/{name}"));
                files.push(file);
            }
        }
        if files.is_empty() {
            return None;
        }
        let account = uploader.account.clone().or(tenant.account);
        let event = RosEvent {
            request_id: request_id.to_owned(),
            b64_identity: uploader.b64_identity.clone(),
            metadata: Metadata {
                account: account.unwrap_or_else(|| "no_account".to_owned()),
                org_id: org_id.to_string(),
                source_id: tenant.source_id.unwrap_or_else(|| source_uuid.to_string()),
                provider_uuid: source_uuid.to_string(),
                cluster_uuid: manifest.cluster_id.to_string(),
                operator_version: manifest.operator_version(),
                cluster_alias: tenant
                    .cluster_alias
                    .unwrap_or_else(|| manifest.cluster_id.to_string()),
            },
            files: Vec::new(),
            object_keys,
        };
        Some(Self { event, files })
    }

    /// Puts the shipment in the lake's outbox.
    pub async fn post(self, lake: &Lake) -> Result<()> {
        let workspace = lake.reader.scratch().workspace()?;
        let packed = workspace.path().join("shipment");
        let output = packed.clone();
        blocking(move || self.pack(&output).map_err(Error::scratch)).await?;
        lake.outbox.post(Queue::Ros, Body::File(packed)).await
    }

    fn pack(&self, to: &Path) -> io::Result<()> {
        let mut tar = tar::Builder::new(File::create(to)?);
        let event = json::to_bytes(&self.event);
        let mut header = tar::Header::new_gnu();
        header.set_size(event.len() as u64);
        header.set_mode(0o600);
        tar.append_data(&mut header, "event.json", &event[..])?;
        for (index, file) in self.files.iter().enumerate() {
            tar.append_file(format!("{index}.csv"), &mut File::open(file)?)?;
        }
        tar.finish()
    }

    /// Leaves the files beside `packed`.
    fn unpack(packed: &Path) -> io::Result<Self> {
        let mut tar = tar::Archive::new(File::open(packed)?);
        let mut event = Vec::new();
        let mut files = Vec::new();
        for (index, entry) in tar.entries()?.enumerate() {
            let mut entry = entry?;
            if index == 0 {
                entry.read_to_end(&mut event)?;
            } else {
                let path = packed.with_extension(index.to_string());
                io::copy(&mut entry, &mut File::create(&path)?)?;
                files.push(path);
            }
        }
        // The parser's own message could quote the identity.
        let event: RosEvent = json::parse(&event).map_err(|_| io::Error::other("its event is unreadable"))?;
        if event.object_keys.len() != files.len() {
            return Err(io::Error::other("it is cut short"));
        }
        Ok(Self { event, files })
    }
}

pub struct RosBucket {
    pub store: S3,
    pub url_lifetime: Duration,
}

impl RosBucket {
    /// Uploads a note's files and returns their event, or `None` if another process has done so.
    pub async fn ship(&self, lake: &Lake, note: &Note) -> Result<Option<RosEvent>> {
        let workspace = lake.reader.scratch().workspace()?;
        let path = workspace.path().join("shipment");
        if !lake.outbox.fetch(note, &path).await? {
            return Ok(None);
        }
        let Shipment { mut event, files } = match blocking(move || Ok(Shipment::unpack(&path))).await? {
            Ok(shipment) => shipment,
            Err(cause) if cause.raw_os_error().is_some() => return Err(Error::scratch(cause)),
            Err(cause) => return Err(Error::damaged(&note.key, cause)),
        };
        for (key, file) in event.object_keys.iter().zip(files) {
            self.store.put(key, Body::File(file)).await?;
            event
                .files
                .push(self.store.presign(key, self.url_lifetime).await?);
        }
        Ok(Some(event))
    }
}
