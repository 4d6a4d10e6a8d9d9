//! The name of a folder or a bucket.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use super::contract::Store;
use super::s3_access::S3Access;
use super::{folder, s3};
use crate::base::error::Result;

#[derive(Debug, Clone)]
pub enum Location {
    Folder(PathBuf),
    S3 { bucket: String, prefix: String },
}

impl Location {
    pub fn open(&self, access: &S3Access) -> Result<Arc<dyn Store>> {
        Ok(match self {
            Self::Folder(root) => Arc::new(folder::Folder::new(root)),
            Self::S3 { bucket, prefix } => Arc::new(s3::S3::connect(bucket, prefix, access)?),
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

    /// Where a writer keeps its temporary files. On the lake's own disk a finished file is published by linking it, without a copy.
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
