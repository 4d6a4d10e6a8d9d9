//! Trino behind a gateway that sometimes cannot reach it.

use std::sync::{Arc, Mutex};

use axum::http::{Method, StatusCode};
use serde_json::json;

use crate::support::block_on;
use crate::support::lake::{Lake, Ran};

/// Runs `doctor` against a gateway that answers with these statuses in turn, and then with the last for ever.
/// Also returns the methods of the requests that it got.
fn doctor_through_gateway(statuses: &'static [u16]) -> (Ran, Vec<Method>) {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = requests.clone();
    let answer = move |method: Method, body: String| async move {
        let page = if method == Method::POST {
            assert!(body.starts_with("SHOW SCHEMAS"), "{body}");
            json!({"nextUri": "http://127.0.0.1:1/v1/statement/1"})
        } else {
            json!({"data": [["default"]]})
        };
        let mut seen = seen.lock().unwrap();
        let status = statuses[seen.len().min(statuses.len() - 1)];
        seen.push(method);
        (StatusCode::from_u16(status).unwrap(), page.to_string())
    };
    let ran = block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        let doctor = move || Lake::new().run(&["doctor", "--trino", &url]);
        tokio::task::spawn_blocking(doctor).await.unwrap()
    });
    let methods = requests.lock().unwrap().clone();
    (ran, methods)
}

#[test]
fn a_statement_and_its_pages_are_asked_for_again_after_502_503_and_504() {
    let (ran, methods) = doctor_through_gateway(&[502, 503, 200, 504, 200]);
    ran.exits(0).says("has the catalog");
    assert_eq!(methods, ["POST", "POST", "POST", "GET", "GET"]);
}

#[test]
fn a_lasting_outage_is_reported_and_other_failures_are_not_repeated() {
    let (ran, methods) = doctor_through_gateway(&[503]);
    ran.exits(1).says("503");
    assert_eq!(methods.len(), 7);
    let (ran, methods) = doctor_through_gateway(&[500]);
    ran.exits(1).says("500");
    assert_eq!(methods.len(), 1);
}
