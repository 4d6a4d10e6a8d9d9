//! What the pod report says about a node: its capacity and its role, and so its unallocated line.

use super::label_sets::DayLabels;
use super::labels::Text;
use super::line::{
    BYTES_PER_GIB, LineUsage, Machine, NodeRole, ResourceHours, SECONDS_PER_HOUR, SummaryLine,
};
use super::namespaces::{PLATFORM_UNALLOCATED, WORKER_UNALLOCATED};
use crate::base::total::Total;

#[derive(Default)]
pub struct NodeFacts {
    /// The greatest capacity of each hour, since every pod's row repeats it.
    core_seconds: [f64; 24],
    byte_seconds: [f64; 24],
    /// The alphabetically greatest role that was reported.
    role: Text,
    runs_api_server: bool,
}

impl NodeFacts {
    pub fn record_pod(&mut self, namespace: &str, node_role: &str) {
        self.runs_api_server |= namespace == "openshift-kube-apiserver";
        if *node_role > *self.role {
            self.role = node_role.into();
        }
    }

    pub fn record_capacity(&mut self, hour: usize, core_seconds: f64, byte_seconds: f64) {
        self.core_seconds[hour] = self.core_seconds[hour].max(core_seconds);
        self.byte_seconds[hour] = self.byte_seconds[hour].max(byte_seconds);
    }

    pub fn core_hours(&self) -> f64 {
        Total::of(self.core_seconds) / SECONDS_PER_HOUR
    }

    pub fn gibibyte_hours(&self) -> f64 {
        Total::of(self.byte_seconds) / (SECONDS_PER_HOUR * BYTES_PER_GIB)
    }

    /// The line for the node's capacity less `taken`, the sum of its pods. What is left can be negative.
    pub fn unallocated_line(&self, node: &str, taken: SummaryLine, labels: &DayLabels) -> SummaryLine {
        let sets = labels.interner.sets();
        let own_labels = labels.nodes.of(node).last();
        let role_label = sets.reported_value(own_labels, "node_role_kubernetes_io");
        let role = self.role(role_label.as_deref());
        let architecture = sets.reported_value(own_labels, "kubernetes_io_arch");
        let namespace = match role {
            NodeRole::Master | NodeRole::Infra => PLATFORM_UNALLOCATED,
            NodeRole::Worker => WORKER_UNALLOCATED,
        };
        let capacity = taken.capacity.unwrap_or_default();
        SummaryLine {
            namespace: namespace.into(),
            machine: Some(Box::new(Machine { role, architecture })),
            usage: Some(LineUsage::Pod {
                cpu: left_over(capacity.core_hours, taken.cpu()),
                memory: left_over(capacity.gibibyte_hours, taken.memory()),
            }),
            ..taken
        }
    }

    fn role(&self, role_label: Option<&str>) -> NodeRole {
        match &*self.role {
            "master" => NodeRole::Master,
            "infra" => NodeRole::Infra,
            "" if self.runs_api_server => NodeRole::Master,
            "" if role_label == Some("infra") => NodeRole::Infra,
            _ => NodeRole::Worker,
        }
    }
}

fn left_over(capacity: f64, taken: ResourceHours) -> ResourceHours {
    ResourceHours {
        usage: capacity - taken.usage,
        request: capacity - taken.request,
        effective: capacity - taken.effective,
        limit: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reported_role_wins_over_the_api_server_and_that_over_the_label() {
        let api_server = "openshift-kube-apiserver";
        for (namespace, reported, label, expected) in [
            (
                api_server,
                &["infra", "worker", "master"][..],
                "infra",
                NodeRole::Worker,
            ),
            ("shop", &["master", "infra"], "", NodeRole::Master),
            (api_server, &["infra"], "", NodeRole::Infra),
            (api_server, &["edge"], "infra", NodeRole::Worker),
            (api_server, &[""], "infra", NodeRole::Master),
            ("shop", &[""], "infra", NodeRole::Infra),
            ("shop", &[""], "", NodeRole::Worker),
        ] {
            let mut facts = NodeFacts::default();
            for role in reported {
                facts.record_pod(namespace, role);
            }
            assert_eq!(
                facts.role(Some(label)),
                expected,
                "{namespace} {reported:?} {label}"
            );
        }
    }
}
