//! From a day's usage and bills to cost per project. Everything here is a pure function.

pub mod matching;
pub mod pricing;
pub mod summary;
