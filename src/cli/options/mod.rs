//! Groups of options that several commands share.

mod pipeline;
mod recipe;
mod trino;
mod values;

pub use pipeline::{PipelineOptions, RegistryOptions, RosOptions};
pub use recipe::RecipeOptions;
pub use trino::TrinoOptions;
