//! Sits in front of the API server and sees every write, even one that would change nothing.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use futures::future::BoxFuture;
use serde_json::Value;

use super::cluster::Cluster;
use super::{kubeconfig, serve};

#[derive(Default)]
struct Traffic {
    reads: usize,
    writes: usize,
    before_writes: VecDeque<BoxFuture<'static, ()>>,
    is_down: bool,
}

type Shared = Arc<Mutex<Traffic>>;

pub struct Proxy {
    /// Leads through the proxy, with the identity that it was started with.
    pub kubeconfig: String,
    traffic: Shared,
}

impl Proxy {
    pub async fn start(upstream: &Cluster) -> Self {
        let traffic = Shared::default();
        let routes = Router::new()
            .fallback(forward)
            .with_state((upstream.clone(), traffic.clone()));
        let (url, certificate) = serve(routes).await;
        Self {
            kubeconfig: kubeconfig(&url, &certificate, upstream.token(), "default"),
            traffic,
        }
    }

    pub fn reads(&self) -> usize {
        self.traffic.lock().unwrap().reads
    }

    pub fn writes(&self) -> usize {
        self.traffic.lock().unwrap().writes
    }

    pub fn set_down(&self, is_down: bool) {
        self.traffic.lock().unwrap().is_down = is_down;
    }

    /// Holds one write back until `rival` has finished, which makes a race certain.
    pub fn before_next_write(&self, rival: impl Future<Output = ()> + Send + 'static) {
        self.traffic
            .lock()
            .unwrap()
            .before_writes
            .push_back(Box::pin(rival));
    }
}

async fn forward(
    State((upstream, traffic)): State<(Cluster, Shared)>,
    method: Method,
    uri: Uri,
    mut headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, Bytes) {
    let rival = {
        let mut traffic = traffic.lock().unwrap();
        if traffic.is_down {
            return (StatusCode::SERVICE_UNAVAILABLE, "down for maintenance".into());
        } else if method == Method::GET {
            traffic.reads += 1;
            None
        } else {
            traffic.writes += 1;
            traffic.before_writes.pop_front()
        }
    };
    if let Some(rival) = rival {
        rival.await;
    }
    let has_status = serde_json::from_slice::<Value>(&body).is_ok_and(|body| body.get("status").is_some());
    if has_status {
        return (StatusCode::BAD_REQUEST, "the request carries a status".into());
    }
    headers.remove("host");
    let url = format!("{}{}", upstream.url, uri.path_and_query().unwrap());
    let reply = upstream
        .client
        .request(method, url)
        .headers(headers)
        .body(body)
        .send()
        .await
        .unwrap();
    (reply.status(), reply.bytes().await.unwrap())
}
