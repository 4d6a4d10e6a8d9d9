//! Groups of options that several commands share.

mod consumer;
mod kafka;
mod pipeline;
mod selection;
mod shared;
mod trino;
mod values;

pub use consumer::ConsumerOptions;
pub use kafka::KafkaOptions;
pub use pipeline::{PipelineOptions, RegistryOptions, RosOptions};
pub use selection::SelectionOptions;
pub use shared::SharedOptions;
pub use values::FirstMonth;
