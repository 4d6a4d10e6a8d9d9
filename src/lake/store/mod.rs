//! Where the lake's objects live: a folder, or a bucket.

mod contract;
mod folder;
mod location;
mod s3;
mod s3_access;

pub use contract::{Body, STATE, Store};
pub use location::Location;
pub use s3::S3;
pub use s3_access::{S3Access, S3Fallback, S3Keys};
