//! `forget`: retracts a manifest or a source, or discards a kept payload.

use uuid::Uuid;

use super::removal::Removal;
use super::retry::kept_payloads;
use crate::base::error::{Error, Result};
use crate::base::ids::{ClusterId, Digest, OrgId};
use crate::cli::context::{Access, Context};
use crate::cli::output::{Exit, Output};
use crate::lake::operations::{Retraction, forget, preview_forget, recheck_all};
use crate::lake::{LakeReader, Orgs, Registered, Scope};

#[derive(clap::Args)]
pub struct ForgetCommand {
    /// Retract this manifest; the hours that it supplied go to the next best
    #[arg(long, value_name = "UUID")]
    manifest: Option<Uuid>,
    /// Retract everything that this source sent or will send
    #[arg(long, value_name = "UUID")]
    source: Option<Uuid>,
    /// Discard this rejected or parked payload
    #[arg(long, value_name = "ID")]
    payload: Option<Digest>,
    /// The manifest's cluster; with it, a manifest can be retracted before it arrives
    #[arg(long, value_name = "ID")]
    cluster: Option<ClusterId>,
    /// Show what would go, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
}

impl ForgetCommand {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let lake = context
            .existing_lake(Access::unless_dry_run(self.dry_run))
            .await?;
        let mut removal = Removal {
            dry_run: self.dry_run,
            ..Removal::default()
        };
        match (self.payload, self.manifest.or(self.source)) {
            (Some(id), None) => {
                kept_payloads(&lake, &context.orgs(), &[id]).await?;
                if !self.dry_run {
                    lake.parked.remove(id).await?;
                }
                removal.discarded_payloads.push(id);
            }
            (None, Some(_)) => {
                let registered = self.find_source(&lake.reader, &context.org()).await?;
                let retraction = self
                    .manifest
                    .map_or(Retraction::WholeSource, Retraction::Manifest);
                removal.retracted.push(if self.dry_run {
                    preview_forget(&lake.reader, &registered, retraction).await?
                } else {
                    forget(&lake, &registered, retraction).await?
                });
            }
            _ => {
                return Err(Error::misconfigured(
                    "say what to forget: --manifest, --source or --payload",
                ));
            }
        }
        if !self.dry_run {
            recheck_all(&lake, &Orgs::One(context.org())).await?;
        }
        self.output.show(&removal, Removal::describe);
        Ok(0)
    }

    /// The one source that the options point at.
    async fn find_source(&self, lake: &LakeReader, org: &OrgId) -> Result<Registered> {
        let scope = Scope {
            cluster: self.cluster.clone(),
            ..Scope::of_org(org)
        };
        let mut found = Vec::new();
        for registered in lake.sources.list(&scope).await?.sound {
            let is_meant = match (self.source, self.manifest) {
                (Some(source), _) => source == registered.source.source_uuid,
                (None, Some(manifest)) if self.cluster.is_none() => {
                    lake.receipts.has_manifest(&registered.source, manifest).await?
                }
                (None, _) => true,
            };
            if is_meant {
                found.push(registered);
            }
        }
        let named_by = match (&self.source, &self.cluster) {
            (Some(_), _) => "source",
            (None, Some(_)) => "cluster",
            (None, None) => "manifest",
        };
        match found.len() {
            0 => Err(Error::misconfigured(format!(
                "organisation {org} has no such {named_by}; --org-id names another"
            ))),
            1 => Ok(found.remove(0)),
            _ => Err(Error::misconfigured(format!(
                "several sources have that {named_by}; add --source"
            ))),
        }
    }
}
