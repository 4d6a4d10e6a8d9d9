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
use crate::ingest::registry::Entry;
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
    /// `None` if this tarball holds no such file.
    pub fn of(
        unpacked: &Unpacked,
        source: &Source,
        entry: Option<&Entry>,
        (request_id, uploader): (&str, &Uploader),
        today: Day,
    ) -> Option<Self> {
        let (
            manifest,
            &Source {
                ref org_id,
                source_uuid,
            },
        ) = (&unpacked.manifest, source);
        let schema = entry
            .and_then(|entry| entry.schema.clone())
            .unwrap_or_else(|| format!("org{org_id}"));
        let present = manifest.resource_optimization_files.iter().filter_map(|name| {
            let mut members = unpacked.unlisted.iter().chain(&unpacked.reports);
            let member = members.find(|member| member.name == *name && member.report.is_none())?;
            Some((
                format!("{schema}/source={source_uuid}/date={today}/{name}"),
                member.kept.clone()?,
            ))
        });
        let (object_keys, files): (Vec<_>, Vec<_>) = present.unzip();
        let account = uploader.account.clone().or_else(|| entry?.account.clone());
        let cluster = manifest.cluster_id.to_string();
        let metadata = Metadata {
            account: account.unwrap_or_else(|| "no_account".to_owned()),
            org_id: org_id.to_string(),
            source_id: entry
                .and_then(|entry| entry.source_id.clone())
                .unwrap_or(source_uuid.to_string()),
            provider_uuid: source_uuid.to_string(),
            operator_version: manifest.operator_version(),
            cluster_alias: entry
                .and_then(|entry| entry.alias.clone())
                .unwrap_or(cluster.clone()),
            cluster_uuid: cluster,
        };
        let (request_id, b64_identity) = (request_id.to_owned(), uploader.b64_identity.clone());
        let event = RosEvent {
            request_id,
            b64_identity,
            metadata,
            files: Vec::new(),
            object_keys,
        };
        (!files.is_empty()).then_some(Self { event, files })
    }

    pub async fn post(self, lake: &Lake) -> Result<()> {
        let workspace = lake.scratch().workspace()?;
        let path = workspace.path().join("shipment");
        let packed = blocking(move || self.pack(&path).map(|()| path).map_err(Error::scratch)).await?;
        lake.post(Queue::Ros, Body::File(packed)).await
    }

    fn pack(&self, to: &Path) -> io::Result<()> {
        let (mut tar, event) = (tar::Builder::new(File::create(to)?), json::to_bytes(&self.event));
        let mut header = tar::Header::new_gnu();
        header.set_size(event.len() as u64);
        header.set_mode(0o600);
        tar.append_data(&mut header, "event.json", &event[..])?;
        for (index, file) in self.files.iter().enumerate() {
            tar.append_file(format!("{index}.csv"), &mut File::open(file)?)?;
        }
        tar.finish()
    }

    fn unpack(packed: &Path) -> io::Result<Self> {
        let (mut tar, mut event, mut files) =
            (tar::Archive::new(File::open(packed)?), Vec::new(), Vec::new());
        for (index, entry) in tar.entries()?.enumerate() {
            if index == 0 {
                entry?.read_to_end(&mut event)?;
            } else {
                files.push(packed.with_extension(index.to_string()));
                io::copy(&mut entry?, &mut File::create(&files[index - 1])?)?;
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
        let workspace = lake.scratch().workspace()?;
        let (path, key) = (workspace.path().join("shipment"), note.key.clone());
        if !lake.fetch_note(note, &path).await? {
            return Ok(None);
        }
        let failed = move |cause: io::Error| match cause.raw_os_error() {
            Some(_) => Error::scratch(cause),
            None => Error::damaged(&key, cause),
        };
        let Shipment { mut event, files } = blocking(move || Shipment::unpack(&path).map_err(failed)).await?;
        for (key, file) in event.object_keys.iter().zip(files) {
            self.store.put(key, Body::File(file)).await?;
            event
                .files
                .push(self.store.presign(key, self.url_lifetime).await?);
        }
        Ok(Some(event))
    }
}
