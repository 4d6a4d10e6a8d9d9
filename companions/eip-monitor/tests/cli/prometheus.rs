//! The alert rules, in a real Prometheus that scrapes real monitors.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::cluster::Cluster;
use crate::support::program::{Run, Running, eip_monitor};
use crate::support::{directory_with, http_get, manifest, wait_until};

const RULES: &str = "monitoring/alerts.yaml";

/// Each cluster has a name, and the alerts that it must raise.
fn clusters() -> Vec<(&'static str, TempDir, &'static str)> {
    let sound = Cluster::settled;
    let on_nics = |first, second| {
        sound()
            .with_capacity(255)
            .nic("w1-nic", first)
            .nic("w2-nic", second)
    };
    let second_address = |placements| {
        Cluster::with_nodes("w1 w2")
            .object("a", "10 11", placements)
            .cpics("Success", "10@w1")
    };
    let crowded = format!("4 10 {}", "9 ".repeat(254));
    let cases = [
        ("healthy", on_nics("4 10", "5 11"), ""),
        (
            "no-nic",
            sound().nic("w1-nic", "4 10"),
            "EipMonitorCannotReadAzure EgressIPUnhealthy",
        ),
        (
            "malformed",
            sound().cpics("Success", "typo@w1"),
            "EipMonitorSkipsInput",
        ),
        (
            "never-placed",
            sound().object("b", "20", ""),
            "EgressIPOutOfService EgressIPNotPlacedAsConfigured",
        ),
        (
            "stale",
            sound().edited(|it| it.objects[0]["spec"]["egressIPs"] = json!(["10.0.2.10"])),
            "EgressIPNotPlacedAsConfigured EgressIPUnhealthy",
        ),
        (
            "refused",
            second_address("10@w1 11@w2").cpics("Error", "11@w2"),
            "EgressIPRefusedByCloud",
        ),
        (
            "mismatch",
            second_address("10@w1 11@w2"),
            "EgressIPMismatch EgressIPUnhealthy",
        ),
        (
            "pending",
            second_address("10@w1 11@w2").cpics("Pending", "11@w2"),
            "EgressIPNotAttached EgressIPUnhealthy",
        ),
        (
            "elsewhere",
            sound().edited(|it| it.cpics[1]["status"]["node"] = json!("w1")),
            "EgressIPNotAttached EgressIPUnhealthy",
        ),
        (
            "unready",
            sound().with_unready_node(0),
            "EgressIPOnUnreadyNode EgressIPUnhealthy",
        ),
        (
            "emptied",
            on_nics("4", "5"),
            "EgressIPOutOfService EgressIPDiffersFromNic",
        ),
        (
            "crowded",
            on_nics(&crowded, "5 11"),
            "EgressNodeFull EgressIPDiffersFromNic EgressIPUnhealthy",
        ),
        (
            "at-its-limit",
            on_nics("4 10", "5 11").with_capacity(1),
            "EgressNodeFull",
        ),
    ];
    let mut clusters = Vec::from(cases.map(|(name, cluster, alerts)| (name, cluster.save(), alerts)));
    clusters.push(("unreadable", directory_with(&[]), "EipMonitorCannotReadCluster"));
    clusters
}

struct Prometheus {
    address: String,
    _process: Running,
    _files: TempDir,
}

impl Prometheus {
    /// Loads the rules as shipped, and a copy that fires without delay.
    fn scraping(targets: Vec<Value>) -> Self {
        let shipped = manifest(RULES)["spec"].take();
        let mut impatient = shipped.clone();
        for rule in impatient["groups"][0]["rules"].as_array_mut().unwrap() {
            rule["for"] = json!("0s");
        }
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["shipped.json", "impatient.json"],
            "scrape_configs": [{"job_name": "eip-monitor", "static_configs": targets}],
        });
        let files = directory_with(&[
            ("config.json", &config.to_string()),
            ("shipped.json", &shipped.to_string()),
            ("impatient.json", &impatient.to_string()),
        ]);
        let program =
            std::env::var("OCP_USAGE_TEST_PROMETHEUS").expect("OCP_USAGE_TEST_PROMETHEUS is not set");
        // Given port 0, not every release says which port it got.
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .to_string();
        let mut command = Command::new(program);
        command.env_clear().current_dir(&files).args([
            "--config.file=config.json",
            "--web.listen-address",
            &address,
        ]);
        let process = command.start();
        process.wait_for("Server is ready");
        Self {
            address,
            _process: process,
            _files: files,
        }
    }

    /// Each as `CLUSTER ALERT`.
    fn firing(&self) -> BTreeSet<String> {
        let response = http_get(&self.address, "/api/v1/alerts");
        let body: Value = serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap();
        let mut firing = BTreeSet::new();
        for alert in body["data"]["alerts"].as_array().unwrap() {
            if alert["state"] == "firing" {
                let label = |name: &str| alert["labels"][name].as_str().unwrap_or("-");
                firing.insert(format!("{} {}", label("cluster"), label("alertname")));
            }
        }
        firing
    }

    fn wait_for_exactly(&self, expected: &BTreeSet<String>) {
        let mut reported = BTreeSet::new();
        wait_until("exactly the expected alerts fire", || {
            let firing = self.firing();
            if firing != reported {
                println!(
                    "differences: {:?}",
                    Vec::from_iter(firing.symmetric_difference(expected))
                );
                reported = firing;
            }
            reported == *expected
        });
    }
}

#[test]
#[ignore = "needs prometheus"]
fn each_alert_fires_for_its_fault_and_for_no_other() {
    let clusters = clusters();
    let mut monitors = Vec::new();
    let mut targets = Vec::new();
    let mut expected = BTreeSet::new();
    for (name, files, alerts) in &clusters {
        let monitor = eip_monitor("monitor --screen --interval 3600 --listen 127.0.0.1:0 --from")
            .arg(files.path())
            .start();
        targets.push(json!({"targets": [monitor.metrics_address()], "labels": {"cluster": name}}));
        monitors.push(monitor);
        expected.extend(alerts.split_whitespace().map(|alert| format!("{name} {alert}")));
    }
    let prometheus = Prometheus::scraping(targets);
    prometheus.wait_for_exactly(&expected);

    drop(monitors);
    let down = "- EipMonitorDown".to_owned();
    prometheus.wait_for_exactly(&BTreeSet::from([down.clone()]));

    expected.insert(down);
    for rule in manifest(RULES)["spec"]["groups"][0]["rules"].as_array().unwrap() {
        let name = rule["alert"].as_str().unwrap();
        assert!(
            expected.iter().any(|fired| fired.ends_with(name)),
            "no cluster raises {name}"
        );
    }
}
