//! Which config has a server, and which has a node. No I/O.
//!
//! Two configs that both wrote one node would overwrite each other at every poll, and start a Job each time.

use std::collections::HashMap;

use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use crate::config::OpenstackConfig;
use crate::node::{Claim, ErrorCode, NodeError, OWNER_ANNOTATION, Stored, Workload};

/// One config's standing among those of its namespace.
pub struct Ownership<'a> {
    config: &'a OpenstackConfig,
    /// Oldest first.
    others: Vec<&'a OpenstackConfig>,
    /// Each server of an older config, with the oldest that has it.
    servers_of_older: HashMap<String, &'a OpenstackConfig>,
}

impl OpenstackConfig {
    /// How an object names this config as its owner.
    pub fn as_owner(&self) -> String {
        format!("{}/{}", self.namespace().unwrap_or_default(), self.name_any())
    }

    /// Those that the spec lists, and those that its selector found in the last pass.
    fn servers(&self) -> Vec<String> {
        let mut ids = self.spec.server_ids();
        if self.spec.server_selector.is_some() {
            ids.extend(self.nodes().iter().map(|node| node.instance_id.clone()));
        }
        ids
    }

    /// The server that this config has, and still wants, under a node name.
    fn server_named(&self, name: &str) -> Option<&String> {
        let named = self.nodes().iter().filter(|node| node.name_held() == Some(name));
        named
            .map(|node| &node.instance_id)
            .find(|id| self.servers().contains(id))
    }

    /// Orders configs from the oldest. One that has not been created yet is the youngest.
    fn seniority(&self) -> (Timestamp, String) {
        (
            self.creation_timestamp().map_or(Timestamp::MAX, |time| time.0),
            self.name_any(),
        )
    }

    fn has_the_route_of(&self, other: &Self) -> bool {
        self.spec.kubeconfig_secret_ref.is_none()
            && self.spec.credentials.provider_id == other.spec.credentials.provider_id
            && self.spec.settings.viola_endpoint == other.spec.settings.viola_endpoint
    }
}

impl<'a> Ownership<'a> {
    pub fn new(config: &'a OpenstackConfig, all: impl IntoIterator<Item = &'a OpenstackConfig>) -> Self {
        let mut others: Vec<_> = all
            .into_iter()
            .filter(|other| other.metadata.name != config.metadata.name)
            .collect();
        others.sort_by_key(|other| other.seniority());
        let mut servers_of_older = HashMap::new();
        for &older in others
            .iter()
            .filter(|other| other.seniority() < config.seniority())
        {
            for id in older.servers() {
                servers_of_older.entry(id).or_insert(older);
            }
        }
        Self {
            config,
            others,
            servers_of_older,
        }
    }

    /// A server that several configs select belongs to the oldest.
    pub fn check_server(&self, id: &str) -> Result<(), NodeError> {
        let Some(older) = self.servers_of_older.get(id) else {
            return Ok(());
        };
        let message = format!("OpenstackConfig {} listed it first", older.name_any());
        Err(NodeError::new(ErrorCode::ClaimedElsewhere, &message))
    }

    /// The claim under which server `id` may be written as node `name`.
    ///
    /// There is none without `workload`: a middle API that cannot be read knows no owners either.
    pub fn claim(
        &self,
        name: &str,
        id: &str,
        workload: Option<&Workload>,
    ) -> Result<Option<Claim>, NodeError> {
        let Some(workload) = workload else {
            self.check_name_by_status(name)?;
            return Ok(None);
        };
        let mut claim = Claim {
            owner: self.config.as_owner(),
            replaces: None,
        };
        let Some(object) = workload.objects.get(name) else {
            return Ok(Some(claim));
        };
        if object.owner.as_ref() == Some(&claim.owner) {
            return Ok(Some(claim));
        }
        let is_for_another_server = object.spec.instance_id.as_ref().is_some_and(|other| other != id);
        let node_has_moved_here = is_for_another_server && workload.server_of(name) == Some(id);
        if !node_has_moved_here {
            self.check_released(name, id, object)?;
        }
        claim.replaces.clone_from(&object.owner);
        Ok(Some(claim))
    }

