//! The middle API's own duties, in front of clusters that give every request the same answer.

use axum::Router;
use reqwest::StatusCode;
use serde_json::{Value, json};

use crate::support::middle_api::{CONFIG, EAST_TOKEN, Folder, MiddleApi, ROUTE, WEST_TOKEN, send};
use crate::support::process::{Process, run};
use crate::support::{Certificate, client, each, eventually, kubeconfig, node, serve};

async fn cluster_answering(status: StatusCode) -> String {
    let (url, certificate) = serve(Router::new().fallback(async move || status)).await;
    kubeconfig(&url, &certificate, "cluster-token", "default")
}

/// `east` is unavailable, and `west` forbids everything.
async fn start() -> MiddleApi {
    let east = cluster_answering(StatusCode::SERVICE_UNAVAILABLE).await;
    MiddleApi::start(&east, &cluster_answering(StatusCode::FORBIDDEN).await).await
}

fn batch() -> Value {
    json!([node("n1", &[1])])
}

#[tokio::test]
async fn wrong_token_other_providers_token_and_unknown_provider_get_401_403_and_404() {
    let api = start().await;
    for (token, provider, expected) in [
        ("wrong-token-0123456789", "east", 401),
        (WEST_TOKEN, "east", 403),
        (EAST_TOKEN, "north", 404),
        ("wrong-token-0123456789", "north", 401),
        (EAST_TOKEN, WEST_TOKEN, 404),
    ] {
        assert_eq!(
            send(api.request(token, provider).json(&batch())).await.0,
            expected,
            "{token} {provider}"
        );
    }
    let anonymous = api
        .client
        .post(format!("{}{ROUTE}/plan", api.url))
        .json(&batch())
        .send()
        .await
        .unwrap();
    assert_eq!(anonymous.status(), 401);
    assert_eq!(anonymous.headers()["www-authenticate"], "Bearer");

    let forbidden = &api.audit()[1];
    assert_eq!(
        [&forbidden["client"], &forbidden["provider"], &forbidden["code"]],
        ["west-operator", "east", "FORBIDDEN"]
    );
    assert_eq!(each(&api.audit(), "status"), json!(vec!["refused"; 6]));
    assert_eq!(
        api.process
            .metric(r#"multinic_api_requests_total{status="401"}"#)
            .await,
        3
    );
    assert!(!(api.process.stdout() + &api.process.stderr()).contains("token-0123456789"));
}

#[tokio::test]
async fn read_is_guarded_like_a_batch_and_names_its_failure() {
    let api = start().await;
    for (token, provider, query, expected_status, code) in [
        ("wrong-token-0123456789", "east", "", 401, "UNAUTHENTICATED"),
        (WEST_TOKEN, "east", "", 403, "FORBIDDEN"),
        (EAST_TOKEN, "north", "", 404, "UNKNOWN_PROVIDER"),
        (EAST_TOKEN, "east", "nodename=n1", 400, "BAD_REQUEST"),
        (EAST_TOKEN, "east", "nodeName=a/b", 400, "BAD_REQUEST"),
        (EAST_TOKEN, "east", "nodeName=n1", 503, "CLUSTER_UNAVAILABLE"),
        (WEST_TOKEN, "west", "nodeName=n1", 502, "CLUSTER_REJECTED"),
    ] {
        let (status, refusal) = send(api.read(token, provider, query)).await;
        assert_eq!(status, expected_status, "{refusal}");
        assert_eq!(refusal["code"], code);
    }
    assert_eq!(each(&api.audit(), "status"), json!(vec!["refused"; 7]));
    assert_eq!(api.process.metric("multinic_api_reads_total").await, 7);
    assert_eq!(api.process.metric("multinic_api_requests_total").await, 0);
}

#[tokio::test]
async fn provider_header_selects_the_cluster() {
    let api = start().await;
    for (token, provider, code) in [
        (EAST_TOKEN, "east", "CLUSTER_UNAVAILABLE"),
        (WEST_TOKEN, "west", "CLUSTER_REJECTED"),
    ] {
        let (status, report) = send(api.request(token, provider).json(&batch())).await;
        assert_eq!(
            (status, each(&report["errors"], "code")),
            (StatusCode::OK, json!([code]))
        );
    }
}

#[tokio::test]
async fn cluster_that_drops_fields_is_pointed_out() {
    let object = json!({
        "metadata": {"name": "n1", "resourceVersion": "7"},
        "spec": {"nodeName": "n1", "interfaces": [{"macAddress": "fa:16:3e:00:00:01"}]},
    });
    let (url, certificate) = serve(Router::new().fallback(async move || axum::Json(object))).await;
    let outdated = kubeconfig(&url, &certificate, "cluster-token", "default");
    let report = MiddleApi::start(&outdated, &outdated).await.apply(batch()).await;
    let expected = "unchanged; warning: the cluster did not store the whole spec; is its CRD up to date?";
    assert_eq!(report["results"][0]["message"], expected);
}

#[tokio::test]
async fn malformed_request_gets_400_with_its_cause() {
    let api = start().await;
    let with_body = |body: &str| {
        api.request(EAST_TOKEN, "east")
            .header("content-type", "application/json")
            .body(body.to_owned())
    };
    for (request, expected) in [
        (with_body("[{"), "the body is not JSON"),
        (with_body(&"[".repeat(100_000)), "the body is not JSON"),
        (with_body("{}"), "the body must be an array of objects"),
        (with_body("[{}, 1]"), "the body must be an array of objects"),
        (with_body("[]"), "the array is empty"),
        (
            with_body("[{}]").header("x-provider-id", "west"),
            "one x-provider-id header is required",
        ),
        (
            api.request(EAST_TOKEN, "").json(&batch()),
            "one x-provider-id header is required",
        ),
        (
            api.request(EAST_TOKEN, "east").body("[{}]"),
            "content-type must be application/json",
        ),
    ] {
        let (status, refusal) = send(request).await;
        assert_eq!(status, 400, "{refusal}");
        assert!(
            refusal["message"].as_str().unwrap().starts_with(expected),
            "{refusal}"
        );
    }
}

#[tokio::test]
async fn batch_beyond_a_limit_gets_413() {
    let api = start().await;
    let padded = |length: usize| format!("[{{}}{}]", " ".repeat(length - 4));
    let empty_nodes = |count| json!(vec![json!({}); count]).to_string();
    for (body, expected) in [
        (padded(4 << 20), 200),
        (padded((4 << 20) + 1), 413),
        (empty_nodes(5001), 413),
    ] {
        let request = api
            .request(EAST_TOKEN, "east")
            .header("content-type", "application/json; charset=utf-8");
        assert_eq!(send(request.body(body)).await.0, expected);
    }
}

#[tokio::test]
async fn refusal_reaches_a_caller_who_is_still_sending() {
    let api = start().await;
    for (token, expected) in [(WEST_TOKEN, 403), (EAST_TOKEN, 413)] {
        let request = api
            .request(token, "east")
            .header("content-type", "application/json");
        assert_eq!(send(request.body(" ".repeat(12 << 20))).await.0, expected);
    }
}

#[tokio::test]
async fn node_name_cannot_forge_an_audit_line() {
    let api = start().await;
    let name = "n1\"}\n{\"status\":\"created\"}\u{9b}2J";
    assert_eq!(
        api.apply(json!([node(name, &[1])])).await["errors"][0]["nodeName"],
        name
    );
    assert_eq!(each(&api.audit(), "status"), json!(["failed"]));
    assert!(!api.process.stdout().trim_end().contains(char::is_control));
}

#[tokio::test]
async fn rotated_token_and_certificate_are_picked_up_and_a_broken_file_is_not() {
    let mut api = start().await;
    api.folder.write("config.yaml", "clients: [");
    api.process
        .wait_for_metric("multinic_api_reload_failing", 1)
        .await;
    assert_eq!(send(api.request(EAST_TOKEN, "east").json(&batch())).await.0, 200);

    let token = "rotated-token-0123456789";
    let certificate = Certificate::new();
    api.folder.write("east.token", token);
    api.folder.write("tls.crt", &certificate.pem);
    api.folder.write("tls.key", &certificate.key);
    api.folder.write("config.yaml", CONFIG);
    api.client = client(&certificate.pem);
    eventually("the new token and certificate", async || {
        api.request(token, "east")
            .json(&batch())
            .send()
            .await
            .ok()
            .filter(|reply| reply.status() == 200)
    })
    .await;
    assert_eq!(send(api.request(EAST_TOKEN, "east").json(&batch())).await.0, 401);
}

#[tokio::test]
async fn plaintext_server_publishes_its_openapi_document_and_stops_cleanly() {
    let cluster = cluster_answering(StatusCode::FORBIDDEN).await;
    let folder = Folder::for_api(&cluster, &cluster, &Certificate::new());
    let config = folder.path("config.yaml");
    let mut api = Process::serve(&["api", "--listen=127.0.0.1:0", "--plaintext", "--config", &config]).await;
    let url = format!("http://{}/openapi.yaml", api.address("API").unwrap());
    let served = client("").get(url).send().await.unwrap().text().await.unwrap();
    assert!(served.starts_with("openapi: 3.1"));
    assert_eq!(served, run(&["openapi"]).await.stdout);
    assert_eq!(api.probe("healthz").await.status(), 200);
    api.signal("TERM");
    assert_eq!(api.exit().await.code(), Some(0));
}
