//! The report that `status` prints, in parts that the live view also uses.

use std::fmt::Display;

use super::Reading;
use crate::rules::{AzureTotal, NodeFigures, Request, Sample};
use crate::text::printable;

pub fn render(reading: &Reading) -> String {
    let mut lines = headline(reading);
    if let Some(sample) = reading.sample() {
        lines.extend(
            [
                summary(sample),
                node_table(sample),
                findings(sample),
                problems(sample),
            ]
            .concat(),
        );
    }
    join(&lines)
}

/// The one way from lines to a terminal, since names and messages come from outside.
pub fn join(lines: &[String]) -> String {
    lines.iter().map(|line| printable(line) + "\n").collect()
}

pub(super) fn state(reading: &Reading) -> String {
    let progress = match reading.sample() {
        None => "",
        Some(_) if reading.is_complete() => ", complete",
        Some(_) => ", incomplete",
    };
    let settling = if reading.is_settling() { ", settling" } else { "" };
    format!("{}{progress}{settling}", reading.health().name().to_uppercase())
}

pub(super) fn headline(reading: &Reading) -> Vec<String> {
    let reasons = reading.reasons().into_iter().map(|reason| format!("  {reason}"));
    std::iter::once(format!("{} at {}", state(reading), reading.time))
        .chain(reasons)
        .collect()
}

pub(super) fn summary(sample: &Sample) -> Vec<String> {
    let configured = sample.configured();
    let placed = sample.assigned();
    let cpics = sample.cpics;
    let assignable = sample.expected_assignable();
    let unplaced = configured as i64 - placed as i64;
    let objects = sample.objects.len();
    let critical = sample.critical();
    let mismatched = sample.malfunctioning();
    let nodes = sample.nodes.len();
    let on_nodes = sample.assigned_on_nodes();
    let average = sample.average_per_node();
    let primary = sample.over_nodes(|node| node.primary);
    let secondary = sample.over_nodes(NodeFigures::secondary);
    let subnet = known(sample.cluster_capacity());
    vec![
        String::new(),
        format!("Objects    {objects} in all, {critical} critical, {mismatched} with a mismatch"),
        format!(
            "Addresses  {configured} configured, {assignable} assignable, {placed} placed, {unplaced} unplaced"
        ),
        format!(
            "CPICs      {} success, {} pending, {} error",
            cpics.success, cpics.pending, cpics.error
        ),
        format!("Nodes      {nodes} in all, subnet size {subnet}"),
        format!(
            "On nodes   {on_nodes} in all, {primary} primary, {secondary} secondary, {average:.2} a node"
        ),
        format!("On NICs    {}", azure(sample)),
    ]
}

pub(super) fn azure(sample: &Sample) -> String {
    match sample.azure {
        AzureTotal::Off => "not read".to_owned(),
        AzureTotal::Unknown(_) => "?".to_owned(),
        AzureTotal::Known(total) => total.to_string(),
    }
}

pub(super) fn node_table(sample: &Sample) -> Vec<String> {
    const HEADINGS: &str =
        "NODE STATE SUCCESS PENDING ERROR PRIMARY SECONDARY ASSIGNED NIC LB SUBNET LIMIT FREE";
    if sample.nodes.is_empty() {
        return Vec::new();
    }
    let mut rows = vec![HEADINGS.split(' ').map(str::to_owned).collect::<Vec<_>>()];
    for (name, node) in &sample.nodes {
        let cpics = node.cpics;
        let mut row = vec![name.to_string(), node.state.name().to_owned()];
        let counts = [
            cpics.success,
            cpics.pending,
            cpics.error,
            node.primary,
            node.secondary(),
            node.assigned(),
        ];
        row.extend(counts.map(|count| count.to_string()));
        row.extend([
            known(node.azure_eips),
            known(node.azure_lbs),
            known(node.subnet_size),
        ]);
        row.extend([known(node.cloud_limit), known(node.headroom())]);
        rows.push(row);
    }
    std::iter::once(String::new())
        .chain(align(&rows, |column| column >= 2))
        .collect()
}

pub(super) fn findings(sample: &Sample) -> Vec<String> {
    let mismatches = sample.findings.iter().map(|finding| {
        let address = finding.request.address.to_string();
        vec![
            finding.object.clone(),
            address,
            finding.kind.name().to_owned(),
            finding.cause(),
        ]
    });
    let critical = sample
        .objects
        .iter()
        .filter(|object| object.critical)
        .map(|object| {
            let cause = if object.assigned == 0 {
                "no address is placed"
            } else {
                "every placement has a mismatch"
            };
            vec![object.name.clone(), cause.to_owned()]
        });
    let overcommitted = sample
        .objects
        .iter()
        .filter(|object| object.surplus > 0)
        .map(|object| {
            let configured = object.configured;
            let nodes = sample.nodes.len();
            vec![
                object.name.clone(),
                format!("{configured} configured, but room for {nodes}: one on each egress node"),
            ]
        });
    let faults = sample.faults.iter().map(|fault| {
        let settling = if fault.settling { " (settling)" } else { "" };
        vec![
            fault.object.clone().unwrap_or("-".to_owned()),
            fault
                .address
                .map_or("-".to_owned(), |address| address.to_string()),
            fault.kind.name().to_owned(),
            format!("{}{settling}", fault.cause),
        ]
    });
    let request = |request: &Request| vec![request.address.to_string(), request.describe()];
    let failed = sample.failed_requests.iter().map(|failed| {
        let message = failed
            .cpic_message
            .iter()
            .map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
        request(failed).into_iter().chain(message).collect()
    });
    [
        section("Mismatches", mismatches),
        section("Faults", faults),
        section("Critical objects", critical),
        section("Failed CPICs", failed),
        section("Overcommitted objects", overcommitted),
        section(
            "CPICs that belong to no object",
            sample.orphans.iter().map(request),
        ),
        section(
            "CPICs for nodes without the egress label",
            sample.requests_on_other_nodes.iter().map(request),
        ),
    ]
    .concat()
}

pub(super) fn problems(sample: &Sample) -> Vec<String> {
    section(
        "Malformed input",
        sample.problems.iter().map(|problem| vec![problem.clone()]),
    )
}

pub(super) fn section(title: &str, rows: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let body = align(&rows, |_| false).map(|line| format!("  {line}"));
    [String::new(), title.to_owned()]
        .into_iter()
        .chain(body)
        .collect()
}

fn align(rows: &[Vec<String>], is_right_aligned: fn(usize) -> bool) -> impl Iterator<Item = String> {
    // One long message must not push every other row out; `format!` also panics on a huge width.
    const WIDEST: usize = 80;
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| Some(row.get(column)?.chars().count()))
            .max()
    };
    let widths: Vec<_> = (0..).map_while(width).map(|width| width.min(WIDEST)).collect();
    rows.iter().map(move |row| {
        let cells = row
            .iter()
            .zip(&widths)
            .enumerate()
            .map(|(column, (cell, &width))| {
                if is_right_aligned(column) {
                    format!("{cell:>width$}")
                } else {
                    format!("{cell:<width$}")
                }
            });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    })
}

fn known(value: Option<impl Display>) -> String {
    value.map_or_else(|| "?".to_owned(), |value| value.to_string())
}
