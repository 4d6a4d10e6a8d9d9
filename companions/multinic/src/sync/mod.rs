//! One pass over an `OpenstackConfig`: read the cloud and the workload cluster, draft each node's spec,
//! deliver the drafts.

mod access;
mod draft;
mod error;
mod middle_api;
mod ownership;
mod slots;

use kube::Client;

pub use error::SyncError;
pub use ownership::Ownership;

use crate::cluster::{self, Cluster, Mode, Names};
use crate::config::{NodeStatus, Settings};
use crate::node::{Outcome, ValidSpec, Workload};
use crate::openstack::{self, Inventory, Query, SavedCloud, Session, Source};
use crate::text::is_uuid;
use draft::{Draft, Facts};
use middle_api::MiddleApi;

enum Destination {
    Direct(Box<Cluster>),
    MiddleApi(MiddleApi),
    /// The workload cluster was read from files, so a delivery can only be planned.
    Nowhere,
}

/// Exists only after a complete read, so nothing can be delivered from an incomplete one.
pub struct Survey<'a> {
    settings: &'a Settings,
    inventory: Inventory,
    /// `None` behind a middle API that has no read route.
    workload: Option<Workload>,
    destination: Destination,
}

pub struct Batch {
    drafts: Vec<Draft>,
    destination: Destination,
    /// What the drafts were based on.
    workload: Workload,
}

impl<'a> Survey<'a> {
    /// `session` is kept by the caller, so that a token outlives one pass.
    pub async fn read(
        management: &Client,
        settings: &'a Settings,
        previous: &[NodeStatus],
        session: &mut Option<Session>,
    ) -> Result<Self, SyncError> {
        let destination = access::destination(management, &settings.route).await?;
        let cloud = access::cloud(management, settings).await?;
        let session = match session.take().filter(|session| session.cloud == cloud) {
            Some(same) => session.insert(same),
            None => session.insert(Session::new(cloud).map_err(SyncError::Config)?),
        };
        let inventory = openstack::read_inventory(Source::Live(session), &query(settings, previous)).await?;

        let names = draft::node_names(&settings.selection, &inventory);
        let workload = match &destination {
            Destination::Direct(cluster) => Some(
                cluster
                    .read(Names::Only(&names))
                    .await
                    .map_err(SyncError::Workload)?,
            ),
            Destination::MiddleApi(api) => api.read(&names).await?,
            Destination::Nowhere => None,
        };
        Ok(Self {
            settings,
            inventory,
            workload,
            destination,
        })
    }

    pub async fn of_saved(
        cloud: &SavedCloud,
        workload: &Workload,
        settings: &'a Settings,
        previous: &[NodeStatus],
    ) -> Result<Self, SyncError> {
        Ok(Self {
            settings,
            inventory: openstack::read_inventory(Source::Saved(cloud), &query(settings, previous)).await?,
            workload: Some(workload.clone()),
            destination: Destination::Nowhere,
        })
    }

    /// The owners that the nodes' objects name.
    pub fn owners(&self) -> impl Iterator<Item = &str> {
        let objects = self
            .workload
            .iter()
            .flat_map(|workload| workload.objects.values());
        objects.filter_map(|object| object.owner.as_deref())
    }

    pub fn draft(self, previous: &[NodeStatus], ownership: &Ownership) -> Batch {
        let facts = Facts {
            selection: &self.settings.selection,
            inventory: &self.inventory,
            previous,
            workload: self.workload.as_ref(),
            ownership,
        };
        Batch {
            drafts: facts.drafts(),
            destination: self.destination,
            workload: self.workload.unwrap_or_default(),
        }
    }
}

fn query<'a>(settings: &'a Settings, previous: &'a [NodeStatus]) -> Query<'a> {
    let listed = settings.selection.server_ids.iter().map(String::as_str);
    let seen_before = previous.iter().map(|node| node.instance_id.as_str());
    Query {
        project_id: &settings.project_id,
        subnets: &settings.subnets,
        listed: listed.filter(|id| is_uuid(id)).collect(),
        selector: settings.selection.selector.as_ref(),
        seen_before: seen_before.filter(|id| is_uuid(id)).collect(),
    }
}

impl Batch {
    /// The nodes as they stand before delivery.
    pub fn pending(&self) -> Vec<NodeStatus> {
        self.drafts.iter().map(|draft| draft.status(None)).collect()
    }

    pub async fn deliver(&self, mode: Mode) -> Result<Vec<NodeStatus>, SyncError> {
        let specs: Vec<&ValidSpec> = self.drafts.iter().filter_map(Draft::spec).collect();
        let outcomes: Vec<Outcome> = match &self.destination {
            _ if specs.is_empty() => Vec::new(),
            Destination::Direct(cluster) => cluster.upsert_over(&self.workload, &specs, mode).await,
            Destination::MiddleApi(api) => api.send(&specs, mode).await.map_err(SyncError::MiddleApi)?,
            Destination::Nowhere => {
                let plan =
                    |spec: &ValidSpec| cluster::plan_one(spec, self.workload.objects.get(&spec.node_name));
                specs.into_iter().map(plan).collect()
            }
        };
        let mut outcomes = outcomes.into_iter();
        Ok(self
            .drafts
            .iter()
            .map(|draft| draft.status(draft.spec().and_then(|_| outcomes.next())))
            .collect())
    }
}
