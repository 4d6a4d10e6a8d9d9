//! From a day's usage and bills to cost per project. Everything here is a pure function.
//!
//! A day goes through three steps: [`summary`] sums its usage, [`sharing`] adds the parts of the cloud
//! bills that [`matching`] finds for it, and [`pricing`] adds the costs of a cost model.

#[cfg(test)]
mod fixtures;
pub mod matching;
pub mod pricing;
pub mod sharing;
pub mod summary;
