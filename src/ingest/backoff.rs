//! When to try again, and when a download is past hope.

use std::time::{Duration, Instant};

use crate::base::error::Error;
use crate::usage::payload::DownloadError;

#[derive(Debug, Clone, Copy)]
pub struct RetryPolicy {
    /// The first wait after a failure. It doubles up to 60 times as long.
    pub first_delay: Duration,
    /// How long after its announcement a URL is worth trying.
    pub url_lifetime: Duration,
    /// How long a download may answer 403. Some stores do for an object that is new.
    pub forbidden_grace: Duration,
}

#[derive(Clone)]
pub struct Backoff {
    policy: RetryPolicy,
    failures: u32,
    first_forbidden: Option<Instant>,
}

pub enum Verdict {
    TryAgain(String),
    /// The URL will not work again.
    Gone(String),
    Failed(Error),
}

impl Backoff {
    pub fn new(policy: RetryPolicy) -> Self {
        Self {
            policy,
            failures: 0,
            first_forbidden: None,
        }
    }

    /// The wait before the next attempt. It is jittered, so that consumers do not come back in step.
    pub fn next_wait(&mut self) -> Duration {
        let factor = 2u32.saturating_pow(self.failures).min(60);
        self.failures += 1;
        self.policy
            .first_delay
            .saturating_mul(factor)
            .mul_f64(0.75 + fastrand::f64() / 4.0)
    }

    pub fn judge(&mut self, error: DownloadError, message_age: Duration, now: Instant) -> Verdict {
        let has_expired = message_age >= self.policy.url_lifetime;
        let expired =
            |cause: &dyn std::fmt::Display| Verdict::Gone(format!("{cause}, and the URL has expired"));
        match error {
            DownloadError::Local(error) => Verdict::Failed(error),
            DownloadError::Gone(cause) => Verdict::Gone(cause),
            DownloadError::Forbidden(cause) if has_expired => expired(&cause),
            DownloadError::Interrupted(error) if has_expired => expired(&error),
            DownloadError::Forbidden(cause) => {
                let first = *self.first_forbidden.get_or_insert(now);
                if now - first >= self.policy.forbidden_grace {
                    Verdict::Gone(cause)
                } else {
                    Verdict::TryAgain(cause)
                }
            }
            DownloadError::Interrupted(error) => Verdict::TryAgain(error.to_string()),
        }
    }
}
