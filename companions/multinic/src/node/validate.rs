//! The one validation, whichever way a spec arrives.

use std::collections::HashMap;
use std::net::IpAddr;
use std::ops::{Deref, RangeInclusive};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Claim, ErrorCode, Interface, NodeError, NodeSpec, SLOTS};

const MTU: RangeInclusive<i64> = 68..=9000;
const MAX_LABEL_LENGTH: usize = 63;

/// A normalized spec that has passed validation. Nothing else can be written to a cluster.
///
/// It is serialized as an entry of a batch for the middle API.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ValidSpec {
    #[serde(flatten)]
    spec: NodeSpec,
    /// Without one, the spec is written whoever owns the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    claim: Option<Claim>,
}

impl Deref for ValidSpec {
    type Target = NodeSpec;

    fn deref(&self) -> &NodeSpec {
        &self.spec
    }
}

impl ValidSpec {
    pub fn new(spec: NodeSpec) -> Result<Self, NodeError> {
        let spec = spec.normalized();
        check_node(&spec).map_err(invalid)?;
        Ok(Self { spec, claim: None })
    }

    pub fn with_claim(self, claim: Option<Claim>) -> Result<Self, NodeError> {
        if let Some(claim) = &claim {
            claim.check_form().map_err(invalid)?;
        }
        Ok(Self { claim, ..self })
    }

    pub fn claim(&self) -> Option<&Claim> {
        self.claim.as_ref()
    }

    /// What is allowed, but will not do what its sender hopes.
    pub fn warnings(&self) -> Vec<String> {
        let warning = |interface: &Interface| match (&interface.address, &interface.cidr, interface.mtu) {
            (Some(address), Some(_), Some(_)) if address.contains(':') => {
                Some("has an IPv6 address, and the agent sets only IPv4")
            }
            (Some(_), Some(_), Some(_)) => None,
            _ => Some("lacks address, cidr or mtu, so the agent will skip it"),
        };
        let interfaces = self.interfaces.iter().enumerate();
        interfaces
            .filter_map(|(index, one)| Some(format!("interfaces[{index}] {}", warning(one)?)))
            .collect()
    }
}

/// One element of a request. It has a name, possibly empty, even when it is invalid.
pub struct Entry {
    pub node_name: String,
    pub spec: Result<ValidSpec, NodeError>,
}

/// Every entry of a repeated name fails, since none has a better claim than the others.
pub fn validate_batch(documents: Vec<Value>) -> Vec<Entry> {
    let mut entries: Vec<Entry> = documents.into_iter().map(validate_document).collect();
    let mut uses = HashMap::<String, usize>::new();
    for entry in entries.iter().filter(|entry| !entry.node_name.is_empty()) {
        *uses.entry(entry.node_name.clone()).or_default() += 1;
    }
    for entry in &mut entries {
        if let Some(count @ 2..) = uses.get(&entry.node_name) {
            entry.spec = Err(invalid(format!("nodeName: appears {count} times in the batch")));
        }
    }
    entries
}

fn validate_document(document: Value) -> Entry {
    let node_name = document["nodeName"].as_str().unwrap_or_default().to_owned();
    Entry {
        node_name,
        spec: read_spec(&document),
    }
}

fn read_spec(document: &Value) -> Result<ValidSpec, NodeError> {
    let spec = serde_path_to_error::deserialize(document).map_err(|error| invalid(error.to_string()))?;
    let claim =
        Option::deserialize(&document["claim"]).map_err(|error| invalid(format!("claim: {error}")))?;
    ValidSpec::new(spec)?.with_claim(claim)
}

fn invalid(message: String) -> NodeError {
    NodeError::new(ErrorCode::ValidationError, &message)
}

fn check_node(spec: &NodeSpec) -> Result<(), String> {
    let name = &spec.node_name;
    if name.is_empty() {
        return Err("nodeName: is required".to_owned());
    }
    if !is_node_name(name) {
        return Err(format!(
            "nodeName: {name:?} is not a lower-case DNS name of at most 63 characters"
        ));
    }
    if let Some(id) = spec.instance_id.as_ref().filter(|id| !is_label_value(id)) {
        return Err(format!(
            "instanceId: {id:?} is not a UUID or other valid label value"
        ));
    }
    match spec.interfaces.len() {
        0 => return Err("interfaces: at least one is required".to_owned()),
        count if count > SLOTS.into() => return Err(format!("interfaces: {count} exceeds {SLOTS}")),
        _ => {}
    }
    for (index, interface) in spec.interfaces.iter().enumerate() {
        check_interface(interface)
            .and_then(|()| check_addressing(interface))
            .and_then(|()| check_distinct(interface, &spec.interfaces[..index]))
            .map_err(|problem| format!("interfaces[{index}].{problem}"))?;
    }
    Ok(())
}