    fn check_released(&self, name: &str, id: &str, object: &Stored) -> Result<(), NodeError> {
        let mut others = self.others.iter();
        let holder = match &object.owner {
            // No owner is recorded, but the object may have been made for another config's server.
            None => {
                let server = object.spec.instance_id.as_ref();
                others.find(|other| server.is_some() && other.server_named(name) == server)
            }
            Some(owner) if self.is_in_this_namespace(owner) => {
                others.find(|other| other.as_owner() == *owner)
            }
            Some(owner) => {
                let message = format!(
                    "{}; if that is gone, remove the annotation {OWNER_ANNOTATION} from the node's object",
                    NodeError::owned_by(owner).message
                );
                return Err(NodeError::new(ErrorCode::ClaimedElsewhere, &message));
            }
        };
        // Between two configs of the same server, `check_server` has decided already.
        match holder {
            Some(holder) if holder.server_named(name).is_some_and(|server| server != id) => {
                Err(NodeError::owned_by(&holder.as_owner()))
            }
            _ => Ok(()),
        }
    }

    fn check_name_by_status(&self, name: &str) -> Result<(), NodeError> {
        for other in &self.others {
            let is_older = other.seniority() < self.config.seniority();
            if is_older && other.has_the_route_of(self.config) && other.server_named(name).is_some() {
                return Err(NodeError::owned_by(&other.as_owner()));
            }
        }
        Ok(())
    }

    fn is_in_this_namespace(&self, owner: &str) -> bool {
        owner.split_once('/').map(|(namespace, _)| namespace) == self.config.metadata.namespace.as_deref()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A config in namespace `here`, whose status has `server` as node `n1`.
    fn config(name: &str, month: Option<u8>, server: &str) -> OpenstackConfig {
        let created = month.map(|month| format!("2026-{month:02}-01T00:00:00Z"));
        let config = json!({
            "metadata": {"name": name, "namespace": "here", "creationTimestamp": created},
            "spec": {"vmNames": [server.to_uppercase()]},
            "status": {"nodes": [{"instanceId": server, "nodeName": "n1"}]},
        });
        serde_json::from_value(config).unwrap()
    }

    /// Whether a config with server `b` gets `n1`, whose object was made for server `a`.
    fn gets_the_node(owner: Option<&str>, others: &[OpenstackConfig], node: Value) -> bool {
        let object = json!({"spec": {"instanceId": "a"}, "owner": owner});
        let workload = serde_json::from_value(json!({"objects": {"n1": object}, "nodes": {"n1": node}}));
        let own = config("own", Some(1), "b");
        Ownership::new(&own, others)
            .claim("n1", "b", Some(&workload.unwrap()))
            .is_ok()
    }

    #[test]
    fn oldest_config_has_a_server_that_several_list() {
        let all = [config("z", Some(1), "a"), config("b", Some(2), "a")];
        let refusal = |config| {
            Ownership::new(config, &all)
                .check_server("a")
                .err()
                .map(|error| error.message)
        };
        let owned_by_z = Some("OpenstackConfig z listed it first".to_owned());
        let draft = config("a", None, "a");
        assert_eq!(refusal(&all[0]), None);
        assert_eq!(refusal(&all[1]), owned_by_z);
        assert_eq!(refusal(&draft), owned_by_z);
    }

    #[test]
    fn holder_keeps_its_node_against_an_older_config_whether_or_not_the_object_names_it() {
        let holder = [config("holder", Some(2), "a")];
        assert!(!gets_the_node(Some("here/holder"), &holder, json!({})));
        assert!(!gets_the_node(None, &holder, json!({})));
    }

    #[test]
    fn node_is_free_once_its_holder_is_gone_drops_the_server_or_has_lost_it() {
        let mut dropped = config("holder", Some(2), "a");
        dropped.spec.vm_names = vec!["c".to_owned()];
        let mut lost = config("holder", Some(2), "a");
        lost.status.as_mut().unwrap().nodes[0].code = Some(ErrorCode::ServerNotFound);
        for others in [vec![], vec![dropped], vec![lost]] {
            assert!(
                gets_the_node(Some("here/holder"), &others, json!({})),
                "{others:?}"
            );
        }
    }

    #[test]
    fn owner_in_another_namespace_loses_the_node_only_when_it_runs_on_this_server() {
        assert!(!gets_the_node(Some("there/holder"), &[], json!({})));
        assert!(gets_the_node(
            Some("there/holder"),
            &[],
            json!({"systemUUID": "b"})
        ));
    }

    #[test]
    fn without_a_read_route_the_older_config_has_the_name_unless_it_serves_another_cluster() {
        let own = config("own", Some(2), "b");
        let mut older = config("older", Some(1), "a");
        assert!(Ownership::new(&own, [&older]).claim("n1", "b", None).is_err());
        assert_eq!(Ownership::new(&older, [&own]).claim("n1", "a", None), Ok(None));
        older.spec.credentials.provider_id = "west".to_owned();
        assert_eq!(Ownership::new(&own, [&older]).claim("n1", "b", None), Ok(None));
    }
}
