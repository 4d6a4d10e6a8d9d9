use std::iter::repeat_n;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use tempfile::TempDir;

use crate::example::expected_metrics;
use crate::support::api::{Api, failure, page};
use crate::support::cluster::Cluster;
use crate::support::program::{Finished, Run, eip_monitor};
use crate::support::{
    assert_contains, directory_with, http_get, in_package, names_in, only_run, read, untimed,
};

struct Monitored {
    finished: Finished,
    output: TempDir,
}

impl Monitored {
    /// Takes at most one sample for each step.
    fn over(steps: Vec<Option<Cluster>>, flags: &str, expected_code: i32) -> Self {
        let output = directory_with(&[]);
        let arguments = format!("monitor --interval 0.001 --samples {} {flags}", steps.len());
        let finished = Api::stepping(steps)
            .command(&arguments)
            .current_dir(&output)
            .finish();
        Self {
            finished: finished.with_code(expected_code),
            output,
        }
    }

    fn log(&self, stem: &str) -> PathBuf {
        only_run(&self.output).join(format!("logs/{stem}.log"))
    }

    /// The numbers, from 1, of the samples that logged mismatches.
    fn stalled_samples(&self) -> Vec<usize> {
        let mismatches = std::fs::read_to_string(self.log("eip_cpic_mismatches_total")).unwrap_or_default();
        let all = read(self.log("ocp_eips_configured"));
        let logged = |line: &str| mismatches.contains(line.split(' ').next().unwrap());
        (1..)
            .zip(all.lines())
            .filter(|(_, line)| logged(line))
            .map(|(number, _)| number)
            .collect()
    }
}

fn waiting() -> Cluster {
    Cluster::with_nodes("w1 w2")
        .object("a", "10 11", "10@w1")
        .cpics("Success", "10@w1")
        .cpics("Pending", "11@w2")
}

#[test]
fn it_logs_through_an_outage_until_complete() {
    let steps = vec![
        None,
        Some(waiting()),
        None,
        None,
        Some(waiting()),
        Some(Cluster::settled()),
        Some(waiting()),
    ];
    let run = Monitored::over(steps, "", 0);
    assert_eq!(untimed(run.log("ocp_eips_assigned")), ["1", "1", "2"]);
    assert_eq!(untimed(run.log("w2_ocp_cpic_pending")), ["\"w2\"", "1", "1", "0"]);
    assert_eq!(read(run.log("status_event")), "");
    assert!(
        !run.log("w1_capacity_capacity").exists() && !run.log("cluster_summary_total_azure_eips").exists()
    );
    assert_eq!(run.finished.stdout.matches("UNKNOWN").count(), 3);
    assert_contains(&run.finished.stdout, "HTTP 503: etcd is electing a leader");
}

#[test]
fn a_complete_cluster_is_shown_once_and_logged_only_on_request() {
    let steps = vec![Some(Cluster::settled()); 3];
    let once = Monitored::over(steps.clone(), "", 0);
    assert_eq!(
        (once.finished.stdout.lines().count(), names_in(&once.output).len()),
        (1, 0)
    );
    assert_eq!(
        untimed(Monitored::over(steps.clone(), "--infinite", 0).log("ocp_eips_assigned")),
        ["2"; 3]
    );
    assert!(names_in(&Monitored::over(steps, "--infinite --screen", 0).output).is_empty());
}

fn mismatched() -> Cluster {
    Cluster::with_nodes("w1 w2 w3")
        .object("a", "10 11", "10@w1 11@w2")
        .cpics("Success", "10@w1 11@w3")
}

#[test]
fn a_flaw_that_passes_does_not_fail_the_run() {
    for flawed in [mismatched(), Cluster::settled().with_unready_node(0)] {
        let steps = vec![
            Some(flawed.clone()),
            Some(flawed),
            Some(Cluster::settled()),
            Some(waiting()),
        ];
        let run = Monitored::over(steps, "--settle 86400", 0);
        assert_eq!(untimed(run.log("ocp_eips_assigned")), ["2"; 3]);
    }
}

#[test]
fn a_flaw_that_stays_ends_the_run_with_its_health() {
    let run = Monitored::over(vec![Some(mismatched()); 3], "--settle 0", 1);
    assert_eq!(untimed(run.log("eip_cpic_mismatches_node_mismatch")), ["1"]);
    assert_contains(
        &run.finished.stderr,
        "every address is assigned, but the health is warning",
    );
}

