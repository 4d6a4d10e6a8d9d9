//! A report as the cells of a table, rounded for reading.

use super::numbers::percent;
use crate::query::Report;
use crate::query::figures::Figures;

const USAGE_HEADINGS: [&str; 6] = [
    "Core-h used",
    "Requested",
    "Efficiency",
    "GiB-h used",
    "Requested",
    "Efficiency",
];

/// The heading, the rows and the total.
pub fn table(report: &Report) -> Vec<Vec<String>> {
    let mut lines = vec![heading(report)];
    for row in &report.rows {
        lines.push(line(report, row.name(), &row.figures));
    }
    lines.push(line(report, "Total", &report.total));
    lines
}

fn heading(report: &Report) -> Vec<String> {
    let mut cells = vec![report.group_by.to_string()];
    cells.extend(USAGE_HEADINGS.map(str::to_owned));
    for currency in report.total.costs.keys() {
        cells.push(format!("Cost {currency}"));
        cells.push("After distribution".to_owned());
    }
    cells
}

fn line(report: &Report, name: &str, figures: &Figures) -> Vec<String> {
    let mut cells = vec![name.to_owned()];
    for resource in [figures.cpu_core_hours, figures.memory_gib_hours] {
        cells.push(format!("{:.1}", resource.usage));
        cells.push(format!("{:.1}", resource.request));
        cells.push(percent(resource.efficiency));
    }
    for currency in report.total.costs.keys() {
        let cost = figures.cost(currency);
        cells.push(format!("{:.2}", cost.before_distribution));
        cells.push(format!("{:.2}", cost.after_distribution));
    }
    cells
}
