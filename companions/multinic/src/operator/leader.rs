//! Leader election on a Lease.
//!
//! No two clocks are compared. A candidate takes over once it has itself seen the Lease unchanged for its
//! whole duration, and a leader stands down after two thirds of that without a renewal.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::{Api, Client};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::Fatal;
use crate::cluster::{KubeError, call};
use crate::telemetry::Readiness;
use crate::text::printable;

const LEASE_NAME: &str = "multinic-operator";
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const RESIGN_TIMEOUT: Duration = Duration::from_secs(10);

/// The time until which this replica may act.
#[derive(Clone)]
pub struct Tenure(Arc<Mutex<Instant>>);

impl Tenure {
    pub fn is_current(&self) -> bool {
        Instant::now() < self.end()
    }

    fn end(&self) -> Instant {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn extend_to(&self, end: Instant) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = end;
    }
}

pub struct Election {
    leases: Api<Lease>,
    identity: String,
    duration: Duration,
    /// The Lease as last read, and since when it has looked like that.
    observed: Option<(LeaseSpec, Instant)>,
    readiness: Readiness,
}

impl Election {
    pub fn new(client: Client, duration: Duration, readiness: Readiness) -> Result<Self, Fatal> {
        // Two processes on one host must not mistake each other's Lease for their own.
        let random = ring::rand::generate(&ring::rand::SystemRandom::new())
            .map_err(|_| Fatal("the system gave no random numbers".to_owned()))?;
        let host = std::env::var("HOSTNAME").unwrap_or("multinic".to_owned());
        let identity = format!("{host}_{:016x}", u64::from_le_bytes(random.expose()));
        Ok(Self {
            leases: Api::default_namespaced(client),
            identity,
            duration,
            observed: None,
            readiness,
        })
    }

    pub async fn win(&mut self) -> Tenure {
        tracing::info!(identity = self.identity, "waiting for the lease");
        loop {
            if let Ok(Some(end)) = self.claim().await {
                tracing::info!("leading");
                return Tenure(Arc::new(Mutex::new(end)));
            }
            sleep(self.pause()).await;
        }
    }

    /// Renews the Lease, and returns when it is lost.
    pub async fn hold(&mut self, tenure: &Tenure) {
        loop {
            let renewal = async {
                sleep(self.pause()).await;
                self.claim().await
            };
            match timeout_at(tenure.end(), renewal).await {
                Ok(Ok(Some(end))) => tenure.extend_to(end),
                Ok(Err(_)) => {}
                Ok(Ok(None)) | Err(_) => return tracing::warn!("lost the lease"),
            }
        }
    }

    /// Lets another replica take over at once. If this fails, the Lease still runs out.
    pub async fn resign(&self) {
        let release = async {
            loop {
                let mut lease = call(self.leases.get(LEASE_NAME)).await?;
                let spec = lease.spec.get_or_insert_default();
                if spec.holder_identity.take().as_ref() != Some(&self.identity) {
                    return Ok(());
                }
                match call(self.leases.replace(LEASE_NAME, &PostParams::default(), &lease)).await {
                    // A renewal that was under way has landed.
                    Err(KubeError::Conflict(_)) => {}
                    other => return other.map(drop),
                }
            }
        };
        if let Ok(Err(error)) = timeout(RESIGN_TIMEOUT, release).await {
            tracing::warn!(error = printable(&error.to_string()), "cannot release the lease");
        }
    }

    fn pause(&self) -> Duration {
        LONGEST_PAUSE.min(self.duration / 6)
    }

    /// The end of the tenure won, or `None` if another replica leads.
    async fn claim(&mut self) -> Result<Option<Instant>, KubeError> {
        let started = Instant::now();
        let won = self.write_if_free().await;
        match &won {
            Ok(_) | Err(KubeError::Conflict(_)) => self.readiness.set(true),
            Err(error) => {
                self.readiness.set(false);
                tracing::warn!(error = printable(&error.to_string()), "cannot reach the lease");
            }
        }
        Ok(won?.then(|| started + self.duration * 2 / 3))
    }

    async fn write_if_free(&mut self) -> Result<bool, KubeError> {
        let mut lease = call(self.leases.get_opt(LEASE_NAME)).await?.unwrap_or_default();
        let spec = lease.spec.get_or_insert_default();
        self.observed.take_if(|(seen, _)| seen != spec);
        let (_, since) = self
            .observed
            .get_or_insert_with(|| (spec.clone(), Instant::now()));
        if !may_take(spec, &self.identity, since.elapsed()) {
            return Ok(false);
        }

        let now = Some(MicroTime(Timestamp::now()));
        if spec.holder_identity.as_ref() != Some(&self.identity) {
            spec.holder_identity = Some(self.identity.clone());
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
            spec.acquire_time = now.clone();
        }
        spec.renew_time = now;
        spec.lease_duration_seconds = self.duration.as_secs().try_into().ok();
        lease.metadata.name = Some(LEASE_NAME.to_owned());
        let params = PostParams::default();
        match lease.metadata.resource_version {
            Some(_) => call(self.leases.replace(LEASE_NAME, &params, &lease)).await?,
            None => call(self.leases.create(&params, &lease)).await?,
        };
        Ok(true)
    }
}

fn may_take(lease: &LeaseSpec, identity: &str, unchanged_for: Duration) -> bool {
    let seconds = lease
        .lease_duration_seconds
        .and_then(|seconds| seconds.try_into().ok())
        .unwrap_or(0);
    match lease.holder_identity.as_deref() {
        None | Some("") => true,
        Some(holder) => holder == identity || unchanged_for >= Duration::from_secs(seconds),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lease_of_another_replica_is_taken_only_after_it_has_run_out() {
        let may_take_after = |holder: Option<&str>, seconds| {
            let holder_identity = holder.map(str::to_owned);
            let lease = LeaseSpec {
                holder_identity,
                lease_duration_seconds: Some(15),
                ..LeaseSpec::default()
            };
            may_take(&lease, "me", Duration::from_secs(seconds))
        };
        assert!(!may_take_after(Some("other"), 14));
        assert!(may_take_after(Some("other"), 15));
        assert!(may_take_after(Some("me"), 0));
        assert!(may_take_after(None, 0));
    }
}
