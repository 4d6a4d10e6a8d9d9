//! Constant-time lookups of CPICs, which keep the cost of a sample linear.

use std::collections::HashMap;
use std::net::IpAddr;

use crate::snapshot::{Cpic, Snapshot};

pub struct CpicIndex<'a> {
    by_address: HashMap<IpAddr, &'a Cpic>,
    by_node: HashMap<&'a str, Vec<(IpAddr, &'a Cpic)>>,
}

impl<'a> CpicIndex<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let mut by_node: HashMap<_, Vec<_>> = HashMap::with_capacity(snapshot.nodes.len());
        for (&address, cpic) in &snapshot.cpics {
            if let Some(node) = cpic.requested_node.as_deref() {
                by_node.entry(node).or_default().push((address, cpic));
            }
        }
        Self {
            by_address: snapshot
                .cpics
                .iter()
                .map(|(&address, cpic)| (address, cpic))
                .collect(),
            by_node,
        }
    }

    pub fn get(&self, address: IpAddr) -> Option<&'a Cpic> {
        self.by_address.get(&address).copied()
    }

    pub fn on_node(&self, node: &str) -> impl Iterator<Item = (IpAddr, &'a Cpic)> {
        self.by_node.get(node).into_iter().flatten().copied()
    }

    pub fn nodes(&self) -> impl Iterator<Item = &'a str> {
        self.by_node.keys().copied()
    }
}