fn check_interface(interface: &Interface) -> Result<(), String> {
    let mac = &interface.mac_address;
    if mac.is_empty() {
        return Err("macAddress: is required".to_owned());
    }
    if !is_mac(mac) {
        return Err(format!(
            "macAddress: {mac:?} is not six colon-separated hex pairs"
        ));
    }
    if let Some(id) = interface.id.filter(|id| !(0..SLOTS.into()).contains(id)) {
        return Err(format!("id: {id} is not between 0 and {}", SLOTS - 1));
    }
    if let (Some(name), None) = (&interface.name, interface.slot_in_name()) {
        return Err(format!(
            "name: {name:?} is not one of multinic0 to multinic{}",
            SLOTS - 1
        ));
    }
    match interface.mtu {
        Some(mtu) if mtu > *MTU.end() => Err(format!("mtu: {mtu} exceeds {}", MTU.end())),
        Some(mtu) if mtu < *MTU.start() => Err(format!("mtu: {mtu} is below {}", MTU.start())),
        _ => Ok(()),
    }
}

fn check_addressing(interface: &Interface) -> Result<(), String> {
    let address = interface.address.as_ref().map(|text| {
        text.parse::<IpAddr>()
            .map_err(|_| format!("address: {text:?} is not an IP address"))
    });
    let cidr = interface.cidr.as_ref().map(|text| {
        text.parse::<IpNet>()
            .map_err(|_| format!("cidr: {text:?} is not an address with a prefix length"))
    });
    match (address.transpose()?, cidr.transpose()?) {
        (Some(address), Some(cidr)) if !cidr.contains(&address) => {
            Err(format!("address: {address} is outside {cidr}"))
        }
        _ => Ok(()),
    }
}

fn check_distinct(interface: &Interface, earlier: &[Interface]) -> Result<(), String> {
    for (index, other) in earlier.iter().enumerate() {
        let repeated = if interface.mac_address == other.mac_address {
            "macAddress"
        } else if interface.id.is_some() && interface.id == other.id {
            "id"
        } else if interface.slot().is_some() && interface.slot() == other.slot() {
            "name"
        } else {
            continue;
        };
        return Err(format!("{repeated}: is the same as that of interfaces[{index}]"));
    }
    Ok(())
}

fn is_mac(text: &str) -> bool {
    text.split(':').map(str::len).eq([2; 6])
        && text.bytes().all(|byte| byte == b':' || byte.is_ascii_hexdigit())
}

fn is_node_name(text: &str) -> bool {
    text.len() <= MAX_LABEL_LENGTH
        && text.split('.').all(is_label_value)
        && !text.bytes().any(|byte| byte == b'_' || byte.is_ascii_uppercase())
}

