//! A payload from its arrival to its outcome, whichever transport brought it.
//!
//! The `pipeline` takes one payload to the tables once. A long-running process puts a `worker` around it,
//! which admits, retries and parks, and runs the `sweep`, the outbox's `dispatch` and PostgreSQL's
//! `catch_up` beside that.

mod admission;
pub mod announcement;
mod backoff;
mod catch_up;
mod crashes;
mod dispatch;
mod last_uploads;
mod metrics;
mod outcome;
pub mod parking;
mod pipeline;
pub mod registry;
mod service;
mod sweep;
mod worker;

pub use backoff::RetryPolicy;
pub use catch_up::catch_up_forever;
pub use dispatch::{Recipient, register_with_trino};
pub use metrics::{Metrics, register};
pub use outcome::Outcome;
pub use pipeline::{Job, Pipeline, PipelineConfig};
pub use service::{Service, ServiceConfig};
pub use sweep::sweep_forever;
pub use worker::{Arrival, Replier, handle};
