//! `multinic operator`: runs the controller for as long as this replica holds the lease.

mod leader;
mod reconcile;
mod schedule;
mod status;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::api::ListParams;
use kube::runtime::controller::{self, Action, Controller};
use kube::runtime::watcher;
use kube::{Api, Client};

use crate::cli::OperatorArgs;
use crate::config::OpenstackConfig;
use crate::http::BaseUrl;
use crate::telemetry::{self, OperatorMetrics, Readiness};
use crate::text::{printable, with_causes};
use crate::{Fatal, cluster, server};
use leader::{Election, Tenure};
use reconcile::Reconciler;
pub use status::Verdict;

const CONCURRENT_CONFIGS: u16 = 16;

pub async fn run(args: OperatorArgs) -> Result<(), Fatal> {
    telemetry::start_log(&args.telemetry);
    let stop = server::stop_signal()?;
    let endpoint = args
        .management
        .viola_endpoint
        .clone()
        .filter(|url| !url.is_empty());
    if let Some(Err(problem)) = endpoint.as_deref().map(BaseUrl::parse) {
        return Err(Fatal(format!("--viola-endpoint or VIOLA_ENDPOINT {problem}")));
    }
    let client = cluster::management(&args.management).await?;
    let configs = Api::<OpenstackConfig>::default_namespaced(client.clone());
    cluster::call(configs.list(&ListParams::default().limit(1)))
        .await
        .map_err(|error| Fatal(format!("cannot list OpenstackConfig objects: {error}")))?;

    let (metrics, registry) = OperatorMetrics::new();
    let metrics = Arc::new(metrics);
    let readiness = Readiness::default();
    let probes = telemetry::serve_probes(&args.telemetry, registry, readiness.clone())?;
    let mut election = Election::new(
        client.clone(),
        Duration::from_secs(args.lease_seconds.into()),
        readiness,
    )?;

    let lead = async {
        loop {
            let tenure = election.win().await;
            metrics.leader.set(1);
            // Whichever ends first drops the other, and dropping the controller cancels its syncs.
            tokio::select! {
                () = control(client.clone(), endpoint.clone(), tenure.clone(), metrics.clone()) => {}
                () = election.hold(&tenure) => {}
            }
            metrics.leader.set(0);
        }
    };
    let result = tokio::select! {
        never = lead => never,
        result = probes => result,
        () = stop => Ok(()),
    };
    election.resign().await;
    result
}

async fn control(client: Client, endpoint: Option<String>, tenure: Tenure, metrics: Arc<OperatorMetrics>) {
    let controller = Controller::new(
        Api::default_namespaced(client.clone()),
        watcher::Config::default(),
    )
    .with_config(controller::Config::default().concurrency(CONCURRENT_CONFIGS));
    let reconciler = Reconciler::new(client, controller.store(), endpoint, tenure, metrics);
    let reconcile = |config: Arc<OpenstackConfig>, reconciler: Arc<Reconciler>| async move {
        Ok::<_, Infallible>(Action::requeue(reconciler.reconcile(&config).await))
    };
    let events = controller.run(reconcile, |_, never, _| match *never {}, Arc::new(reconciler));
    let mut events = std::pin::pin!(events);
    while let Some(event) = events.next().await {
        match event {
            // The timer of a deleted config has fired.
            Ok(_) | Err(controller::Error::ObjectNotFound(_)) => {}
            Err(error) => tracing::warn!(error = printable(&with_causes(&error)), "watch failed"),
        }
    }
}
