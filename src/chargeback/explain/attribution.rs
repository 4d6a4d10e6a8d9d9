//! Gives each difference between two books to its cause.

use std::collections::{BTreeMap, BTreeSet};

use super::cause::Cause;
use super::steps::{Both, Comparison, Portion, by_thing};
use crate::base::ids::ClusterId;
use crate::chargeback::book::{Book, Charge, ChargeKind, PoolName};

/// What each cause has changed, by the name of what it changed. The name is empty if there is nothing to name.
pub type Effects = BTreeMap<Cause, BTreeMap<String, f64>>;

/// A project on a cluster.
type Workload<'a> = (&'a str, &'a ClusterId);

fn workload_of(charge: &Charge) -> Option<Workload<'_>> {
    Some((charge.project.as_deref()?, charge.cluster.as_ref()?))
}

/// The effects on the charges for which `counts` holds. The others only tell a new owner from a new workload.
pub fn attribute(old: &Book, new: &Book, counts: &dyn Fn(&Charge) -> bool) -> Effects {
    let mut workloads: BTreeMap<Option<Workload>, Both<Vec<&Charge>>> = BTreeMap::new();
    for charge in old
        .own_charges()
        .chain(new.own_charges())
        .filter(|charge| counts(charge))
    {
        workloads.entry(workload_of(charge)).or_default();
    }
    for charge in old.own_charges() {
        if let Some(charges) = workloads.get_mut(&workload_of(charge)) {
            charges.old.push(charge);
        }
    }
    for charge in new.own_charges() {
        if let Some(charges) = workloads.get_mut(&workload_of(charge)) {
            charges.new.push(charge);
        }
    }
    let mut attribution = Attribution {
        comparison: Comparison::new(old, new),
        counts,
        effects: Effects::new(),
    };
    let old_workloads = Workloads::of(old, counts);
    let new_workloads = Workloads::of(new, counts);
    for (workload, charges) in workloads {
        match workload {
            None => attribution.add_other_charges(charges),
            Some(workload) if charges.old.is_empty() => {
                let (cause, name) = old_workloads.why_absent(workload, Cause::Added);
                attribution.add_lines(cause, &name, &charges);
            }
            Some(workload) if charges.new.is_empty() => {
                let (cause, name) = new_workloads.why_absent(workload, Cause::Gone);
                attribution.add_lines(cause, &name, &charges);
            }
            Some((project, _)) => attribution.add_lasting_workload(project, charges),
        }
    }
    attribution.add_adjustments(old, -1.0);
    attribution.add_adjustments(new, 1.0);
    attribution.effects
}

/// What one month knows of workloads that have no charge in it.
struct Workloads<'a> {
    /// Those with a charge that counts, on any cluster.
    projects: BTreeSet<&'a str>,
    pooled: BTreeMap<Workload<'a>, &'a PoolName>,
}

impl<'a> Workloads<'a> {
    fn of(book: &'a Book, counts: &dyn Fn(&Charge) -> bool) -> Self {
        let counted = book.own_charges().filter(|charge| counts(charge));
        let mut pooled = BTreeMap::new();
        for pool in &book.background.pools {
            for (cluster, projects) in &pool.projects {
                pooled.extend(
                    projects
                        .iter()
                        .map(|project| ((project.as_str(), cluster), &pool.name)),
                );
            }
        }
        Self {
            projects: counted.filter_map(|charge| charge.project.as_deref()).collect(),
            pooled,
        }
    }

    /// The cause and its name. A workload whose cost was shared out in this month is neither new nor gone.
    fn why_absent(&self, workload: Workload, otherwise: Cause) -> (Cause, String) {
        let (project, cluster) = workload;
        match self.pooled.get(&workload) {
            Some(PoolName::Overhead { .. }) => (Cause::Overhead, project.to_owned()),
            Some(PoolName::Shared { .. }) => (Cause::Shared, project.to_owned()),
            None if self.projects.contains(project) => (otherwise, format!("{project} on {cluster}")),
            None => (otherwise, project.to_owned()),
        }
    }
}

struct Attribution<'a> {
    comparison: Comparison<'a>,
    counts: &'a dyn Fn(&Charge) -> bool,
    effects: Effects,
}

impl<'a> Attribution<'a> {
    fn add(&mut self, cause: Cause, name: &str, effect: f64) {
        if effect != 0.0 {
            *self
                .effects
                .entry(cause)
                .or_default()
                .entry(name.to_owned())
                .or_default() += effect;
        }
    }

