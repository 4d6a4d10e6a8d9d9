//! A long-running process with a log, which is killed when the test is over.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};

use serde_json::Value;

use super::lake::Lake;
use super::{eventually, unique};

pub struct Process {
    pub process: Child,
    log: PathBuf,
}

impl Process {
    pub fn start(lake: &Lake, mut command: Command) -> Self {
        let log = lake.path(&unique("log"));
        command.stderr(std::fs::File::create(&log).unwrap());
        Self {
            process: command.spawn().unwrap(),
            log,
        }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub fn await_log(&self, part: &str) -> Value {
        let find = || {
            self.log()
                .lines()
                .filter(|line| line.contains(part))
                .find_map(|line| serde_json::from_str(line).ok())
        };
        eventually(&format!("the log has {part:?}"), || find().is_some());
        find().unwrap()
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("kill")
                .args(["-s", name, &self.process.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
    }

    #[track_caller]
    pub fn await_exit(&mut self) -> ExitStatus {
        eventually("the process exits", || self.process.try_wait().unwrap().is_some());
        self.process.wait().unwrap()
    }

    #[track_caller]
    pub fn terminate(&mut self) {
        self.signal("TERM");
        assert!(self.await_exit().success());
    }

    /// The most memory that it has held so far.
    #[allow(dead_code, reason = "the benchmarks use it")]
    pub fn peak_mebibytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))
            .unwrap();
        line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() / 1024
    }

    /// The status code and the body.
    pub fn get(&self, path: &str) -> (u16, String) {
        http_get(
            self.await_log("serving probes")["address"].as_str().unwrap(),
            path,
        )
    }

    pub fn metric(&self, series: &str) -> f64 {
        let (_, text) = self.get("/metrics");
        let value = text
            .lines()
            .find_map(|line| line.strip_prefix(&format!("ocp_usage_{series} ")));
        value
            .unwrap_or_else(|| panic!("no {series} in:\n{text}"))
            .parse()
            .unwrap()
    }
}

pub fn http_get(address: &str, path: &str) -> (u16, String) {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    (
        response[9..12].parse().unwrap(),
        response.split_once("\r\n\r\n").unwrap().1.to_owned(),
    )
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.process.kill());
        drop(self.process.wait());
        if std::thread::panicking() {
            let log = self.log();
            let earlier_lines = log.lines().count().saturating_sub(30);
            for line in log.lines().skip(earlier_lines) {
                eprintln!("{line}");
            }
        }
    }
}
