//! The systems around the lake, as the options and Koku's settings describe them.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use super::fallbacks::Authority;
use super::shared::Shared;
use crate::base::error::{Error, Result};
use crate::base::tls::CaBundle;
use crate::cli::options::{RegistryOptions, RosOptions};
use crate::ingest::registry::{KokuDatabase, Registry, SourcesFile};
use crate::kafka::{ConsumerOptions, KafkaOptions, Recipient};
use crate::lake::Queue;
use crate::lake::store::S3;
use crate::sinks::postgres::Database;
use crate::sinks::ros::RosBucket;
use crate::sinks::trino::Trino;

/// In place of a URL: the one in Koku's settings.
const KOKU: &str = "koku";

impl Shared {
    pub fn followers(&self) -> Vec<Queue> {
        let wanted = [
            (Queue::Trino, &self.trino.trino),
            (Queue::Events, &self.events_topic),
        ];
        wanted
            .into_iter()
            .filter(|(_, option)| option.is_some())
            .map(|(queue, _)| queue)
            .collect()
    }

    fn trust_and(&self, authority: Option<&Authority>) -> Result<CaBundle> {
        let more = authority
            .map(Authority::read)
            .transpose()
            .map_err(Error::misconfigured)?;
        Ok(self.trust().and(more.unwrap_or_default()))
    }

    pub fn kafka(&self, options: &KafkaOptions) -> Result<KafkaOptions> {
        let mut options = options.clone();
        options.security.trust = self.trust_and(self.fallbacks.kafka_ca.as_ref())?;
        options.topic = self.fallbacks.topic(&options.topic);
        options.validation_topic = self.fallbacks.topic(&options.validation_topic);
        Ok(options)
    }

    pub fn registry(&self, options: &RegistryOptions) -> Result<Registry> {
        let database = match (&options.sources_file, options.sources_database.as_deref()) {
            (None, None) => return Ok(Registry::AcceptsAll),
            (Some(path), None) => return SourcesFile::open(path).map(Registry::File),
            (Some(_), Some(_)) => return Err(usage("give --sources-file or --sources-database, not both")),
            (None, Some(KOKU)) => {
                let settings = self.fallbacks.database.as_ref();
                let (url, ca) =
                    settings.ok_or(usage("--sources-database koku: ACG_CONFIG names no database"))?;
                Database::new(url, self.trust_and(ca.as_ref())?)?
            }
            (None, Some(url)) => self.database(url)?,
        };
        Ok(Registry::Koku(Box::new(KokuDatabase::new(database))))
    }

    pub fn trino(&self) -> Result<Option<Trino>> {
        let url = match self.trino.trino.as_deref() {
            None => return Ok(None),
            Some(KOKU) => self
                .fallbacks
                .trino
                .as_deref()
                .ok_or(usage("--trino koku needs TRINO_HOST"))?,
            Some(url) => url,
        };
        Trino::new(url, &self.trino.layout(), &self.lake, &self.trust()).map(Some)
    }

    pub fn ros_bucket(&self, options: &RosOptions) -> Result<Option<RosBucket>> {
        let Some(name) = &options.ros_bucket else {
            return Ok(None);
        };
        let name = name.strip_prefix("s3://").unwrap_or(name).trim_end_matches('/');
        if name.is_empty() || name.contains(['/', ':']) {
            return Err(usage("--ros-bucket takes a bucket's name, without a prefix"));
        }
        let store = S3::connect(&self.fallbacks.bucket(name), "", &self.s3)?;
        Ok(Some(RosBucket {
            store,
            url_lifetime: options.ros_url_lifetime,
        }))
    }

    /// The topics that a consumer would send to, beside its replies: for events, and for ROS.
    pub fn extra_topics(&self, ros: &RosOptions) -> [Option<String>; 2] {
        let ros_topic = ros.ros_bucket.as_ref().map(|_| &ros.ros_topic);
        [self.events_topic.as_ref(), ros_topic].map(|topic| topic.map(|topic| self.fallbacks.topic(topic)))
    }

    pub fn consumer(&self, options: &ConsumerOptions, ros: &RosOptions) -> Result<ConsumerOptions> {
        let mut options = options.clone();
        options.kafka = self.kafka(&options.kafka)?;
        if options.shadow && ros.ros_bucket.is_some() {
            return Err(usage(
                "--shadow leaves resource optimisation to Koku; leave out --ros-bucket",
            ));
        }
        let kokus = [
            &options.kafka.topic,
            &options.kafka.validation_topic,
            &self.fallbacks.topic(&ros.ros_topic),
        ];
        if self.extra_topics(ros)[0]
            .as_ref()
            .is_some_and(|topic| kokus.contains(&topic))
        {
            return Err(usage("--events-topic must be a topic of its own"));
        }
        if options.shadow {
            options.kafka.leave_kokus_group();
        }
        Ok(options)
    }

    pub fn recipients(&self, ros: &RosOptions) -> Result<Vec<Recipient>> {
        let [events_topic, ros_topic] = self.extra_topics(ros);
        let bucket = self.ros_bucket(ros)?.map(Box::new);
        let recipients = [
            self.trino()?.map(Box::new).map(Recipient::Trino),
            events_topic.map(|topic| Recipient::Events { topic }),
            bucket
                .zip(ros_topic)
                .map(|(bucket, topic)| Recipient::Ros { bucket, topic }),
        ];
        Ok(recipients.into_iter().flatten().collect())
    }

    /// Runs a command, then registers with Trino what it or an earlier one changed.
    pub async fn keeping_trino_current<T>(&self, command: impl Future<Output = Result<T>>) -> Result<T> {
        let trino = self.trino()?;
        let result = command.await?;
        if let Some(trino) = trino.filter(|_| self.has_written.load(Ordering::Relaxed)) {
            self.register(&trino).await.inspect_err(|_| {
                tracing::warn!(
                    "the lake is written; a consumer or the next command with --trino registers it"
                )
            })?;
        }
        Ok(result)
    }

    async fn register(&self, trino: &Trino) -> Result<()> {
        let lake = self.lake(false)?;
        let (mut done, mut failed, mut result) = (BTreeSet::new(), BTreeSet::new(), Ok(()));
        for note in lake.notes(Queue::Trino).await? {
            let Some(source) = lake.changed_day(&note).await?.map(|change| change.source) else {
                continue;
            };
            // One organisation's broken table must not keep the others' from being registered.
            if done.insert(source.clone())
                && let Err(error) = trino.register(&lake, &source).await
            {
                failed.insert(source.clone());
                result = Err(error);
            }
            if !failed.contains(&source) {
                lake.dismiss(&[note]).await?;
            }
        }
        result
    }
}

fn usage(message: &str) -> Error {
    Error::misconfigured(message.to_owned())
}
