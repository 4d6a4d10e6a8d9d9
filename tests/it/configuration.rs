//! Options from the command line, the environment and a file.

use crate::support::lake::{Lake, Ran};
use crate::support::payloads::Upload;

#[test]
fn the_command_line_beats_the_environment_and_that_the_file() {
    let lake = Lake::new();
    let config = lake.file("org-id = 7\nno_csv_archive = true\nmax-days = 1\nworkers = 2\n");
    let payload = lake.file(Upload::new(1).hours(0..1).bytes());
    lake.run(&["--config", &config, "replay", &payload]).exits(0);
    Ran::of(
        lake.command(&["replay", &payload])
            .env("OCP_USAGE_CONFIG", &config)
            .env("OCP_USAGE_ORG_ID", "8"),
    )
    .exits(0);
    let mut command = lake.command(&["replay", &payload, "--org-id", "9", &format!("--config={config}")]);
    Ran::of(
        command
            .env("OCP_USAGE_ORG_ID", "8")
            .env("OCP_USAGE_NO_CSV_ARCHIVE", "0")
            .env("OCP_USAGE_SOURCE_UUID", ""),
    )
    .exits(0);
    let orgs = |part| {
        lake.keys_with(part)
            .iter()
            .map(|key| key[..4].to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(orgs("line_items/"), ["org7", "org8", "org9"]);
    assert_eq!(orgs("/csv/"), ["org9"]);
    lake.replay(&Upload::new(2).hours(0..25).bytes(), &["--config", &config])
        .exits(1)
        .complains("--max-days");
}

#[test]
fn mistakes_are_named_without_repeating_secrets() {
    let lake = Lake::new();
    let consume = |config: &str| lake.run(&["consume", "--config", &lake.file(config)]).exits(2);
    consume("brokres = 'x'").complains("unknown key \"brokres\"");
    consume("brokers = '127.0.0.1:1'\nworkers = 0").complains("--workers");
    consume("brokers = ['127.0.0.1:1']\nkafka = ['enable.auto.commit=true']")
        .complains("before they are stored");
    for ran in [
        consume("\nkafka = 'sasl.password=hunter2").complains("line 2"),
        consume("brokers = '127.0.0.1:1'\n[kafka]\nsasl.pasword = 'hunter2'")
            .complains("--kafka sasl.pasword"),
    ] {
        assert!(!ran.stderr.contains("hunter2"), "{}", ran.stderr);
    }
    lake.run(&["consume"]).exits(2).complains("--brokers");
    lake.run(&["status", "--config", "absent.toml"])
        .exits(2)
        .complains("absent.toml");
    Ran::of(lake.command(&["status"]).env("OCP_USAGE_LAEK", "x")).complains("OCP_USAGE_LAEK is set, but");
}

#[test]
fn s3_without_credentials_is_refused_before_any_request() {
    let lake = Lake::new();
    let mut command = lake.command(&["status", "--lake", "s3://bucket/prefix"]);
    command
        .env("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
        .env("AWS_METADATA_ENDPOINT", "http://127.0.0.1:1");
    Ran::of(&mut command).exits(2).complains("AWS_ACCESS_KEY_ID");
    Ran::of(
        command
            .env("AWS_ACCESS_KEY_ID", "key")
            .env("AWS_SECRET_ACCESS_KEY", "secret"),
    )
    .exits(3)
    .complains("s3://bucket/prefix");
    lake.run(&["status", "--lake", "gs://bucket"]).exits(2);
}

#[test]
fn help_shows_own_options_first_and_hides_shared_ones_that_do_nothing() {
    let lake = Lake::new();
    let help = |command: &str| lake.run(&[command, "--help"]).exits(0).stdout;
    let report = help("report");
    let place = |option: &str| report.find(option).unwrap_or_else(|| panic!("{report}"));
    assert!(place("--group-by") < place("--lake"), "{report}");
    assert!(!report.contains("--postgres"), "{report}");
    assert!(help("replay").contains("--postgres"));
    assert!(!help("generate").contains("--lake"));

    lake.replay(&Upload::new(1).hours(0..1).bytes(), &[]).exits(0);
    lake.run(&["report", "--no-csv-archive"]).exits(0);
}
