//! Moves overhead onto the projects. Each kind sums to zero, in each currency.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use super::gpus::IdleGpus;
use super::model::{DistributionType, Model};
use super::moves::{Moves, Party};
use super::shares::{InRange, split};
use crate::base::money::Money;
use crate::base::total::Total;
use crate::costing::summary::{
    CostColumn, DaySummary, NETWORK_UNATTRIBUTED, Overhead, PLATFORM, STORAGE_UNATTRIBUTED, SummaryLine,
    Text, WORKER_UNALLOCATED,
};

/// The overhead that the model moves: each pool with the positions of the lines that bear it, and their costs.
/// No GPU cost is in it.
#[derive(Default)]
pub struct Overheads(BTreeMap<Pool, Vec<(usize, Money)>>);

/// One kind of overhead in one currency.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pool {
    overhead: Overhead,
    currency: Text,
    receivers: Receivers,
}

/// The projects that may receive an overhead.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Receivers {
    All,
    /// Those on the nodes that have this value of the model's `pool_label`.
    InNodePool(Text),
    /// Those on the nodes that lack that label.
    OutsideNodePools,
}

/// Who receives a pool, in order, and the weight of each.
struct Recipients<'a> {
    parties: Rc<Vec<Party<'a>>>,
    weights: Vec<f64>,
}

impl<'a> Recipients<'a> {
    fn of(weighted: impl Iterator<Item = (Party<'a>, f64)>) -> Self {
        let (parties, weights) = weighted.unzip();
        Self {
            parties: Rc::new(parties),
            weights,
        }
    }
}

impl Overheads {
    /// Notes what some priced lines bear.
    pub fn add(&mut self, summary: &DaySummary, positions: Range<usize>, model: &Model) {
        for position in positions {
            let line = &summary.lines[position];
            let Some(overhead) = overhead_of(line) else {
                continue;
            };
            if !model.distribution.moves(overhead) {
                continue;
            }
            let receivers = match overhead {
                Overhead::Worker => neighbours_on(line.node.as_ref(), summary, model),
                Overhead::Platform | Overhead::Network | Overhead::Storage | Overhead::Gpu => Receivers::All,
            };
            for charge in &line.charges {
                let pool = Pool {
                    overhead,
                    currency: charge.currency.clone(),
                    receivers: receivers.clone(),
                };
                let cost = charge.own_cost() - charge.cost_in(CostColumn::Gpu);
                self.0.entry(pool).or_default().push((position, cost));
            }
        }
    }

    /// The lines that move the overhead, one for each party.
    pub fn distribute<'a>(
        self,
        summary: &'a DaySummary,
        model: &Model,
        idle_gpus: &'a [IdleGpus],
    ) -> InRange<impl Iterator<Item = SummaryLine> + use<'a>> {
        let mut moves = Moves::default();
        if !self.0.is_empty() {
            self.move_cluster_overhead(summary, model, &mut moves)?;
        }
        if model.distribution.moves(Overhead::Gpu) {
            for idle in idle_gpus {
                move_idle_gpus(summary, idle, &mut moves)?;
            }
        }
        Ok(moves.into_lines(summary))
    }

    /// Moves the overhead that all of the cluster's projects share.
    fn move_cluster_overhead<'a>(
        self,
        summary: &'a DaySummary,
        model: &Model,
        moves: &mut Moves<'a>,
    ) -> InRange {
        let by_usage = projects_by(summary, |line| line.hours_of(model.shares_by()).effective);
        let is_pvc_type = model.distribution.distribution_type == DistributionType::Pvc;
        for (pool, bearers) in self.0 {
            let mut costs: BTreeMap<Party, Money> = BTreeMap::new();
            for (position, cost) in bearers {
                *costs.entry(Party::of(&summary.lines[position])).or_default() += cost;
            }
            if is_pvc_type && pool.overhead == Overhead::Storage {
                let by_storage = projects_by(summary, |line| line.storage().request_months);
                move_pool(&pool, costs, &by_storage, moves)?;
            } else if pool.receivers == Receivers::All {
                move_pool(&pool, costs, &by_usage, moves)?;
            } else {
                let all = by_usage
                    .parties
                    .iter()
                    .copied()
                    .zip(by_usage.weights.iter().copied());
                // The parties are sorted by node, and reading a node's label is not free.
                let mut last_node = None;
                let mut is_neighbour = false;
                let neighbours = all.filter(|(party, _)| {
                    if last_node.replace(party.node) != Some(party.node) {
                        is_neighbour = neighbours_on(party.node, summary, model) == pool.receivers;
                    }
                    is_neighbour
                });
                move_pool(&pool, costs, &Recipients::of(neighbours), moves)?;
            }
        }
        Ok(())
    }
}

