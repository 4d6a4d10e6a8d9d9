//! Rates on what a line used or requested: CPU, memory and storage.

use super::ledger::{Booking, Ledger};
use super::rates::MetricRates;
use super::shares::{InRange, times};
use crate::costing::summary::{CostColumn, MonthlyType, SummaryLine};

/// Charges each line its quantity at the flat rate, and again at its tag rates.
pub fn charge(
    ledger: &mut Ledger,
    rates: &mut MetricRates,
    column: CostColumn,
    quantity_of: fn(&SummaryLine) -> f64,
) -> InRange {
    let flat_booking = Booking::new(rates, None, column);
    let tag_booking = Booking::new(rates, Some(MonthlyType::Tag), column);
    for position in ledger.positions() {
        let line = &ledger.summary.lines[position];
        let quantity = quantity_of(line);
        // An overcommitted node's negative idle quantity costs nothing.
        if quantity > 0.0 && rates.apply_on(ledger.summary, line.node.as_deref()) {
            let by_tags = rates.by_labels(line.labels.as_ref());
            if let Some(tariff) = &rates.flat {
                ledger.charge(position, flat_booking, tariff, times(tariff.price, quantity)?)?;
            }
            if let Some(tariff) = &by_tags {
                ledger.charge(position, tag_booking, tariff, times(tariff.price, quantity)?)?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::costing::fixtures::{bookings, claim, own_costs, pod, priced, two_nodes};

    #[test]
    fn each_cpu_and_memory_rate_prices_its_own_quantity_idle_capacity_included() {
        for (metric, column, [platform, worker, batch, etcd, shop]) in [
            ("cpu_core_usage_per_hour", "Cpu", [42, 36, 48, 6, 12]),
            ("cpu_core_request_per_hour", "Cpu", [36, 60, 12, 12, 24]),
            ("cpu_core_effective_usage_per_hour", "Cpu", [36, 24, 48, 12, 24]),
            ("memory_gb_usage_per_hour", "Memory", [288, 312, 24, 96, 48]),
            ("memory_gb_request_per_hour", "Memory", [336, 216, 144, 48, 24]),
            (
                "memory_gb_effective_usage_per_hour",
                "Memory",
                [288, 192, 144, 96, 48],
            ),
        ] {
            let summary = priced(
                &two_nodes(),
                &format!(r#"{{"supplementary": {{"{metric}": 0.5}}}}"#),
            );
            let expected = format!(
                "Platform unallocated {platform}, Worker unallocated {worker}, batch {batch}, \
                 openshift-etcd {etcd}, shop {shop}"
            );
            assert_eq!(own_costs(&summary), expected, "{metric}");
            assert_eq!(bookings(&summary), format!("Supplementary/-/{column}"));
        }
    }

    #[test]
    fn storage_rates_price_gibibyte_months() {
        let reports = [claim("shop", "data", [120.0, 90.0, 15.0])];
        let by_request = priced(
            &reports,
            r#"{"infrastructure": {"storage_gb_request_per_month": 0.2}}"#,
        );
        assert_eq!(own_costs(&by_request), "shop 0.6");
        assert_eq!(bookings(&by_request), "Infrastructure/-/Volume");
        let by_usage = priced(
            &reports,
            r#"{"infrastructure": {"storage_gb_usage_per_month": 0.2}}"#,
        );
        assert_eq!(own_costs(&by_usage), "shop 0.1");
    }

    #[test]
    fn tag_rates_add_to_each_other_and_to_the_flat_rate_and_need_their_key() {
        let reports = [
            pod("listed", "w")
                .labelled(r#"{"env": "prod", "tier": "gold"}"#)
                .cpu(48.0, 0.0),
            pod("unlisted", "w")
                .labelled(r#"{"env": "dev", "tier": "tin"}"#)
                .cpu(48.0, 0.0),
            pod("without", "w").cpu(96.0, 0.0),
        ];
        let model = r#"{"supplementary": {"cpu_core_usage_per_hour": 1}, "tag_rates": {
            "env": {"metric": "cpu_core_usage_per_hour", "prod": 2, "default_value": 0.25},
            "tier": {"metric": "cpu_core_usage_per_hour", "gold": 7}}}"#;
        let summary = priced(&reports, model);
        assert_eq!(own_costs(&summary), "listed 480, unlisted 60, without 96");
        assert_eq!(bookings(&summary), "Supplementary/-/Cpu, Supplementary/Tag/Cpu");
    }

    #[test]
    fn negative_idle_capacity_costs_nothing() {
        let reports = [pod("shop", "w").cpu(0.0, 240.0)];
        let summary = priced(&reports, r#"{"supplementary": {"cpu_core_request_per_hour": 1}}"#);
        assert_eq!(own_costs(&summary), "shop 240");
    }
}
