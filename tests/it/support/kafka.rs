//! Topics on a mock or a real broker, and consumers as processes.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{DefaultProducerContext, FutureProducer, FutureRecord};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::{Value, json};

use super::downloads::{Answer, Downloads};
use super::lake::Lake;
use super::process::Process;
use super::{block_on, eventually, services, unique};

pub const IDENTITY: &str = "c2VjcmV0LWlkZW50aXR5";
const WAIT: Duration = Duration::from_secs(10);

pub struct Kafka {
    pub brokers: String,
    pub topic: String,
    pub validation_topic: String,
    pub group: String,
    partitions: i32,
    producer: FutureProducer,
    /// In the group for its offsets only; it never subscribes.
    observer: BaseConsumer,
    /// Each with the time of its record.
    replies: Vec<(Value, i64)>,
    pub downloads: Downloads,
    pub mock: Option<MockCluster<'static, DefaultProducerContext>>,
}

pub fn create_topic(brokers: &str, name: &str, partitions: i32) {
    let admin: AdminClient<_> = ClientConfig::new()
        .set("bootstrap.servers", brokers)
        .create()
        .unwrap();
    let topic = NewTopic::new(name, partitions, TopicReplication::Fixed(1));
    block_on(admin.create_topics([&topic], &AdminOptions::new()))
        .unwrap()
        .remove(0)
        .unwrap();
}

impl Kafka {
    /// Starts an embedded broker. Its topics have the default names, so that the consumer's defaults are tested.
    pub fn mock() -> Self {
        let mock = MockCluster::new(1).unwrap();
        let names = [
            "platform.upload.announce",
            "platform.upload.validation",
            "hccm-group",
        ]
        .map(str::to_owned);
        for topic in &names[..2] {
            mock.create_topic(topic, 1, 1).unwrap();
        }
        Self::connect(mock.bootstrap_servers(), names, 1, Some(mock))
    }

    pub fn real(partitions: i32) -> Self {
        let brokers = services::kafka_brokers();
        let names = ["announce", "validation", "group"].map(unique);
        create_topic(&brokers, &names[0], partitions);
        create_topic(&brokers, &names[1], 1);
        Self::connect(brokers, names, partitions, None)
    }

