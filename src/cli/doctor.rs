//! `doctor`: tries each configured service, and says what to fix.

use bytes::Bytes;
use serde::Serialize;

use super::output::{Output, say};
use super::shared::Shared;
use super::{Consume, Exit};
use crate::base::error::{Error, Result};
use crate::base::threads::blocking;
use crate::kafka::check_kafka;
use crate::lake::store::{Body, Location, STATE, Store};

/// It takes the options of `consume`, so that it checks what the service would use.
#[derive(clap::Args)]
#[command(mut_arg("brokers", |option| option.required(false)))]
pub struct Doctor {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    consume: Consume,
}

#[derive(Serialize)]
struct Check {
    service: &'static str,
    ok: bool,
    detail: String,
    fix: Option<&'static str>,
}

/// What to do when a failure's text, in lower case, has one of these parts. The first match counts.
const FIXES: [(&[&str], &str); 9] = [
    (
        &["certificate verify"],
        "name the authority that signed its certificate in --ca-file, and use a host name that the certificate has",
    ),
    (
        &["sasl"],
        "check --kafka-username, --kafka-password, --kafka-mechanism and --kafka-protocol",
    ),
    (
        &["no such topic"],
        "create the topic or grant access to it, or correct its name",
    ),
    (
        &["invalidaccesskeyid", "signaturedoesnotmatch"],
        "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION",
    ),
    (&["nosuchbucket"], "create the bucket, or correct its name"),
    (
        &["accessdenied"],
        "allow these keys to list, get, put and delete objects there",
    ),
    (
        &["password authentication", "401 unauthorized"],
        "check the user and password in its URL",
    ),
    (
        &["permission denied for"],
        "grant this user the right that the message names",
    ),
    (
        &[
            "connection refused",
            "resolve",
            "lookup address",
            "timed out",
            "no answer",
        ],
        "check its host and port, and that the network lets us reach it",
    ),
];

impl Check {
    /// `None` for a service that is not configured.
    fn of(service: &'static str, otherwise: &'static str, result: Result<Option<String>>) -> Option<Self> {
        Some(match result.transpose()? {
            Ok(detail) => Self {
                service,
                ok: true,
                detail,
                fix: None,
            },
            Err(error) => {
                let (detail, text) = (error.to_string(), error.to_string().to_lowercase());
                let known = FIXES
                    .iter()
                    .find(|(signs, _)| signs.iter().any(|sign| text.contains(sign)));
                Self {
                    service,
                    ok: false,
                    detail,
                    fix: Some(known.map_or(otherwise, |&(_, fix)| fix)),
                }
            }
        })
    }
}

impl Doctor {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        let options = &self.consume.pipeline;
        let sources = async { shared.registry(&options.registry)?.check().await.map(Some) };
        let trino = async {
            let Some(trino) = shared.trino()? else {
                return Ok(None);
            };
            trino.check().await.map(Some)
        };
        let ros = async {
            let Some(bucket) = shared.ros_bucket(&options.ros)? else {
                return Ok(None);
            };
            try_writing(&bucket.store)
                .await
                .map(|()| Some("the bucket can be written".to_owned()))
        };
        let (lake, kafka, sources, trino, ros, postgres) = tokio::join!(
            lake(shared),
            self.kafka(shared),
            sources,
            trino,
            ros,
            postgres(shared)
        );
        let checks = [
            Check::of("lake", "check --lake and the AWS_* variables", lake),
            Check::of(
                "scratch",
                "point --scratch at a folder that we may write",
                scratch(shared),
            ),
            Check::of(
                "kafka",
                "check --brokers, and that --kafka-protocol is what their port speaks",
                kafka,
            ),
            Check::of(
                "sources",
                "check --sources-file, or that --sources-database is Koku's",
                sources,
            ),
            Check::of(
                "postgres",
                "check --postgres, and that its user may create schemas there",
                postgres,
            ),
            Check::of("trino", "check --trino and --trino-catalog", trino),
            Check::of("ros", "check --ros-bucket and the AWS_* variables", ros),
        ];
        let checks: Vec<Check> = checks.into_iter().flatten().collect();
        self.output.show(&checks, |checks| {
            for Check {
                service,
                ok,
                detail,
                fix,
            } in checks
            {
                say(format!(
                    "{:6}  {service:8}  {detail}",
                    if *ok { "ok" } else { "FAILED" }
                ));
                fix.iter().for_each(|fix| say(format!("{:16}  Fix: {fix}", "")));
            }
        });
        Ok(checks.iter().any(|check| !check.ok).into())
    }

    async fn kafka(&self, shared: &Shared) -> Result<Option<String>> {
        let Consume { consumer, pipeline } = &self.consume;
        if consumer.kafka.brokers.is_empty() {
            return Ok(None);
        }
        let options = shared.consumer(consumer, &pipeline.ros)?;
        let replies = (!options.shadow).then(|| options.kafka.validation_topic.clone());
        let topics = [Some(options.kafka.topic.clone()), replies].into_iter();
        let topics: Vec<String> = topics
            .chain(shared.extra_topics(&pipeline.ros))
            .flatten()
            .collect();
        let config = options.kafka.consumer()?;
        blocking(move || check_kafka(config, &topics)).await.map(Some)
    }
}

async fn lake(shared: &Shared) -> Result<Option<String>> {
    let place = &shared.lake;
    if let Location::Folder(root) = place
        && !root.is_dir()
    {
        let root = std::path::absolute(root).unwrap_or_default();
        let parent = root.ancestors().find(|folder| folder.exists()).unwrap_or(&root);
        let refused = |cause| Error::misconfigured(format!("{place} cannot be created: {cause}"));
        return tempfile::tempfile_in(parent)
            .map(|_| Some(format!("{place} can be created")))
            .map_err(refused);
    }
    try_writing(&*place.open(&shared.s3)?).await?;
    let lake = shared.lake(false)?;
    Ok(Some(match lake.open(shared.effective_usage).await? {
        true => format!("{place} can be written; its effective usage is {}", lake.rule()),
        false => format!("{place} can be written, and holds no lake yet"),
    }))
}

async fn postgres(shared: &Shared) -> Result<Option<String>> {
    let Some(url) = &shared.postgres else {
        return Ok(None);
    };
    let database = shared.database(url)?;
    database.check_writable().await?;
    Ok(Some(format!("{database} can be written")))
}

fn scratch(shared: &Shared) -> Result<Option<String>> {
    let scratch = shared.scratch(false)?;
    std::fs::write(scratch.workspace()?.path().join("probe"), "probe").map_err(Error::scratch)?;
    Ok(Some("temporary files can be written".to_owned()))
}

/// Needs each right that the consumer needs, and leaves no object behind.
async fn try_writing(store: &dyn Store) -> Result<()> {
    let prefix = format!("{STATE}/doctor/");
    let key = format!("{prefix}{}", uuid::Uuid::new_v4());
    store.put(&key, Body::Bytes(Bytes::from_static(b"probe"))).await?;
    let seen = futures::try_join!(store.get(&key), store.list(&prefix));
    store.delete(&key).await?;
    match seen? {
        (Some(_), listed) if listed.contains(&key) => Ok(()),
        _ => Err(Error::unavailable(
            "the store does not show an object that was just written".to_owned(),
        )),
    }
}
