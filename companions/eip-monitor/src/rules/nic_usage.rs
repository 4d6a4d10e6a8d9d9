//! What a node's Azure NIC holds for egress, and how much room it has left.

use std::net::IpAddr;

use super::CpicIndex;
use crate::snapshot::{Nic, Node, Secondary};

/// Azure's limit for one NIC, over both address families.
const ADDRESSES_PER_NIC: i64 = 256;

/// The NIC's configurations that are not the node's own.
///
/// A node's IPv6 address is not the primary one. The Node object lists it, or else it is taken to be the
/// first IPv6 address that nothing asks for. An egress address stays one even if the kubelet lists it.
pub(super) fn egress_configurations<'a>(nic: &'a Nic, node: &Node, index: &CpicIndex) -> Vec<&'a Secondary> {
    let mut own = node.addresses.clone();
    own.retain(|&address| !index.is_egress(address));
    if !own.iter().any(IpAddr::is_ipv6) {
        let mut addresses = nic.secondaries.iter().filter_map(|secondary| secondary.address);
        own.extend(addresses.find(|&address| address.is_ipv6() && !index.is_egress(address)));
    }
    let is_own = |secondary: &Secondary| secondary.address.is_some_and(|address| own.contains(&address));
    nic.secondaries
        .iter()
        .filter(|secondary| !is_own(secondary))
        .collect()
}

pub(super) fn room(nic: &Nic) -> i64 {
    ADDRESSES_PER_NIC - nic.configuration_count as i64
}
