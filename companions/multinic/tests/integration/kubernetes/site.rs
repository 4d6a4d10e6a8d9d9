//! A whole installation in a namespace of its own: a cloud, an `OpenstackConfig` and a way to deliver.

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, DEPLOY, kubectl};
use crate::support::middle_api::{EAST_TOKEN, Folder, MiddleApi};
use crate::support::openstack::{Openstack, PASSWORD, PROJECT, server_id, subnet_id};
use crate::support::process::{Finished, Process, run};
use crate::support::proxy::Proxy;
use crate::support::{eventually, unique_name};

pub const SYNCS: &str = "multinic_operator_syncs_total";

#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Direct,
    MiddleApi,
    /// Another implementation of the middle API, which only takes batches.
    WriteOnlyApi,
}

/// Declares a module of two tests, which run the function of that name with each way to deliver.
macro_rules! in_both_modes {
    ($scenario:ident) => {
        mod $scenario {
            use crate::kubernetes::site::Delivery;

            #[tokio::test]
            #[ignore = "needs kubernetes"]
            async fn directly() {
                super::$scenario(Delivery::Direct).await;
            }

            #[tokio::test]
            #[ignore = "needs kubernetes"]
            async fn through_the_middle_api() {
                super::$scenario(Delivery::MiddleApi).await;
            }
        }
    };
}
pub(crate) use in_both_modes;

pub struct Site {
    pub namespace: String,
    pub admin: Cluster,
    pub as_operator: Cluster,
    pub openstack: Openstack,
    /// All traffic to the workload cluster passes through it.
    pub workload: Proxy,
    pub api: Option<MiddleApi>,
    pub folder: Folder,
}

impl Site {
    pub async fn new(delivery: Delivery) -> Self {
        let admin = Cluster::admin();
        let namespace = unique_name();
        admin
            .create("/api/v1/namespaces", json!({"metadata": {"name": namespace}}))
            .await;
        kubectl(
            &[
                "apply",
                "-n",
                &namespace,
                "-f",
                &format!("{DEPLOY}/operator/rbac.yaml"),
            ],
            b"",
        )
        .unwrap();
        let as_operator = admin
            .as_account(&namespace, "multinic-operator", &configs(&namespace))
            .await;
        let workload = Proxy::start(&admin.as_writer().await).await;
        let api = match delivery {
            Delivery::Direct => None,
            Delivery::MiddleApi => Some(MiddleApi::start(&workload.kubeconfig, &workload.kubeconfig).await),
            Delivery::WriteOnlyApi => {
                let mut api = MiddleApi::start(&workload.kubeconfig, &workload.kubeconfig).await;
                api.hide_the_read_route().await;
                Some(api)
            }
        };
        let openstack = Openstack::start().await;
        let folder = Folder::new();
        folder.write("kubeconfig", &as_operator.kubeconfig(&namespace));
        let site = Self {
            namespace,
            admin,
            as_operator,
            openstack,
            workload,
            api,
            folder,
        };

        let cloud = json!({
            "OS_AUTH_URL": site.openstack.auth_url,
            "OS_USERNAME": "operator",
            "OS_PASSWORD": format!("{PASSWORD}\n"),
            "ca.crt": site.openstack.certificate,
        });
        let east = match &site.api {
            None => json!({"kubeconfig": site.workload.kubeconfig}),
            Some(api) => json!({"token": EAST_TOKEN, "ca.crt": api.certificate}),
        };
        for (name, values) in [("cloud", cloud), ("east", east)] {
            site.admin
                .create(
                    &site.secrets(),
                    json!({"metadata": {"name": name}, "stringData": values}),
                )
                .await;
        }
        site
    }

    pub fn secrets(&self) -> String {
        format!("/api/v1/namespaces/{}/secrets", self.namespace)
    }

    pub async fn edit_secret(&self, name: &str, values: Value) {
        self.admin
            .patch(
                &format!("{}/{name}", self.secrets()),
                json!({"stringData": values}),
            )
            .await;
    }

    pub fn node_name(&self, server: u8) -> String {
        format!("{}-n{server}", self.namespace)
    }

    /// A server that has joined the workload cluster as a Node.
    pub async fn add_server(&self, server: u8, ports: &[u8]) {
        self.admin
            .create_node(&self.node_name(server), &server_id(server))
            .await;
        self.boot(server, &self.node_name(server), ports);
    }

    /// A server that only the cloud knows.
    pub fn boot(&self, server: u8, name: &str, ports: &[u8]) {
        let mut cloud = self.openstack.cloud();
        cloud.add_server(server, name);
        for &port in ports {
            cloud.attach(server, port);
        }
    }

