//! `announce`: tells the consumers of payloads, as the ingress service does.

use crate::base::error::{Error, Result};
use crate::cli::context::Context;
use crate::cli::options::KafkaOptions;
use crate::cli::output::{Exit, say};
use crate::cli::services;
use crate::kafka::Announcer;
use crate::usage::payload::SignedUrl;

#[derive(clap::Args)]
pub struct AnnounceCommand {
    /// Where consumers can download each payload
    #[arg(value_name = "URL", required = true)]
    urls: Vec<String>,
    #[command(flatten)]
    kafka: KafkaOptions,
}

impl AnnounceCommand {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        for url in &self.urls {
            url.parse::<SignedUrl>().map_err(Error::misconfigured)?;
        }
        let announcer = Announcer::new(&services::kafka(context, &self.kafka)?)?;
        for url in &self.urls {
            say(announcer.announce(&context.org(), url).await?);
        }
        Ok(0)
    }
}
