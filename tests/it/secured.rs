//! Kafka, S3 and PostgreSQL behind passwords and a private certificate authority.

use std::process::Command;
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::signer::Signer;
use object_store::{Certificate, ClientOptions, ObjectStoreExt};
use serde_json::json;

use crate::support::kafka::Kafka;
use crate::support::koku::{Koku, PASSWORD, source_uuid};
use crate::support::lake::{Lake, Ran, S3_KEY};
use crate::support::payloads::Upload;
use crate::support::{assert_contains, block_on, services, unique};

const KAFKA_PASSWORD: &str = "kafka-secret";

fn authority() -> String {
    std::fs::read_to_string(services::ca_file()).unwrap()
}

pub fn served_over_tls(payload: Vec<u8>) -> String {
    let options =
        ClientOptions::new().with_root_certificate(Certificate::from_pem(authority().as_bytes()).unwrap());
    let builder = AmazonS3Builder::new()
        .with_client_options(options)
        .with_bucket_name("lake");
    let builder = builder.with_endpoint(services::minio_tls_url());
    let store = builder
        .with_access_key_id(S3_KEY)
        .with_secret_access_key(S3_KEY)
        .build()
        .unwrap();
    let path = unique("uploads/payload").into();
    block_on(async {
        store.put(&path, payload.into()).await.unwrap();
        store
            .signed_url(reqwest::Method::GET, &path, Duration::from_secs(3600))
            .await
            .unwrap()
            .to_string()
    })
}

/// Everything but the authority, with each secret in a file.
fn secured(lake: &Lake, koku: &Koku, arguments: &[&str]) -> Command {
    let mut command = lake.command(arguments);
    let secret = |text: &str| lake.file(format!("{text}\n"));
    command.env("OCP_USAGE_LAKE", format!("s3://lake/{}", koku.name));
    command.env("AWS_ENDPOINT_URL", services::minio_tls_url());
    command
        .env("AWS_ACCESS_KEY_ID_FILE", secret(S3_KEY))
        .env("AWS_SECRET_ACCESS_KEY_FILE", secret(S3_KEY));
    command
        .env("OCP_USAGE_KAFKA_USERNAME", "usage")
        .env("OCP_USAGE_KAFKA_PASSWORD_FILE", secret(KAFKA_PASSWORD));
    command.env(
        "OCP_USAGE_SOURCES_DATABASE_FILE",
        secret(&format!("{}?sslmode=verify-full", koku.url())),
    );
    command
}

#[test]
#[ignore = "needs kafka minio_tls postgres"]
fn scram_and_plain_over_tls_carry_a_payload_with_one_authority_for_every_service() {
    let brokers = services::kafka_tls_brokers();
    let ca = services::ca_file();
    for mechanism in ["SCRAM-SHA-512", "SCRAM-SHA-256", "plain"] {
        let mut kafka = Kafka::real(1);
        let lake = Lake::new();
        let koku = Koku::new();
        koku.register(1, "1", "cluster-a", "First");
        let url = served_over_tls(Upload::new(1).hours(0..2).bytes());
        kafka.send(
            Some("hccm"),
            Kafka::message("request", "1", &url).to_string().as_bytes(),
        );
        let arguments = [
            "consume",
            "--brokers",
            &brokers,
            "--kafka-mechanism",
            mechanism,
            "--ca-file",
            &ca,
        ];
        let mut consumer = kafka.consume_with(&lake, secured(&lake, &koku, &arguments));
        kafka.expect_success("request");
        kafka.await_lag(0);
        consumer.terminate();
        Ran::of(&mut secured(
            &lake,
            &koku,
            &["status", "--json", "--ca-file", &ca],
        ))
        .exits(0)
        .says(&source_uuid(1));
        for unwanted in [KAFKA_PASSWORD, "hunter2", S3_KEY, "no such option"] {
            assert!(!consumer.log().contains(unwanted), "{unwanted}");
        }
    }
}

