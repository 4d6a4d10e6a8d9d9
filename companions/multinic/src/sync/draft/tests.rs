use serde_json::json;

use super::*;
use crate::config::OpenstackConfig;
use crate::openstack::FixedIp;

/// Subnets 1 and 2 are selected, in that order; subnet N is 10.0.N.0/24.
struct World {
    selection: Selection,
    inventory: Inventory,
    status: Vec<NodeStatus>,
    workload: Option<Workload>,
}

impl World {
    fn new(servers: &[(&str, &str)]) -> Self {
        let subnet = |n| Subnet {
            id: format!("{n}"),
            cidr: format!("10.0.{n}.0/24"),
            mtu: 1450,
        };
        let server = |name: &str| {
            Ok(Server {
                name: name.into(),
                metadata: HashMap::new(),
                tenant_id: None,
            })
        };
        Self {
            selection: Selection {
                server_ids: servers.iter().map(|(id, _)| id.to_string()).collect(),
                selector: None,
                node_name_key: None,
                port_statuses: vec!["ACTIVE".into(), "DOWN".into()],
            },
            inventory: Inventory {
                subnets: vec![subnet(1), subnet(2)],
                servers: servers
                    .iter()
                    .map(|(id, name)| (id.to_string(), server(name)))
                    .collect(),
                ..Inventory::default()
            },
            status: Vec::new(),
            workload: None,
        }
    }

    fn attach(&mut self, server: &str, number: u8, addresses: &[&str]) -> &mut Port {
        let fixed_ip = |ip: &&str| FixedIp {
            subnet_id: ip[5..6].into(),
            ip_address: ip.to_string(),
        };
        self.inventory
            .ports
            .entry(server.into())
            .or_default()
            .push_mut(Port {
                id: format!("port-{number}"),
                device_id: server.into(),
                mac_address: format!("fa:16:3e:00:00:{number:02x}"),
                status: "ACTIVE".into(),
                fixed_ips: addresses.iter().map(fixed_ip).collect(),
            })
    }

    fn fail(&mut self, server: &str, status: StatusCode) -> Result<Server, HttpError> {
        self.inventory
            .servers
            .insert(server.into(), Err(HttpError::Status(status)))
            .unwrap()
    }

    /// For each node, its interfaces as `name=address`, or else why it is not sent.
    fn sync(&mut self) -> Vec<String> {
        let config = OpenstackConfig::new("east", Default::default());
        let facts = Facts {
            selection: &self.selection,
            inventory: &self.inventory,
            previous: &self.status,
            workload: self.workload.as_ref(),
            ownership: &Ownership::new(&config, []),
        };
        let drafts = facts.drafts();
        self.status = drafts.iter().map(|draft| draft.status(None)).collect();
        let show =
            |one: &Interface| format!("{}={}", one.name.as_ref().unwrap(), one.address.as_ref().unwrap());
        let summary = |(draft, status): (&Draft, &NodeStatus)| match (draft.spec(), status.code) {
            (Some(spec), _) => spec.interfaces.iter().map(show).collect::<Vec<_>>().join(" "),
            (None, Some(code)) => format!("{code:?}"),
            (None, None) => format!("{:?}", status.result),
        };
        drafts.iter().zip(&self.status).map(summary).collect()
    }
}

#[test]
fn new_ports_are_ordered_by_subnet_and_then_by_mac() {
    let mut world = World::new(&[("a", "n1")]);
    world.attach("a", 1, &["10.0.2.1"]);
    world.attach("a", 3, &["10.0.1.3"]);
    world.attach("a", 2, &["10.0.1.2"]);
    world.attach("a", 0, &["10.0.9.1"]);
    assert_eq!(
        world.sync(),
        ["multinic0=10.0.1.2 multinic1=10.0.1.3 multinic2=10.0.2.1"]
    );
}

#[test]
fn port_with_several_addresses_gives_the_lowest_of_the_earliest_subnet() {
    let mut world = World::new(&[("a", "n1")]);
    world.attach("a", 1, &["10.0.2.1", "10.0.1.10", "10.0.1.9"]);
    assert_eq!(world.sync(), ["multinic0=10.0.1.9"]);
}

#[test]
fn port_in_another_status_is_left_out_unless_all_are_allowed() {
    let mut world = World::new(&[("a", "n1")]);
    world.attach("a", 1, &["10.0.1.1"]).status = "BUILD".into();
    assert_eq!(world.sync(), ["Skipped"]);
    world.selection.port_statuses = vec!["*".into()];
    assert_eq!(world.sync(), ["multinic0=10.0.1.1"]);
}

#[test]
fn port_whose_mac_changes_keeps_its_slot() {
    let mut world = World::new(&[("a", "n1")]);
    world.attach("a", 1, &["10.0.1.1"]);
    world.attach("a", 2, &["10.0.1.2"]);
    world.sync();
    world.inventory.ports.clear();
    world.attach("a", 2, &["10.0.1.2"]).mac_address = "fa:16:3e:00:00:99".into();
    assert_eq!(world.sync(), ["multinic1=10.0.1.2"]);
}

