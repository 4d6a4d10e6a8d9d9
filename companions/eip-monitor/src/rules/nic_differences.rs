//! Names the addresses behind a difference between the Azure and CPIC counts, or hidden by equal counts.

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde::Serialize;

use super::{CpicIndex, nic_usage};
use crate::snapshot::{NodeName, Outcome, Snapshot};

#[derive(Debug, Serialize)]
pub struct NicDifference {
    pub kind: Kind,
    pub node: NodeName,
    pub address: IpAddr,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    MissingOnNic,
    UnexpectedOnNic,
}

impl NicDifference {
    pub fn cause(&self) -> String {
        match self.kind {
            Kind::MissingOnNic => format!("its CPIC reports success on {}, whose NIC lacks it", self.node),
            Kind::UnexpectedOnNic => {
                format!(
                    "on the NIC of {}, where no CPIC reports success for it",
                    self.node
                )
            }
        }
    }
}

pub(super) fn find(snapshot: &Snapshot, index: &CpicIndex) -> Vec<NicDifference> {
    let mut differences = Vec::new();
    for (name, node) in &snapshot.nodes {
        let Some(nic) = snapshot.nic_of(name, node) else {
            continue;
        };
        let egress = nic_usage::egress_configurations(nic, node, index);
        // A configuration without an address could be any of those expected.
        let Some(on_nic) = egress
            .iter()
            .map(|config| config.address)
            .collect::<Option<BTreeSet<IpAddr>>>()
        else {
            continue;
        };
        let confirmed = index
            .on_node(name.as_str())
            .filter(|(_, cpic)| cpic.reports(Outcome::Success));
        let expected: BTreeSet<IpAddr> = confirmed.map(|(address, _)| address).collect();
        differences.extend(
            expected
                .symmetric_difference(&on_nic)
                .map(|&address| NicDifference {
                    kind: if on_nic.contains(&address) {
                        Kind::UnexpectedOnNic
                    } else {
                        Kind::MissingOnNic
                    },
                    node: name.clone(),
                    address,
                }),
        );
    }
    differences
}