#[test]
#[ignore = "needs kafka minio_tls postgres"]
fn an_unknown_authority_or_a_wrong_password_is_refused_and_doctor_says_which() {
    let kafka = Kafka::real(1);
    let lake = Lake::new();
    let koku = Koku::new();
    let brokers = services::kafka_tls_brokers();
    let ca = services::ca_file();
    let doctor = |more: &[&str]| {
        let mut command = secured(
            &lake,
            &koku,
            &["doctor", "--json", "--brokers", &brokers, "--topic", &kafka.topic],
        );
        Ran::of(
            command
                .args(["--validation-topic", &kafka.validation_topic])
                .args(more),
        )
    };
    let fix = |ran: &Ran, service: &str| {
        let check = ran
            .json()
            .as_array()
            .unwrap()
            .iter()
            .find(|check| check["service"] == service)
            .cloned();
        check.unwrap()["fix"]
            .as_str()
            .unwrap_or_else(|| panic!("{}", ran.stdout))
            .to_owned()
    };
    doctor(&["--ca-file", &ca]).exits(0);
    let untrusting = doctor(&[]).exits(1);
    for service in ["lake", "kafka", "sources"] {
        assert_contains(&fix(&untrusting, service), "--ca-file");
    }
    lake.run(&["replay", &served_over_tls(Vec::new())])
        .exits(3)
        .complains("certificate verify failed");

    let database = koku.url().replace("hunter2", "hunter3");
    let wrong = doctor(&[
        "--ca-file",
        &ca,
        "--kafka-password",
        "hunter3",
        "--sources-database",
        &database,
    ])
    .exits(1);
    assert_contains(&fix(&wrong, "kafka"), "--kafka-password");
    assert_contains(&fix(&wrong, "sources"), "password");
    assert!(!wrong.stdout.contains("hunter3"));
}

#[test]
#[ignore = "needs kafka minio_tls postgres"]
fn clowders_file_or_kokus_variables_are_all_the_configuration_needed() {
    let kafka = Kafka::real(1);
    let lake = Lake::new();
    let koku = Koku::new();
    let ca = services::ca_file();
    let s3 = services::minio_tls_url();
    let port = |address: &str| address.rsplit(':').next().unwrap().parse::<u16>().unwrap();
    let kafka_port = port(&services::kafka_tls_brokers());
    let clowder = json!({
        "kafka": {
            "brokers": [{"hostname": "127.0.0.1", "port": kafka_port, "cacert": authority(), "sasl": {
                "saslMechanism": "SCRAM-SHA-256", "securityProtocol": "SASL_SSL", "username": "usage", "password": KAFKA_PASSWORD}}],
            "topics": [{"requestedName": "platform.upload.announce", "name": kafka.topic},
                {"requestedName": "platform.upload.validation", "name": kafka.validation_topic}]},
        "objectStore": {"hostname": "127.0.0.1", "port": port(&s3), "tls": true,
            "buckets": [{"requestedName": "koku-report", "name": "lake", "accessKey": S3_KEY, "secretKey": S3_KEY}]},
        "database": {"hostname": "127.0.0.1", "port": koku.port(), "name": koku.name, "username": koku.user,
            "password": PASSWORD, "rdsCa": authority()},
    });
    let mut command = lake.command(&["doctor", "--sources-database", "koku"]);
    command
        .env_remove("OCP_USAGE_LAKE")
        .env("ACG_CONFIG", lake.file(clowder.to_string()));
    // Clowder has authorities for Kafka and the database, and none for the store.
    Ran::of(&mut command)
        .exits(1)
        .says("FAILED  lake")
        .says("ok      kafka")
        .says("ok      sources");
    Ran::of(command.args(["--ca-file", &ca]))
        .exits(0)
        .says("s3://lake/ocp-usage can be")
        .says(&kafka.topic);

    let mut command = lake.command(&["doctor", "--topic", &kafka.topic, "--shadow"]);
    command
        .env("INSIGHTS_KAFKA_HOST", "127.0.0.1")
        .env("INSIGHTS_KAFKA_PORT", kafka_port.to_string());
    command
        .env("KAFKA_SASL_MECHANISM", "PLAIN")
        .env("KAFKA_SASL_USERNAME", "usage");
    command
        .env("KAFKA_SASL_PASSWORD", KAFKA_PASSWORD)
        .env("KAFKA_SSL_CA_LOCATION", &ca);
    command
        .env("S3_ENDPOINT", &s3["https://".len()..])
        .env("S3_BUCKET_NAME", "lake");
    command.env("S3_ACCESS_KEY", S3_KEY).env("S3_SECRET", S3_KEY);
    // Our own variable wins.
    Ran::of(&mut command)
        .exits(0)
        .says(&lake.location())
        .says("ok      kafka");
    Ran::of(command.env_remove("OCP_USAGE_LAKE").args(["--ca-file", &ca]))
        .exits(0)
        .says("s3://lake/ocp-usage can be");
}
