//! `bill list` and `bill show`.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::import::bills_table;
use crate::base::calendar::Month;
use crate::base::error::{Error, Result};
use crate::base::ids::{ClusterId, OrgId};
use crate::base::money::Money;
use crate::bills::Account;
use crate::cli::output::{Output, count, say, table};
use crate::cli::shared::Shared;
use crate::costing::matching::{Balance, Link, Reconciled, UnbilledNode};

/// The text shows this many rows of a list, and the JSON all.
const SHOWN: usize = 15;

pub async fn list(shared: &Shared, output: Output) -> Result<()> {
    let all = shared
        .existing_lake(false)
        .await?
        .bills(&shared.org(), |_| true)
        .await?;
    output.show(&all, |all| {
        let imported = all.bills.iter().map(|bill| {
            (
                &bill.summary,
                bill.imported.to_rfc3339_opts(chrono::SecondsFormat::Secs, true),
            )
        });
        if all.bills.is_empty() {
            say("No bills have been imported.")
        } else {
            bills_table("IMPORTED", imported)
        }
        all.links
            .iter()
            .for_each(|(cluster, link)| say(describe_link(cluster, link)));
        all.markups
            .iter()
            .for_each(|(account, markups)| say(format!("{account} has a markup of {markups}")));
    });
    Ok(())
}

pub fn describe_link(cluster: &ClusterId, link: &Link) -> String {
    let place = match link {
        Link::Found => "the accounts that bill its nodes".to_owned(),
        Link::Stated(accounts) if accounts.is_empty() => "no cloud account".to_owned(),
        Link::Stated(accounts) => Vec::from_iter(accounts.iter().map(Account::to_string)).join(", "),
    };
    format!("Cluster {cluster} runs on {place}")
}

#[derive(clap::Args)]
pub struct Show {
    /// Only this account, as `bill list` names it
    #[arg(long, value_name = "ACCOUNT")]
    account: Option<Account>,
    /// The billing month [default: the latest]
    #[arg(long, value_name = "YYYY-MM")]
    month: Option<Month>,
    /// Print the matching rates as Prometheus metrics
    #[arg(long, conflicts_with = "json")]
    metrics: bool,
    #[command(flatten)]
    output: Output,
}

impl Show {
    pub async fn run(self, shared: &Shared) -> Result<()> {
        let (lake, org) = (shared.existing_lake(false).await?, shared.org());
        let all = lake
            .bills(&org, |month| self.month.is_none_or(|asked| asked == month))
            .await?
            .bills;
        let of_account = all
            .iter()
            .filter(|bill| self.account.iter().all(|asked| *asked == bill.summary.account));
        let month = of_account.map(|bill| bill.summary.month).max().ok_or_else(|| {
            Error::misconfigured(
                "there is no such bill; `ocp-usage bill list` shows those that there are".to_owned(),
            )
        })?;
        let shown = lake.reconcile(&org, self.account.as_ref(), month).await?.finish();
        if self.metrics {
            say(as_metrics(&org, &shown).trim_end());
            return Ok(());
        }
        self.output.show(&shown, |shown| {
            shown.bills.iter().for_each(describe_balance);
            for (cluster, rate) in &shown.node_matching_rates {
                say(format!(
                    "Cluster {cluster}: {:.1}% of its node-days have a line",
                    rate * 100.0
                ));
            }
            describe_nodes(&shown.nodes_without_a_line);
        });
        Ok(())
    }
}

fn as_metrics(org: &OrgId, shown: &Reconciled) -> String {
    let mut registry = Registry::with_prefix("ocp_usage_cloud");
    let mut add = |name: &str, help: &str, values: Vec<(Vec<(&'static str, String)>, f64)>| {
        let family = Family::<Vec<(&str, String)>, Gauge<f64, AtomicU64>>::default();
        for (mut labels, value) in values {
            labels.insert(0, ("org_id", org.to_string()));
            family.get_or_create(&labels).set(value);
        }
        registry.register(name, help, family);
    };
    let of_bills = shown.bills.iter().filter_map(|bill| {
        Some((
            vec![
                ("account", bill.account.to_string()),
                ("currency", bill.currency.clone()),
            ],
            bill.matching_rate?,
        ))
    });
    add(
        "cost_matching_ratio",
        "The part of the bill that went to a cluster",
        of_bills.collect(),
    );
    let of_clusters = shown
        .node_matching_rates
        .iter()
        .map(|(id, &rate)| (vec![("cluster_id", id.clone())], rate));
    add(
        "node_matching_ratio",
        "The part of the cluster's node-days that have a line",
        of_clusters.collect(),
    );
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).map_or(String::new(), |()| text)
}

fn describe_balance(bill: &Balance) {
    let rate = bill
        .matching_rate
        .map(|rate| format!(": {:.1}% matched", rate * 100.0))
        .unwrap_or_default();
    say(format!(
        "{}, {}, in {}{rate}",
        bill.account, bill.month, bill.currency
    ));
    let row = |name: String, amount: Money| vec![name, format!("{amount:.2}")];
    let mut rows = vec![
        row("Unblended".to_owned(), bill.unblended),
        row("Amortised".to_owned(), bill.amortised),
        row("Credits".to_owned(), bill.credit),
        row("Total (amortised and credits)".to_owned(), bill.total),
    ];
    for (cluster, part) in &bill.clusters {
        let link = if part.link_is_stated {
            "stated"
        } else {
            "found by its nodes"
        };
        rows.push(row(format!("  Cluster {cluster} ({link})"), part.cost));
        rows.extend(
            part.by_rule
                .iter()
                .map(|(rule, &cost)| row(format!("    {rule} lines"), cost)),
        );
    }
    rows.push(row("  Matched nothing".to_owned(), bill.unmatched));
    table(&rows, 1);
    let unmatched = bill.unmatched_resources.iter().map(|each| {
        let name = if each.resource_name.is_empty() {
            &each.resource_id
        } else {
            &each.resource_name
        };
        vec![each.service.clone(), name.clone(), format!("{:.2}", each.cost)]
    });
    list_some(
        "Matched nothing:",
        ["SERVICE", "RESOURCE", "COST"].as_slice(),
        unmatched.collect(),
    );
    say("");
}

fn describe_nodes(nodes: &[UnbilledNode]) {
    let rows = nodes.iter().map(|node| {
        let first = node.days.first().map(ToString::to_string).unwrap_or_default();
        vec![
            node.cluster_id.clone(),
            node.node.clone(),
            node.resource_id.clone(),
            first,
            node.days.len().to_string(),
        ]
    });
    let title = "Nodes without a line (AWS is searched for the resource id, Azure and GCP for the name):";
    list_some(
        title,
        &["CLUSTER", "NODE", "RESOURCE ID", "FIRST DAY", "DAYS"],
        rows.collect(),
    );
}

fn list_some(title: &str, headings: &[&str], mut rows: Vec<Vec<String>>) {
    if rows.is_empty() {
        return;
    }
    let more = rows.split_off(SHOWN.min(rows.len())).len();
    rows.insert(0, headings.iter().map(|&heading| heading.to_owned()).collect());
    say(format!("\n{title}"));
    table(&rows, 1);
    if more > 0 {
        say(format!("  and {}, which --json lists", count(more, "other")));
    }
}
