//! Gives a rollout time: an address passes through several faults on its way to a node.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use super::{Fault, FaultKind};

/// Without the node, so that a fault which hops between nodes still grows old.
type Identity = (FaultKind, Option<String>, Option<IpAddr>);

/// Sees only the samples that succeeded, so an outage does not make a fault new again.
pub struct Settling {
    period: Duration,
    first_seen: HashMap<Identity, Instant>,
}

impl Settling {
    pub fn new(period: Duration) -> Self {
        Self {
            period,
            first_seen: HashMap::new(),
        }
    }

    /// Marks the faults that have not lasted for the period yet. One of a kind that this sample could not
    /// judge keeps its age, although it is not among `faults`.
    pub fn mark(&mut self, faults: &mut [Fault], is_judged: impl Fn(FaultKind) -> bool, now: Instant) {
        let mut current = HashMap::new();
        for fault in faults {
            let identity = (fault.kind, fault.object.clone(), fault.address);
            let since = self.first_seen.get(&identity).copied().unwrap_or(now);
            fault.settling = now.duration_since(since) < self.period;
            current.insert(identity, since);
        }
        self.first_seen.retain(|(kind, _, _), _| !is_judged(*kind));
        self.first_seen.extend(current);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    enum Seen {
        Fault,
        Nothing,
        AzureUnknown,
    }

    /// The seconds at which a fault counts, with a period of 60.
    fn counted(samples: &[(u64, Seen)]) -> Vec<u64> {
        let start = Instant::now();
        let mut settling = Settling::new(Duration::from_secs(60));
        let mut counted = Vec::new();
        for (second, seen) in samples {
            let mut faults = match seen {
                Seen::Fault => vec![Fault::new(
                    FaultKind::MissingOnNic,
                    Some("a"),
                    None,
                    String::new(),
                )],
                Seen::Nothing | Seen::AzureUnknown => Vec::new(),
            };
            let is_judged = |_| !matches!(seen, Seen::AzureUnknown);
            settling.mark(&mut faults, is_judged, start + Duration::from_secs(*second));
            if faults.iter().any(|fault| !fault.settling) {
                counted.push(*second);
            }
        }
        counted
    }

    #[test]
    fn a_fault_counts_once_it_has_lasted_for_the_period() {
        assert_eq!(
            counted(&[(5, Seen::Fault), (64, Seen::Fault), (65, Seen::Fault)]),
            [65]
        );
    }

    #[test]
    fn a_fault_that_returns_gets_the_period_again() {
        let samples = [
            (0, Seen::Fault),
            (50, Seen::Nothing),
            (70, Seen::Fault),
            (130, Seen::Fault),
        ];
        assert_eq!(counted(&samples), [130]);
    }

    #[test]
    fn a_failed_read_of_azure_does_not_make_a_fault_new() {
        assert_eq!(
            counted(&[(0, Seen::Fault), (50, Seen::AzureUnknown), (70, Seen::Fault)]),
            [70]
        );
    }
}
