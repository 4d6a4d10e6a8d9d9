//! The command line.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

#[derive(Parser)]
#[command(version, about)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Watch OpenstackConfig objects and keep their nodes' MultiNicNodeConfig objects up to date
    Operator(OperatorArgs),
    /// Serve the middle API, which writes to workload clusters on behalf of operators
    Api(ApiArgs),
    /// Show what the operator would change, without writing anything
    Plan(PlanArgs),
    /// Print the CustomResourceDefinitions
    Crds {
        /// Print only this one
        only: Option<Crd>,
    },
    /// Print the middle API's OpenAPI document
    Openapi,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Crd {
    /// For the management cluster
    Openstackconfig,
    /// For a workload cluster
    Multinicnodeconfig,
}

#[derive(Args)]
pub struct OperatorArgs {
    #[command(flatten)]
    pub management: ManagementArgs,
    /// How long a silent leader keeps the lease before another replica takes over
    #[arg(long, value_name = "N", default_value_t = 15, value_parser = clap::value_parser!(u16).range(3..))]
    pub lease_seconds: u16,
    #[command(flatten)]
    pub telemetry: TelemetryArgs,
}

#[derive(Args)]
pub struct ApiArgs {
    /// YAML file that lists the providers and the clients allowed to write to them
    #[arg(long, value_name = "FILE")]
    pub config: PathBuf,
    /// Address of the API
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:8443")]
    pub listen: SocketAddr,
    /// PEM certificate chain
    #[arg(
        long,
        value_name = "FILE",
        required_unless_present = "plaintext",
        requires = "tls_key"
    )]
    pub tls_cert: Option<PathBuf>,
    /// PEM private key
    #[arg(
        long,
        value_name = "FILE",
        required_unless_present = "plaintext",
        requires = "tls_cert"
    )]
    pub tls_key: Option<PathBuf>,
    /// Serve HTTP, behind a proxy that terminates TLS
    #[arg(long, conflicts_with_all = ["tls_cert", "tls_key"])]
    pub plaintext: bool,
    #[command(flatten)]
    pub telemetry: TelemetryArgs,
}

#[derive(Args)]
pub struct PlanArgs {
    /// The OpenstackConfig to plan [default: all in the namespace]
    pub name: Option<String>,
    /// Plan the OpenstackConfig objects in this YAML file as if they had been applied
    #[arg(short, long, value_name = "FILE", conflicts_with = "name")]
    pub file: Option<PathBuf>,
    /// Read the configs, OpenStack and the workload cluster from files saved here, and connect to nothing
    #[arg(long, value_name = "DIR", conflicts_with = "kubeconfig")]
    pub from: Option<PathBuf>,
    /// Output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub output: Format,
    #[command(flatten)]
    pub management: ManagementArgs,
}

#[derive(Args)]
pub struct ManagementArgs {
    /// The management cluster [default: $KUBECONFIG, ~/.kube/config, then the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// Namespace of the OpenstackConfig objects [default: that of the context or the pod]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// Base URL of the middle API, for objects without settings.violaEndpoint
    #[arg(long, value_name = "URL", env = "VIOLA_ENDPOINT", hide_env_values = true)]
    pub viola_endpoint: Option<String>,
}

#[derive(Args)]
pub struct TelemetryArgs {
    /// Address of /healthz, /readyz and /metrics
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:8081")]
    pub probe_listen: SocketAddr,
    /// One of error, warn, info and debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    pub log_level: tracing::Level,
    /// Format of the log, which goes to standard error
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub log_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
}