pub fn is_label_value(text: &str) -> bool {
    let alphanumeric = |character: char| character.is_ascii_alphanumeric();
    text.len() <= MAX_LABEL_LENGTH
        && text.starts_with(alphanumeric)
        && text.ends_with(alphanumeric)
        && text
            .chars()
            .all(|character| alphanumeric(character) || "-_.".contains(character))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const MAC: &str = "fa:16:3e:00:00:01";

    fn error_of(document: Value) -> String {
        validate_document(document).spec.unwrap_err().message
    }

    /// A node whose interfaces have distinct MACs unless they bring their own.
    fn node(mut interfaces: Vec<Value>) -> Value {
        for (index, interface) in interfaces.iter_mut().enumerate() {
            let mac = json!(format!("fa:16:3e:00:01:{index:02x}"));
            interface
                .as_object_mut()
                .unwrap()
                .entry("macAddress")
                .or_insert(mac);
        }
        json!({"nodeName": "n1", "interfaces": interfaces})
    }

    #[test]
    fn bad_interface_is_named_with_its_field() {
        for (interface, expected) in [
            (json!({"macAddress": ""}), "macAddress: is required"),
            (
                json!({"macAddress": "fa-16-3e-00-00-01"}),
                "macAddress: \"fa-16-3e-00-00-01\" is not six",
            ),
            (
                json!({"macAddress": "fa:16:3e:00:00:0g"}),
                "macAddress: \"fa:16:3e:00:00:0g\" is not six",
            ),
            (json!({"mtu": 9001}), "mtu: 9001 exceeds 9000"),
            (json!({"mtu": 67}), "mtu: 67 is below 68"),
            (json!({"mtu": "1500"}), "mtu: invalid type"),
            (json!({"id": 10}), "id: 10 is not between 0 and 9"),
            (json!({"id": -1}), "id: -1 is not between 0 and 9"),
            (json!({"name": "eth1"}), "name: \"eth1\" is not one of"),
            (
                json!({"name": "multinic10"}),
                "name: \"multinic10\" is not one of",
            ),
            (
                json!({"address": "10.0.0.1/24"}),
                "address: \"10.0.0.1/24\" is not an IP address",
            ),
            (
                json!({"cidr": "10.0.0.0"}),
                "cidr: \"10.0.0.0\" is not an address with",
            ),
            (
                json!({"address": "10.0.1.1", "cidr": "10.0.0.0/24"}),
                "address: 10.0.1.1 is outside 10.0.0.0/24",
            ),
        ] {
            let error = error_of(node(vec![interface]));
            assert!(error.starts_with(&format!("interfaces[0].{expected}")), "{error}");
        }
    }

    #[test]
    fn two_interfaces_cannot_share_a_mac_an_id_or_a_name() {
        for (first, second, field) in [
            (
                json!({"macAddress": MAC}),
                json!({"macAddress": MAC.to_uppercase()}),
                "macAddress",
            ),
            (json!({"id": 0}), json!({"name": "multinic0"}), "id"),
            (json!({"id": 1}), json!({"id": 2, "name": "multinic1"}), "name"),
        ] {
            let expected = format!("interfaces[1].{field}: is the same as that of interfaces[0]");
            assert_eq!(error_of(node(vec![first, second])), expected);
        }
    }

    #[test]
    fn names_must_suit_both_an_object_and_a_label() {
        for name in [
            "Worker",
            "a_b",
            "-a",
            "a..b",
            "a.-b",
            "../secrets",
            "nœud",
            &"a".repeat(64),
        ] {
            assert!(
                error_of(json!({"nodeName": name})).contains("is not a lower-case DNS name"),
                "{name}"
            );
        }
        assert!(is_node_name("worker-1.example.com") && is_node_name(&"a".repeat(63)));
        assert_eq!(error_of(json!({})), "nodeName: is required");
        assert!(error_of(json!({"nodeName": "n1", "instanceId": "a b"})).starts_with("instanceId:"));
    }

    #[test]
    fn claim_needs_a_printable_owner() {
        for (claim, expected) in [
            (json!("east"), "claim: invalid type"),
            (json!({}), "claim: missing field `owner`"),
            (json!({"owner": ""}), "claim.owner: must be 1 to 317"),
            (json!({"owner": "a\nb"}), "claim.owner: must be 1 to 317"),
        ] {
            let mut document = node(vec![json!({})]);
            document["claim"] = claim;
            let error = error_of(document);
            assert!(error.starts_with(expected), "{error}");
        }
    }

    #[test]
    fn node_has_one_to_ten_interfaces() {
        assert_eq!(error_of(node(vec![])), "interfaces: at least one is required");
        assert_eq!(error_of(node(vec![json!({}); 11])), "interfaces: 11 exceeds 10");
        assert!(validate_document(node(vec![json!({}); 10])).spec.is_ok());
    }

    #[test]
    fn unmatched_id_and_host_form_of_cidr_are_kept() {
        let interface =
            json!({"id": 1, "name": "multinic0", "address": "10.0.0.5", "cidr": "10.0.0.5/24", "mtu": 9000});
        let document = node(vec![interface]);
        let spec = validate_document(document.clone()).spec.unwrap();
        assert_eq!(json!(*spec), document);
        assert!(spec.warnings().is_empty());
    }

    #[test]
    fn interfaces_that_the_agent_cannot_set_pass_with_a_warning() {
        let ipv6 = json!({"address": "fd00::5", "cidr": "fd00::/64", "mtu": 1500});
        assert_eq!(
            validate_document(node(vec![json!({"mtu": 68}), ipv6]))
                .spec
                .unwrap()
                .warnings(),
            [
                "interfaces[0] lacks address, cidr or mtu, so the agent will skip it",
                "interfaces[1] has an IPv6 address, and the agent sets only IPv4",
            ]
        );
    }

    #[test]
    fn every_entry_of_a_repeated_name_fails() {
        let other = json!({"nodeName": "n2", "interfaces": [{"macAddress": MAC}]});
        let entries = validate_batch(vec![node(vec![json!({})]), other, node(vec![])]);
        let errors: Vec<_> = entries
            .iter()
            .map(|entry| Some(&*entry.spec.as_ref().err()?.message))
            .collect();
        let repeated = Some("nodeName: appears 2 times in the batch");
        assert_eq!(errors, [repeated, None, repeated]);
    }
}
