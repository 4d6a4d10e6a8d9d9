//! `multinic api` over TLS, with providers `east` and `west` and one token for each.

use std::fs;

use axum::Router;
use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::routing::post;
use reqwest::{RequestBuilder, StatusCode};
use serde_json::Value;
use tempfile::TempDir;

use super::process::{Process, json_lines};
use super::{Certificate, client, serve};

pub const ROUTE: &str = "/v1/k8s/multinic/node-configs";
pub const EAST_TOKEN: &str = "east-token-0123456789";
pub const WEST_TOKEN: &str = "west-token-0123456789";
pub const CONFIG: &str = "
providers:
  - {id: east, kubeconfig: east.kubeconfig}
  - {id: west, kubeconfig: west.kubeconfig}
clients:
  - {name: east-operator, tokenFile: east.token, providers: [east]}
  - {name: west-operator, tokenFile: west.token, providers: [west]}
";

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn for_api(east: &str, west: &str, certificate: &Certificate) -> Self {
        let folder = Self::new();
        folder.write("config.yaml", CONFIG);
        folder.write("east.kubeconfig", east);
        folder.write("west.kubeconfig", west);
        folder.write("east.token", &format!("{EAST_TOKEN}\n"));
        folder.write("west.token", &format!("\u{feff}{WEST_TOKEN}\r\n"));
        folder.write("tls.crt", &certificate.pem);
        folder.write("tls.key", &certificate.key);
        folder
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, content: &str) -> String {
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }
}

pub struct MiddleApi {
    pub process: Process,
    pub url: String,
    pub certificate: String,
    pub client: reqwest::Client,
    pub folder: Folder,
}

impl MiddleApi {
    /// Takes the two providers' kubeconfigs.
    pub async fn start(east: &str, west: &str) -> Self {
        let certificate = Certificate::new();
        let folder = Folder::for_api(east, west, &certificate);
        let [config, cert, key] = ["config.yaml", "tls.crt", "tls.key"].map(|name| folder.path(name));
        let args = [
            "api",
            "--listen=127.0.0.1:0",
            "--config",
            &config,
            "--tls-cert",
            &cert,
            "--tls-key",
            &key,
        ];
        let process = Process::serve(&args).await;
        let url = format!("https://{}", process.address("API").unwrap());
        Self {
            process,
            url,
            client: client(&certificate.pem),
            certificate: certificate.pem,
            folder,
        }
    }

    pub fn request(&self, token: &str, provider: &str) -> RequestBuilder {
        self.client
            .post(format!("{}{ROUTE}", self.url))
            .bearer_auth(token)
            .header("x-provider-id", provider)
    }

    pub fn read(&self, token: &str, provider: &str, query: &str) -> RequestBuilder {
        let request = self.client.get(format!("{}{ROUTE}?{query}", self.url));
        request.bearer_auth(token).header("x-provider-id", provider)
    }

    /// From now on `url` and `certificate` lead to a front that passes on batches and nothing else.
    pub async fn hide_the_read_route(&mut self) {
        let client = self.client.clone();
        let url = format!("{}{ROUTE}", self.url);
        let forward = async move |mut headers: HeaderMap, body: Bytes| {
            headers.remove("host");
            let reply = client.post(url).headers(headers).body(body).send().await.unwrap();
            (reply.status(), reply.bytes().await.unwrap())
        };
        (self.url, self.certificate) = serve(Router::new().route(ROUTE, post(forward))).await;
    }

    /// Sends a batch to `east`, and returns the report.
    pub async fn apply(&self, batch: Value) -> Value {
        let (status, report) = send(self.request(EAST_TOKEN, "east").json(&batch)).await;
        assert_eq!(status, StatusCode::OK, "{report}");
        report
    }

    pub fn audit(&self) -> Value {
        json_lines(&self.process.stdout()).into()
    }
}

/// Also checks that the reply is one that the OpenAPI document describes.
pub async fn send(request: RequestBuilder) -> (StatusCode, Value) {
    static DOCUMENT: std::sync::LazyLock<Value> =
        std::sync::LazyLock::new(|| serde_saphyr::from_str(include_str!("../../../openapi.yaml")).unwrap());
    let (client, request) = request.build_split();
    let request = request.unwrap();
    let method = request.method().as_str().to_lowercase();
    let response = client.execute(request).await.unwrap();
    let status = response.status();
    let path = response.url().path().to_owned();
    let body = response.json().await.unwrap();
    let described = resolve(
        &DOCUMENT,
        &DOCUMENT["paths"][path][method]["responses"][status.as_str()],
    );
    assert_matches(
        &DOCUMENT,
        &described["content"]["application/json"]["schema"],
        &body,
    );
    (status, body)
}

fn resolve<'a>(document: &'a Value, item: &'a Value) -> &'a Value {
    item["$ref"]
        .as_str()
        .map_or(item, |reference| document.pointer(&reference[1..]).unwrap())
}

fn assert_matches(document: &Value, schema: &Value, value: &Value) {
    let schema = resolve(document, schema);
    match (schema["type"].as_str(), value) {
        (Some("object"), Value::Object(fields)) => {
            let mut required = schema["required"]
                .as_array()
                .into_iter()
                .flatten()
                .flat_map(Value::as_str);
            assert!(
                required.all(|name| fields.contains_key(name)),
                "{value} lacks a field of {schema}"
            );
            for (name, field) in fields {
                assert_matches(
                    document,
                    schema["properties"]
                        .get(name)
                        .unwrap_or(&schema["additionalProperties"]),
                    field,
                );
            }
        }
        (Some("array"), Value::Array(items)) => {
            for item in items {
                assert_matches(document, &schema["items"], item);
            }
        }
        (Some("integer"), Value::Number(number)) if number.is_i64() => {}
        (Some("string"), Value::String(_))
            if schema["enum"].as_array().is_none_or(|all| all.contains(value)) => {}
        _ => panic!("{value} does not match {schema}"),
    }
}
