//! `forget`, `prune` and `rebuild`.

use chrono::Utc;
use serde::Serialize;
use uuid::Uuid;

use super::Exit;
use super::output::{Output, count, say};
use super::retry::kept_payloads;
use super::shared::Shared;
use crate::base::calendar::{Day, Month};
use crate::base::error::{Error, Result};
use crate::base::ids::{ClusterId, Digest};
use crate::lake::{Lake, Registered, Retracted, Selection, Written};
use crate::tables::reports::EffectiveUsage;

#[derive(clap::Args)]
pub struct Forget {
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

#[derive(Default, Serialize)]
struct Removal {
    dry_run: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    retained_from: Option<Month>,
    retracted: Vec<Retracted>,
    discarded_payloads: Vec<Digest>,
}

impl Removal {
    fn describe(&self) {
        let verb = if self.dry_run { "Would remove" } else { "Removed" };
        for Retracted {
            registered,
            days,
            rows,
        } in &self.retracted
        {
            let (rows, days) = (count(*rows, "row"), count(days.len(), "day"));
            say(format!(
                "{verb} {rows} on {days} from cluster {} of organisation {}",
                registered.cluster_id, registered.source.org_id
            ));
        }
        self.discarded_payloads
            .iter()
            .for_each(|id| say(format!("{verb} the kept payload {id}")));
    }
}

impl Forget {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        let lake = shared.existing_lake(!self.dry_run).await?;
        let mut removal = Removal {
            dry_run: self.dry_run,
            ..Removal::default()
        };
        match (self.payload, self.manifest.or(self.source)) {
            (Some(id), None) => {
                kept_payloads(&lake, shared, &[id]).await?;
                removal.discarded_payloads.push(id);
                if !self.dry_run {
                    lake.unpark(id).await?;
                }
            }
            (None, Some(_)) => removal.retracted.push(
                lake.forget(&self.find(&lake, shared).await?, self.manifest, self.dry_run)
                    .await?,
            ),
            _ => {
                return Err(Error::misconfigured(
                    "say what to forget: --manifest, --source or --payload".to_owned(),
                ));
            }
        }
        if !self.dry_run {
            lake.recheck_all().await?;
        }
        self.output.show(&removal, Removal::describe);
        Ok(0)
    }

    async fn find(&self, lake: &Lake, shared: &Shared) -> Result<Registered> {
        let selection = Selection {
            org_id: Some(shared.org()),
            cluster: self.cluster.clone(),
            ..Selection::default()
        };
        let mut found = Vec::new();
        for registered in lake.sources(&selection).await? {
            let matches = match (self.source, self.manifest) {
                (Some(source), _) => source == registered.source.source_uuid,
                (None, Some(manifest)) if self.cluster.is_none() => {
                    lake.has_manifest(&registered.source, manifest).await?
                }
                (None, _) => true,
            };
            found.extend(matches.then_some(registered));
        }
        let what = if self.source.is_some() {
            "source"
        } else if self.cluster.is_some() {
            "cluster"
        } else {
            "manifest"
        };
        match (found.pop(), found.is_empty()) {
            (Some(only), true) => Ok(only),
            (Some(_), false) => Err(Error::misconfigured(format!(
                "several sources have that {what}; add --source"
            ))),
            (None, _) => Err(Error::misconfigured(format!(
                "organisation {} has no such {what}; --org-id names another",
                shared.org()
            ))),
        }
    }
}

#[derive(clap::Args)]
pub struct Prune {
    /// Keep the current month and the N before it
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1200))]
    months: Option<u16>,
    /// Keep this month and later ones; it overrides --months
    #[arg(long, value_name = "YYYY-MM")]
    before: Option<Month>,
    /// Every organisation, present and future, instead of --org-id
    #[arg(long)]
    all_orgs: bool,
    /// Show what would go, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
}

impl Prune {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        let current = Day::from(Utc::now().date_naive()).month();
        let floor = self
            .before
            .or(self.months.map(|months| current.plus(-i32::from(months))));
        let floor =
            floor.ok_or_else(|| Error::misconfigured("say what to keep: --months or --before".to_owned()))?;
        if floor > current {
            return Err(Error::misconfigured(format!(
                "--before {floor} would discard the current month's uploads for good"
            )));
        }
        if self.all_orgs && shared.org_id.is_some() {
            return Err(Error::misconfigured(
                "--all-orgs and --org-id contradict each other".to_owned(),
            ));
        }
        let lake = shared.existing_lake(!self.dry_run).await?;
        let org = (!self.all_orgs).then(|| shared.org());
        let (retracted, discarded_payloads) = lake.prune(org.as_ref(), floor, self.dry_run).await?;
        if !self.dry_run {
            lake.recheck_all().await?;
        }
        self.output.show(
            &Removal {
                dry_run: self.dry_run,
                retained_from: Some(floor),
                retracted,
                discarded_payloads,
            },
            |removal| {
                removal.describe();
                let whose = org.map_or("Every organisation".to_owned(), |org| {
                    format!("Organisation {org}")
                });
                say(format!(
                    "{whose} {} {floor} and later months",
                    if self.dry_run { "would keep" } else { "keeps" }
                ));
            },
        );
        Ok(0)
    }
}

#[derive(clap::Args)]
pub struct Rebuild {
    /// Show the rule that would apply, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Rebuilt {
    dry_run: bool,
    previous_effective_usage: EffectiveUsage,
    effective_usage: EffectiveUsage,
    sources: usize,
    objects: Vec<Written>,
}

impl Rebuild {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        let lake = shared.existing_lake_with(None, !self.dry_run).await?;
        let (selection, previous) = (shared.within_org(self.selection), lake.rule());
        let new_rule = shared.effective_usage.filter(|&rule| rule != previous);
        if new_rule.is_some() && selection != Selection::default() {
            let advice = "leave out --org-id, --cluster, --from and --to";
            return Err(Error::misconfigured(format!(
                "the effective-usage rule is for the whole lake; {advice}"
            )));
        }
        let mut rebuilt = Rebuilt {
            dry_run: self.dry_run,
            previous_effective_usage: previous,
            effective_usage: new_rule.unwrap_or(previous),
            sources: lake.sources(&selection).await?.len(),
            objects: Vec::new(),
        };
        if !self.dry_run {
            rebuilt.objects = lake.rebuild(&selection, new_rule).await?;
            lake.recheck_all().await?;
        }
        self.output.show(&rebuilt, |rebuilt| {
            let what = if self.dry_run {
                "Would rewrite the tables".to_owned()
            } else {
                format!("Rewrote {}", count(rebuilt.objects.len(), "table file"))
            };
            say(format!(
                "{what} of {} with effective usage {}",
                count(rebuilt.sources, "source"),
                rebuilt.effective_usage
            ));
        });
        Ok(0)
    }
}
