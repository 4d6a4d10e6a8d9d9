//! Constant-time lookups of CPICs and addresses, which keep the cost of a sample linear.

use std::collections::HashMap;
use std::net::IpAddr;

use crate::snapshot::{Cpic, Placement, Snapshot};

pub struct CpicIndex<'a> {
    by_address: HashMap<IpAddr, &'a Cpic>,
    by_node: HashMap<&'a str, Vec<(IpAddr, &'a Cpic)>>,
    /// For each address, the first object by name that lists it.
    objects: HashMap<IpAddr, &'a str>,
    /// For each address, the first object by name that has it placed.
    holders: HashMap<IpAddr, &'a str>,
}

impl<'a> CpicIndex<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let mut by_node: HashMap<_, Vec<_>> = HashMap::with_capacity(snapshot.nodes.len());
        for (&address, cpic) in &snapshot.cpics {
            if let Some(node) = cpic.requested_node.as_deref() {
                by_node.entry(node).or_default().push((address, cpic));
            }
        }
        let mut objects = HashMap::with_capacity(snapshot.cpics.len());
        let mut holders = HashMap::with_capacity(snapshot.cpics.len());
        for (name, object) in &snapshot.objects {
            for placement in &object.placements {
                holders.entry(placement.address).or_insert(name.as_str());
            }
            for &address in object.configured.iter().flatten() {
                objects.entry(address).or_insert(name.as_str());
            }
        }
        Self {
            objects,
            holders,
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

    pub fn requested_node(&self, address: IpAddr) -> Option<&'a String> {
        self.get(address)?.requested_node.as_ref()
    }

    /// Whether the placement is sound: its CPIC asks for the same node.
    pub fn agrees_with(&self, placement: &Placement) -> bool {
        self.requested_node(placement.address) == Some(&placement.node)
    }

    pub fn object_of(&self, address: IpAddr) -> Option<&'a str> {
        self.objects.get(&address).copied()
    }

    pub fn holder_of(&self, address: IpAddr) -> Option<&'a str> {
        self.holders.get(&address).copied()
    }

    pub fn is_egress(&self, address: IpAddr) -> bool {
        self.by_address.contains_key(&address) || self.objects.contains_key(&address)
    }

    pub fn on_node(&self, node: &str) -> impl Iterator<Item = (IpAddr, &'a Cpic)> {
        self.by_node.get(node).into_iter().flatten().copied()
    }

    pub fn nodes(&self) -> impl Iterator<Item = &'a str> {
        self.by_node.keys().copied()
    }
}
