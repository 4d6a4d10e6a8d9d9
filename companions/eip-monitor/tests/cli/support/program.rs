//! Runs the program with nothing of the environment, so that it can reach no real cluster or cloud.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::Value;

/// Only bounds a test that has already failed.
pub const PATIENCE: Duration = Duration::from_secs(180);

pub fn eip_monitor(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_eip-monitor"));
    command
        .env_clear()
        .env("HOME", "/nonexistent")
        .args(arguments.split_whitespace());
    command
}

pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn with_code(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "stdout:\n{}\nstderr:\n{}",
            self.stdout, self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{}\n{}", self.stdout, self.stderr))
    }
}

pub trait Run {
    fn finish(&mut self) -> Finished;
    fn start(&mut self) -> Running;
}

impl Run for Command {
    fn finish(&mut self) -> Finished {
        let output = self.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Finished {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    fn start(&mut self) -> Running {
        let mut child = self
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, lines) = mpsc::channel();
        let streams: [Box<dyn Read + Send>; 2] = [
            Box::new(child.stdout.take().unwrap()),
            Box::new(child.stderr.take().unwrap()),
        ];
        for stream in streams {
            let sender = sender.clone();
            let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
            std::thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
        }
        Running { child, lines }
    }
}

pub struct Running {
    child: Child,
    lines: Receiver<String>,
}

impl Running {
    /// The next line, on either stream, that contains `part`.
    #[track_caller]
    pub fn wait_for(&self, part: &str) -> String {
        let deadline = Instant::now() + PATIENCE;
        let mut seen = String::new();
        while let Some(Ok(line)) = deadline
            .checked_duration_since(Instant::now())
            .map(|left| self.lines.recv_timeout(left))
        {
            if line.contains(part) {
                return line;
            }
            seen += &(line + "\n");
        }
        panic!("never printed {part:?}, only:\n{seen}")
    }

    /// The address at which a monitor serves `/metrics`.
    pub fn metrics_address(&self) -> String {
        let announcement = self.wait_for("serving");
        announcement
            .trim_start_matches("serving http://")
            .trim_end_matches("/metrics")
            .to_owned()
    }

    pub fn exit_code(mut self) -> Option<i32> {
        super::wait_until("the program ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    pub fn stop_with(mut self, signal: &str) -> Option<i32> {
        let kill = format!("kill -s {signal} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
