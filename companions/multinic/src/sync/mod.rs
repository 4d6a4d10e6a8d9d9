//! One pass over an `OpenstackConfig`: read the cloud, draft each node's spec, deliver the drafts.

mod access;
mod draft;
mod error;
mod middle_api;
mod slots;

use std::collections::HashMap;

use kube::Client;

pub use draft::claimed_by_older;
pub use error::SyncError;

use crate::cluster::{Cluster, Mode, Snapshot};
use crate::config::{NodeStatus, Settings};
use crate::node::{Outcome, ValidSpec};
use crate::openstack::{self, Session};
use crate::text::is_uuid;
use draft::{Draft, Facts};
use middle_api::MiddleApi;

enum Destination {
    Direct(Cluster),
    MiddleApi(MiddleApi),
}

/// Exists only after a complete read, so nothing can be delivered from an incomplete one.
pub struct Batch {
    drafts: Vec<Draft>,
    destination: Destination,
    /// What the drafts were based on. It is empty behind the middle API, which cannot be read.
    stored: Snapshot,
}

impl Batch {
    /// Only reads. `session` is kept by the caller, so that a token outlives one pass.
    pub async fn prepare(
        management: &Client,
        settings: &Settings,
        previous: &[NodeStatus],
        claimed: &HashMap<String, String>,
        session: &mut Option<Session>,
    ) -> Result<Self, SyncError> {
        let destination = access::destination(management, &settings.route).await?;
        let cloud = access::cloud(management, settings).await?;
        let session = match session.take().filter(|session| session.cloud == cloud) {
            Some(same) => session.insert(same),
            None => session.insert(Session::new(cloud).map_err(SyncError::Config)?),
        };

        let selection = &settings.selection;
        let ids: Vec<&str> = selection
            .server_ids
            .iter()
            .map(String::as_str)
            .filter(|id| is_uuid(id))
            .collect();
        let inventory = openstack::read_inventory(session, &settings.subnets, &ids).await?;

        let stored = match &destination {
            Destination::Direct(cluster) => {
                let names = draft::node_names(selection, &inventory);
                Some(cluster.read(&names).await.map_err(SyncError::Workload)?)
            }
            Destination::MiddleApi(_) => None,
        };
        let facts = Facts {
            selection,
            inventory: &inventory,
            previous,
            stored: stored.as_ref(),
            claimed,
        };
        Ok(Self {
            drafts: facts.drafts(),
            destination,
            stored: stored.unwrap_or_default(),
        })
    }

    /// The nodes as they stand before delivery.
    pub fn pending(&self) -> Vec<NodeStatus> {
        self.drafts.iter().map(|draft| draft.status(None)).collect()
    }

    pub async fn deliver(&self, mode: Mode) -> Result<Vec<NodeStatus>, SyncError> {
        let specs: Vec<&ValidSpec> = self.drafts.iter().filter_map(Draft::spec).collect();
        let outcomes: Vec<Outcome> = match &self.destination {
            _ if specs.is_empty() => Vec::new(),
            Destination::Direct(cluster) => cluster.upsert_over(&self.stored, &specs, mode).await,
            Destination::MiddleApi(api) => api.send(&specs, mode).await.map_err(SyncError::MiddleApi)?,
        };
        let mut outcomes = outcomes.into_iter();
        Ok(self
            .drafts
            .iter()
            .map(|draft| draft.status(draft.spec().and_then(|_| outcomes.next())))
            .collect())
    }
}
