//! The tag keys by which a cloud resource names the part of a cluster that pays for it.

pub const PROJECT: &str = "openshift_project";
pub const NODE: &str = "openshift_node";
pub const CLUSTER: &str = "openshift_cluster";
pub const RESERVED_TAGS: [&str; 3] = [PROJECT, NODE, CLUSTER];
