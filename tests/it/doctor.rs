//! `doctor`, completions, and mistakes in a deployment's settings.

use crate::support::kafka::Kafka;
use crate::support::lake::{Lake, Ran};

#[test]
fn doctor_passes_a_sound_setup_and_creates_no_lake() {
    let kafka = Kafka::mock();
    let lake = Lake::new();
    lake.run(&["doctor", "--brokers", &kafka.brokers])
        .exits(0)
        .says("ok      kafka")
        .says("can be created");
    assert!(!lake.root().exists());
}

#[test]
fn doctor_reports_every_failure_with_its_fix() {
    let kafka = Kafka::mock();
    let lake = Lake::new();
    let options = [
        "--trino",
        "http://127.0.0.1:1",
        "--sources-database",
        "postgres://koku:hunter2@127.0.0.1:1/koku",
    ];
    let ran = lake.run(
        &[
            &["doctor", "--brokers", &kafka.brokers, "--events-topic", "absent"],
            &options[..],
        ]
        .concat(),
    );
    let ran = ran
        .exits(1)
        .says("may see: absent")
        .says("Fix: create the topic")
        .says("ok      lake");
    assert_eq!(
        ran.stdout.matches("Fix: check its host and port").count(),
        2,
        "{}",
        ran.stdout
    );
    assert!(!ran.stdout.contains("hunter2"));
    lake.run(&["doctor", "--brokers", "127.0.0.1:1"])
        .exits(1)
        .says("FAILED  kafka")
        .says("host and port");
}

#[test]
fn unusable_secrets_authorities_and_clowder_files_are_named() {
    let lake = Lake::new();
    let status = |variables: &[(&str, &str)]| {
        Ran::of(lake.command(&["status"]).envs(variables.iter().copied())).exits(2)
    };
    let text = lake.file("hunter2");
    status(&[("OCP_USAGE_TRINO_FILE", "absent")]).complains("OCP_USAGE_TRINO_FILE names absent");
    status(&[("OCP_USAGE_TRINO_FILE", &text), ("OCP_USAGE_TRINO", "x")]).complains("both set");
    status(&[("OCP_USAGE_CA_FILE", &text)]).complains("holds no certificate");
    status(&[("ACG_CONFIG", &text)]).complains("ACG_CONFIG names");
    status(&[("ACG_CONFIG", &text), ("CLOWDER_ENABLED", "False")]).complains("there is no lake");
    let ran = status(&[("OCP_USAGE_TRINO", "http://user:hunter2@127.0.0.1:1")]).complains("https only");
    assert!(!ran.stderr.contains("hunter2"));
    lake.run(&["consume", "--brokers", "127.0.0.1:1", "--kafka-username", "a"])
        .exits(2)
        .complains("go together");
}

#[test]
fn bash_completes_a_command_and_its_options() {
    let lake = Lake::new();
    let script = lake.file(lake.run(&["completions", "bash"]).exits(0).stdout);
    let complete = |words: &str, index: usize| {
        let call = format!(
            ". ./{script}; COMP_WORDS=({words}); COMP_CWORD={index}; read -ra spec < <(complete -p ocp-usage)
             \"${{spec[-2]}}\" ocp-usage \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        Ran::of(lake.command_of("bash").args(["-c", &call]))
            .exits(0)
            .stdout
    };
    assert_eq!(complete("ocp-usage doc", 1), "doctor\n");
    assert_eq!(complete("ocp-usage consume --shad", 2), "--shadow\n");
}
