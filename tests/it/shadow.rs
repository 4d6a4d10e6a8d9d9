//! Running beside a live Koku.

use crate::support::eventually;
use crate::support::kafka::Kafka;
use crate::support::lake::Lake;
use crate::support::payloads::{Upload, marks};

#[test]
fn a_shadow_answers_nothing_and_leaves_kokus_offsets_alone() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    kafka.announce("good", Upload::new(1).hours(0..3).bytes());
    kafka.announce("bad", b"not a tarball".to_vec());
    let mut consumer = kafka.consume(&lake, &["--shadow", "--group", "hccm-group"]);
    assert_eq!(consumer.await_log("consuming")["group"], "ocp-usage-shadow");
    let ended = |outcome| consumer.metric(&format!("payloads_total{{outcome=\"{outcome}\"}}")) == 1.0;
    eventually("both are done", || ended("published") && ended("rejected"));
    consumer.terminate();
    assert_eq!(lake.marks(), marks([(0..3, 1)]));
    assert_eq!((kafka.reply_counts().len(), kafka.lag()), (0, Some(2)));
}

#[test]
fn a_shadow_refuses_to_write_to_kokus_topics() {
    let shadow = |options: [&str; 2]| {
        Lake::new().run(&[&["consume", "--brokers", "127.0.0.1:1", "--shadow"], &options[..]].concat())
    };
    shadow(["--ros-bucket", "ros"])
        .exits(2)
        .complains("leave out --ros-bucket");
    shadow(["--events-topic", "hccm.ros.events"])
        .exits(2)
        .complains("a topic of its own");
}
