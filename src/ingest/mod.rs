//! A payload from its arrival to its outcome.

pub mod pipeline;
pub mod registry;
