//! Rates on virtual machines.

use super::ledger::{Booking, Ledger, Whole};
use super::rates::MetricRates;
use super::shares::{InRange, times};
use crate::base::money::Money;
use crate::costing::summary::{CostColumn, DaySummary, MonthlyType, SummaryLine, VirtualMachine};

/// What a virtual machine's rate is the price of.
#[derive(Clone, Copy)]
pub enum VmUnit {
    Month,
    CoreMonth,
    Hour,
    CoreHour,
}

impl VmUnit {
    fn quantity(self, summary: &DaySummary, vm: &VirtualMachine) -> f64 {
        match self {
            Self::Month => {
                let has_request = vm
                    .lines
                    .iter()
                    .any(|&line| summary.lines[line].cpu().request > 0.0);
                if has_request { 1.0 } else { 0.0 }
            }
            Self::CoreMonth => vm.cores,
            Self::Hour => vm.hours,
            Self::CoreHour => vm.cores * vm.hours,
        }
    }

    /// What a quantity costs on this day at one rate.
    fn cost(self, ledger: &Ledger, quantity: f64, rate: Money) -> InRange<Money> {
        let amount = times(rate, quantity)?;
        match self {
            Self::Month | Self::CoreMonth => ledger.part_of_month(amount),
            Self::Hour | Self::CoreHour => Ok(amount),
        }
    }

    fn monthly_type(self) -> Option<MonthlyType> {
        match self {
            Self::Month => Some(MonthlyType::Vm),
            Self::CoreMonth => Some(MonthlyType::VmCore),
            Self::Hour | Self::CoreHour => None,
        }
    }
}

/// Charges each machine once at the flat rate and once at its tag rates, split by its lines' CPU requests.
pub fn charge(ledger: &mut Ledger, rates: &mut MetricRates, unit: VmUnit) -> InRange {
    let flat_booking = Booking::new(rates, unit.monthly_type(), CostColumn::Cpu);
    let tag_booking = Booking::new(rates, Some(MonthlyType::Tag), CostColumn::Cpu);
    for index in 0..ledger.summary.vms.len() {
        if !is_in_part(ledger, &ledger.summary.vms[index].lines) {
            continue;
        }
        let positions = lines_to_charge(ledger.summary, index);
        let quantity = unit.quantity(ledger.summary, &ledger.summary.vms[index]);
        let mut by_tags = Vec::new();
        let mut weights = Vec::new();
        for &position in &positions {
            let line = &ledger.summary.lines[position];
            by_tags.push(rates.by_labels(line.labels.as_ref()));
            weights.push(line.cpu().request);
        }
        let machine = Whole {
            lines: &positions,
            weights,
        };
        if let Some(tariff) = &rates.flat {
            let cost = unit.cost(ledger, quantity, tariff.price)?;
            ledger.share(&machine, flat_booking, tariff, cost)?;
        }
        ledger.share_at_own_tariffs(&machine, tag_booking, &by_tags, |ledger, price| {
            unit.cost(ledger, quantity, price)
        })?;
    }
    Ok(())
}

/// Whether the part has one of a machine's lines, or is to get it.
fn is_in_part(ledger: &Ledger, lines: &[usize]) -> bool {
    if lines.is_empty() {
        return ledger.is_last_part();
    }
    lines.iter().any(|position| ledger.part.contains(position))
}

/// The positions of a machine's lines. One that only the VM report knows gets a line to bear its cost.
fn lines_to_charge(summary: &mut DaySummary, index: usize) -> Vec<usize> {
    let vm = &summary.vms[index];
    if vm.lines.is_empty() {
        let line = SummaryLine {
            namespace: vm.namespace.clone(),
            node: vm.last_node.clone(),
            labels: vm.last_labels.clone(),
            vm: Some(vm.name.clone()),
            ..SummaryLine::default()
        };
        let position = summary.add_line(line);
        summary.vms[index].lines.push(position);
    }
    summary.vms[index].lines.clone()
}

#[cfg(test)]
mod tests {
    use crate::costing::fixtures::{Series, bookings, namespace_labels, own_costs, pod, priced};
    use crate::tables::reports::ReportType;

    /// Up for half of each of 20 hours, with 4 cores.
    fn reported_vm(namespace: &str, disk: &str) -> Series {
        Series::new(ReportType::VmUsage)
            .with("namespace", namespace)
            .with("vm_name", "db")
            .with("node", "one")
            .with("vm_persistentvolumeclaim_name", disk)
            .with("vm_cpu_request_cores", 4)
            .with("vm_uptime_total_seconds", 1800)
            .during(0..20)
    }

    /// Three machines of one name: one in both reports, with two disks and two nodes, and one in each.
    fn machines() -> Vec<Series> {
        let labels = r#"{"os": "windows", "vm_kubevirt_io_name": "db"}"#;
        vec![
            reported_vm("both", "root"),
            reported_vm("both", "data"),
            pod("both", "one").labelled(labels).during(0..10).cpu(0.0, 10.0),
            pod("both", "two").labelled(labels).during(10..20).cpu(0.0, 30.0),
            pod("pods", "one").labelled(labels).during(0..6).cpu(0.0, 6.0),
            reported_vm("report", "root"),
        ]
    }

    #[test]
    fn a_machine_pays_each_rate_once_whatever_its_disks_and_nodes() {
        for (metric, monthly_type, expected) in [
            ("vm_cost_per_month", "OCP_VM", "both 1, pods 1"),
            ("vm_core_cost_per_month", "OCP_VM_CORE", "both 4, report 4"),
            ("vm_cost_per_hour", "-", "both 300, pods 180, report 300"),
            ("vm_core_cost_per_hour", "-", "both 1200, report 1200"),
        ] {
            let summary = priced(
                &machines(),
                &format!(r#"{{"infrastructure": {{"{metric}": 30}}}}"#),
            );
            assert_eq!(own_costs(&summary), expected, "{metric}");
            assert_eq!(bookings(&summary), format!("Infrastructure/{monthly_type}/Cpu"));
        }
    }

    #[test]
    fn a_tag_rate_comes_on_top_of_the_flat_one() {
        let model = r#"{"infrastructure": {"vm_cost_per_hour": 1},
            "tag_rates": {"os": {"metric": "vm_cost_per_hour", "windows": 2}}}"#;
        let summary = priced(&machines(), model);
        assert_eq!(own_costs(&summary), "both 30, pods 18, report 10");
        assert_eq!(bookings(&summary), "Infrastructure/-/Cpu, Infrastructure/Tag/Cpu");
    }

    #[test]
    fn a_machine_that_only_its_own_report_knows_has_its_labels_and_pays_their_rate() {
        let reports = [
            namespace_labels("report", r#"{"team": "data"}"#),
            reported_vm("report", "root").with("vm_labels", r#"{"os": "windows"}"#),
        ];
        let model = r#"{"tag_rates": {"os": {"metric": "vm_cost_per_hour", "windows": 2}}}"#;
        let summary = priced(&reports, model);
        assert_eq!(own_costs(&summary), "report 20");
        assert_eq!(
            summary.lines[0].labels.as_ref().unwrap().json(),
            r#"{"os": "windows", "team": "data", "vm_kubevirt_io_name": "db"}"#
        );
    }
}
