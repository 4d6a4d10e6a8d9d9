//! Matches a day's bills with all the clusters at once, because a tagged line can belong to several.

use std::collections::BTreeMap;

use super::charges::CloudLines;
use super::discounts::with_discounts_assigned;
use crate::base::ids::OrgId;
use crate::bills::{Account, BillLine};
use crate::costing::matching::{
    BilledTags, ClusterDay, Link, Markups, MatchRow, NodeCount, Outline, Reconciliation, StandIn, Standing,
    match_day, standings,
};
use crate::costing::pricing::Model;
use crate::costing::summary::{ComputeResource, DataSource, DaySummary, LabelRules, Labels, SummaryLine};

/// A cluster that the day's bills may charge.
pub struct BilledCluster<'a> {
    pub id: String,
    pub alias: String,
    pub link: Link,
    pub label_rules: &'a LabelRules,
    pub model: Option<&'a Model>,
    /// Its usage, before any cost.
    pub summary: DaySummary,
}

/// Adds each cluster's shares to its summary, and counts its billed nodes. The clusters keep their order.
pub fn share_bills(
    org: &OrgId,
    lines: &[BillLine],
    markups: &BTreeMap<Account, Markups>,
    clusters: Vec<BilledCluster>,
) -> Vec<(DaySummary, NodeCount)> {
    let sharers = clusters.into_iter().map(Box::new).map(Sharer::Whole).collect();
    let parts = share_with_outlines(org, lines, markups, sharers);
    parts.into_iter().flatten().collect()
}

/// A cluster that takes part in a matching.
pub enum Sharer<'a> {
    Whole(Box<BilledCluster<'a>>),
    /// It only keeps its shares from the others.
    Outlined(StandIn<'a>),
}

/// As [`share_bills`], with `None` for each cluster that is only outlined.
pub fn share_with_outlines(
    org: &OrgId,
    lines: &[BillLine],
    markups: &BTreeMap<Account, Markups>,
    sharers: Vec<Sharer>,
) -> Vec<Option<(DaySummary, NodeCount)>> {
    let additions = cloud_lines_by_cluster(org, &with_discounts_assigned(lines), markups, &sharers);
    let mut charged = Vec::new();
    for (sharer, (cloud_lines, node_count)) in sharers.into_iter().zip(additions) {
        let Sharer::Whole(cluster) = sharer else {
            charged.push(None);
            continue;
        };
        let mut summary = cluster.summary;
        for line in cloud_lines {
            summary.add_line(line);
        }
        charged.push(Some((summary, node_count)));
    }
    charged
}

pub fn outline_of(cluster: &BilledCluster, tags: &BilledTags) -> Outline {
    Outline::of(&cluster_day(cluster), tags)
}

pub fn standings_of(lines: &[BillLine], outlines: &[&Outline]) -> Vec<Standing> {
    standings(&with_discounts_assigned(lines), outlines)
}

/// Adds to a reconciliation where one day's lines go. All are matched; those that `is_shown` count.
pub fn reconcile_day(
    into: &mut Reconciliation,
    lines: &[BillLine],
    clusters: &[BilledCluster],
    is_shown: impl Fn(&BillLine) -> bool,
) {
    let days: Vec<ClusterDay> = clusters.iter().map(cluster_day).collect();
    let lines = with_discounts_assigned(lines);
    into.add(&lines, &days, &match_day(&lines, &days), is_shown);
}

fn cloud_lines_by_cluster(
    org: &OrgId,
    lines: &[BillLine],
    markups: &BTreeMap<Account, Markups>,
    sharers: &[Sharer],
) -> Vec<(Vec<SummaryLine>, NodeCount)> {
    let mut days = Vec::new();
    let mut by_cluster = Vec::new();
    for sharer in sharers {
        let (day, cloud_lines) = match sharer {
            Sharer::Whole(cluster) => (
                cluster_day(cluster),
                Some(CloudLines::new(
                    org,
                    markups,
                    &cluster.summary,
                    cluster.label_rules,
                )),
            ),
            Sharer::Outlined(stand_in) => (stand_in.day(), None),
        };
        days.push(day);
        by_cluster.push(cloud_lines);
    }
    let matching = match_day(lines, &days);
    drop(days);
    for share in &matching.shares {
        if let Some(cloud_lines) = &mut by_cluster[share.cluster] {
            cloud_lines.add(share, &lines[share.line]);
        }
    }
    let cloud_lines = by_cluster
        .into_iter()
        .map(|lines| lines.map(CloudLines::finish).unwrap_or_default());
    cloud_lines.zip(matching.node_counts).collect()
}

fn cluster_day<'a>(cluster: &'a BilledCluster) -> ClusterDay<'a> {
    let shares_by = cluster.model.map_or(ComputeResource::Cpu, Model::shares_by);
    let mut rows = Vec::with_capacity(cluster.summary.lines.len());
    for (position, line) in cluster.summary.lines.iter().enumerate() {
        if line.data_source == DataSource::Gpu {
            continue;
        }
        let row = match_row(position, line, shares_by);
        if line.instances.is_empty() {
            rows.push(row);
        }
        for instance in &line.instances {
            rows.push(MatchRow {
                resource_id: &instance.resource_id,
                is_of_one_instance: true,
                effective_hours: instance.hours_of(shares_by),
                ..row
            });
        }
    }
    ClusterDay {
        id: cluster.id.clone(),
        alias: cluster.alias.clone(),
        link: cluster.link.clone(),
        rows,
    }
}

