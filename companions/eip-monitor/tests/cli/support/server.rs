//! An HTTP server on loopback that answers with a closure and remembers what it was asked.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use reqwest::Url;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    pub origin: String,
    pub path: String,
    /// From the query and from a form in the body.
    pub parameters: HashMap<String, String>,
    pub authorization: Option<String>,
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _runtime: tokio::runtime::Runtime,
}

pub fn reply(code: u16, body: Value) -> Response {
    (StatusCode::from_u16(code).unwrap(), axum::Json(body)).into_response()
}

impl Server {
    pub fn start(answer: impl FnMut(&Request) -> Response + Send + 'static) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = runtime
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));

        let origin = url.clone();
        let seen = requests.clone();
        let answer = Arc::new(Mutex::new(answer));
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, form: String| {
            let encoded =
                Url::parse(&format!("{origin}?{}&{form}", uri.query().unwrap_or_default())).unwrap();
            let request = Request {
                method,
                origin: origin.clone(),
                path: uri.path().to_owned(),
                parameters: encoded.query_pairs().into_owned().collect(),
                authorization: headers
                    .get("authorization")
                    .map(|value| value.to_str().unwrap().to_owned()),
            };
            seen.lock().unwrap().push(request.clone());
            std::future::ready(answer.lock().unwrap()(&request))
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self {
            url,
            requests,
            _runtime: runtime,
        }
    }

    pub fn requests(&self, path_ending: &str) -> Vec<Request> {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .filter(|request| request.path.ends_with(path_ending))
            .cloned()
            .collect()
    }
}
