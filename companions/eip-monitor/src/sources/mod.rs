//! The only code that reads the outside world to make a snapshot.

mod azure;
mod cluster;
mod files;

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::SourceArgs;
use crate::error::Error;
use crate::snapshot::Snapshot;
use azure::AzureClient;
use cluster::Cluster;

pub use files::read_directory;

/// Why there is no snapshot this time. The next attempt may succeed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ReadError(String);

impl From<Error> for ReadError {
    fn from(error: Error) -> Self {
        Self(error.to_string())
    }
}

pub enum Source {
    Files(PathBuf),
    Live(Box<Live>),
}

pub struct Live {
    cluster: Cluster,
    azure: Option<AzureClient>,
    timeout: Duration,
}

impl Source {
    /// Fails only on settings that no retry would mend.
    pub async fn open(args: &SourceArgs) -> Result<Self, Error> {
        if let Some(directory) = &args.from {
            if !directory.is_dir() {
                return Err(Error::Usage(format!(
                    "--from needs a directory; {} is none",
                    directory.display()
                )));
            }
            return Ok(Self::Files(directory.clone()));
        }
        // This fails only if a provider is installed already, which is as good.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but it is what kube uses"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let azure = AzureClient::configure(&args.azure).map_err(Error::Usage)?;
        let cluster = Cluster::open(args.kubeconfig.clone(), args.context.clone()).await;
        Ok(Self::Live(Box::new(Live {
            cluster: cluster.map_err(Error::Usage)?,
            azure,
            timeout: args.timeout,
        })))
    }

    pub async fn read(&mut self) -> Result<Snapshot, ReadError> {
        match self {
            Self::Files(directory) => tokio::task::block_in_place(|| read_directory(directory)),
            Self::Live(live) => live.read().await.map_err(ReadError),
        }
    }
}

impl Live {
    async fn read(&mut self) -> Result<Snapshot, String> {
        let Self {
            cluster,
            azure,
            timeout,
        } = self;
        let lists = within(*timeout, "the cluster", cluster.read());
        let nics = async { Some(within(*timeout, "Azure", azure.as_mut()?.list_nics()).await) };
        // Side by side, so that the sources describe nearly the same moment.
        let (lists, nics) = tokio::join!(lists, nics);
        Snapshot::parse(&lists?, nics)
    }
}

async fn within<T>(
    timeout: Duration,
    source: &str,
    read: impl Future<Output = Result<T, String>>,
) -> Result<T, String> {
    let too_late = |_| format!("{source} did not answer within {} s", timeout.as_secs_f64());
    tokio::time::timeout(timeout, read).await.map_err(too_late)?
}