#[test]
fn a_run_cut_short_while_a_fault_settles_has_not_succeeded() {
    let run = Monitored::over(
        vec![Some(Cluster::settled().with_unready_node(0)); 2],
        "--settle 86400",
        1,
    );
    assert_contains(&run.finished.stdout, "HEALTHY, complete, settling");
    assert_eq!(untimed(run.log("eip_faults_settling")), ["1", "1"]);
}

#[test]
fn a_surplus_alone_does_not_fail_the_run() {
    let overcommitted = Cluster::with_nodes("w1")
        .object("a", "10 11", "10@w1")
        .cpics("Success", "10@w1");
    let run = Monitored::over(vec![Some(overcommitted); 3], "", 0);
    assert_eq!(run.finished.stdout.matches("WARNING, complete").count(), 1);
}

#[test]
fn status_waits_for_a_rollout_only_when_asked_to() {
    let steps = || [Some(waiting()), Some(Cluster::settled())];
    Api::stepping(steps()).command("status").finish().with_code(1);
    Api::stepping(steps())
        .command("status --settle 86400")
        .finish()
        .with_code(0);
    Api::serving(waiting())
        .command("status --settle 0.01")
        .finish()
        .with_code(1);
    assert_contains(
        eip_monitor("status --settle=-1").finish().with_code(3).stderr,
        "from 0 to 86400",
    );
}

#[test]
fn the_example_logs_every_known_value_and_its_mismatches_from_sample_eleven() {
    let output = directory_with(&[]);
    let mut command = eip_monitor("monitor --interval 0.001 --samples 12 --from");
    let finished = command
        .arg(in_package("example"))
        .current_dir(&output)
        .finish()
        .with_code(1);
    let run = Monitored { finished, output };
    assert_eq!(run.stalled_samples(), [11, 12]);
    for (stem, value) in expected_metrics().as_object().unwrap() {
        let logged = run
            .log(stem)
            .exists()
            .then(|| untimed(run.log(stem)).pop().unwrap());
        assert_eq!(logged.unwrap_or("null".to_owned()), value.to_string(), "{stem}");
    }
    assert_eq!(run.finished.stdout.matches("node_mismatch").count(), 1);
}

#[test]
fn each_kind_of_progress_ends_a_stall() {
    let base = || waiting().object("b", "20", "20@w1").cpics("Success", "20@w1");
    for (kind, moved) in [
        (
            "more on nodes",
            base().edited(|it| it.cpics[0]["spec"]["node"] = json!("w2")),
        ),
        ("more successes", base().cpics("Success", "99@unlabelled")),
        (
            "fewer pending",
            base().edited(|it| it.cpics[1]["status"] = json!({})),
        ),
        (
            "a new node",
            base().edited(|it| it.nodes.extend(Cluster::with_nodes("w3").nodes)),
        ),
        ("a primary moved", waiting().sound("b", "20@w2")),
    ] {
        let steps = repeat_n(Some(base()), 11)
            .chain(repeat_n(Some(moved), 11))
            .collect();
        assert_eq!(
            Monitored::over(steps, "", 1).stalled_samples(),
            [11, 22],
            "{kind}"
        );
    }
}

#[test]
fn neither_regained_ground_nor_an_outage_moves_the_stall_count() {
    let setback = waiting().edited(|it| it.cpics[0]["status"] = json!({}));
    let flapping = [Some(waiting()), None, Some(setback)]
        .into_iter()
        .cycle()
        .take(18);
    assert_eq!(
        Monitored::over(flapping.collect(), "", 1).stalled_samples(),
        [11, 12]
    );
}

#[test]
fn state_changes_are_logged_by_node_even_across_an_outage() {
    let down = waiting().edited(|it| it.nodes[0]["status"]["conditions"][0]["status"] = json!("Unknown"));
    let cordoned = down.clone().edited(|it| {
        it.nodes[0]["spec"] = json!({"unschedulable": true});
        it.nodes[1]["status"] = json!({});
        it.nodes.extend(Cluster::with_nodes("newcomer").nodes);
    });
    let run = Monitored::over(vec![Some(waiting()), Some(down), None, Some(cordoned)], "", 1);
    let first = [
        "\"w1\"",
        "status_change:Ready:NotReady",
        "status_change:NotReady:SchedulingDisabled",
    ];
    assert_eq!(
        untimed(run.log("status_event")),
        [first, ["", "\"w2\"", "status_change:Ready:NotReady"]].concat()
    );
}

