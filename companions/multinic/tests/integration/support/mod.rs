//! Servers, stand-ins and processes for the tests and the benchmark. All of them use loopback only.

pub mod cluster;
pub mod middle_api;
pub mod openstack;
pub mod process;
pub mod proxy;

use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant, SystemTime};

use axum::Router;
use axum_server::tls_rustls::RustlsConfig;
use serde_json::{Value, json};

/// Reached only by a test that fails.
const PATIENCE: Duration = Duration::from_secs(120);

pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = probe().await {
            return value;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// A name that no other test, and no earlier run against the same server, has used.
pub fn unique_name() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros();
    format!("multinic-{now:x}-{}", COUNT.fetch_add(1, Ordering::Relaxed))
}

/// A complete spec with one interface for each number, which ends its MAC and its address.
pub fn node(name: &str, ports: &[u8]) -> Value {
    let interface = |(slot, port): (usize, &u8)| {
        json!({
            "id": slot,
            "name": format!("multinic{slot}"),
            "macAddress": mac(*port),
            "address": format!("10.0.1.{port}"),
            "cidr": "10.0.1.0/24",
            "mtu": 1450,
        })
    };
    json!({"nodeName": name, "interfaces": ports.iter().enumerate().map(interface).collect::<Value>()})
}

pub fn mac(port: u8) -> String {
    format!("fa:16:3e:00:00:{port:02x}")
}

/// The given field of each element.
pub fn each(list: &Value, field: &str) -> Value {
    list.as_array()
        .unwrap_or_else(|| panic!("not a list: {list}"))
        .iter()
        .map(|item| item[field].clone())
        .collect()
}

pub struct Certificate {
    pub pem: String,
    pub key: String,
}

impl Certificate {
    pub fn new() -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        Self {
            pem: made.cert.pem(),
            key: made.signing_key.serialize_pem(),
        }
    }
}

#[allow(deprecated, reason = "the same provider as in the binary")]
fn use_ring() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub fn client(trusted_pem: &str) -> reqwest::Client {
    use_ring();
    let roots = reqwest::Certificate::from_pem_bundle(trusted_pem.as_bytes()).unwrap();
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only(roots)
        .timeout(PATIENCE)
        .build()
        .unwrap()
}

/// Serves HTTPS until the test ends, and returns the base URL and the certificate.
pub async fn serve(routes: Router) -> (String, String) {
    use_ring();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let Certificate { pem, key } = Certificate::new();
    let tls = RustlsConfig::from_pem(pem.clone().into(), key.into())
        .await
        .unwrap();
    tokio::spawn(
        axum_server::from_tcp_rustls(listener, tls)
            .unwrap()
            .serve(routes.into_make_service()),
    );
    (url, pem)
}

pub fn kubeconfig(server: &str, trusted_pem: &str, token: &str, namespace: &str) -> String {
    let authority = k8s_openapi::ByteString(trusted_pem.into());
    let config = json!({
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}],
        "clusters": [{"name": "test", "cluster": {"server": server, "certificate-authority-data": authority}}],
        "users": [{"name": "test", "user": {"token": token}}],
    });
    config.to_string()
}