/// The kind of overhead that a line's cost is. `None` for a project's own.
fn overhead_of(line: &SummaryLine) -> Option<Overhead> {
    match &*line.namespace {
        WORKER_UNALLOCATED => Some(Overhead::Worker),
        STORAGE_UNATTRIBUTED => Some(Overhead::Storage),
        NETWORK_UNATTRIBUTED => Some(Overhead::Network),
        _ if line.category == Some(PLATFORM) => Some(Overhead::Platform),
        _ => None,
    }
}

/// The projects that share a node's idle cost.
fn neighbours_on(node: Option<&Text>, summary: &DaySummary, model: &Model) -> Receivers {
    let (Some(label), Some(node)) = (&model.distribution.pool_label, node) else {
        return Receivers::All;
    };
    match summary.node(node).and_then(|node| node.labels.get(label)) {
        Some(value) => Receivers::InNodePool(value),
        None => Receivers::OutsideNodePools,
    }
}

fn projects_by(summary: &DaySummary, weight_of: impl Fn(&SummaryLine) -> f64) -> Recipients<'_> {
    let is_project = |line: &SummaryLine| overhead_of(line).is_none() && !line.is_unallocated();
    let mut lines: Vec<&SummaryLine> = summary.lines.iter().collect();
    lines.retain(|line| is_project(line) && weight_of(line) > 0.0);
    lines.sort_by_key(|line| Party::of(line));
    let by_party = lines.chunk_by(|line, next| Party::of(line) == Party::of(next));
    Recipients::of(by_party.map(|lines| {
        let weight = Total::of(lines.iter().map(|line| weight_of(line)));
        (Party::of(lines[0]), weight)
    }))
}

/// Moves idle GPU time to the namespaces that used that model on that node.
fn move_idle_gpus<'a>(summary: &'a DaySummary, idle: &'a IdleGpus, moves: &mut Moves<'a>) -> InRange {
    let line = &summary.lines[idle.time.line];
    let Some(first_charge) = line.charges.first() else {
        return Ok(());
    };
    let cost = line
        .charges
        .iter()
        .map(|charge| charge.cost_in(CostColumn::Gpu))
        .sum();
    let pool = Pool {
        overhead: Overhead::Gpu,
        currency: first_charge.currency.clone(),
        receivers: Receivers::All,
    };
    let bearer = Party::of(line);
    let users = idle.users.iter();
    let users = users.map(|(namespace, hours)| (Party { namespace, ..bearer }, hours.value()));
    move_pool(
        &pool,
        BTreeMap::from([(bearer, cost)]),
        &Recipients::of(users),
        moves,
    )
}