    fn counted(&self, charges: &[&'a Charge], part: f64) -> Vec<Portion<'a>> {
        let counted = charges
            .iter()
            .filter(|charge| part > 0.0 && (self.counts)(charge));
        counted.map(|&charge| Portion { charge, part }).collect()
    }

    fn sum_of_counted(&self, charges: &[&Charge], value: fn(&Charge) -> f64) -> f64 {
        let counted = charges.iter().filter(|charge| (self.counts)(charge));
        counted.map(|charge| value(charge)).sum()
    }

    /// Gives the whole difference of what was billed to one cause.
    fn add_lines(&mut self, cause: Cause, name: &str, charges: &Both<Vec<&Charge>>) {
        let billed = |charge: &Charge| charge.billed.approximate();
        let change = self.sum_of_counted(&charges.new, billed) - self.sum_of_counted(&charges.old, billed);
        self.add(cause, name, change);
    }

    /// Only the part of a workload that counts in both months is compared. The rest has changed its owner,
    /// and is valued in the month in which it counts.
    fn add_lasting_workload(&mut self, project: &str, charges: Both<Vec<&'a Charge>>) {
        let old_share = self.counted_share(&charges.old);
        let new_share = self.counted_share(&charges.new);
        let kept = |share: f64| {
            if share > 0.0 {
                old_share.min(new_share) / share
            } else {
                0.0
            }
        };
        let amount = |charge: &Charge| charge.amount.approximate();
        let given_up = self.sum_of_counted(&charges.old, amount) * (1.0 - kept(old_share));
        let taken_over = self.sum_of_counted(&charges.new, amount) * (1.0 - kept(new_share));
        self.add(Cause::Owners, project, taken_over - given_up);
        let portions = Both {
            old: self.counted(&charges.old, kept(old_share)),
            new: self.counted(&charges.new, kept(new_share)),
        };
        self.add_steps(project, portions);
    }

    fn counted_share(&self, charges: &[&Charge]) -> f64 {
        let size = |charge: &Charge| charge.amount.approximate().abs();
        let whole: f64 = charges.iter().map(|charge| size(charge)).sum();
        if whole == 0.0 {
            return 1.0;
        }
        self.sum_of_counted(charges, size) / whole
    }

    /// Charges of no workload: fixed and shared costs, and lines of bills that reached no cluster.
    fn add_other_charges(&mut self, charges: Both<Vec<&'a Charge>>) {
        let portions = Both {
            old: self.counted(&charges.old, 1.0),
            new: self.counted(&charges.new, 1.0),
        };
        self.add_steps("", portions);
    }

    fn add_steps(&mut self, project: &str, portions: Both<Vec<Portion<'a>>>) {
        for (thing, portions) in by_thing(portions) {
            let (cause_of_quantities, name) = match thing.kind {
                ChargeKind::Usage => (Cause::Usage, project),
                ChargeKind::Cloud => (Cause::Cloud, thing.name),
                ChargeKind::Overhead => (Cause::Overhead, thing.name),
                ChargeKind::Shared => (Cause::Shared, thing.name),
                ChargeKind::Fixed | ChargeKind::Adjustment => {
                    let charges = Both {
                        old: portions.old.iter().map(|portion| portion.charge).collect(),
                        new: portions.new.iter().map(|portion| portion.charge).collect(),
                    };
                    self.add_lines(Cause::Fixed, thing.name, &charges);
                    continue;
                }
            };
            let steps = self.comparison.steps(thing, &portions);
            self.add(Cause::Days, "", steps.with_new_days - steps.before);
            self.add(
                cause_of_quantities,
                name,
                steps.with_new_quantities - steps.with_new_days,
            );
            self.add(
                Cause::Cloud,
                thing.name,
                steps.with_new_cloud_bills - steps.with_new_quantities,
            );
            self.add(
                Cause::Prices,
                thing.name,
                steps.with_new_prices - steps.with_new_cloud_bills,
            );
            self.add(Cause::Exchange, "", steps.after - steps.with_new_prices);
        }
    }

    fn add_adjustments(&mut self, book: &Book, sign: f64) {
        for charge in &book.charges {
            if let Some(adjusted) = &charge.adjusts
                && (self.counts)(charge)
            {
                let name = format!("for {}, billed in {}", adjusted.month, book.month);
                self.add(Cause::Adjustments, &name, sign * charge.billed.approximate());
            }
        }
    }
}
