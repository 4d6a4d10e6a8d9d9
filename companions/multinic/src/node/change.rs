//! Whether a stored object needs a write. Each spec change starts a privileged Job on the node.

use std::collections::BTreeMap;

use super::{Applied, Interface, NodeError, Stored, ValidSpec, WriteStatus};

impl ValidSpec {
    /// The labels that mirror the spec. `None` means that the label must be absent.
    pub fn labels(&self) -> BTreeMap<&'static str, Option<&str>> {
        BTreeMap::from([
            ("multinic.io/node-name", Some(self.node_name.as_str())),
            ("multinic.io/instance-id", self.instance_id.as_deref()),
        ])
    }
}

#[derive(Debug, PartialEq)]
pub struct Change {
    pub status: WriteStatus,
    pub details: Vec<String>,
}

impl Change {
    /// Fails if the object belongs to another owner than the spec's.
    pub fn between(stored: Option<&Stored>, wanted: &ValidSpec) -> Result<Self, NodeError> {
        let Some(stored) = stored else {
            return Ok(Self {
                status: WriteStatus::Created,
                details: interface_changes(&[], &wanted.interfaces),
            });
        };
        let mut details = interface_changes(&stored.spec.interfaces, &wanted.interfaces);
        if stored.spec.node_name != wanted.node_name {
            details.push("change nodeName".to_owned());
        }
        if stored.spec.instance_id != wanted.instance_id {
            details.push("change instanceId".to_owned());
        }
        let has_label = |(key, value): (&str, _)| stored.labels.get(key).map(String::as_str) == value;
        if !wanted.labels().into_iter().all(has_label) {
            details.push("set labels".to_owned());
        }
        if let Some(claim) = wanted.claim() {
            claim.check_against(stored)?;
            if stored.owner.as_ref() != Some(&claim.owner) {
                details.push("set owner".to_owned());
            }
        }
        let status = if details.is_empty() {
            WriteStatus::Unchanged
        } else {
            WriteStatus::Updated
        };
        Ok(Self { status, details })
    }

    pub fn report(self, warnings: &[String], resource_version: Option<String>) -> Applied {
        let mut message = self.status.as_str().to_owned();
        if !self.details.is_empty() {
            message = format!("{message}: {}", self.details.join(", "));
        }
        for warning in warnings {
            message = format!("{message}; warning: {warning}");
        }
        Applied {
            status: self.status,
            message,
            resource_version,
        }
    }
}

/// Empty only if the two lists are equal.
fn interface_changes(stored: &[Interface], wanted: &[Interface]) -> Vec<String> {
    let mut changes = Vec::new();
    for old in stored.iter().filter(|old| same_device(wanted, old).is_none()) {
        changes.push(format!("remove {}", describe(old)));
    }
    for new in wanted {
        match same_device(stored, new) {
            None => changes.push(format!("add {}", describe(new))),
            Some(old) if old != new => {
                changes.push(format!(
                    "change {} of {}",
                    changed_fields(old, new),
                    describe(new)
                ));
            }
            Some(_) => {}
        }
    }
    if changes.is_empty() && stored != wanted {
        changes.push("reorder interfaces".to_owned());
    }
    changes
}

fn same_device<'a>(interfaces: &'a [Interface], device: &Interface) -> Option<&'a Interface> {
    interfaces
        .iter()
        .find(|interface| interface.mac_address == device.mac_address)
}

fn changed_fields(old: &Interface, new: &Interface) -> String {
    let fields = [
        ("id", old.id != new.id),
        ("name", old.name != new.name),
        ("portId", old.port_id != new.port_id),
        ("address", old.address != new.address),
        ("cidr", old.cidr != new.cidr),
        ("mtu", old.mtu != new.mtu),
    ];
    fields
        .iter()
        .filter(|(_, changed)| *changed)
        .map(|(name, _)| *name)
        .collect::<Vec<_>>()
        .join(" and ")
}

fn describe(interface: &Interface) -> String {
    let name = interface.name.as_deref().unwrap_or("interface");
    match &interface.address {
        Some(address) => format!("{name} ({} {address})", interface.mac_address),
        None => format!("{name} ({})", interface.mac_address),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn wanted() -> ValidSpec {
        let spec = json!({"nodeName": "n1", "instanceId": "0f8d1b84-e2eb-4164-b098-9e12b5fc0001", "interfaces": [
            {"id": 0, "name": "multinic0", "macAddress": "fa:16:3e:00:00:0a", "mtu": 1450},
            {"id": 1, "name": "multinic1", "macAddress": "fa:16:3e:00:00:0b"},
        ]});
        ValidSpec::new(serde_json::from_value(spec).unwrap()).unwrap()
    }

    fn change_after(edit: impl FnOnce(&mut Stored)) -> String {
        let wanted = wanted();
        let labels = wanted
            .labels()
            .into_iter()
            .map(|(key, value)| (key.into(), value.unwrap().into()));
        let mut stored = Stored {
            spec: (*wanted).clone(),
            labels: labels.collect(),
            ..Stored::default()
        };
        edit(&mut stored);
        stored.spec = stored.spec.normalized();
        Change::between(Some(&stored), &wanted)
            .unwrap()
            .report(&[], None)
            .message
    }

    #[test]
    fn another_spelling_of_the_same_spec_is_no_change() {
        let message = change_after(|stored| {
            stored.spec.instance_id.as_mut().unwrap().make_ascii_uppercase();
            stored.spec.interfaces[0].mac_address.make_ascii_uppercase();
            stored.spec.interfaces[0].id = None;
            stored.spec.interfaces[1].address = Some(String::new());
            stored.labels.insert("team".into(), "network".into());
        });
        assert_eq!(message, "unchanged");
    }

    #[test]
    fn order_of_interfaces_is_significant() {
        assert_eq!(
            change_after(|stored| stored.spec.interfaces.reverse()),
            "updated: reorder interfaces"
        );
    }

    #[test]
    fn lost_labels_are_an_update() {
        assert_eq!(
            change_after(|stored| stored.labels.clear()),
            "updated: set labels"
        );
    }

    #[test]
    fn message_lists_each_difference() {
        let message = change_after(|stored| {
            stored.spec.interfaces[0].mtu = Some(1500);
            stored.spec.interfaces[1].mac_address = "fa:16:3e:00:00:0c".into();
            stored.spec.instance_id = None;
        });
        assert_eq!(
            message,
            "updated: remove multinic1 (fa:16:3e:00:00:0c), change mtu of multinic0 (fa:16:3e:00:00:0a), \
             add multinic1 (fa:16:3e:00:00:0b), change instanceId"
        );
    }
}
