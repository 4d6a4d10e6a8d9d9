//! A report as the cells of a table, and as CSV.

use super::{Figures, Report, Resource, percent};

/// The heading, the rows and the total.
pub fn table(report: &Report) -> Vec<Vec<String>> {
    let mut heading = vec![
        report.group_by.as_str(),
        "Core-h used",
        "Requested",
        "Efficiency",
        "GiB-h used",
        "Requested",
        "Efficiency",
    ];
    let money: Vec<String> = report
        .total
        .costs
        .keys()
        .flat_map(|currency| [format!("Cost {currency}"), "After distribution".to_owned()])
        .collect();
    heading.extend(money.iter().map(String::as_str));
    let line = |name: &str, figures: &Figures| {
        let resource = |each: &Resource| {
            [
                format!("{:.1}", each.usage),
                format!("{:.1}", each.request),
                percent(each.efficiency),
            ]
        };
        let costs = report.total.costs.keys().map(|currency| figures.cost(currency));
        let costs = costs
            .flat_map(|cost| [cost.before_distribution, cost.after_distribution])
            .map(|amount| format!("{amount:.2}"));
        [name.to_owned()]
            .into_iter()
            .chain(resource(&figures.cpu_core_hours))
            .chain(resource(&figures.memory_gib_hours))
            .chain(costs)
            .collect()
    };
    let rows = report.rows.iter().map(|row| line(row.name(), &row.figures));
    [heading.into_iter().map(str::to_owned).collect()]
        .into_iter()
        .chain(rows)
        .chain([line("Total", &report.total)])
        .collect()
}

/// Unrounded, and without a total, so that columns can be summed.
pub fn csv(report: &Report) -> String {
    let mut heading = vec![text_cell(&report.group_by)];
    for resource in ["cpu_core_hours", "memory_gib_hours", "storage_gib_months"] {
        heading.extend(["usage", "request", "efficiency"].map(|figure| format!("{resource}_{figure}")));
    }
    for currency in report.total.costs.keys() {
        heading.extend(
            ["before", "after"].map(|when| text_cell(&format!("cost_{when}_distribution_{currency}"))),
        );
    }
    let mut lines = vec![heading.join(",")];
    for row in &report.rows {
        let (figures, mut cells) = (&row.figures, vec![text_cell(row.name())]);
        for each in [
            figures.cpu_core_hours,
            figures.memory_gib_hours,
            figures.storage_gib_months,
        ] {
            cells.extend(
                [Some(each.usage), Some(each.request), each.efficiency]
                    .map(|number| number.map_or(String::new(), |number| number.to_string())),
            );
        }
        for cost in report.total.costs.keys().map(|currency| figures.cost(currency)) {
            cells.extend([
                cost.before_distribution.to_string(),
                cost.after_distribution.to_string(),
            ]);
        }
        lines.push(cells.join(","));
    }
    lines.join("\n")
}

/// A spreadsheet runs a cell that looks like a formula, even in quotes, unless an apostrophe comes first.
fn text_cell(text: &str) -> String {
    let text = crate::base::text::printable(text);
    let text = if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}")
    } else {
        text
    };
    if text.contains([',', '"', ';']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}
