//! The consumer's `/livez`, `/readyz` and `/metrics`.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;

use super::metrics::KafkaMetrics;
use crate::base::error::{Error, Result};
use crate::ingest::Metrics;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub struct Probes {
    pub registry: Registry,
    pub ingest: Arc<Metrics>,
    pub kafka: Arc<KafkaMetrics>,
}

/// Starts to serve, until the runtime ends.
pub async fn serve(address: SocketAddr, probes: Probes) -> Result<()> {
    let refused = |cause| Error::misconfigured(format!("cannot listen on {address}: {cause}"));
    let listener = TcpListener::bind(address).await.map_err(refused)?;
    tracing::info!(address = %listener.local_addr().map_err(refused)?, "serving probes and metrics");
    let routes = Router::new()
        .route("/livez", get(livez))
        .route("/readyz", get(readyz))
        .route("/metrics", get(metrics))
        .with_state(Arc::new(probes));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(())
}

async fn livez(State(probes): State<Arc<Probes>>) -> impl IntoResponse {
    answer(
        probes
            .kafka
            .has_stopped_polling()
            .then_some("polling has stopped"),
    )
}

async fn readyz(State(probes): State<Arc<Probes>>) -> impl IntoResponse {
    let problem = if !probes.ingest.is_lake_reachable() {
        Some("the lake cannot be reached")
    } else if !probes.kafka.is_connected() {
        Some("no Kafka broker is connected")
    } else if probes.ingest.has_blocked_messages() {
        Some("messages wait for the store, the scratch disk or the topic of the replies")
    } else {
        None
    };
    answer(problem)
}

async fn metrics(State(probes): State<Arc<Probes>>) -> impl IntoResponse {
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &probes.registry)
        .expect("writing to a string cannot fail");
    ([(CONTENT_TYPE, OPEN_METRICS)], text)
}

fn answer(problem: Option<&'static str>) -> impl IntoResponse {
    let status = match problem {
        Some(_) => StatusCode::SERVICE_UNAVAILABLE,
        None => StatusCode::OK,
    };
    let body = serde_json::json!({"status": status.as_u16(), "msg": problem.unwrap_or("ok")});
    (status, [(CONTENT_TYPE, "application/json")], body.to_string())
}
