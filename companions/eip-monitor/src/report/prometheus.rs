//! The text exposition format. No label needs escaping: each is a constant or a `NodeName`.

use super::Reading;
use crate::rules::AzureTotal;
use crate::series::catalog;
use crate::snapshot::NodeState;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// What is unknown is left out, so an outage is a gap here as it is in the logs.
pub fn render(reading: &Reading, stalled: bool) -> String {
    let mut page = Page::default();
    let flag = |flag: bool| Some(f64::from(flag));
    let time = reading.time.as_millisecond() as f64 / 1000.0;
    page.single(
        "up",
        "Whether the last read of the cluster succeeded",
        flag(reading.outcome.is_ok()),
    );
    page.single("sample_timestamp_seconds", "When the last read began", Some(time));
    page.single(
        "health",
        "0 healthy, 1 warning, 2 critical, 3 unknown",
        Some((reading.health() as u8).into()),
    );
    let Some(sample) = reading.sample() else {
        return page.0;
    };

    let azure_up = match sample.azure {
        AzureTotal::Off => None,
        AzureTotal::Unknown(_) => flag(false),
        AzureTotal::Known(_) => flag(true),
    };
    page.single("azure_up", "Whether every node's NIC was read", azure_up);
    page.single(
        "complete",
        "Whether every assignable address is assigned",
        flag(reading.is_complete()),
    );
    page.single(
        "stalled",
        "Whether the last ten samples made no progress",
        flag(stalled),
    );
    page.single(
        "problems",
        "Malformed objects and fields",
        Some(sample.problems.len() as f64),
    );
    page.single(
        "cluster_capacity",
        "Subnet size",
        sample.cluster_capacity().map(|size| size as f64),
    );
    for series in catalog::cluster() {
        page.single(series.name, series.title, (series.value)(sample));
    }

    // Three series exist for both cluster and node; under one name, a sum would count them twice.
    for series in catalog::PER_NODE {
        let values = sample
            .nodes
            .iter()
            .map(|(name, node)| (format!("{{node=\"{name}\"}}"), (series.value)(node)));
        page.gauge(&format!("node_{}", series.name), series.title, values);
    }
    let states = sample.nodes.iter().flat_map(|(name, node)| {
        NodeState::ALL.map(|state| {
            (
                format!("{{node=\"{name}\",state=\"{}\"}}", state.name()),
                flag(node.state == state),
            )
        })
    });
    page.gauge("node_state", "Whether the node is in this state", states);
    page.0
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn single(&mut self, name: &str, help: &str, value: Option<f64>) {
        self.gauge(name, help, [(String::new(), value)]);
    }

    fn gauge(&mut self, name: &str, help: &str, values: impl IntoIterator<Item = (String, Option<f64>)>) {
        let name = format!("eip_monitor_{name}");
        let lines = values
            .into_iter()
            .filter_map(|(labels, value)| Some(format!("{name}{labels} {}\n", value?)));
        let lines: String = lines.collect();
        if !lines.is_empty() {
            self.0 += &format!("# HELP {name} {help}\n# TYPE {name} gauge\n{lines}");
        }
    }
}
