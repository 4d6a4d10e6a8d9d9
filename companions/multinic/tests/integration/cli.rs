//! Commands that need no server, and refusals to start.

use serde_json::{Value, json};

use crate::support::middle_api::{CONFIG, EAST_TOKEN, Folder};
use crate::support::process::run;
use crate::support::{Certificate, each, kubeconfig};

#[tokio::test]
async fn crds_prints_both_or_the_one_asked_for() {
    let names = async |args| {
        let documents: Vec<Value> = serde_saphyr::from_multiple(&run(args).await.stdout).unwrap();
        each(&each(&documents.into(), "metadata"), "name")
    };
    let config = "openstackconfigs.multinic.example.com";
    let node = "multinicnodeconfigs.multinic.io";
    assert_eq!(names(&["crds"]).await, json!([config, node]));
    assert_eq!(names(&["crds", "multinicnodeconfig"]).await, json!([node]));
}

#[tokio::test]
async fn api_refuses_to_start_with_a_faulty_file_and_quotes_no_secret() {
    let inline_token = CONFIG.replace("tokenFile: east.token", &format!("token: {EAST_TOKEN}"));
    for (file, content, expected) in [
        (
            "config.yaml",
            "providers: []",
            "does not run without authentication",
        ),
        ("config.yaml", &inline_token, "unknown field `token`"),
        (
            "config.yaml",
            &CONFIG.replace("east.token", EAST_TOKEN),
            "cannot read the tokenFile of \"east-operator\"",
        ),
        (
            "config.yaml",
            &CONFIG.replace("[west]", "[north]"),
            "\"north\", which is not among the providers",
        ),
        (
            "config.yaml",
            &CONFIG.replace("id: west", "id: east"),
            "provider \"east\" is listed twice",
        ),
        (
            "config.yaml",
            &CONFIG.replace("id: west", "id: w\"t"),
            "must consist of letters",
        ),
        ("east.token", "\n", "must be at least 16 ASCII characters"),
        ("west.token", EAST_TOKEN, "have the same token"),
        (
            "west.kubeconfig",
            &format!("users: {EAST_TOKEN}"),
            "west.kubeconfig: not a valid kubeconfig (line 1)",
        ),
        (
            "tls.key",
            &Certificate::new().key,
            "cannot use --tls-cert with --tls-key",
        ),
    ] {
        let certificate = Certificate::new();
        let unused = kubeconfig("https://127.0.0.1:0", &certificate.pem, "token", "default");
        let folder = Folder::for_api(&unused, &unused, &certificate);
        folder.write(file, content);
        let [config, cert, key] = ["config.yaml", "tls.crt", "tls.key"].map(|name| folder.path(name));
        let ports = ["--listen=127.0.0.1:0", "--probe-listen=127.0.0.1:0"];
        let api = run(&[
            "api",
            ports[0],
            ports[1],
            "--config",
            &config,
            "--tls-cert",
            &cert,
            "--tls-key",
            &key,
        ])
        .await;
        assert_eq!(api.code, Some(1), "{}", api.stderr);
        assert!(
            api.stderr.contains(expected) && !api.stderr.contains(EAST_TOKEN),
            "{}",
            api.stderr
        );
    }
}

#[tokio::test]
async fn api_needs_tls_unless_told_otherwise() {
    let api = run(&["api", "--config=config.yaml"]).await;
    assert_eq!(api.code, Some(2));
    assert!(api.stderr.contains("--tls-cert"), "{}", api.stderr);
}

#[tokio::test]
async fn plan_names_the_mistake_in_a_file() {
    let folder = Folder::new();
    let config = |spec| format!("kind: OpenstackConfig\nmetadata: {{name: east}}\nspec: {spec}");
    for (content, expected) in [
        (
            config("{settings: {pollInterval: 5s}}"),
            "spec.settings.pollInterval: unknown field",
        ),
        (config("{vmNames: one}"), "spec.vmNames: invalid type"),
        (config("{vmNames: ["), "line 3"),
        ("kind: Secret".to_owned(), "holds no OpenstackConfig"),
    ] {
        let plan = run(&["plan", "--file", &folder.write("east.yaml", &content)]).await;
        assert_eq!(plan.code, Some(1));
        assert!(plan.stderr.contains(expected), "{}", plan.stderr);
    }
}

#[tokio::test]
async fn operator_without_a_cluster_says_so() {
    let operator = run(&["operator", "--probe-listen=127.0.0.1:0"]).await;
    assert_eq!(operator.code, Some(1));
    assert!(
        operator
            .stderr
            .contains("cannot connect to the management cluster"),
        "{}",
        operator.stderr
    );
}
