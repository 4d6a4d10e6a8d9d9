use std::net::SocketAddr;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::ArgPredicate;
use clap::{Args, Parser, Subcommand, ValueEnum};
use reqwest::Url;

/// Checks that OpenShift egress addresses are where the cluster says they are. It changes nothing.
#[derive(Parser)]
#[command(name = "eip-monitor", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Take one sample and explain each finding
    #[command(after_help = "Exit code: 0 healthy, 1 warning, 2 critical, 3 unknown.")]
    Status(StatusArgs),
    /// Show and log samples until every address is assigned
    #[command(
        after_help = "Exit code: 0 complete, or stopped under --infinite; 1 stopped while incomplete, or complete \
                      with a warning; 2 complete but critical; 3 error."
    )]
    Monitor(MonitorArgs),
    /// Convert a run's logs/*.log to data/*.dat
    Merge {
        /// The run's directory, as `monitor` printed it
        directory: PathBuf,
    },
    /// Draw a run's data/*.dat as plots/*.png, with a dashboard
    Plot {
        /// The run's directory, as `monitor` printed it
        directory: PathBuf,
    },
    /// Monitor, then merge and plot
    All(MonitorArgs),
    /// Print a shell completion script
    Completion { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct StatusArgs {
    /// How to print the sample
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// While the cluster is not healthy, sample again for up to this long before reporting
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = seconds_or_zero)]
    pub settle: Duration,
    #[command(flatten)]
    pub policy: PolicyArgs,
    #[command(flatten)]
    pub source: SourceArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Args)]
pub struct MonitorArgs {
    /// Where to create the run's directory, YYMMDD_HHMMSS
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    pub output: PathBuf,
    /// Write no files
    #[arg(long, conflicts_with = "output")]
    pub screen: bool,
    /// Go on after every address is assigned
    #[arg(long)]
    pub infinite: bool,
    /// Stop after this many samples, failed ones included
    #[arg(long, value_name = "COUNT")]
    pub samples: Option<NonZeroU64>,
    /// The pause between samples
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    pub interval: Duration,
    /// How long a fault may last before it counts against health; 0 by default with --from
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds_or_zero)]
    #[arg(default_value_if("from", ArgPredicate::IsPresent, "0"))]
    pub settle: Duration,
    /// Serve /metrics to Prometheus, for example on 0.0.0.0:9464; implies --infinite
    #[arg(long, value_name = "ADDRESS")]
    pub listen: Option<SocketAddr>,
    #[command(flatten)]
    pub policy: PolicyArgs,
    #[command(flatten)]
    pub source: SourceArgs,
}

#[derive(Args)]
pub struct PolicyArgs {
    /// Do not warn about objects that have more addresses than there are egress nodes
    #[arg(long)]
    pub accept_overcommit: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct SourceArgs {
    /// Read egressips.json, cloudprivateipconfigs.json, nodes.json and, if present, nics.json instead
    #[arg(long, value_name = "DIR", conflicts_with_all = ["kubeconfig", "context", "azure_auth"])]
    pub from: Option<PathBuf>,
    /// Defaults to $KUBECONFIG, then ~/.kube/config, then the pod's service account
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context, if not the current one
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// How long the cluster and Azure each have to deliver a sample
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    pub timeout: Duration,
    #[command(flatten)]
    pub azure: AzureArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Azure (optional)")]
pub struct AzureArgs {
    /// How to sign in; without it Azure is not read
    #[arg(long, value_enum, value_name = "METHOD")]
    pub azure_auth: Option<AzureAuth>,
    /// The subscription that holds the cluster
    #[arg(long, value_name = "ID", env = "AZ_SUBSCRIPTION")]
    pub azure_subscription: Option<String>,
    /// The group that holds the nodes' NICs: on ARO, the managed one
    #[arg(long, value_name = "NAME", env = "AZ_RESOURCE_GROUP")]
    pub azure_resource_group: Option<String>,
    /// Azure Resource Manager, for other clouds than the public one
    #[arg(long, value_name = "URL", default_value = "https://management.azure.com")]
    pub azure_endpoint: Url,
    /// The sign-in service, for other clouds than the public one
    #[arg(long, value_name = "URL", env = "AZURE_AUTHORITY_HOST")]
    #[arg(default_value = "https://login.microsoftonline.com")]
    pub azure_authority: Url,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum AzureAuth {
    /// AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET
    ServicePrincipal,
    /// AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_FEDERATED_TOKEN_FILE
    WorkloadIdentity,
    /// The account of `az login`
    Cli,
    /// Leave Azure out, even if its variables are set
    None,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("expected a number of seconds from 0.001 to 86400")
}

fn seconds_or_zero(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds| (0.0..=86_400.0).contains(seconds));
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds from 0 to 86400")
}
