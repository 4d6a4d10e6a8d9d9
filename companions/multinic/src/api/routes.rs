//! The routes, as `openapi.yaml` describes them.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::BodyDataStream;
use axum::extract::{ConnectInfo, RawQuery, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::StreamExt;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;

use super::OPENAPI;
use super::access::Access;
use super::audit::Audit;
use super::refusal::{MAX_BODY_BYTES, MAX_NODES, Refusal};
use crate::cluster::{Cluster, Mode, Names};
use crate::node::{self, Entry, Outcome, Workload};
use crate::telemetry::ApiMetrics;

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

struct Api {
    access: watch::Receiver<Arc<Access>>,
    metrics: ApiMetrics,
}

pub fn router(access: watch::Receiver<Arc<Access>>, metrics: ApiMetrics) -> Router {
    let batch = |mode| post(move |State(api), ConnectInfo(peer), request| serve(api, peer, request, mode));
    Router::new()
        .route(
            "/v1/k8s/multinic/node-configs",
            batch(Mode::Apply).get(serve_read),
        )
        .route("/v1/k8s/multinic/node-configs/plan", batch(Mode::Plan))
        .route(
            "/openapi.yaml",
            get(|| async { ([(header::CONTENT_TYPE, "application/yaml")], OPENAPI) }),
        )
        .with_state(Arc::new(Api { access, metrics }))
}

async fn serve(
    api: Arc<Api>,
    peer: SocketAddr,
    request: Request,
    mode: Mode,
) -> Result<Json<Value>, Refusal> {
    // A task of its own, so that a caller who hangs up leaves no write unaudited.
    let task = tokio::spawn(async move {
        let action = if mode == Mode::Apply { "apply" } else { "plan" };
        let mut audit = Audit::new(action, peer);
        let (head, body) = request.into_parts();
        let mut body = body.into_data_stream();
        let result = api.process(&head.headers, &mut body, mode, &mut audit).await;
        api.metrics.requests.get_or_create(&status_label(&result)).inc();
        match &result {
            Ok(outcomes) => audit.nodes(outcomes).await,
            Err(refusal) => {
                audit.refusal(refusal).await;
                // A caller who is cut off while still sending sees a reset instead of the refusal.
                let discard = async { while let Some(Ok(_)) = body.next().await {} };
                let _ = timeout(BODY_TIMEOUT, discard).await;
            }
        }
        result.map(reply)
    });
    task.await.unwrap_or(Err(Refusal::Internal))
}

async fn serve_read(
    State(api): State<Arc<Api>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Json<Workload>, Refusal> {
    let mut audit = Audit::new("read", peer);
    let result = api.read(&headers, &query.unwrap_or_default(), &mut audit).await;
    api.metrics.reads.get_or_create(&status_label(&result)).inc();
    match &result {
        Ok(workload) => audit.read(workload.objects.len()).await,
        Err(refusal) => audit.refusal(refusal).await,
    }
    result.map(Json)
}

fn status_label<T>(result: &Result<T, Refusal>) -> [(&'static str, String); 1] {
    let status = match result {
        Ok(_) => StatusCode::OK,
        Err(refusal) => refusal.status_and_code().0,
    };
    [("status", status.as_str().to_owned())]
}

impl Api {
    /// The provider that the caller asks for and may use, with its cluster.
    fn admit<'a>(&self, headers: &'a HeaderMap, audit: &mut Audit) -> Result<(&'a str, Cluster), Refusal> {
        let access = Arc::clone(&self.access.borrow());
        let caller = access.authenticate(text_of(headers, "authorization"))?;
        audit.client = Some(caller.name.clone());

        let provider = text_of(headers, "x-provider-id")
            .ok_or_else(|| malformed("one x-provider-id header is required"))?;
        let cluster = access.authorize(caller, provider);
        if !matches!(cluster, Err(Refusal::UnknownProvider)) {
            audit.provider = Some(provider.to_owned());
        }
        Ok((provider, cluster?.clone()))
    }

    async fn read(&self, headers: &HeaderMap, query: &str, audit: &mut Audit) -> Result<Workload, Refusal> {
        let (_, cluster) = self.admit(headers, audit)?;
        let names = parse_names(query)?;
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let wanted = if names.is_empty() {
            Names::All
        } else {
            Names::Only(&names)
        };
        cluster.read(wanted).await.map_err(Refusal::Cluster)
    }

    async fn process(
        &self,
        headers: &HeaderMap,
        body: &mut BodyDataStream,
        mode: Mode,
        audit: &mut Audit,
    ) -> Result<Vec<(String, Outcome)>, Refusal> {
        let (provider, cluster) = self.admit(headers, audit)?;
        let media_type = text_of(headers, "content-type").and_then(|value| value.split(';').next());
        if !media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json")) {
            return Err(malformed("content-type must be application/json"));
        }
        let body = timeout(BODY_TIMEOUT, read_body(body)).await;
        let entries = parse_batch(&body.map_err(|_| malformed("the body did not arrive in time"))??)?;

        let started = Instant::now();
        let outcomes = upsert(&cluster, entries, mode).await;
        if mode == Mode::Apply {
            self.count(provider, &outcomes, started.elapsed());
        }
        Ok(outcomes)
    }

    fn count(&self, provider: &str, outcomes: &[(String, Outcome)], took: Duration) {
        self.metrics.batch_seconds.observe(took.as_secs_f64());
        for (_, outcome) in outcomes {
            let result = outcome
                .as_ref()
                .map_or("failed", |applied| applied.status.as_str());
            self.metrics
                .nodes
                .get_or_create(&[("provider", provider.into()), ("result", result.into())])
                .inc();
        }
    }
}

/// A header that is repeated counts as absent: a proxy might have checked the other one.
fn text_of<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    let only = values.next()?;
    if values.next().is_some() {
        return None;
    }
    only.to_str().ok().filter(|text| !text.is_empty())
}

