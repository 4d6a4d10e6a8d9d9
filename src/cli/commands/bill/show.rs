//! `bill show`.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::base::calendar::Month;
use crate::base::error::{Error, Result};
use crate::base::ids::OrgId;
use crate::base::money::Money;
use crate::bills::Account;
use crate::cli::context::{Access, Context};
use crate::cli::output::{Output, Table, count, say};
use crate::costing::matching::{Balance, Reconciled, UnbilledNode};
use crate::ingest::register;
use crate::lake::read::reconcile;

/// The text shows this many rows of a list, and the JSON all.
const SHOWN: usize = 15;

#[derive(clap::Args)]
pub struct ShowBills {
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

impl ShowBills {
    pub async fn run(self, context: &Context) -> Result<()> {
        let lake = context.existing_lake(Access::Read).await?.reader;
        let org = context.org();
        let mut bills = lake
            .bills
            .of_months(&org, |month| self.month.is_none_or(|asked| asked == month))
            .await?
            .bills;
        if let Some(account) = &self.account {
            bills.retain(|bill| bill.summary.account == *account);
        }
        let Some(month) = bills.iter().map(|bill| bill.summary.month).max() else {
            return Err(Error::misconfigured(
                "there is no such bill; `ocp-usage bill list` shows those that there are",
            ));
        };
        let reconciled = reconcile(&lake, &org, self.account.as_ref(), month)
            .await?
            .finish();
        if self.metrics {
            say(as_metrics(&org, &reconciled).trim_end());
        } else {
            self.output.show(&reconciled, describe);
        }
        Ok(())
    }
}

fn as_metrics(org: &OrgId, reconciled: &Reconciled) -> String {
    type Ratios = Family<Vec<(&'static str, String)>, Gauge<f64, AtomicU64>>;
    let mut registry = Registry::with_prefix("ocp_usage_cloud");
    let of_bills: Ratios = register(
        &mut registry,
        "cost_matching_ratio",
        "The part of the bill that went to a cluster",
    );
    for bill in &reconciled.bills {
        if let Some(rate) = bill.matching_rate {
            let labels = vec![
                ("org_id", org.to_string()),
                ("account", bill.account.to_string()),
                ("currency", bill.currency.clone()),
            ];
            of_bills.get_or_create(&labels).set(rate);
        }
    }
    let of_clusters: Ratios = register(
        &mut registry,
        "node_matching_ratio",
        "The part of the cluster's node-days that have a line",
    );
    for (cluster, &rate) in &reconciled.node_matching_rates {
        let labels = vec![("org_id", org.to_string()), ("cluster_id", cluster.clone())];
        of_clusters.get_or_create(&labels).set(rate);
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).expect("writing to a string cannot fail");
    text
}

fn describe(reconciled: &Reconciled) {
    for bill in &reconciled.bills {
        describe_balance(bill);
    }
    for (cluster, rate) in &reconciled.node_matching_rates {
        say(format!(
            "Cluster {cluster}: {:.1}% of its node-days have a line",
            rate * 100.0
        ));
    }
    describe_nodes(&reconciled.nodes_without_a_line);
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
    let row = |name: &str, amount: Money| vec![name.to_owned(), format!("{amount:.2}")];
    let mut table = Table::default().ending_in_numbers(1);
    table.add(row("Unblended", bill.unblended));
    table.add(row("Amortised", bill.amortised));
    table.add(row("Credits", bill.credit));
    table.add(row("Total (amortised and credits)", bill.total));
    for (cluster, part) in &bill.clusters {
        let link = if part.link_is_stated {
            "stated"
        } else {
            "found by its nodes"
        };
        table.add(row(&format!("  Cluster {cluster} ({link})"), part.cost));
        for (rule, &cost) in &part.by_rule {
            table.add(row(&format!("    {rule} lines"), cost));
        }
    }
    table.add(row("  Matched nothing", bill.unmatched));
    table.print();

    let mut unmatched = Vec::new();
    for resource in &bill.unmatched_resources {
        let name = if resource.resource_name.is_empty() {
            &resource.resource_id
        } else {
            &resource.resource_name
        };
        unmatched.push(vec![
            resource.service.clone(),
            name.clone(),
            format!("{:.2}", resource.cost),
        ]);
    }
    print_some("Matched nothing:", &["SERVICE", "RESOURCE", "COST"], unmatched);
    say("");
}

fn describe_nodes(nodes: &[UnbilledNode]) {
    let mut rows = Vec::new();
    for node in nodes {
        let first_day = node.days.first().map(ToString::to_string).unwrap_or_default();
        rows.push(vec![
            node.cluster_id.clone(),
            node.node.clone(),
            node.resource_id.clone(),
            first_day,
            node.days.len().to_string(),
        ]);
    }
    let title = "Nodes without a line (AWS is searched for the resource id, Azure and GCP for the name):";
    print_some(
        title,
        &["CLUSTER", "NODE", "RESOURCE ID", "FIRST DAY", "DAYS"],
        rows,
    );
}

/// Prints the first rows of a list, and how many more there are.
fn print_some(title: &str, headings: &[&str], rows: Vec<Vec<String>>) {
    if rows.is_empty() {
        return;
    }
    let more = rows.len().saturating_sub(SHOWN);
    say(format!("\n{title}"));
    let mut table = Table::headed(headings).ending_in_numbers(1);
    for row in rows.into_iter().take(SHOWN) {
        table.add(row);
    }
    table.print();
    if more > 0 {
        say(format!("  and {}, which --json lists", count(more, "other")));
    }
}