#[test]
fn the_longest_node_name_fits_a_file_name() {
    let name = "n".repeat(253);
    let run = Monitored::over(vec![Some(Cluster::with_nodes(&name))], "--infinite", 0);
    assert_eq!(
        untimed(run.log(&format!("{name:.200}_ocp_eip_primary"))),
        [format!("\"{name}\""), "0".to_owned()]
    );
}

#[test]
fn runs_never_share_a_directory() {
    let output = directory_with(&[]);
    let saved = waiting().save();
    for _ in 0..3 {
        eip_monitor("monitor --samples 1 --from")
            .arg(saved.path())
            .current_dir(&output)
            .finish()
            .with_code(1);
    }
    assert_eq!(names_in(&output).len(), 3);
}

#[test]
fn an_unusable_output_or_address_is_an_error() {
    let files = directory_with(&[("taken", "")]);
    let api = Api::serving(waiting());
    let finished = api.command("monitor -o").arg(files.path().join("taken")).finish();
    assert_contains(finished.with_code(3).stderr, "cannot create");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let finished = api
        .command(&format!(
            "monitor --screen --listen {}",
            taken.local_addr().unwrap()
        ))
        .finish();
    assert_contains(finished.with_code(3).stderr, "cannot listen on");
}

#[test]
fn an_interrupted_all_still_merges_and_plots() {
    let output = directory_with(&[]);
    let api = Api::serving(waiting());
    let running = api.command("all --interval 0.05 -o").arg(output.path()).start();
    running.wait_for("WARNING, incomplete");
    assert_eq!(running.stop_with("INT"), Some(1));
    assert!(only_run(&output).join("plots/dashboard.png").exists());
}

#[test]
fn a_closed_pipe_ends_the_run() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let api = Api::serving(waiting());
    let finished = api
        .command("monitor --screen --infinite --interval 0.01 --samples 5000")
        .stdout(writer)
        .finish();
    assert_eq!(finished.with_code(0).stderr, "");
    assert!(api.server.requests("nodes").len() < 5000);
}

#[test]
fn prometheus_gets_the_same_figures_and_none_during_an_outage() {
    let is_down = Arc::new(AtomicBool::new(true));
    let switch = is_down.clone();
    let cluster = Cluster::example();
    let api = Api::answering(move |request| {
        if switch.load(Ordering::SeqCst) {
            failure(503, "down")
        } else {
            page(&cluster, request)
        }
    });
    let running = api
        .command("monitor --screen --interval 0.02 --listen 127.0.0.1:0")
        .start();
    let address = running.metrics_address();
    running.wait_for("UNKNOWN");
    is_down.store(false, Ordering::SeqCst);
    running.wait_for("CRITICAL");

    let metrics = http_get(&address, "/metrics");
    for (stem, value) in expected_metrics().as_object().unwrap() {
        let name = match stem.split_once('_') {
            Some((node @ ("w1" | "w2" | "w3"), series)) => format!("node_{series}{{node=\"{node}\"}}"),
            _ => stem.clone(),
        };
        let served = metrics
            .lines()
            .find_map(|line| line.strip_prefix(&format!("eip_monitor_{name} ")));
        let is_known = !value.is_null() && !stem.contains("azure") && !stem.ends_with("_on_nic");
        assert_eq!(served, is_known.then(|| value.to_string()).as_deref(), "{name}");
    }
    assert_contains(&metrics, "content-type: text/plain; version=0.0.4");
    assert_contains(&metrics, "\neip_monitor_health 2\n");
    assert_contains(
        &metrics,
        "\neip_monitor_node_state{node=\"w3\",state=\"Ready\"} 1\n",
    );

    is_down.store(true, Ordering::SeqCst);
    running.wait_for("UNKNOWN");
    let metrics = http_get(&address, "/metrics");
    assert_contains(&metrics, "\neip_monitor_up 0\n");
    assert!(!metrics.contains("ocp_"), "{metrics}");
    assert_eq!(running.stop_with("TERM"), Some(0));
}
