use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Reading;
use crate::rules::{AzureTotal, Sample};
use crate::series::catalog;

/// Has the same keys whether or not the read succeeded. What is unknown is `null`.
pub fn render(reading: &Reading) -> String {
    let sample = reading.sample();
    let document = json!({
        "time": reading.time,
        "health": reading.health().name(),
        "reasons": reading.reasons(),
        "complete": reading.is_complete(),
        "azure": sample.map(|sample| match sample.azure {
            AzureTotal::Off => "off",
            AzureTotal::Unknown(_) => "unknown",
            AzureTotal::Known(_) => "read",
        }),
        "expected_assignable": sample.map(Sample::expected_assignable),
        "cluster_capacity": sample.and_then(Sample::cluster_capacity),
        "metrics": metrics(sample),
        "nodes": sample.map(nodes),
        "objects": sample.map(|sample| &sample.objects),
        "findings": sample.map(|sample| with_cause(&sample.findings, |finding| finding.cause())),
        "faults": sample.map(|sample| &sample.faults),
        "orphans": sample.map(|sample| &sample.orphans),
        "failed_cpics": sample.map(|sample| &sample.failed_requests),
        "cpics_on_other_nodes": sample.map(|sample| &sample.requests_on_other_nodes),
        "nic_differences": sample.map(|sample| with_cause(&sample.nic_differences, |found| found.cause())),
        "problems": sample.map(|sample| &sample.problems),
    });
    format!("{document:#}\n")
}

fn metrics(sample: Option<&Sample>) -> Map<String, Value> {
    let mut metrics = Map::new();
    for series in catalog::cluster() {
        metrics.insert(series.name.to_owned(), number(sample.and_then(series.value)));
    }
    for (node, figures) in sample.into_iter().flat_map(|sample| &sample.nodes) {
        for series in catalog::PER_NODE {
            metrics.insert(format!("{node}_{}", series.name), number((series.value)(figures)));
        }
    }
    metrics
}

/// A count is written `10`, not `10.0`, so that strictly typed readers can take it as an integer.
fn number(value: Option<f64>) -> Value {
    match value {
        Some(whole) if whole.fract() == 0.0 => json!(whole as i64),
        other => json!(other),
    }
}

fn nodes(sample: &Sample) -> Vec<Value> {
    let nodes = sample.nodes.iter();
    nodes
        .map(|(name, node)| json!({"name": name, "state": node.state, "headroom": node.headroom()}))
        .collect()
}

fn with_cause<T: Serialize>(items: &[T], cause: impl Fn(&T) -> String) -> Vec<Value> {
    let explained = items.iter().map(|item| {
        let mut value = json!(item);
        value["cause"] = json!(cause(item));
        value
    });
    explained.collect()
}
