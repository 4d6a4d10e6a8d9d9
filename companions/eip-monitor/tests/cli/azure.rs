use std::os::unix::fs::symlink;
use std::process::Command;

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::example::assert_is_the_example;
use crate::support::api::Api;
use crate::support::azure::{NICS_PATH, SECRET, TOKEN, TOKEN_PATH, answer, grant, pointed_at, refusal};
use crate::support::cluster::Cluster;
use crate::support::program::Run;
use crate::support::server::{Request, Server, reply};
use crate::support::{assert_contains, directory_with, only_run, read, untimed};

const STATUS: &str = "status --format json";
const THREE_SAMPLES: &str = "monitor --infinite --samples 3 --interval 0.001";

struct Setup {
    api: Api,
    azure: Server,
}

impl Setup {
    fn new(answer: impl FnMut(&Request) -> Response + Send + 'static) -> Self {
        Self {
            api: Api::serving(Cluster::example()),
            azure: Server::start(answer),
        }
    }

    /// Signs anyone in, and leaves the NIC list to `list`.
    fn listing(mut list: impl FnMut(&Request) -> Response + Send + 'static) -> Self {
        Self::new(move |request| {
            if request.path == TOKEN_PATH {
                answer(request)
            } else {
                list(request)
            }
        })
    }

    fn command(&self, method: &str, arguments: &str) -> Command {
        pointed_at(&self.azure, method, self.api.command(arguments))
    }

    /// The logged totals of three samples.
    fn totals(&self) -> Vec<String> {
        let output = directory_with(&[]);
        self.command("service-principal", THREE_SAMPLES)
            .arg("-o")
            .arg(output.path())
            .finish()
            .with_code(0);
        let logs = only_run(&output).join("logs");
        assert_eq!(untimed(logs.join("ocp_cpic_success.log")), ["7"; 3]);
        let totals = logs.join("cluster_summary_total_azure_eips.log");
        if totals.exists() {
            untimed(totals)
        } else {
            Vec::new()
        }
    }

    fn counts(&self) -> (usize, usize) {
        (
            self.azure.requests(TOKEN_PATH).len(),
            self.azure.requests(NICS_PATH).len(),
        )
    }
}

#[track_caller]
fn assert_azure_is_unknown(command: &mut Command, cause: &str) {
    let finished = command.finish();
    let report = finished.json();
    assert_eq!(
        report["metrics"].get("cluster_summary_total_azure_eips"),
        Some(&Value::Null)
    );
    assert_eq!(report["metrics"].get("w1_azure_eips"), Some(&Value::Null));
    assert_contains(&report["reasons"], cause);
    assert!(
        ![SECRET, TOKEN]
            .iter()
            .any(|secret| finished.stdout.contains(secret) || finished.stderr.contains(secret))
    );
}

#[test]
fn a_service_principal_reads_every_page() {
    let setup = Setup::new(answer);
    assert_is_the_example(&setup.command("service-principal", STATUS).finish().json());
    let scope = format!("{}/.default", setup.azure.url);
    assert_eq!(
        json!(setup.azure.requests(TOKEN_PATH)[0].parameters),
        json!({"grant_type": "client_credentials", "client_id": "client-1", "client_secret": SECRET, "scope": scope})
    );
}

#[test]
fn a_workload_identity_sends_its_file_and_no_secret() {
    let setup = Setup::new(answer);
    let files = directory_with(&[("token", "signed.by.kubernetes\n")]);
    let mut command = setup.command("workload-identity", STATUS);
    assert_is_the_example(
        &command
            .env("AZURE_FEDERATED_TOKEN_FILE", files.path().join("token"))
            .finish()
            .json(),
    );
    let form = &setup.azure.requests(TOKEN_PATH)[0].parameters;
    assert_eq!(form["client_assertion"], "signed.by.kubernetes");
    assert_eq!(
        form["client_assertion_type"],
        "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
    );
    assert!(!form.contains_key("client_secret"));
}

