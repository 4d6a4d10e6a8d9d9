//! What can happen to a lake of two clusters over four months.

use fastrand::Rng;
use serde_json::json;

use crate::base::calendar::{Day, Month};
use crate::base::error::Result;
use crate::base::ids::OrgId;
use crate::base::memory::Meter;
use crate::base::money::Money;
use crate::bills::{self, BillFile};
use crate::chargeback::close::{Signature, close_month, reopen_month};
use crate::chargeback::rules_file::parse_rules;
use crate::costing::pricing;
use crate::lake::operations::{self, Delivery, Doubts};
use crate::lake::owners::{OwnerRule, Owners, Share};
use crate::lake::{DatedModel, Lake, Orgs, SettingsChange};
use crate::usage::payload::{Archive, Input, Limits, Progress, UnpackOptions, unpack};

pub const MONTHS: i32 = 4;
const NAMESPACES: [&str; 3] = ["shop", "search", "logs"];
const TEAMS: [&str; 3] = ["red", "green", "blue"];
const RULES: [&str; 3] = [
    "",
    "unmatched_cloud = 'blue'\n[[fixed]]\nname = 'Support'\nper_month = 10.01\nsplit = { red = 33.3, grey = 66.7 }",
    "[[fixed]]\nname = 'Support'\nper_month = 10\nsplit = 'even'\n\
     [[shared]]\nname = 'Logs'\nnamespaces = ['logs']\nsplit = 'cost'",
];

pub fn org() -> OrgId {
    "1".parse().unwrap()
}

pub fn month(index: i32) -> Month {
    "2026-01".parse::<Month>().unwrap().plus(index)
}

pub fn today() -> Day {
    month(MONTHS + 1).first_day()
}

/// Where a job has a seed, its figures follow from that.
#[derive(Debug, Clone, Copy)]
pub enum Job {
    /// A higher number replaces the hour of a lower one.
    Upload {
        cluster: u8,
        month: Month,
        number: u32,
    },
    Bill {
        month: Month,
        seed: u64,
    },
    Prices {
        from: Option<Month>,
        seed: u64,
    },
    Owners {
        from: Option<Month>,
        seed: u64,
    },
    Rules {
        from: Option<Month>,
        seed: u64,
    },
    Prune {
        floor: Month,
    },
    Close(Month),
    Reopen(Month),
}

impl Job {
    pub async fn carry_out(self, lake: Lake) -> Result<()> {
        let org = org();
        let signature = Signature {
            org: &org,
            author: None,
            today: today(),
        };
        let change = match self {
            Self::Upload {
                cluster,
                month,
                number,
            } => return upload(&lake, cluster, month, number).await,
            Self::Bill { month, seed } => return import_bill(&lake, month, Rng::with_seed(seed)).await,
            Self::Prune { floor } => return operations::prune(&lake, &Orgs::All, floor).await.map(drop),
            Self::Close(month) => {
                return close_month(&lake, signature, month, Some("simulated"))
                    .await
                    .map(drop);
            }
            Self::Reopen(month) => return reopen_month(&lake, signature, month, "simulated").await.map(drop),
            Self::Prices { from, seed } => prices(from, Rng::with_seed(seed)),
            Self::Owners { from, seed } => SettingsChange::Owners {
                from,
                owners: owners(Rng::with_seed(seed)),
            },
            Self::Rules { from, seed } => SettingsChange::Chargeback {
                from,
                rules: parse_rules(RULES[seed as usize % RULES.len()].as_bytes())?,
            },
        };
        operations::change_settings(&lake, &org, change).await?;
        Ok(())
    }
}

fn prices(from: Option<Month>, mut random: Rng) -> SettingsChange {
    let model = json!({
        "infrastructure": {"node_cost_per_month": random.u32(1..999)},
        "supplementary": {"cpu_core_usage_per_hour": random.u32(1..99)},
    });
    SettingsChange::CostModel(DatedModel {
        cluster: None,
        from,
        set_at: Default::default(),
        model: pricing::parse(model.to_string().as_bytes()).unwrap(),
    })
}

