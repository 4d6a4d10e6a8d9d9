//! Sources from Koku's PostgreSQL.

use crate::registry::{alias_of, assert_organisations_stay_apart};
use crate::support::eventually;
use crate::support::kafka::Kafka;
use crate::support::koku::{Koku, PASSWORD, source_uuid};
use crate::support::lake::{Lake, Ran};
use crate::support::payloads::Upload;

#[test]
#[ignore = "needs postgres"]
fn another_organisations_claim_changes_nothing() {
    let lake = Lake::new();
    let koku = Koku::new();
    koku.register(1, "1", "cluster-a", "First");
    let register = || koku.register(2, "2", "cluster-a", "Second");
    assert_organisations_stay_apart(&lake, &["--sources-database", &koku.url()], Some(&register));
    assert_eq!(
        [alias_of(&lake, "1", 1), alias_of(&lake, "2", 2)],
        ["First", "Second"]
    );
}

#[test]
#[ignore = "needs postgres"]
fn a_database_that_refuses_holds_the_payload_rather_than_parking_it() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    let koku = Koku::new();
    koku.register(1, "1", "cluster-a", "First");
    koku.execute(&format!("REVOKE SELECT ON api_sources FROM {}", koku.user));
    let consumer = kafka.consume(&lake, &["--sources-database", &koku.url()]);
    kafka.announce("held", Upload::new(1).hours(0..1).bytes());
    consumer.await_log("permission denied for table api_sources");
    eventually("it is not ready", || consumer.get("/readyz").0 == 503);
    assert_eq!(kafka.lag(), Some(1));
    koku.execute(&format!("GRANT SELECT ON api_sources TO {}", koku.user));
    kafka.expect_success("held");
    assert_eq!(lake.marks(), [(0, 1)]);
    assert!(!consumer.log().contains("hunter2"));
}

#[test]
#[ignore = "needs postgres"]
fn kokus_variables_are_used_only_when_asked_for() {
    let koku = Koku::new();
    koku.register(1, "1", "cluster-a", "First");
    for (options, is_used) in [(&["--sources-database", "koku"][..], true), (&[], false)] {
        let lake = Lake::new();
        let mut command = lake.command(&["replay", &lake.file(Upload::new(1).hours(0..1).bytes())]);
        command
            .args(options)
            .env("DATABASE_SERVICE_NAME", "koku-db")
            .env("KOKU_DB_SERVICE_HOST", "127.0.0.1");
        command
            .env("KOKU_DB_SERVICE_PORT", koku.port().to_string())
            .env("DATABASE_NAME", &koku.name);
        let ran = Ran::of(
            command
                .env("DATABASE_USER", &koku.user)
                .env("DATABASE_PASSWORD", PASSWORD),
        )
        .exits(0);
        assert_eq!(ran.stdout.contains(&source_uuid(1)), is_used);
    }
}

#[test]
#[ignore = "needs postgres"]
fn doctor_tells_a_database_to_read_from_one_to_publish_to() {
    let lake = Lake::new();
    let koku = Koku::new();
    let doctor = || {
        lake.run(&[
            "doctor",
            "--sources-database",
            &koku.url(),
            "--postgres",
            &koku.url(),
        ])
    };
    doctor()
        .exits(1)
        .says("ok      sources")
        .says("FAILED  postgres")
        .says("lacks CREATE on the database");
    koku.execute(&format!(
        "GRANT CREATE ON DATABASE {} TO {}",
        koku.name, koku.user
    ));
    doctor().exits(0).says("ok      postgres");
}
