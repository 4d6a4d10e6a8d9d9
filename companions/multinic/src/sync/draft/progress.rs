//! What the workload cluster makes of a node's spec.

use crate::node::{NodeSpec, NodeState, Progress, Workload};

/// Why server `id` is not the Node `name`, if that Node says so. The controller would refuse its spec.
pub fn mismatch(workload: &Workload, name: &str, id: &str) -> Option<String> {
    let actual = workload
        .server_of(name)
        .filter(|actual| !actual.eq_ignore_ascii_case(id))?;
    Some(format!("the Node of this name runs on server {actual}"))
}

pub fn of(workload: Option<&Workload>, wanted: &NodeSpec) -> Progress {
    let Some(workload) = workload else {
        return Progress::new(NodeState::Unknown, "the middle API has no read route");
    };
    let name = &wanted.node_name;
    let mut progress = match workload.objects.get(name) {
        Some(object) if object.spec == *wanted => object.progress.clone(),
        _ => Progress::default(),
    };
    match &workload.nodes {
        Some(nodes) if !nodes.contains_key(name) => {
            return Progress::new(
                NodeState::NodeMissing,
                "the workload cluster has no Node of this name",
            );
        }
        None if progress.state == NodeState::Pending => {
            progress.message = Some("whether the Node exists is unknown, as Nodes cannot be read".to_owned());
        }
        _ => {}
    }
    progress
}