fn malformed(problem: &str) -> Refusal {
    Refusal::Malformed(problem.to_owned())
}

async fn read_body(body: &mut BodyDataStream) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::new();
    while let Some(chunk) = body.next().await {
        bytes.extend_from_slice(&chunk.map_err(|_| malformed("the body was cut short"))?);
        if bytes.len() > MAX_BODY_BYTES {
            return Err(Refusal::TooLarge);
        }
    }
    Ok(bytes)
}

/// A misspelt parameter is refused, since passing over it would answer for every node.
fn parse_names(query: &str) -> Result<Vec<String>, Refusal> {
    let mut names = Vec::new();
    for (key, name) in form_urlencoded::parse(query.as_bytes()) {
        if key != "nodeName" {
            return Err(malformed("nodeName is the only parameter"));
        }
        if !node::is_label_value(&name) {
            return Err(malformed(&format!(
                "nodeName number {} is not a node name",
                names.len() + 1
            )));
        }
        names.push(name.into_owned());
    }
    Ok(names)
}

fn parse_batch(body: &[u8]) -> Result<Vec<Entry>, Refusal> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    match serde_json::from_slice(body)
        .map_err(|error| malformed(&format!("the body is not JSON: {error}")))?
    {
        Value::Array(nodes) if nodes.is_empty() => Err(malformed("the array is empty")),
        Value::Array(nodes) if nodes.len() > MAX_NODES => Err(Refusal::TooLarge),
        Value::Array(nodes) if nodes.iter().all(Value::is_object) => Ok(node::validate_batch(nodes)),
        _ => Err(malformed("the body must be an array of objects")),
    }
}

async fn upsert(cluster: &Cluster, entries: Vec<Entry>, mode: Mode) -> Vec<(String, Outcome)> {
    let valid: Vec<_> = entries.iter().flat_map(|entry| &entry.spec).collect();
    let mut upserted = cluster.upsert(&valid, mode).await.into_iter();
    let outcome = |entry: Entry| match entry.spec {
        Ok(_) => Some((entry.node_name, upserted.next()?)),
        Err(error) => Some((entry.node_name, Err(error))),
    };
    entries.into_iter().filter_map(outcome).collect()
}

fn reply(outcomes: Vec<(String, Outcome)>) -> Json<Value> {
    let mut results = Vec::new();
    let mut errors = Vec::new();
    for (name, outcome) in outcomes {
        let (list, mut line) = match outcome {
            Ok(applied) => (&mut results, json!(applied)),
            Err(error) => (&mut errors, json!(error)),
        };
        line["nodeName"] = name.into();
        list.push(line);
    }
    Json(json!({"results": results, "errors": errors}))
}