#[test]
fn the_cli_login_is_asked_for_a_token_and_nothing_else_is_tried() {
    let script =
        format!(r#"echo "$@" >arguments; echo '{{"accessToken": "{TOKEN}", "expires_on": 4102444800}}'"#);
    let setup = Setup::new(answer);
    let bin = directory_with(&[("account", &script)]);
    let mut command = setup.command("cli", STATUS);
    command.env("PATH", bin.path()).current_dir(&bin);
    assert_azure_is_unknown(&mut command, "cannot run az");

    // `az account …` then runs the script `account`. A freshly written executable could be "text file busy".
    symlink("/bin/sh", bin.path().join("az")).unwrap();
    assert_is_the_example(&command.finish().json());
    let expected = format!(
        "get-access-token --output json --resource {}/ --subscription sub-1\n",
        setup.azure.url
    );
    assert_eq!(read(bin.path().join("arguments")), expected);

    std::fs::write(bin.path().join("account"), "echo run az login >&2; exit 1").unwrap();
    assert_azure_is_unknown(&mut command, "az failed: run az login");
    assert!(setup.azure.requests(TOKEN_PATH).is_empty());
}

#[test]
fn a_sample_costs_one_list_and_a_token_lasts_until_it_nears_expiry() {
    for (lifetime, sign_ins) in [(3599, 1), (30, 3)] {
        let setup = Setup::new(move |request| {
            if request.path == TOKEN_PATH {
                grant(lifetime)
            } else {
                answer(request)
            }
        });
        assert_eq!(setup.totals(), ["8"; 3]);
        assert_eq!(setup.counts(), (sign_ins, 6));
    }
}

#[test]
fn a_revoked_token_leaves_a_gap_and_is_replaced() {
    let mut revoked = true;
    let setup = Setup::listing(move |request| {
        if std::mem::take(&mut revoked) {
            refusal(401, "revoked")
        } else {
            answer(request)
        }
    });
    assert_eq!(setup.totals(), ["8"; 2]);
    assert_eq!(setup.counts(), (2, 5));
}

#[test]
fn throttling_is_obeyed() {
    let setup = Setup::listing(|_| ([("retry-after", "600")], refusal(429, "slow down")).into_response());
    assert!(setup.totals().is_empty());
    assert_eq!(setup.counts(), (1, 1));
}

#[test]
fn a_refused_sign_in_warns_and_is_never_complete() {
    let refused =
        json!({"error": "invalid_client", "error_description": "AADSTS7000215: bad secret\r\nTrace ID: 1"});
    let setup = Setup {
        api: Api::serving(Cluster::settled()),
        azure: Server::start(move |_| reply(401, refused.clone())),
    };
    let mut command = setup.command("service-principal", STATUS);
    assert_azure_is_unknown(
        &mut command,
        "cannot sign in: HTTP 401: AADSTS7000215: bad secret",
    );
    assert_eq!(command.finish().with_code(1).json()["complete"], false);
}

#[test]
fn a_failed_second_page_discards_the_first() {
    let setup = Setup::listing(|request| {
        if request.parameters.contains_key("$skiptoken") {
            refusal(500, "try later")
        } else {
            answer(request)
        }
    });
    assert_azure_is_unknown(
        &mut setup.command("service-principal", STATUS),
        "HTTP 500: try later",
    );
}

#[test]
fn links_to_other_servers_and_in_circles_are_not_followed() {
    let elsewhere = Server::start(answer);
    let link = elsewhere.url.clone();
    let location = elsewhere.url.clone();
    for (setup, cause) in [
        (
            Setup::listing(move |_| reply(200, json!({"value": [], "nextLink": link}))),
            "must not see the token",
        ),
        (
            Setup::listing(|it| reply(200, json!({"value": [], "nextLink": it.origin}))),
            "an earlier page",
        ),
        (
            Setup::new(move |_| axum::response::Redirect::temporary(&location).into_response()),
            "HTTP 307",
        ),
    ] {
        assert_azure_is_unknown(&mut setup.command("service-principal", STATUS), cause);
    }
    assert!(elsewhere.requests("").is_empty());
}

#[test]
fn incomplete_settings_name_what_is_missing() {
    let setup = Setup::new(answer);
    for variable in [
        "AZ_SUBSCRIPTION",
        "AZ_RESOURCE_GROUP",
        "AZURE_TENANT_ID",
        "AZURE_CLIENT_SECRET",
    ] {
        let finished = setup
            .command("service-principal", "status")
            .env(variable, "")
            .finish();
        assert_contains(finished.with_code(3).stdout, variable);
    }
    let finished = setup
        .command("service-principal", "status --azure-authority ftp://127.0.0.1")
        .finish();
    assert_contains(finished.with_code(3).stdout, "must use https");
    assert_contains(
        setup
            .api
            .command("status --azure-subscription s")
            .finish()
            .with_code(3)
            .stdout,
        "--azure-auth",
    );
    assert_eq!(setup.command("none", STATUS).finish().json()["azure"], "off");
    assert_eq!(setup.counts(), (0, 0));
}