#[test]
fn object_in_the_cluster_beats_the_status() {
    let mut world = World::new(&[("a", "n1")]);
    world.attach("a", 1, &["10.0.1.1"]);
    world.sync();
    let spec = json!({"interfaces": [{"id": 2, "name": "multinic4", "macAddress": "fa:16:3e:00:00:01"}]});
    let object = Stored {
        spec: serde_json::from_value(spec).unwrap(),
        ..Stored::default()
    };
    world
        .workload
        .get_or_insert_default()
        .objects
        .insert("n1".into(), object);
    assert_eq!(world.sync(), ["multinic4=10.0.1.1"]);
}

#[test]
fn slots_outlast_a_pass_in_which_the_server_cannot_be_read() {
    let mut world = World::new(&[("a", "n1")]);
    world.attach("a", 5, &["10.0.1.5"]);
    world.sync();
    let server = world.fail("a", StatusCode::INTERNAL_SERVER_ERROR);
    assert_eq!(world.sync(), ["ServerUnreadable"]);
    world.inventory.servers.insert("a".into(), server);
    world.attach("a", 1, &["10.0.1.1"]);
    assert_eq!(world.sync(), ["multinic0=10.0.1.5 multinic1=10.0.1.1"]);
}

#[test]
fn node_that_loses_its_last_port_is_stale_until_its_object_is_gone() {
    let mut world = World::new(&[("a", "n1"), ("b", "n2")]);
    world.attach("a", 1, &["10.0.1.1"]);
    world.sync();
    world.inventory.ports.clear();
    assert_eq!(world.sync(), ["Stale", "Skipped"]);
    assert_eq!(world.sync(), ["Stale", "Skipped"]);
    world.workload = Some(Workload::default());
    assert_eq!(world.sync(), ["Skipped", "Skipped"]);
}

#[test]
fn two_servers_with_one_name_both_fail_until_one_is_deleted() {
    let mut world = World::new(&[("a", "twin"), ("b", "twin")]);
    world.attach("a", 1, &["10.0.1.1"]);
    assert_eq!(world.sync(), ["DuplicateNodeName", "DuplicateNodeName"]);
    world.fail("b", StatusCode::BAD_GATEWAY).unwrap();
    assert_eq!(world.sync(), ["DuplicateNodeName", "ServerUnreadable"]);
    world.fail("b", StatusCode::NOT_FOUND).unwrap_err();
    assert_eq!(world.sync(), ["multinic0=10.0.1.1", "ServerNotFound"]);
}

#[test]
fn oversized_mtu_fails_the_node_rather_than_being_clamped() {
    let mut world = World::new(&[("a", "n1"), ("b", "n2")]);
    world.inventory.subnets[0].mtu = 9216;
    world.attach("a", 1, &["10.0.1.1"]);
    world.attach("b", 2, &["10.0.2.2"]);
    assert_eq!(world.sync(), ["ValidationError", "multinic0=10.0.2.2"]);
    assert_eq!(world.status[0].message, "interfaces[0].mtu: 9216 exceeds 9000");
}

#[test]
fn eleventh_port_fails_the_node() {
    let mut world = World::new(&[("a", "n1")]);
    for number in 1..=11 {
        world.attach("a", number, &[&format!("10.0.1.{number}")]);
    }
    assert_eq!(world.sync(), ["NoFreeSlot"]);
}

#[test]
fn node_name_comes_from_metadata_where_the_server_has_it() {
    let mut world = World::new(&[("a", "vm-a"), ("b", "vm-b")]);
    world.selection.node_name_key = Some("node".into());
    let server = world.inventory.servers.get_mut("a").unwrap().as_mut().unwrap();
    server.metadata.insert("node".into(), "worker-1".into());
    world.sync();
    assert_eq!(
        world.status.iter().map(NodeStatus::label).collect::<Vec<_>>(),
        ["worker-1", "vm-b"]
    );
}

#[test]
fn delivered_port_stays_through_build_but_not_through_an_error() {
    let mut world = World::new(&[("a", "n1")]);
    world.attach("a", 1, &["10.0.1.1"]);
    world.attach("a", 2, &["10.0.1.2"]);
    world.sync();
    let ports = world.inventory.ports.get_mut("a").unwrap();
    ports[0].status = "ERROR".into();
    ports[1].status = "BUILD".into();
    assert_eq!(world.sync(), ["multinic1=10.0.1.2"]);
}

#[test]
fn server_of_another_project_fails_unless_its_ports_are_in_this_one() {
    let mut world = World::new(&[("a", "n1")]);
    world
        .inventory
        .servers
        .get_mut("a")
        .unwrap()
        .as_mut()
        .unwrap()
        .tenant_id = Some("other".into());
    assert_eq!(world.sync(), ["ServerNotFound"]);
    world.attach("a", 1, &["10.0.1.1"]);
    assert_eq!(world.sync(), ["multinic0=10.0.1.1"]);
}