    /// A config that selects subnets 1 and 2, and polls as often as is allowed.
    pub fn config(&self, name: &str, servers: &[u8]) -> Value {
        let mut spec = json!({
            "vmNames": servers.iter().map(|&server| server_id(server)).collect::<Vec<_>>(),
            "subnetIDs": [subnet_id(1), subnet_id(2)],
            "credentials": {"projectID": PROJECT, "k8sProviderID": "east", "secretRef": {"name": "cloud"}},
            "settings": {"pollFastInterval": "100ms", "pollSlowInterval": "100ms", "pollErrorInterval": "100ms"},
        });
        let route = if self.api.is_some() {
            "violaTokenSecretRef"
        } else {
            "kubeconfigSecretRef"
        };
        spec[route] = json!({"name": "east"});
        let api_version = "multinic.example.com/v1alpha1";
        json!({"apiVersion": api_version, "kind": "OpenstackConfig", "metadata": {"name": name}, "spec": spec})
    }

    pub fn config_path(&self, name: &str) -> String {
        format!("{}/{name}", configs(&self.namespace))
    }

    pub async fn create(&self, config: Value) {
        self.admin.create(&configs(&self.namespace), config).await;
    }

    pub async fn edit_spec(&self, spec: Value) {
        self.admin
            .patch(&self.config_path("east"), json!({"spec": spec}))
            .await;
    }

    pub async fn status(&self, config: &str) -> Value {
        self.admin.get(&self.config_path(config)).await.unwrap()["status"].take()
    }

    /// The status of `east`, once it describes the current spec and gives this reason.
    pub async fn status_with(&self, reason: &str) -> Value {
        eventually(reason, async || {
            let mut config = self.admin.get(&self.config_path("east")).await?;
            let status = config["status"].take();
            let is_current = status["observedGeneration"] == config["metadata"]["generation"];
            (is_current && status["conditions"][0]["reason"] == reason).then_some(status)
        })
        .await
    }

    /// The status after a whole sync of the config that began after this call.
    pub async fn synced_status(&self, operator: &Process, config: &str) -> Value {
        let field = format!(r#""config":"{config}""#);
        let syncs = || {
            operator
                .stderr()
                .lines()
                .filter(|line| line.contains(&field) && line.contains("next_in"))
                .count()
        };
        let enough = syncs() + 2;
        eventually("a sync", async || (syncs() >= enough).then_some(())).await;
        self.status(config).await
    }

    fn management_args(&self) -> [String; 2] {
        let endpoint = self.api.as_ref().map_or("", |api| &api.url);
        [
            format!("--kubeconfig={}", self.folder.path("kubeconfig")),
            format!("--viola-endpoint={endpoint}"),
        ]
    }

    /// Its lease is so long that a stalled machine cannot make it lapse.
    pub async fn operator(&self) -> Process {
        self.operator_with_lease(600).await
    }

    pub async fn operator_with_lease(&self, seconds: u16) -> Process {
        let [kubeconfig, endpoint] = self.management_args();
        Process::serve(&[
            "operator",
            &kubeconfig,
            &endpoint,
            &format!("--lease-seconds={seconds}"),
        ])
        .await
    }

    pub async fn plan(&self, args: &[&str]) -> Finished {
        let [kubeconfig, endpoint] = self.management_args();
        run(&[&["plan", &kubeconfig, &endpoint], args].concat()).await
    }

    pub async fn object(&self, server: u8) -> Value {
        self.admin
            .node_config(&self.node_name(server))
            .await
            .expect("the node has no object")
    }

    /// The node's interfaces, as `name=port`.
    pub async fn layout(&self, server: u8) -> String {
        let entry = |interface: &Value| {
            let port = u8::from_str_radix(&interface["macAddress"].as_str().unwrap()[15..], 16).unwrap();
            format!("{}={port}", interface["name"].as_str().unwrap())
        };
        let object = self.object(server).await;
        object["spec"]["interfaces"]
            .as_array()
            .unwrap()
            .iter()
            .map(entry)
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// The condition `Ready`, such as "True NoChange".
pub fn readiness(status: &Value) -> String {
    let ready = &status["conditions"][0];
    format!(
        "{} {}",
        ready["status"].as_str().unwrap(),
        ready["reason"].as_str().unwrap()
    )
}

fn configs(namespace: &str) -> String {
    format!("/apis/multinic.example.com/v1alpha1/namespaces/{namespace}/openstackconfigs")
}

/// Waits until the operator's only config has had a whole sync that began after this call.
pub async fn next_sync(operator: &Process) {
    operator
        .wait_for_metric(SYNCS, operator.metric(SYNCS).await + 2)
        .await;
}
