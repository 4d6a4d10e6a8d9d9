//! `multinic api` over TLS, with providers `east` and `west` and one token for each.

use std::fs;

use reqwest::{RequestBuilder, StatusCode};
use serde_json::Value;
use tempfile::TempDir;

use super::process::{Process, json_lines};
use super::{Certificate, client};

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
    let response = request.send().await.unwrap();
    let (status, path) = (response.status(), response.url().path().to_owned());
    let body = response.json().await.unwrap();
    let described = resolve(
        &DOCUMENT,
        &DOCUMENT["paths"][path]["post"]["responses"][status.as_str()],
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
                .unwrap()
                .iter()
                .flat_map(Value::as_str);
            assert!(
                required.all(|name| fields.contains_key(name)),
                "{value} lacks a field of {schema}"
            );
            fields
                .iter()
                .for_each(|(name, field)| assert_matches(document, &schema["properties"][name], field));
        }
        (Some("array"), Value::Array(items)) => {
            items
                .iter()
                .for_each(|item| assert_matches(document, &schema["items"], item));
        }
        (Some("string"), Value::String(_))
            if schema["enum"].as_array().is_none_or(|all| all.contains(value)) => {}
        _ => panic!("{value} does not match {schema}"),
    }
}
