//! What Koku's on-premises chart provides, and what it does not.

use rdkafka::types::RDKafkaRespErr;

use crate::secured::served_over_tls;
use crate::support::database::Database;
use crate::support::downloads::Answer;
use crate::support::kafka::Kafka;
use crate::support::lake::{Lake, Ran, S3_KEY};
use crate::support::payloads::Upload;
use crate::support::{assert_contains, eventually, services, unique};

#[test]
fn a_missing_validation_topic_counts_as_blocked_until_it_is_there() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    let answer_with = |error| {
        let mock = kafka.mock.as_ref().unwrap();
        mock.topic_error(&kafka.validation_topic, error).unwrap();
    };
    answer_with(RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
    kafka.announce("one", Upload::new(1).hours(0..6).bytes());
    let settings =
        "message.timeout.ms=1000\ntopic.metadata.refresh.interval.ms=500\nstatistics.interval.ms=200";
    let consumer = kafka.consume(&lake, &["--kafka", settings]);
    consumer.await_log("cannot send to platform.upload.validation");
    assert_eq!(consumer.metric("blocked_messages"), 1.0);
    let (status, reason) = consumer.get("/readyz");
    assert_eq!(status, 503);
    assert_contains(&reason, "replies");

    answer_with(RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR);
    kafka.expect_success("one");
    kafka.await_lag(0);
    eventually("it is ready again", || consumer.get("/readyz").0 == 200);
}

#[test]
fn with_no_replies_neither_the_consumer_nor_doctor_needs_the_topic() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    let doctor = [
        "doctor",
        "--brokers",
        &kafka.brokers,
        "--validation-topic",
        "absent",
    ];
    lake.run(&doctor).exits(1).says("--no-replies");
    Ran::of(lake.command(&doctor).arg("--no-replies")).exits(0);

    kafka.announce("one", Upload::new(1).hours(0..6).bytes());
    let _consumer = kafka.consume(&lake, &["--no-replies"]);
    kafka.await_lag(0);
    assert_eq!(lake.marks().len(), 6);
    assert!(kafka.reply_counts().is_empty());
}

#[test]
#[ignore = "needs minio_tls"]
fn either_ca_bundle_variable_is_trusted_for_the_store_and_for_downloads() {
    let url = served_over_tls(Upload::new(1).hours(0..2).bytes());
    for variable in ["AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE"] {
        let lake = Lake::new();
        let mut replay = lake.command(&["replay", &url]);
        Ran::of(replay.env(variable, "absent.pem"))
            .exits(3)
            .complains(&format!("{variable} is ignored: absent.pem"))
            .complains("certificate verify failed");
        replay
            .env(variable, services::ca_file())
            .env("OCP_USAGE_LAKE", format!("s3://lake/{}", unique("test")))
            .env("AWS_ENDPOINT_URL", services::minio_tls_url())
            .env("AWS_ACCESS_KEY_ID", S3_KEY)
            .env("AWS_SECRET_ACCESS_KEY", S3_KEY);
        Ran::of(&mut replay).exits(0);
    }
}

#[test]
#[ignore = "needs kafka minio_tls"]
fn kafka_trusts_the_certificates_that_openssls_variable_names() {
    let kafka = Kafka::real(1);
    let lake = Lake::new();
    let mut doctor = lake.command(&["doctor", "--no-replies", "--topic", &kafka.topic]);
    doctor.args(["--brokers", &services::kafka_tls_brokers()]).args([
        "--kafka-username",
        "usage",
        "--kafka-password",
        "kafka-secret",
    ]);
    Ran::of(&mut doctor).exits(1).says("--ca-file");
    Ran::of(doctor.env("SSL_CERT_FILE", services::ca_file())).exits(0);
}

const SIMILAR_ORGS: [&str; 4] = ["a.b", "a_b", "a-b", "a_1b"];

#[test]
fn an_organisation_with_a_dot_has_its_own_keys_and_trino_schema() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    for org in SIMILAR_ORGS {
        kafka.announce_as(org, org, Upload::new(1).hours(0..6).bytes(), &[Answer::Whole]);
    }
    let mock = kafka.mock.as_ref().unwrap();
    mock.create_topic("events", 1, 1).unwrap();
    let mut consumer = kafka.consume(&lake, &["--events-topic", "events"]);
    for (org, schema) in SIMILAR_ORGS.into_iter().zip(["a_1b", "a__b", "a_0b", "a__1b"]) {
        kafka.expect_success(org);
        assert!(!lake.keys_with(&format!("org{org}/openshift/parquet/")).is_empty());
        lake.run(&["ddl", "--engine", "trino", "--org-id", org])
            .exits(0)
            .says(&format!("\"ocp_usage_org{schema}\""));
    }
    eventually("its event is sent", || {
        kafka
            .messages("events")
            .iter()
            .any(|event| event["org_id"] == "a.b")
    });
    consumer.terminate();
    lake.run(&["verify"]).exits(0);
    assert_eq!(lake.status()["sources"].as_array().unwrap().len(), 4);
}

#[test]
#[ignore = "needs postgres"]
fn an_organisation_with_a_dot_has_its_own_postgres_schema() {
    let database = Database::new();
    let lake = Lake::new();
    let payload = Upload::new(1).hours(0..6).bytes();
    for org in SIMILAR_ORGS {
        lake.replay(&payload, &["--org-id", org, "--postgres", &database.url])
            .exits(0);
    }
    for org in SIMILAR_ORGS {
        let sql = format!(
            "SELECT count(DISTINCT source_uuid) FROM \"org{org}\".reporting_ocpusagelineitem_daily_summary"
        );
        assert_eq!(database.query(&sql), ["1"]);
    }
}
