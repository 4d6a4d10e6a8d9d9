//! The systems around the lake, as the options and Koku's settings describe them.

use super::advice::explain;
use super::context::{Access, Context};
use super::fallbacks::Authority;
use super::options::{ConsumerOptions, KafkaOptions, PipelineOptions, RegistryOptions, RosOptions};
use crate::base::error::{Error, Result};
use crate::base::tls::CaBundle;
use crate::ingest::registry::{KokuDatabase, Registry, SourcesFile};
use crate::ingest::{Followers, Pipeline, PipelineConfig, Recipient, register_with_trino};
use crate::kafka::{ConsumerConfig, KafkaConfig};
use crate::lake::Lake;
use crate::lake::store::{Location, S3};
use crate::sinks::postgres::Database;
use crate::sinks::ros::RosBucket;
use crate::sinks::trino::Trino;
use crate::usage::payload::Archive;

/// In place of a URL: the one in Koku's settings.
const KOKU: &str = "koku";

pub fn pipeline(context: &Context, lake: Lake, options: &PipelineOptions) -> Result<Pipeline> {
    let compresses = context.options.compress_csv_archive;
    let archive = match context.options.lake {
        _ if context.options.no_csv_archive => Archive::None,
        Location::Folder(_) if !compresses => Archive::OnThisDisk,
        Location::Folder(_) | Location::S3 { .. } => Archive::Elsewhere,
    };
    let config = PipelineConfig {
        limits: options.limits.limits(),
        download: options.download.config(context.https_ca_bundle()),
        archive,
        ships_ros: options.ros.ros_bucket.is_some(),
        explain,
    };
    let lake = if compresses {
        lake.with_compressed_archive()
    } else {
        lake
    };
    Ok(Pipeline::new(lake, registry(context, &options.registry)?, config))
}

/// Our own certificates, and those that Koku's settings give for one service.
fn ca_bundle_with(context: &Context, authority: Option<&Authority>) -> Result<CaBundle> {
    match authority {
        Some(authority) => Ok(context
            .ca_bundle()
            .and(authority.read().map_err(Error::misconfigured)?)),
        None => Ok(context.ca_bundle()),
    }
}

pub fn kafka(context: &Context, options: &KafkaOptions) -> Result<KafkaConfig> {
    let fallbacks = &context.fallbacks;
    let mut config = options.config(ca_bundle_with(context, fallbacks.kafka_ca.as_ref())?)?;
    config.topic = fallbacks.topic(&config.topic);
    config.validation_topic = fallbacks.topic(&config.validation_topic);
    Ok(config)
}

pub fn consumer(context: &Context, options: &ConsumerOptions, ros: &RosOptions) -> Result<ConsumerConfig> {
    let kafka = kafka(context, &options.kafka)?;
    if options.shadow && ros.ros_bucket.is_some() {
        return Err(Error::misconfigured(
            "--shadow leaves resource optimisation to Koku; leave out --ros-bucket",
        ));
    }
    let kokus_topics = [&kafka.topic, &kafka.validation_topic, &ros_topic(context, ros)];
    if events_topic(context).is_some_and(|topic| kokus_topics.contains(&&topic)) {
        return Err(Error::misconfigured("--events-topic must be a topic of its own"));
    }
    Ok(options.config(kafka, context.options.effective_usage))
}

pub fn events_topic(context: &Context) -> Option<String> {
    let requested = context.options.events_topic.as_ref()?;
    Some(context.fallbacks.topic(requested))
}

pub fn ros_topic(context: &Context, ros: &RosOptions) -> String {
    context.fallbacks.topic(&ros.ros_topic)
}

pub fn registry(context: &Context, options: &RegistryOptions) -> Result<Registry> {
    if options.sources_lake {
        if options.sources_file.is_some() || options.sources_database.is_some() {
            return Err(Error::misconfigured("--sources-lake goes with no other registry"));
        }
        return Ok(Registry::Lake);
    }
    let database = match (&options.sources_file, options.sources_database.as_deref()) {
        (None, None) => return Ok(Registry::AcceptsAll),
        (Some(path), None) => return Ok(Registry::File(SourcesFile::open(path)?)),
        (Some(_), Some(_)) => {
            return Err(Error::misconfigured(
                "give --sources-file or --sources-database, not both",
            ));
        }
        (None, Some(KOKU)) => {
            let Some(kokus) = &context.fallbacks.database else {
                return Err(Error::misconfigured(
                    "--sources-database koku: ACG_CONFIG names no database",
                ));
            };
            Database::new(&kokus.url, ca_bundle_with(context, kokus.authority.as_ref())?)?
        }
        (None, Some(url)) => context.database(url)?,
    };
    Ok(Registry::Koku(Box::new(KokuDatabase::new(database))))
}

pub fn trino(context: &Context) -> Result<Option<Trino>> {
    let options = &context.options;
    let url = match (options.trino.trino.as_deref(), &context.fallbacks.trino) {
        (None, _) => return Ok(None),
        (Some(KOKU), Some(kokus)) => kokus,
        (Some(KOKU), None) => return Err(Error::misconfigured("--trino koku needs TRINO_HOST")),
        (Some(url), _) => url,
    };
    Ok(Some(Trino::new(
        url,
        &options.trino.layout(),
        &options.lake,
        &context.https_ca_bundle(),
    )?))
}

/// Registers what this command or an earlier one changed.
pub async fn bring_trino_up_to_date(context: &Context, trino: &Trino) -> Result<()> {
    let result = register_with_trino(&context.unopened_lake(Access::Read)?, trino).await;
    if result.is_err() {
        tracing::warn!("the lake is written; a consumer or the next command with --trino registers it");
    }
    result
}

pub fn ros_bucket(context: &Context, options: &RosOptions) -> Result<Option<RosBucket>> {
    let Some(name) = &options.ros_bucket else {
        return Ok(None);
    };
    let name = name.strip_prefix("s3://").unwrap_or(name).trim_end_matches('/');
    if name.is_empty() || name.contains(['/', ':']) {
        return Err(Error::misconfigured(
            "--ros-bucket takes a bucket's name, without a prefix",
        ));
    }
    let store = S3::connect(&context.fallbacks.bucket(name), "", &context.s3_access())?;
    Ok(Some(RosBucket {
        store,
        url_lifetime: options.ros_url_lifetime,
    }))
}

/// The systems that a consumer or a server tells of changes.
pub fn followers(context: &Context, ros: &RosOptions) -> Result<Followers> {
    let mut recipients = Vec::new();
    if let Some(trino) = trino(context)? {
        recipients.push(Recipient::Trino(Box::new(trino)));
    }
    if let Some(topic) = events_topic(context) {
        recipients.push(Recipient::Events { topic });
    }
    if let Some(bucket) = ros_bucket(context, ros)? {
        recipients.push(Recipient::Ros {
            bucket: Box::new(bucket),
            topic: ros_topic(context, ros),
        });
    }
    let database = match &context.options.postgres {
        Some(url) => Some(context.database(url)?),
        None => None,
    };
    Ok(Followers { recipients, database })
}
