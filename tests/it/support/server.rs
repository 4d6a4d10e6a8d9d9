//! `serve` as a process, and its clients.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::http::{Request, form_of};
use super::lake::Lake;
use super::process::Process;
use super::{eventually, unique};

pub const UPLOAD: &str = "/api/ingress/v1/upload";
pub const PAYLOAD_TYPE: &str = "application/vnd.redhat.hccm.tar+tgz";

#[derive(Clone)]
pub struct Client {
    pub id: String,
    pub secret: String,
}

impl Lake {
    pub fn client(&self, role: &str, options: &[&str]) -> Client {
        let name = unique(role);
        let arguments = [&["client", "add", &name, "--role", role, "--json"], options].concat();
        let added = self.run(&arguments).exits(0).json();
        Client {
            id: added["client_id"].as_str().unwrap().to_owned(),
            secret: added["client_secret"].as_str().unwrap().to_owned(),
        }
    }

    pub fn serve(&self, options: &[&str]) -> Server {
        Server::start(self, self.command(&[&["serve"], options].concat()))
    }

    #[track_caller]
    pub fn await_empty_inbox(&self) {
        eventually("the inbox is empty", || self.status()["waiting_uploads"] == 0);
    }
}

impl Request {
    pub fn by(self, client: &Client) -> Self {
        self.basic(&client.id, &client.secret)
    }
}

pub struct Server {
    pub process: Process,
    pub address: String,
    stdout: PathBuf,
}

impl Server {
    /// Settings go through the environment, so that a test's own options win.
    pub fn start(lake: &Lake, mut command: Command) -> Self {
        let stdout = lake.path(&unique("stdout"));
        command
            .env("OCP_USAGE_LISTEN", "127.0.0.1:0")
            .env("OCP_USAGE_METRICS_LISTEN", "127.0.0.1:0")
            .env("OCP_USAGE_RETRY_DELAY", "20ms")
            .env("OCP_USAGE_SWEEP_INTERVAL", "500ms")
            .stdout(std::fs::File::create(&stdout).unwrap());
        let mut server = Self {
            process: Process::start(lake, command),
            address: String::new(),
            stdout,
        };
        server.address = server.await_printed("http://");
        server
    }

    pub fn printed(&self) -> String {
        std::fs::read_to_string(&self.stdout).unwrap()
    }

    /// What follows `start` on its line of standard output.
    #[track_caller]
    pub fn await_printed(&self, start: &str) -> String {
        let find = || Some(self.printed().split_once(start)?.1.split_once('\n')?.0.to_owned());
        eventually(&format!("{start} is printed"), || find().is_some());
        find().unwrap()
    }

    /// The most memory that it has held so far.
    #[allow(dead_code, reason = "the benchmarks use it")]
    pub fn peak_mebibytes(&self) -> u64 {
        self.process.peak_mebibytes()
    }

    pub fn proxy_address(&self) -> String {
        self.process.await_log("serving the proxy")["address"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn get(&self, path: &str) -> Request {
        Request::new("GET", &self.address, path)
    }

    pub fn post(&self, path: &str) -> Request {
        Request::new("POST", &self.address, path)
    }

    pub fn upload(&self, payload: &[u8]) -> Request {
        self.post(UPLOAD)
            .multipart(form_of("file", PAYLOAD_TYPE, payload))
    }

    pub fn token_request(&self, client: &Client) -> Request {
        self.post("/token").form(&[
            ("client_id", &client.id),
            ("client_secret", &client.secret),
            ("grant_type", "client_credentials"),
            ("scope", "api.console"),
        ])
    }

    #[track_caller]
    pub fn token(&self, client: &Client) -> String {
        let issued = self.token_request(client).send().is(200).json();
        assert!(issued["expires_in"].is_u64());
        issued["access_token"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn read(&self, client: &Client, path: &str) -> Value {
        self.get(path).by(client).send().is(200).json()
    }
}
