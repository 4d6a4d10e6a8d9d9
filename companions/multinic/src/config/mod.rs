//! The `OpenstackConfig` resource. Its fields are documented in the CRD. No I/O.

mod resource;
mod settings;

pub use resource::{Condition, NodeResult, NodeStatus, OpenstackConfig, Slot, Status};
pub use settings::{Polling, Route, SecretKey, Selection, Settings};

pub const CRD: &str = include_str!("../../deploy/crds/openstackconfig.yaml");