    fn connect(
        brokers: String,
        [topic, validation_topic, group]: [String; 3],
        partitions: i32,
        mock: Option<MockCluster<'static, DefaultProducerContext>>,
    ) -> Self {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &brokers);
        let producer = config
            .clone()
            .set("enable.idempotence", "true")
            .set("linger.ms", "0")
            .create()
            .unwrap();
        config
            .set("group.id", &group)
            .set("enable.auto.commit", "false")
            .set("fetch.wait.max.ms", "50");
        let observer: BaseConsumer = config.create().unwrap();
        let mut replies = TopicPartitionList::new();
        replies
            .add_partition_offset(&validation_topic, 0, Offset::Beginning)
            .unwrap();
        observer.assign(&replies).unwrap();
        let downloads = Downloads::start();
        Self {
            brokers,
            topic,
            validation_topic,
            group,
            partitions,
            producer,
            observer,
            replies: Vec::new(),
            downloads,
            mock,
        }
    }

    pub fn send(&self, service: Option<&str>, body: &[u8]) {
        let headers = service.map(|service| {
            OwnedHeaders::new().insert(Header {
                key: "service",
                value: Some(service),
            })
        });
        let record = FutureRecord::<(), _> {
            headers,
            ..FutureRecord::to(&self.topic).payload(body)
        };
        block_on(
            self.producer
                .send(record.partition(fastrand::i32(0..self.partitions)), WAIT),
        )
        .unwrap();
    }

    pub fn message(request_id: &str, org: &str, url: &str) -> Value {
        json!({"request_id": request_id, "org_id": org, "account": "", "service": "hccm", "category": "tar",
            "url": url, "b64_identity": IDENTITY, "timestamp": chrono::Utc::now(), "metadata": {"reporter": ""}})
    }

    /// Serves a payload, announces it, and returns its URL.
    pub fn announce_as(&self, request_id: &str, org: &str, payload: Vec<u8>, answers: &[Answer]) -> String {
        let url = self.downloads.serve(payload, answers);
        self.send(
            Some("hccm"),
            Self::message(request_id, org, &url).to_string().as_bytes(),
        );
        url
    }

    pub fn announce(&self, request_id: &str, payload: Vec<u8>) -> String {
        self.announce_as(request_id, "1", payload, &[Answer::Whole])
    }

    pub fn replies(&mut self) -> &[(Value, i64)] {
        while let Some(Ok(message)) = self.observer.poll(Duration::from_millis(10)) {
            self.replies.push((
                serde_json::from_slice(message.payload().unwrap()).unwrap(),
                message.timestamp().to_millis().unwrap(),
            ));
        }
        &self.replies
    }

    #[track_caller]
    pub fn reply_to(&mut self, request_id: &str) -> Value {
        let mut reply = None;
        eventually(&format!("{request_id} has a reply"), || {
            reply = self
                .replies()
                .iter()
                .find(|(reply, _)| reply["request_id"] == request_id)
                .cloned();
            reply.is_some()
        });
        reply.unwrap().0
    }

    #[track_caller]
    pub fn expect_success(&mut self, request_id: &str) {
        assert_eq!(
            self.reply_to(request_id),
            json!({"request_id": request_id, "validation": "success"})
        );
    }

    #[track_caller]
    pub fn expect_only_successes(&mut self) {
        for (reply, _) in self.replies() {
            assert_eq!(reply["validation"], "success", "{reply}");
        }
    }

    #[track_caller]
    pub fn expect_failure(&mut self, request_id: &str, reason: &str) {
        let reply = self.reply_to(request_id);
        assert_eq!(reply["validation"], "failure", "{reply}");
        super::assert_contains(reply["reason"].as_str().unwrap(), reason);
    }

    /// Every reply that the broker holds now, counted by request.
    pub fn reply_counts(&mut self) -> BTreeMap<String, usize> {
        let (_, end) = self
            .observer
            .fetch_watermarks(&self.validation_topic, 0, WAIT)
            .unwrap();
        eventually("all replies are read", || self.replies().len() as i64 >= end);
        let mut counts = BTreeMap::new();
        for (reply, _) in &self.replies {
            let request_id = reply["request_id"].as_str().unwrap();
            *counts.entry(request_id.to_owned()).or_default() += 1;
        }
        counts
    }

    /// Every message that a topic of one partition holds now.
    pub fn messages(&self, topic: &str) -> Vec<Value> {
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", &self.brokers)
            .set("group.id", unique("reader"));
        let reader: BaseConsumer = config.set("enable.auto.commit", "false").create().unwrap();
        let mut partition = TopicPartitionList::new();
        partition
            .add_partition_offset(topic, 0, Offset::Beginning)
            .unwrap();
        reader.assign(&partition).unwrap();
        let end = reader.fetch_watermarks(topic, 0, WAIT).unwrap().1;
        let mut messages = Vec::new();
        eventually("the topic is read", || {
            while let Some(Ok(message)) = reader.poll(Duration::from_millis(10)) {
                messages.push(serde_json::from_slice(message.payload().unwrap()).unwrap());
            }
            messages.len() as i64 >= end
        });
        messages
    }

    /// Counts the uncommitted messages. `None` while the broker does not answer.
    pub fn lag(&self) -> Option<i64> {
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_range(&self.topic, 0, self.partitions - 1);
        let committed = self.observer.committed_offsets(partitions, WAIT).ok()?;
        let lags = committed.elements().into_iter().map(|each| {
            let (_, end) = self
                .observer
                .fetch_watermarks(&self.topic, each.partition(), WAIT)
                .ok()?;
            Some(end - each.offset().to_raw()?.max(0))
        });
        lags.sum()
    }

    #[track_caller]
    pub fn await_lag(&self, lag: i64) {
        eventually(&format!("the lag is {lag}"), || self.lag() == Some(lag));
    }

    pub fn consume(&self, lake: &Lake, options: &[&str]) -> Process {
        self.consume_with(lake, lake.command(&[&["consume"], options].concat()))
    }

    /// Starts a consumer. Settings go through the environment, so that a test's own options win.
    pub fn consume_with(&self, lake: &Lake, mut command: Command) -> Process {
        command
            .env("OCP_USAGE_BROKERS", &self.brokers)
            .env("OCP_USAGE_LISTEN", "127.0.0.1:0");
        command
            .env("OCP_USAGE_RETRY_DELAY", "20ms")
            .env("OCP_USAGE_SWEEP_INTERVAL", "500ms");
        command.env(
            "OCP_USAGE_KAFKA",
            "session.timeout.ms=6000\nheartbeat.interval.ms=500\nstatistics.interval.ms=200",
        );
        if self.mock.is_none() {
            command
                .env("OCP_USAGE_TOPIC", &self.topic)
                .env("OCP_USAGE_GROUP", &self.group);
            command.env("OCP_USAGE_VALIDATION_TOPIC", &self.validation_topic);
        }
        Process::start(lake, command)
    }
}
