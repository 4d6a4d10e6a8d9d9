//! The figures of a group, and how they add up.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::money::Money;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Figures {
    pub cpu_core_hours: Resource,
    pub memory_gib_hours: Resource,
    pub storage_gib_months: Resource,
    /// By currency, since those are never added together.
    pub costs: BTreeMap<String, Cost>,
}

/// Usage and requests are the workloads' own; what they leave of the nodes is `idle`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Resource {
    pub usage: f64,
    pub request: f64,
    /// Usage over request, if anything was requested.
    pub efficiency: Option<f64>,
    pub effective: f64,
    pub idle: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Cost {
    pub before_distribution: Money,
    pub after_distribution: Money,
}

impl Figures {
    pub(super) fn add(&mut self, other: &Self) {
        self.cpu_core_hours.add(&other.cpu_core_hours);
        self.memory_gib_hours.add(&other.memory_gib_hours);
        self.storage_gib_months.add(&other.storage_gib_months);
        for (currency, cost) in &other.costs {
            self.add_cost(currency, *cost);
        }
    }

    pub(super) fn add_cost(&mut self, currency: &str, cost: Cost) {
        if let Some(sum) = self.costs.get_mut(currency) {
            sum.before_distribution += cost.before_distribution;
            sum.after_distribution += cost.after_distribution;
        } else {
            self.costs.insert(currency.to_owned(), cost);
        }
    }

    /// The cost in one currency, which is zero if there is none.
    pub(super) fn cost(&self, currency: &str) -> Cost {
        self.costs.get(currency).copied().unwrap_or_default()
    }
}

impl Resource {
    pub(super) fn add(&mut self, other: &Self) {
        self.usage += other.usage;
        self.request += other.request;
        self.effective += other.effective;
        self.idle += other.idle;
        self.efficiency = ratio(self.usage, self.request);
    }

    /// The part of the nodes that no workload took.
    pub(super) fn idle_share(&self) -> Option<f64> {
        ratio(self.idle, self.idle + self.effective)
    }
}

/// `part` over `whole`, if the whole is positive.
pub(super) fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn cost(before: &str, after: &str) -> Cost {
        Cost {
            before_distribution: before.parse().unwrap(),
            after_distribution: after.parse().unwrap(),
        }
    }

    pub fn used(usage: f64, request: f64) -> Resource {
        Resource {
            usage,
            request,
            ..Resource::default()
        }
    }

    #[test]
    fn efficiency_is_that_of_the_sums_and_needs_a_request() {
        let mut sum = Resource::default();
        sum.add(&used(1.0, 0.0));
        assert_eq!(sum.efficiency, None);
        sum.add(&used(1.0, 8.0));
        assert_eq!(sum.efficiency, Some(0.25));
    }

    #[test]
    fn the_idle_share_is_of_idle_and_effective_usage_together() {
        let resource = Resource {
            effective: 1.0,
            idle: 3.0,
            ..used(0.5, 1.0)
        };
        assert_eq!(resource.idle_share(), Some(0.75));
        assert_eq!(Resource::default().idle_share(), None);
    }

    #[test]
    fn each_currency_has_its_own_exact_sum() {
        let mut figures = Figures::default();
        figures.add_cost("USD", cost("0.1", "1"));
        figures.add_cost("EUR", cost("5", "5"));
        figures.add_cost("USD", cost("0.2", "2"));
        assert_eq!(figures.cost("USD"), cost("0.3", "3"));
        assert_eq!(figures.cost("EUR"), cost("5", "5"));
        assert_eq!(figures.cost("GBP"), cost("0", "0"));
    }
}
