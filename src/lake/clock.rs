//! Time and unique names, passed in so that a simulation can replay.

use chrono::{DateTime, Utc};

pub trait Clock: Send + Sync {
    fn now(&self) -> DateTime<Utc>;
    fn unique_name(&self) -> String;
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> DateTime<Utc> {
        Utc::now()
    }

    fn unique_name(&self) -> String {
        uuid::Uuid::new_v4().simple().to_string()
    }
}

/// Reads the seconds since the epoch with which a key records when it was written.
pub fn parse_seconds(text: &str) -> Option<DateTime<Utc>> {
    DateTime::from_timestamp(text.parse().ok()?, 0)
}
