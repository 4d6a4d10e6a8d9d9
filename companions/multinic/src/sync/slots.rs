//! Sticky slots: a port keeps its interface name for as long as it is attached.

use crate::config::Slot;
use crate::node::{NodeSpec, SLOTS};
use crate::openstack::Port;

/// The slots that an object in the workload cluster uses.
pub fn of_spec(spec: &NodeSpec) -> Vec<Slot> {
    let slots = spec
        .interfaces
        .iter()
        .zip(0..SLOTS)
        .map(|(interface, position)| Slot {
            id: interface.slot().unwrap_or(position),
            port_id: interface.port_id.clone(),
            mac_address: interface.mac_address.clone(),
        });
    slots.filter(|slot| slot.id < SLOTS).collect()
}

/// Every port that holds a slot, in slot order, or else the first wanted port for which none is left.
///
/// Of two `claims` that disagree, the earlier wins. A `wanted` port without a claim takes the lowest
/// free slot. An attached port that is not wanted keeps its claim, because the guest may still use the name.
pub fn assign<'a>(
    claims: &[Slot],
    wanted: &[&'a Port],
    attached: &'a [Port],
) -> Result<Vec<(u8, &'a Port)>, &'a Port> {
    let mut holders: [Option<&Port>; SLOTS as usize] = Default::default();
    let is_seated =
        |holders: &[Option<&Port>], port: &Port| holders.iter().flatten().any(|held| held.id == port.id);

    for claim in claims {
        let mut candidates = wanted.iter().copied().chain(attached);
        let claimant = candidates
            .clone()
            .find(|port| port.mac_address == claim.mac_address)
            .or_else(|| candidates.find(|port| claim.port_id.as_ref() == Some(&port.id)))
            .filter(|port| !is_seated(&holders, port));
        if let Some(free @ None) = holders.get_mut(usize::from(claim.id)) {
            *free = claimant;
        }
    }
    for &port in wanted {
        if !is_seated(&holders, port) {
            *holders.iter_mut().find(|holder| holder.is_none()).ok_or(port)? = Some(port);
        }
    }
    Ok((0..)
        .zip(holders)
        .filter_map(|(slot, holder)| Some((slot, holder?)))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ports are letters. Upper case is attached but not wanted; `-` is a free slot.
    fn after(claims: &[&str], ports: &str) -> Result<String, String> {
        let port = |letter: char| Port {
            id: letter.to_lowercase().to_string(),
            mac_address: format!("mac-{}", letter.to_lowercase()),
            status: letter.is_lowercase().to_string(),
            device_id: String::new(),
            fixed_ips: Vec::new(),
        };
        let claim = |(id, letter)| Slot {
            id,
            port_id: None,
            mac_address: format!("mac-{letter}"),
        };
        let claims: Vec<Slot> = claims
            .iter()
            .flat_map(|layout| (0..).zip(layout.chars()).map(claim))
            .collect();
        let attached: Vec<Port> = ports.chars().map(port).collect();
        let wanted: Vec<&Port> = attached.iter().filter(|port| port.status == "true").collect();
        let mut layout = String::new();
        for (slot, port) in assign(&claims, &wanted, &attached).map_err(|port| port.id.clone())? {
            layout = format!("{layout:-<width$}{}", port.id, width = usize::from(slot));
        }
        Ok(layout)
    }

    #[test]
    fn new_port_that_sorts_first_is_appended() {
        assert_eq!(after(&["b"], "ab").unwrap(), "ba");
    }

    #[test]
    fn detaching_leaves_a_gap_that_the_next_port_fills() {
        assert_eq!(after(&["ab"], "b").unwrap(), "-b");
        assert_eq!(after(&["-b"], "bc").unwrap(), "cb");
    }

    #[test]
    fn attached_port_keeps_its_slot_while_it_is_not_wanted() {
        assert_eq!(after(&["ab"], "Abc").unwrap(), "abc");
        assert_eq!(after(&[], "Abc").unwrap(), "bc");
    }

    #[test]
    fn earlier_claims_win_and_later_ones_fill_in() {
        assert_eq!(after(&["-a", "ab-c"], "abc").unwrap(), "ba-c");
    }

    #[test]
    fn eleventh_port_is_an_error() {
        assert_eq!(after(&[], "abcdefghij").unwrap(), "abcdefghij");
        assert_eq!(after(&["bcdefghijk"], "abcdefghijk").unwrap_err(), "a");
    }

    #[test]
    fn claim_beyond_the_last_slot_is_ignored() {
        assert_eq!(after(&["----------a"], "a").unwrap(), "a");
    }
}
