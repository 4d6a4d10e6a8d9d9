//! The `multinic` binary, run with an empty environment.

use std::fs::{self, File};
use std::process::{Child, Command, ExitStatus, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::{client, eventually};

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub async fn run(args: &[&str]) -> Finished {
    let mut process = Process::spawn(args);
    Finished {
        code: process.exit().await.code(),
        stdout: process.stdout(),
        stderr: process.stderr(),
    }
}

pub struct Process {
    child: Child,
    output: TempDir,
}

impl Process {
    fn spawn(args: &[&str]) -> Self {
        let output = TempDir::new().unwrap();
        let file = |name| File::create(output.path().join(name)).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_multinic"));
        command.args(args).env_clear().env("HOME", output.path());
        let child = command
            .stdin(Stdio::null())
            .stdout(file("stdout"))
            .stderr(file("stderr"))
            .spawn()
            .unwrap();
        Self { child, output }
    }

    /// Starts a server, with its most detailed log, and waits until it is ready.
    pub async fn serve(args: &[&str]) -> Self {
        let telemetry = [
            "--probe-listen=127.0.0.1:0",
            "--log-format=json",
            "--log-level=trace",
        ];
        let mut process = Self::spawn(&[args, &telemetry].concat());
        eventually("the server to listen", async || {
            assert_eq!(process.child.try_wait().unwrap(), None, "the server ended");
            process.address("probes")
        })
        .await;
        eventually("readiness", async || {
            process.probe("readyz").await.status().is_success().then_some(())
        })
        .await;
        process
    }

    pub fn address(&self, server: &str) -> Option<String> {
        let line = json_lines(&self.stderr())
            .into_iter()
            .find(|line| line["server"] == server)?;
        line["address"].as_str().map(str::to_owned)
    }

    pub async fn probe(&self, path: &str) -> reqwest::Response {
        client("")
            .get(format!("http://{}/{path}", self.address("probes").unwrap()))
            .send()
            .await
            .unwrap()
    }

    /// The sum of the series that start with `prefix`.
    pub async fn metric(&self, prefix: &str) -> u64 {
        let text = self.probe("metrics").await.text().await.unwrap();
        let series = text.lines().filter(|line| line.starts_with(prefix));
        series
            .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap())
            .sum()
    }

    pub async fn wait_for_metric(&self, prefix: &str, at_least: u64) {
        eventually(prefix, async || {
            (self.metric(prefix).await >= at_least).then_some(())
        })
        .await;
    }

    pub fn stdout(&self) -> String {
        fs::read_to_string(self.output.path().join("stdout")).unwrap()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path().join("stderr")).unwrap()).into_owned()
    }

    pub fn signal(&self, name: &str) {
        let command = format!("kill -{name} {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &command])
                .status()
                .unwrap()
                .success()
        );
    }

    pub async fn exit(&mut self) -> ExitStatus {
        eventually("the process to end", async || self.child.try_wait().unwrap()).await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let log = self.stderr();
            let lines: Vec<_> = log.lines().collect();
            eprintln!(
                "The log ends with:\n{}",
                lines[lines.len().saturating_sub(15)..].join("\n")
            );
        }
    }
}

/// A line that is still being written is left out.
pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect()
}
