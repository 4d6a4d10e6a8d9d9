//! How a caller sets up, follows and stops the unpacking of a payload.

use std::sync::atomic::{AtomicBool, AtomicU64};

use super::limits::Limits;
use crate::tables::reports::EffectiveUsage;

#[derive(Debug, Clone, Copy)]
pub struct UnpackOptions {
    pub limits: Limits,
    pub rule: EffectiveUsage,
    pub archive: Archive,
}

/// Where the daily CSV files will be kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Archive {
    None,
    OnThisDisk,
    Elsewhere,
}

/// Lets another thread follow the work, or stop it.
#[derive(Debug, Default)]
pub struct Progress {
    pub bytes_read: AtomicU64,
    pub cancelled: AtomicBool,
}
