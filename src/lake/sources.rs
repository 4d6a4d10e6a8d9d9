//! Which cluster is which source. A second source for a cluster would bill its hours twice, and a second
//! cluster in a source would supersede the first one's.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::pending::Work;
use super::{Lake, concurrently, keys};
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::{ClusterId, OrgId, Source, derived_source};
use crate::tables::reports::{Grain, ReportType};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registered {
    #[serde(flatten)]
    pub source: Source,
    pub cluster_id: ClusterId,
    /// The registry's name for the cluster, as of its latest payload.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
}

/// A part of the lake. What is not given does not narrow it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, clap::Args)]
pub struct Selection {
    #[arg(skip)]
    pub org_id: Option<OrgId>,
    /// Only this cluster
    #[arg(long, value_name = "ID")]
    pub cluster: Option<ClusterId>,
    /// Only days from this one on
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub from: Option<Day>,
    /// Only days up to and including this one
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub to: Option<Day>,
}

impl Selection {
    pub fn has_day(&self, day: Day) -> bool {
        self.from.is_none_or(|from| from <= day) && self.to.is_none_or(|to| day <= to)
    }
}

impl Lake {
    /// The cluster's source: the one remembered, else the one asked for, else a derived one.
    /// With `remember` a new pair is recorded.
    pub async fn source_for(
        &self,
        org: &OrgId,
        cluster: &ClusterId,
        asked: Option<Uuid>,
        remember: bool,
    ) -> Result<Source> {
        let cluster_key = keys::cluster(org, cluster);
        let known = self.get_json::<Registered>(&cluster_key).await?;
        if let Some(known) = &known {
            if asked.is_none_or(|asked| asked == known.source.source_uuid) {
                return Ok(known.source.clone());
            }
            if self
                .store
                .get(&keys::source_tombstone(&known.source))
                .await?
                .is_none()
            {
                return Err(taken(known));
            }
        }
        let source = Source {
            org_id: org.clone(),
            source_uuid: asked.unwrap_or_else(|| derived_source(org, cluster)),
        };
        let wanted = Registered {
            source: source.clone(),
            cluster_id: cluster.clone(),
            alias: None,
        };
        let agree = |stored: Registered| {
            let is_same = stored.source == wanted.source && stored.cluster_id == wanted.cluster_id;
            if is_same { Ok(()) } else { Err(taken(&stored)) }
        };
        if !remember {
            return self
                .get_json(&keys::source(&source))
                .await?
                .map_or(Ok(()), agree)
                .map(|()| source);
        }
        agree(self.get_or_create(&keys::source(&source), &wanted).await?)?;
        match known {
            Some(_forgotten) => self.put_json(&cluster_key, &wanted).await?,
            None => agree(self.get_or_create(&cluster_key, &wanted).await?)?,
        }
        Ok(source)
    }

    pub async fn registered(&self, source: &Source) -> Result<Registered> {
        let key = keys::source(source);
        self.get_json(&key)
            .await?
            .ok_or_else(|| Error::damaged(&key, "it is missing"))
    }

    /// A new alias holds for the source's earlier days too.
    pub async fn set_alias(&self, source: &Source, alias: Option<&str>) -> Result<()> {
        let known = self.registered(source).await?;
        if known.alias.as_deref() == alias {
            return Ok(());
        }
        let (org_id, cluster) = (Some(source.org_id.clone()), Some(known.cluster_id.clone()));
        let work = Work::Selection(Selection {
            org_id,
            cluster,
            ..Selection::default()
        });
        let renamed = Registered {
            alias: alias.map(str::to_owned),
            ..known
        };
        self.decide(work, self.put_json(&keys::source(source), &renamed), false)
            .await
            .map(drop)
    }

    /// Whether `forget` and `prune` leave the source's day alone.
    pub async fn retains(&self, source: &Source, day: Day) -> Result<bool> {
        let policy = self.read_policy(source).await?;
        Ok(!policy.source_is_forgotten && policy.floor.is_none_or(|floor| floor <= day.month()))
    }

    pub async fn days_in_table(&self, source: &Source, table: &str) -> Result<BTreeSet<Day>> {
        let keys = self.store.list(&keys::table_of_source(source, table)).await?;
        Ok(keys
            .iter()
            .filter_map(|key| keys::day_of_table_object(source, table, key))
            .collect())
    }

    pub async fn has_files(&self, org: &OrgId, table: &str) -> Result<bool> {
        Ok(!self.store.list(&keys::table_root(org, table)).await?.is_empty())
    }

    pub async fn sources(&self, selection: &Selection) -> Result<Vec<Registered>> {
        let org = selection.org_id.as_ref().map(|org| format!("org{org}/"));
        let keys = self
            .store
            .list(&(keys::sources() + &org.unwrap_or_default()))
            .await?;
        let keys = keys.iter().filter(|key| key.ends_with(".json"));
        let found = concurrently(keys.map(|key| self.get_json::<Registered>(key))).await?;
        let is_selected = |found: &Registered| {
            selection
                .cluster
                .as_ref()
                .is_none_or(|cluster| *cluster == found.cluster_id)
        };
        let mut sources: Vec<_> = found.into_iter().flatten().filter(is_selected).collect();
        sources.sort_by_key(|found| (found.source.org_id.clone(), found.cluster_id.clone()));
        Ok(sources)
    }

    /// The days that have a piece or a table object, and the keys under the tables that are neither.
    pub(super) async fn stored_days(&self, source: &Source) -> Result<(BTreeSet<Day>, Vec<String>)> {
        let mut days = self.days_with_rows(source).await?;
        let mut strays = Vec::new();
        let tables = ReportType::ALL
            .into_iter()
            .flat_map(|report| Grain::ALL.map(|grain| report.table(grain)));
        for table in tables.chain([crate::tables::summary::NAME.to_owned()]) {
            for key in self.store.list(&keys::table_of_source(source, &table)).await? {
                match keys::day_of_table_object(source, &table, &key) {
                    Some(day) => drop(days.insert(day)),
                    None => strays.push(key),
                }
            }
        }
        Ok((days, strays))
    }
}

fn taken(by: &Registered) -> Error {
    Error::misconfigured(format!(
        "cluster {} is source {} in this lake, and a cluster and its source belong to each other alone; \
         `ocp-usage forget --source` frees the cluster",
        by.cluster_id, by.source.source_uuid
    ))
}
