//! `demo`: the real consumer, with a broker and a download server in this process.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use axum::Router;
use axum::routing::get;
use clap::{Args, Command, FromArgMatches};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::{Message, Offset, TopicPartitionList};
use tokio::net::TcpListener;

use super::inspect::describe_status;
use super::output::{count, say};
use super::report::describe_report;
use super::shared::Shared;
use super::{Consume, Exit};
use crate::base::calendar::{Day, HOUR_MILLIS};
use crate::base::error::{Error, Result};
use crate::base::threads::blocking;
use crate::costing::pricing;
use crate::kafka;
use crate::kafka::{Announcer, KafkaOptions};
use crate::lake::store::Location;
use crate::lake::{Change, DatedModel, Lake, Selection};
use crate::query::{self, GroupBy, Query};
use crate::usage::generate::{Recipe, generate};

const CLUSTER: &str = "demo-cluster";
const FIRST_DAY: &str = "2026-06-01";
const PATIENCE: Duration = Duration::from_secs(120);

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("the demo failed: {cause}"))
}

pub async fn run(shared: &Shared) -> Result<Exit> {
    if !matches!(shared.lake, Location::Folder(_)) || shared.postgres.is_some() {
        return Err(Error::misconfigured(
            "the demo writes made-up usage, so it takes a folder as --lake and no --postgres".to_owned(),
        ));
    }
    let lake = shared.new_or_existing_lake().await?;
    set_prices(&lake, shared).await?;
    let workspace = lake.scratch().workspace()?;
    let folder = workspace.path().to_owned();
    let urls = serve(blocking(move || write_payloads(&folder)).await?).await?;

    let broker = MockCluster::new(1).map_err(failed)?;
    let arguments = Consume::augment_args(Command::new("consume")).try_get_matches_from([
        "",
        "--brokers",
        &broker.bootstrap_servers(),
    ]);
    let options = arguments
        .and_then(|arguments| Consume::from_arg_matches(&arguments))
        .map_err(failed)?;
    let kafka = options.consumer.kafka.clone();
    broker
        .create_topic(&kafka.topic, 4, 1)
        .and_then(|()| broker.create_topic(&kafka.validation_topic, 1, 1))
        .map_err(failed)?;
    let announcer = Announcer::new(&kafka)?;
    for url in &urls {
        announcer.announce(&shared.org(), url).await?;
    }
    say(format!(
        "Announced {} on {}: three days of one cluster, overlapping, split and repeated.",
        count(urls.len(), "payload"),
        kafka.topic
    ));

    let (expected, topic) = (urls.len(), kafka.validation_topic.clone());
    let mut replies = Ok(());
    let all_answered = async { replies = blocking(move || await_replies(&kafka, expected)).await };
    kafka::run(
        &options.consumer,
        shared.pipeline(shared.lake(true)?, &options.pipeline)?,
        &[],
        shared.effective_usage,
        all_answered,
    )
    .await?;
    replies?;
    say(format!("The consumer answered each with success on {topic}.\n"));

    let selection = Selection {
        org_id: Some(shared.org()),
        cluster: CLUSTER.parse().ok(),
        ..Selection::default()
    };
    describe_status(&lake.status(&selection).await?);
    say("");
    let query = Query {
        org: shared.org(),
        cluster: selection.cluster,
        from: None,
        to: None,
        group_by: GroupBy::Project,
    };
    describe_report(&query::run(&lake, &query, None).await?);
    say(format!(
        "\nThe tables are in {}/org{}/openshift/parquet.",
        shared.lake,
        shared.org()
    ));
    Ok(0)
}

/// For the demo's cluster alone, so that nothing else in the lake is priced.
async fn set_prices(lake: &Lake, shared: &Shared) -> Result<()> {
    let cluster = CLUSTER.parse().ok();
    if lake
        .org_settings(&shared.org())
        .await?
        .models
        .iter()
        .all(|dated| dated.cluster != cluster)
    {
        let model = pricing::parse(include_bytes!("demo-cost-model.json")).map_err(failed)?;
        let dated = DatedModel {
            cluster,
            from: None,
            set_at: chrono::Utc::now(),
            model,
        };
        lake.change_settings(&shared.org(), Change::CostModel(dated))
            .await?;
    }
    Ok(())
}

/// The day so far every six hours as the operator sends it, a day that is split, and a whole one sent twice.
fn write_payloads(folder: &Path) -> Result<Vec<PathBuf>> {
    let first_hour = FIRST_DAY.parse::<Day>().map_err(failed)?.start_millis() / HOUR_MILLIS;
    let day = |number: i64| Recipe {
        cluster_id: CLUSTER.parse().ok(),
        ..Recipe::new(1, 8, 400, first_hour + 24 * number)
    };
    let mut recipes: Vec<Recipe> = [12, 24, 6, 18].map(|hours| Recipe { hours, ..day(0) }).into();
    recipes.extend([
        Recipe {
            split: Some(3),
            ..day(1)
        },
        day(2),
        day(2),
    ]);
    let written = recipes
        .iter()
        .enumerate()
        .map(|(index, recipe)| generate(recipe, &folder.join(format!("{index}.tar.gz"))));
    Ok(written.collect::<Result<Vec<_>>>()?.concat())
}

async fn serve(payloads: Vec<PathBuf>) -> Result<Vec<String>> {
    let listener = TcpListener::bind("127.0.0.1:0").await.map_err(failed)?;
    let address = listener.local_addr().map_err(failed)?;
    let (mut routes, mut urls) = (Router::new(), Vec::new());
    for (index, path) in payloads.iter().enumerate() {
        let bytes = bytes::Bytes::from(tokio::fs::read(path).await.map_err(Error::scratch)?);
        routes = routes.route(&format!("/{index}"), get(bytes));
        urls.push(format!("http://{address}/{index}"));
    }
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(urls)
}

fn await_replies(kafka: &KafkaOptions, expected: usize) -> Result<()> {
    let reader: BaseConsumer = kafka
        .consumer()?
        .set("group.id", "demo-replies")
        .create()
        .map_err(failed)?;
    let mut partitions = TopicPartitionList::new();
    partitions
        .add_partition_offset(&kafka.validation_topic, 0, Offset::Beginning)
        .and_then(|()| reader.assign(&partitions))
        .map_err(failed)?;
    let (deadline, mut answered) = (Instant::now() + PATIENCE, 0);
    while answered < expected {
        if Instant::now() > deadline {
            return Err(failed(format!(
                "only {answered} of {expected} payloads were answered"
            )));
        }
        if let Some(Ok(message)) = reader.poll(Duration::from_millis(100)) {
            let reply: serde_json::Value =
                serde_json::from_slice(message.payload().unwrap_or_default()).map_err(failed)?;
            if reply["validation"] != "success" {
                return Err(failed(&reply["reason"]));
            }
            answered += 1;
        }
    }
    Ok(())
}
