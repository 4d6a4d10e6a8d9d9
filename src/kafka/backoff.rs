//! When to try again, and when a download is past hope.

use std::time::{Duration, Instant};

use crate::base::error::Error;
use crate::usage::payload::DownloadError;

#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Retries")]
pub struct RetryOptions {
    /// The first wait after a failure; it doubles up to 60 times as long
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = humantime::parse_duration)]
    retry_delay: Duration,
    /// How long after its announcement a URL is worth trying
    #[arg(long, value_name = "TIME", default_value = "24h", value_parser = humantime::parse_duration)]
    url_lifetime: Duration,
    /// How long a download may answer 403; some stores do for an object that is new
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = humantime::parse_duration)]
    forbidden_grace: Duration,
}

#[derive(Clone)]
pub struct Backoff {
    options: RetryOptions,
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
    pub fn new(options: RetryOptions) -> Self {
        Self {
            options,
            failures: 0,
            first_forbidden: None,
        }
    }

    /// Jittered, so that consumers do not come back in step.
    pub fn next_wait(&mut self) -> Duration {
        let factor = 2u32.saturating_pow(self.failures).min(60);
        self.failures += 1;
        self.options
            .retry_delay
            .saturating_mul(factor)
            .mul_f64(0.75 + fastrand::f64() / 4.0)
    }

    pub fn judge(&mut self, error: DownloadError, message_age: Duration, now: Instant) -> Verdict {
        let has_expired = message_age >= self.options.url_lifetime;
        match error {
            DownloadError::Local(error) => Verdict::Failed(error),
            DownloadError::Gone(cause) => Verdict::Gone(cause),
            DownloadError::Interrupted(cause) if has_expired => {
                Verdict::Gone(format!("{cause}, and the URL has expired"))
            }
            DownloadError::Forbidden(cause) if has_expired => {
                Verdict::Gone(format!("{cause}, and the URL has expired"))
            }
            DownloadError::Forbidden(cause)
                if now - *self.first_forbidden.get_or_insert(now) >= self.options.forbidden_grace =>
            {
                Verdict::Gone(cause)
            }
            DownloadError::Forbidden(cause) => Verdict::TryAgain(cause),
            DownloadError::Interrupted(cause) => Verdict::TryAgain(cause.to_string()),
        }
    }
}