/// Takes a pool from those who bear it, and splits it among the recipients. If nobody can receive it, it
/// stays where it is.
fn move_pool<'a>(
    pool: &Pool,
    costs: BTreeMap<Party<'a>, Money>,
    recipients: &Recipients<'a>,
    moves: &mut Moves<'a>,
) -> InRange {
    if !recipients.weights.iter().any(|&weight| weight > 0.0) {
        return Ok(());
    }
    let shares = split(costs.values().copied().sum(), &recipients.weights)?;
    let (bearers, given) = costs.into_iter().map(|(party, cost)| (party, -cost)).unzip();
    moves.add(pool.overhead, &pool.currency, Rc::new(bearers), given);
    moves.add(pool.overhead, &pool.currency, recipients.parties.clone(), shares);
    Ok(())
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;
    use crate::bills::Amounts;
    use crate::costing::fixtures::{
        by_namespace, claim, day, money, node_labels, pod, priced, summarize, two_nodes,
    };
    use crate::costing::pricing::{parse, price};
    use crate::costing::summary::{BillOrigin, ChargeKind, CloudCost, LineCharge, MatchRule};

    fn moved(summary: &DaySummary, rate_type: &str, currency: &str) -> String {
        by_namespace(summary, |charge| {
            if charge.rate_type_name() == Some(rate_type) && &*charge.currency == currency {
                charge.distributed()
            } else {
                Money::ZERO
            }
        })
    }

    #[test]
    fn platform_and_idle_cost_go_to_the_projects_by_effective_cpu() {
        let summary = priced(
            &two_nodes(),
            r#"{"infrastructure": {"node_cost_per_month": 720}}"#,
        );
        assert_eq!(
            moved(&summary, "platform_distributed", "USD"),
            "Platform unallocated -18, batch 16, openshift-etcd -6, shop 8"
        );
        assert_eq!(
            moved(&summary, "worker_distributed", "USD"),
            "Worker unallocated -6, batch 4, shop 2"
        );
    }

    #[test]
    fn the_memory_type_goes_by_effective_memory_and_a_kind_can_be_switched_off() {
        let model = r#"{"infrastructure": {"node_cost_per_month": 720},
            "distribution_info": {"distribution_type": "memory", "platform_cost": false}}"#;
        assert_eq!(
            by_namespace(&priced(&two_nodes(), model), LineCharge::distributed),
            "Worker unallocated -12, batch 9, shop 3"
        );
    }

    #[test]
    fn overhead_that_nobody_can_receive_stays_where_it_is() {
        let reports = [pod("openshift-dns", "w").cpu(48.0, 0.0)];
        let summary = priced(&reports, r#"{"infrastructure": {"node_cost_per_month": 720}}"#);
        assert_eq!(by_namespace(&summary, LineCharge::distributed), "");
    }

    /// Each node costs 24 a day. `one` and `two` are in the pool `gpu`, and nobody uses `spare`.
    #[test]
    fn idle_cost_stays_in_its_node_pool_and_that_of_an_unused_pool_is_not_moved() {
        let reports = [
            pod("shop", "plain").cpu(96.0, 0.0),
            pod("train", "one").cpu(48.0, 0.0),
            pod("infer", "one").cpu(16.0, 0.0),
            pod("openshift-dns", "two"),
            pod("openshift-dns", "spare"),
            pod("openshift-etcd", "m").with("node_role", "master"),
            node_labels("one", r#"{"example_com_pool": "gpu"}"#),
            node_labels("two", r#"{"example_com_pool": "gpu"}"#),
            node_labels("spare", r#"{"example_com_pool": "large"}"#),
        ];
        let model = r#"{"infrastructure": {"node_cost_per_month": 720},
            "distribution_info": {"pool_label": "example.com/pool"}}"#;
        let summary = priced(&reports, model);
        assert_eq!(
            moved(&summary, "worker_distributed", "USD"),
            "Worker unallocated -52, infer 10, shop 12, train 30"
        );
        assert_eq!(
            by_namespace(&summary, |charge| charge.own_cost() + charge.distributed()),
            "Worker unallocated 24, infer 14.4, shop 38.4, train 43.2"
        );
    }

    fn cloud_charge(raw: &str, currency: &str) -> LineCharge {
        let cost = CloudCost {
            raw: money(raw),
            markup: Money::ZERO,
            gigabytes_in: None,
            gigabytes_out: None,
            origin: BillOrigin {
                item: Default::default(),
                source_uuid: Uuid::nil(),
                month: day().month(),
                rule: MatchRule::Attached,
                amounts: Amounts::default(),
                markup_percent: Money::ZERO,
            },
        };
        LineCharge {
            currency: currency.into(),
            kind: ChargeKind::Cloud(Box::new(cost)),
        }
    }

    /// Shop has three quarters of the CPU and a fifth of the storage.
    fn with_unattributed_cost(model: Option<&str>) -> DaySummary {
        let mut summary = summarize(&[
            pod("shop", "w").cpu(72.0, 0.0),
            pod("batch", "w").cpu(24.0, 0.0),
            claim("shop", "data", [30.0; 3]),
            claim("batch", "data", [120.0; 3]),
        ]);
        for (namespace, raw, currency) in [
            (STORAGE_UNATTRIBUTED, "10", "USD"),
            (NETWORK_UNATTRIBUTED, "4.80", "USD"),
            (NETWORK_UNATTRIBUTED, "400", "JPY"),
        ] {
            summary.add_line(SummaryLine {
                namespace: namespace.into(),
                charges: vec![cloud_charge(raw, currency)],
                ..SummaryLine::default()
            });
        }
        let model = model.map(|model| parse(model.as_bytes()).unwrap());
        assert_eq!(price(&mut summary, model.as_ref()).error, None);
        summary
    }

    #[test]
    fn without_a_model_unattributed_cost_goes_by_cpu_in_its_own_currency() {
        let summary = with_unattributed_cost(None);
        assert_eq!(
            moved(&summary, "unattributed_storage", "USD"),
            "Storage unattributed -10, batch 2.5, shop 7.5"
        );
        assert_eq!(
            moved(&summary, "unattributed_network", "USD"),
            "Network unattributed -4.8, batch 1.2, shop 3.6"
        );
        assert_eq!(
            moved(&summary, "unattributed_network", "JPY"),
            "Network unattributed -400, batch 100, shop 300"
        );
    }

    #[test]
    fn the_pvc_type_shares_storage_by_request_and_markup_is_shared_too() {
        let summary = with_unattributed_cost(Some(
            r#"{"markup": 10, "distribution_info":
                {"distribution_type": "pvc", "storage_unattributed": true, "network_unattributed": true}}"#,
        ));
        assert_eq!(
            moved(&summary, "unattributed_storage", "USD"),
            "Storage unattributed -11, batch 8.8, shop 2.2"
        );
        assert_eq!(
            moved(&summary, "unattributed_network", "USD"),
            "Network unattributed -5.28, batch 1.32, shop 3.96"
        );
    }

    #[test]
    fn a_model_leaves_unattributed_cost_alone_unless_it_says_otherwise() {
        let summary = with_unattributed_cost(Some("{}"));
        assert_eq!(by_namespace(&summary, LineCharge::distributed), "");
    }
}
