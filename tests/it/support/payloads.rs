//! Small payloads whose rows say which upload they came from.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

pub const POD_HEADER: &str = "report_period_start,report_period_end,interval_start,interval_end,node,namespace,pod,\
    pod_usage_cpu_core_seconds,pod_request_cpu_core_seconds,pod_limit_cpu_core_seconds,pod_usage_memory_byte_seconds,\
    pod_request_memory_byte_seconds,pod_limit_memory_byte_seconds,node_capacity_cpu_cores,node_capacity_cpu_core_seconds,\
    node_capacity_memory_bytes,node_capacity_memory_byte_seconds,node_role,resource_id,pod_labels";

/// Hours are counted from midnight on 30 May 2026, so hour 48 begins June.
pub const FIRST_MILLIS: i64 = 1_780_099_200_000;

pub fn time(hour: i64, seconds: i64) -> chrono::NaiveDateTime {
    chrono::DateTime::from_timestamp_millis(FIRST_MILLIS + (hour * 3600 + seconds) * 1000)
        .unwrap()
        .naive_utc()
}

pub fn period(hour: i64) -> String {
    format!(
        "2026-05-01 00:00:00 +0000 UTC,2026-06-01 00:00:00 +0000 UTC,{} +0000 UTC,{} +0000 UTC",
        time(hour, 0),
        time(hour, 3599)
    )
}

/// A row whose CPU usage is `mark`, against a request of 50.
pub fn pod_row(hour: i64, pod: &str, mark: impl std::fmt::Display) -> String {
    format!(
        "{},node-a,shop,{pod},{mark},50.000000,,1024.5,2048,,4,14400,8589934592,30923764531200,worker,i-aaa,label_app:{pod}\n",
        period(hour)
    )
}

pub fn pod_csv(rows: impl IntoIterator<Item = String>) -> String {
    format!("{POD_HEADER}\n{}", rows.into_iter().collect::<String>())
}

pub fn manifest_uuid(number: u32) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

#[derive(Clone)]
pub struct Upload {
    number: u32,
    pub manifest: Value,
    pub files: Vec<(String, Vec<u8>)>,
}

impl Upload {
    /// A higher number is packaged later.
    pub fn new(number: u32) -> Self {
        let date = time(100, number.into()).and_utc();
        let manifest = json!({"uuid": manifest_uuid(number), "cluster_id": "cluster-a", "date": date, "files": [], "daily_reports": true});
        Self {
            number,
            manifest,
            files: Vec::new(),
        }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.manifest[key] = value.into();
        self
    }

    pub fn file(mut self, content: impl Into<Vec<u8>>) -> Self {
        let name = format!("report.{}.csv", self.files.len());
        self.manifest["files"]
            .as_array_mut()
            .unwrap()
            .push(name.clone().into());
        self.files.push((name, content.into()));
        self
    }

    /// A pod report with one row an hour, marked with this upload's number.
    pub fn hours(self, hours: impl IntoIterator<Item = i64>) -> Self {
        let number = self.number;
        self.file(pod_csv(
            hours.into_iter().map(|hour| pod_row(hour, "web", number)),
        ))
    }

    pub fn node_hours(self, hours: impl IntoIterator<Item = i64>) -> Self {
        let rows: String = hours
            .into_iter()
            .map(|hour| format!("{},node-a,label_upload:{}\n", period(hour), self.number))
            .collect();
        self.file(format!(
            "report_period_start,report_period_end,interval_start,interval_end,node,node_labels\n{rows}"
        ))
    }

    pub fn members(&self) -> Vec<(String, Vec<u8>)> {
        self.files
            .iter()
            .cloned()
            .chain([("manifest.json".to_owned(), self.manifest.to_string().into_bytes())])
            .collect()
    }

    pub fn bytes(&self) -> Vec<u8> {
        gzip(&tar(&self.members()))
    }

    /// The part of a split payload that carries one file.
    pub fn part(&self, index: usize) -> Vec<u8> {
        Self {
            files: vec![self.files[index].clone()],
            ..self.clone()
        }
        .bytes()
    }
}

/// Writes the name as it is, which the builder's own setter would refuse for some.
pub fn tar_header(name: &str, size: u64, kind: tar::EntryType) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_size(size);
    header.set_mode(0o644);
    header.set_entry_type(kind);
    header.set_cksum();
    header
}

pub fn tar(members: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let kind = if name.ends_with('/') {
            tar::EntryType::Directory
        } else {
            tar::EntryType::Regular
        };
        builder
            .append(&tar_header(name, content.len() as u64, kind), &content[..])
            .unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The hour and mark of the rows that some uploads should leave.
pub fn marks<H: IntoIterator<Item = i64>>(parts: impl IntoIterator<Item = (H, u32)>) -> Vec<(i64, u32)> {
    let mut rows: Vec<_> = parts
        .into_iter()
        .flat_map(|(hours, mark)| hours.into_iter().map(move |hour| (hour, mark)))
        .collect();
    rows.sort_unstable();
    rows
}
