//! Where the lake's objects live: a folder, or a bucket.

mod folder;
mod s3;
mod s3_access;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

pub use s3::S3;
pub use s3_access::{S3Fallback, S3Keys, S3Options};

use crate::base::error::Result;

/// Everything of ours that is not a table or an archived report lives under this prefix.
pub const STATE: &str = "_ocp-usage";

pub enum Body {
    Bytes(Bytes),
    /// A scratch file that is never written again.
    File(PathBuf),
}

/// A write is durable when it returns, and visible whole or not at all. Reads and listings see every
/// write that has returned.
#[async_trait]
pub trait Store: Send + Sync {
    async fn put(&self, key: &str, body: Body) -> Result<()>;

    /// Writes the object unless it exists. Some servers overwrite it all the same.
    async fn create(&self, key: &str, bytes: Bytes) -> Result<()>;

    /// Replaces or removes a table's object with a request that is sent only once. After a silent retry
    /// the first attempt could still land, later than the caller's check that its write is current.
    async fn switch(&self, key: &str, file: Option<&Path>) -> Result<()>;

    async fn delete(&self, key: &str) -> Result<()>;

    async fn get(&self, key: &str) -> Result<Option<Bytes>>;

    /// At most `length` bytes from the object's end.
    async fn tail(&self, key: &str, length: u64) -> Result<Option<Bytes>>;

    /// Makes the object readable at `to`, if it exists.
    async fn fetch(&self, key: &str, to: &Path) -> Result<bool>;

    /// The keys under a prefix that ends in `/`, sorted.
    async fn list(&self, prefix: &str) -> Result<Vec<String>>;
}

#[derive(Debug, Clone)]
pub enum Location {
    Folder(PathBuf),
    S3 { bucket: String, prefix: String },
}

impl Location {
    pub fn open(&self, options: &S3Options) -> Result<Arc<dyn Store>> {
        Ok(match self {
            Self::Folder(root) => Arc::new(folder::Folder::new(root)),
            Self::S3 { bucket, prefix } => Arc::new(s3::S3::connect(bucket, prefix, options)?),
        })
    }

    /// The place as a program in any working folder would name it.
    pub fn absolute(&self) -> String {
        match self {
            Self::Folder(root) => {
                let root = root
                    .canonicalize()
                    .or_else(|_| std::path::absolute(root))
                    .unwrap_or(root.clone());
                root.display().to_string().trim_end_matches('/').to_owned()
            }
            Self::S3 { .. } => self.to_string(),
        }
    }

    /// On the lake's own disk a finished file is published by linking it, without a copy.
    pub fn default_scratch(&self) -> PathBuf {
        match self {
            Self::Folder(root) => folder::staging(root),
            Self::S3 { .. } => std::env::temp_dir(),
        }
    }
}

impl FromStr for Location {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once("://") {
            None if !text.is_empty() => Ok(Self::Folder(text.into())),
            Some(("file", path)) => Ok(Self::Folder(path.into())),
            Some(("s3" | "s3a", rest)) if !rest.is_empty() && !rest.starts_with('/') => {
                let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
                Ok(Self::S3 {
                    bucket: bucket.to_owned(),
                    prefix: prefix.trim_matches('/').to_owned(),
                })
            }
            _ => Err("expected a folder or s3://bucket/prefix".to_owned()),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(root) => root.display().fmt(f),
            Self::S3 { bucket, prefix } => {
                f.write_str(format!("s3://{bucket}/{prefix}").trim_end_matches('/'))
            }
        }
    }
}