/// A namespace has no owner, one, or two that share it unevenly.
fn owners(mut random: Rng) -> Owners {
    let mut rules = Vec::new();
    for namespace in NAMESPACES {
        let percents: &[&str] = [&[][..], &["100"], &["100"], &["33.3", "66.7"]][random.usize(..4)];
        let first_team = random.usize(..TEAMS.len());
        let mut shares = Vec::new();
        for (index, percent) in percents.iter().enumerate() {
            let team = TEAMS[(first_team + index) % TEAMS.len()];
            shares.push(Share {
                percent: percent.parse::<Money>().unwrap(),
                ..Share::whole(team, random.choice(["A", "B"]))
            });
        }
        if !shares.is_empty() {
            rules.push(OwnerRule {
                namespace: namespace.to_owned(),
                cluster: None,
                shares,
            });
        }
    }
    Owners::new(rules, None)
}

async fn upload(lake: &Lake, cluster: u8, month: Month, number: u32) -> Result<()> {
    let mut random = Rng::with_seed(number.into());
    let mut csv =
        "interval_start,interval_end,report_period_start,report_period_end,node,resource_id,namespace,pod,\
        pod_usage_cpu_core_seconds,pod_request_cpu_core_seconds,pod_limit_cpu_core_seconds,\
        pod_usage_memory_byte_seconds,pod_request_memory_byte_seconds,pod_limit_memory_byte_seconds,\
        node_capacity_cpu_cores,node_capacity_cpu_core_seconds,node_capacity_memory_bytes,\
        node_capacity_memory_byte_seconds,pod_labels\n"
            .to_owned();
    let day = month.first_day();
    for namespace in NAMESPACES {
        let used = random.u32(1..3600);
        csv += &format!(
            "{day},{day},{day},{day},n{cluster},,{namespace},web,{used},{used},0,1,1,0,4,14400,1,3600,\n"
        );
    }
    let id = format!("c{cluster}");
    let manifest = json!({
        "uuid": uuid::Uuid::from_u128(number.into()),
        "cluster_id": id,
        "date": chrono::DateTime::from_timestamp(1_790_000_000 + i64::from(number), 0),
        "files": ["pods.csv"],
    });
    let input = lake.reader.scratch().workspace()?;
    let output = lake.reader.scratch().workspace()?;
    std::fs::write(input.path().join("pods.csv"), csv).unwrap();
    std::fs::write(input.path().join("manifest.json"), manifest.to_string()).unwrap();
    let options = UnpackOptions {
        limits: Limits::DEFAULT,
        rule: lake.reader.format.rule(),
        archive: Archive::None,
    };
    let folder = Input::Folder(input.path().to_owned());
    let delivery = Delivery {
        source: &operations::register_source(lake, &org(), &id.parse().unwrap(), None).await?,
        unpacked: &unpack(
            &folder,
            output.path(),
            &options,
            &Progress::default(),
            &Meter::unlimited(),
        )?,
        request_id: None,
        deferred: None,
    };
    operations::deliver(lake, &delivery).await?;
    Ok(())
}

/// It has a line for each cluster's node, and one that matches nothing.
async fn import_bill(lake: &Lake, month: Month, mut random: Rng) -> Result<()> {
    let mut csv = "SubscriptionId,Currency,Date,ResourceId,Cost,Tags\n".to_owned();
    for resource in ["n0", "n1", "database"] {
        let cost = format!("{}.{:04}", random.u8(..50), random.u16(..10_000));
        csv += &format!("s,USD,{},{resource},{cost},\n", month.first_day());
    }
    let input = lake.reader.scratch().workspace()?;
    let output = lake.reader.scratch().workspace()?;
    let file = BillFile {
        name: "bill".to_owned(),
        path: input.path().join("bill.csv"),
        date_order: None,
    };
    std::fs::write(&file.path, csv).unwrap();
    let (_, bills) = bills::read_files(&[file], output.path(), bills::MEMORY_BYTES)?;
    operations::import_bills(lake, &org(), bills, Doubts::Refuse).await?;
    Ok(())
}