fn match_row(position: usize, line: &SummaryLine, shares_by: ComputeResource) -> MatchRow<'_> {
    let mut row = MatchRow {
        position: Some(position),
        is_storage: line.data_source == DataSource::Storage,
        is_unallocated: line.is_unallocated(),
        namespace: &line.namespace,
        node: line.node.as_deref().unwrap_or_default(),
        resource_id: line.resource_id.as_deref().unwrap_or_default(),
        labels: line.labels.as_ref().map_or(&[], Labels::pairs),
        effective_hours: line.hours_of(shares_by).effective,
        claim_gib: line.storage().gibibytes,
        ..MatchRow::default()
    };
    if let Some(volume) = &line.volume {
        row.claim = &volume.claim;
        row.volume = &volume.name;
        row.storage_class = &volume.storage_class;
        row.csi_handle = volume.csi_handle.as_deref().unwrap_or_default();
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bills::fixtures::{aws, azure};
    use crate::bills::{Amounts, Item};
    use crate::costing::fixtures::{Series, day, money, own_costs, pod, summarize, two_nodes};
    use crate::costing::pricing::{parse, price};

    static KEEP_ALL: LabelRules = LabelRules {
        keys: None,
        mappings: BTreeMap::new(),
    };

    fn account() -> Account {
        "aws:111".parse().unwrap()
    }

    fn bill_line(resource_id: &str, cost: &str, tags: &[(&str, &str)]) -> BillLine {
        let item = Item {
            account: account(),
            resource_id: resource_id.to_owned(),
            currency: "USD".to_owned(),
            tags: tags
                .iter()
                .map(|&(key, value)| (key.into(), value.into()))
                .collect(),
            ..Item::default()
        };
        BillLine {
            billing_month: day().month(),
            day: day(),
            item: item.into(),
            amounts: Amounts {
                amortised: money(cost),
                ..Amounts::default()
            },
            disk_gib: 0,
        }
    }

    fn cluster<'a>(id: &str, reports: &[Series], model: Option<&'a Model>) -> BilledCluster<'a> {
        BilledCluster {
            id: id.to_owned(),
            alias: id.to_owned(),
            link: Link::Found,
            label_rules: &KEEP_ALL,
            model,
            summary: summarize(reports),
        }
    }

    #[test]
    fn each_cluster_pays_for_its_nodes_by_its_own_model_with_the_accounts_markup() {
        let lines = [bill_line("w", "80", &[]), bill_line("x", "8", &[])];
        let mut markups = Markups::default();
        markups.set(money("10"), None);
        let markups = BTreeMap::from([(account(), markups)]);
        let by_memory = parse(br#"{"distribution": "memory"}"#).unwrap();
        let clusters = vec![
            cluster("b", &two_nodes(), Some(&by_memory)),
            cluster("a", &[pod("lab", "x").cpu(48.0, 0.0)], None),
        ];
        let shared = share_bills(&"1".parse().unwrap(), &lines, &markups, clusters);
        assert_eq!(
            own_costs(&shared[0].0),
            "Worker unallocated 44, batch 33, shop 11"
        );
        assert_eq!(
            shared[0].1,
            NodeCount {
                matched: 1,
                unmatched: 1
            }
        );
        assert_eq!(own_costs(&shared[1].0), "Worker unallocated 6.6, lab 2.2");
    }

    #[test]
    fn a_lines_tags_win_over_the_workloads_labels_and_idle_capacity_has_neither() {
        let lines = [bill_line("w", "4", &[("env", "cloud")])];
        let shop = pod("shop", "w").labelled(r#"{"app": "web", "env": "prod"}"#);
        let clusters = vec![cluster("a", &[shop.cpu(48.0, 0.0)], None)];
        let shared = share_bills(&"1".parse().unwrap(), &lines, &BTreeMap::new(), clusters);
        let added = &shared[0].0.lines[2..];
        let labels: Vec<_> = added
            .iter()
            .map(|line| line.labels.as_ref().map(Labels::json))
            .collect();
        assert_eq!(
            labels,
            [Some(r#"{"app": "web", "env": "cloud"}"#.to_owned()), None]
        );
    }

    /// A node of 8 cores that is `i-old` for 6 hours, half used by shop, and then `i-new`, a quarter used by batch.
    fn replaced_node() -> Vec<BilledCluster<'static>> {
        let shop = pod("shop", "w").with("resource_id", "i-old").during(0..6);
        let batch = pod("batch", "w").with("resource_id", "i-new").during(6..24);
        vec![cluster("a", &[shop.cpu(24.0, 0.0), batch.cpu(36.0, 0.0)], None)]
    }

    fn share_among(clusters: Vec<BilledCluster>, lines: &[BillLine]) -> (DaySummary, NodeCount) {
        share_bills(&"1".parse().unwrap(), lines, &BTreeMap::new(), clusters).remove(0)
    }

    #[test]
    fn each_machine_of_a_node_is_paid_by_the_pods_of_its_own_hours() {
        let lines = [bill_line("i-old", "100", &[]), bill_line("i-new", "4", &[])];
        let (summary, count) = share_among(replaced_node(), &lines);
        assert_eq!(own_costs(&summary), "Worker unallocated 53, batch 1, shop 50");
        assert_eq!(count.matched, 2);
        let (_, count) = share_among(replaced_node(), &lines[..1]);
        assert_eq!(count.unmatched, 1);
    }

    #[test]
    fn a_line_for_the_nodes_name_is_shared_over_all_its_machines() {
        let (summary, _) = share_among(replaced_node(), &azure("", &["~/virtualMachines/w|192"]));
        assert_eq!(own_costs(&summary), "Worker unallocated 132, batch 36, shop 24");
    }

    #[test]
    fn a_tag_finds_and_becomes_the_label_as_the_operator_spells_it() {
        let shop = pod("shop", "w").labelled(r#"{"cost_center": "blue"}"#);
        let labels_of_database = |lines: Vec<BillLine>| {
            let (summary, _) = share_among(vec![cluster("a", &[shop.clone().cpu(192.0, 0.0)], None)], &lines);
            let labels = summary.lines.last().unwrap().labels.clone().unwrap();
            format!("{} {}", own_costs(&summary), labels.json())
        };
        let on_aws = |key: &str| {
            aws(
                "resource_tags",
                &[
                    "w|1|Usage",
                    &format!("x|2|Usage|{{'user_{key}': 'blue', 'user_Dept': 'it'}}"),
                ],
            )
        };
        let on_azure = |key: &str| {
            azure(
                "Tags",
                &["w|1", &format!("x|2|{{'{key}': 'blue', 'Dept': 'it'}}")],
            )
        };
        let found = r#"shop 3 {"cost_center": "blue", "dept": "it"}"#;
        for key in ["cost_center", "cost-center", "costCenter"] {
            assert_eq!(labels_of_database(on_aws(key)), found);
        }
        assert_eq!(labels_of_database(on_azure("COSTCENTER")), found);
        assert_eq!(
            labels_of_database(on_aws("COSTCENTER")),
            r#"shop 1 {"cost_center": "blue"}"#
        );
        let reserved = azure("Tags", &["w|1", "x|2|{'OpenShift_Project': 'shop'}"]);
        assert!(labels_of_database(reserved).starts_with("shop 3"));
    }

    #[test]
    fn a_markup_that_overflows_is_reported_and_left_out() {
        let mut markups = Markups::default();
        markups.set(money("1000"), None);
        let markups = BTreeMap::from([(account(), markups)]);
        let clusters = vec![cluster("a", &[pod("shop", "w").cpu(192.0, 0.0)], None)];
        let lines = [bill_line("w", "5e17", &[])];
        let (mut summary, _) = share_bills(&"1".parse().unwrap(), &lines, &markups, clusters).remove(0);
        assert!(price(&mut summary, None).error.is_some());
        assert_eq!(own_costs(&summary), "shop 500000000000000000");
    }

    #[test]
    fn a_line_that_is_not_shown_still_links_its_account() {
        let lines = [
            bill_line("w", "80", &[]),
            bill_line("db", "6", &[("env", "prod")]),
            bill_line("elsewhere", "2", &[]),
        ];
        let mut reconciliation = Reconciliation::default();
        let clusters = [cluster("a", &two_nodes(), None)];
        reconcile_day(&mut reconciliation, &lines, &clusters, |line| {
            line.item.resource_id != "w"
        });
        let reconciled = reconciliation.finish();
        assert_eq!(reconciled.bills[0].matched, money("6"));
        assert_eq!(reconciled.bills[0].unmatched, money("2"));
        assert_eq!(reconciled.node_matching_rates["a"], 0.5);
        assert_eq!(reconciled.nodes_without_a_line[0].node, "m");
    }
}
