//! Declares the extra OpenStack ports of Kubernetes nodes as `MultiNicNodeConfig` objects.
//!
//! `operator` and `plan` run a [`sync`], which reads [`openstack`] as a [`config`] describes. It hands
//! each [`node`] to the [`cluster`], either directly or by way of the [`api`].

mod api;
mod cli;
mod cluster;
mod config;
mod http;
mod node;
mod openstack;
mod operator;
mod plan;
mod server;
mod sync;
mod telemetry;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use cli::{Cli, Command, Crd};

/// Ends the process with exit code 1.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Fatal(String);

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    // This fails only if a provider is installed already.
    #[allow(
        deprecated,
        reason = "it lacks post-quantum key exchange, but it is the provider that kube uses"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let result = match cli.command {
        Command::Operator(args) => operator::run(args).await,
        Command::Api(args) => api::run(args).await,
        Command::Plan(args) => plan::run(args).await,
        Command::Crds { only } => print(&crds(only)),
        Command::Openapi => print(api::OPENAPI),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(Fatal(message)) => {
            let _ = writeln!(io::stderr(), "multinic: {}", text::printable(&message));
            ExitCode::FAILURE
        }
    }
}

fn crds(only: Option<Crd>) -> String {
    match only {
        Some(Crd::Openstackconfig) => config::CRD.to_owned(),
        Some(Crd::Multinicnodeconfig) => cluster::CRD.to_owned(),
        None => format!("{}---\n{}", config::CRD, cluster::CRD),
    }
}

/// A reader that has seen enough, such as `head`, is not an error.
fn print(text: &str) -> Result<(), Fatal> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Fatal(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}
