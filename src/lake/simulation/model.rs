//! Random histories, and the tables that they should end in. Shares no logic with the lake.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use fastrand::Rng;
use uuid::Uuid;

use crate::base::ids::Digest;

/// Six hours are counted from here, three a day, so that they span two days and two months.
pub const DAYS: [&str; 2] = ["2026-05-31", "2026-06-01"];
pub const REQUEST: u64 = 5000;

#[derive(Debug, Clone)]
pub struct Row {
    pub hour: usize,
    pub pod: u8,
    /// Unique in a history. Its thousands are its manifest's number.
    pub usage: u64,
    pub is_bad: bool,
}

#[derive(Debug, Clone)]
pub struct File {
    pub name: String,
    pub rows: Vec<Row>,
}

impl File {
    pub fn csv(&self) -> String {
        let mut text =
            "report_period_start,report_period_end,interval_start,interval_end,node,namespace,pod,\
            pod_usage_cpu_core_seconds,pod_request_cpu_core_seconds,pod_limit_cpu_core_seconds,\
            pod_usage_memory_byte_seconds,pod_request_memory_byte_seconds,pod_limit_memory_byte_seconds,\
            node_capacity_cpu_cores,node_capacity_cpu_core_seconds,node_capacity_memory_bytes,\
            node_capacity_memory_byte_seconds,pod_labels\n"
                .to_owned();
        for Row {
            hour,
            pod,
            usage,
            is_bad,
        } in &self.rows
        {
            let time = format!("{}T{:02}:00:00Z", DAYS[hour / 3], hour % 3);
            let sign = if *is_bad { "-" } else { "" };
            text += &format!(
                "2026-05-01,2026-07-01,{time},{time},n,ns,p{pod},{sign}{usage},{REQUEST},0,0,0,0,64,230400,1,3600,\n"
            );
        }
        text
    }
}

#[derive(Debug, Clone)]
pub struct Tarball {
    pub manifest: u64,
    pub packaged: u8,
    pub listed: Vec<String>,
    pub files: Vec<File>,
}

pub fn manifest_uuid(number: u64) -> Uuid {
    Uuid::from_u128(number.into())
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Job {
    Deliver(usize),
    Forget(u64),
    PruneMay,
    SwitchToMax,
    /// One unit of money for each core-second of usage.
    SetPrices,
    Sweep,
}

#[derive(Debug, Default)]
pub struct History {
    pub tarballs: Vec<Tarball>,
    pub jobs: Vec<Job>,
}

impl History {
    /// Adds a manifest with one tarball for each range of hours.
    pub fn upload(&mut self, manifest: u64, parts: &[Range<usize>]) {
        let listed: Vec<String> = (0..parts.len()).map(|part| format!("{part}.csv")).collect();
        for (name, hours) in listed.iter().zip(parts) {
            let rows = hours.clone().map(|hour| Row {
                hour,
                pod: 0,
                usage: manifest * 1000 + hour as u64,
                is_bad: false,
            });
            let files = vec![File {
                name: name.clone(),
                rows: rows.collect(),
            }];
            self.add(Tarball {
                manifest,
                packaged: manifest as u8,
                listed: listed.clone(),
                files,
            });
        }
    }

    fn add(&mut self, tarball: Tarball) {
        self.jobs.push(Job::Deliver(self.tarballs.len()));
        self.tarballs.push(tarball);
    }

    pub fn random(random: &mut Rng) -> Self {
        let mut history = Self::default();
        let manifests = random.u64(2..=4);
        for manifest in 3..3 + manifests {
            history.add_random_manifest(manifest, random);
        }
        for _ in 0..random.usize(0..=2) {
            history
                .jobs
                .push(Job::Deliver(random.usize(..history.tarballs.len())));
        }
        let chores = [
            Job::Forget(random.u64(3..3 + manifests)),
            Job::PruneMay,
            Job::SwitchToMax,
            Job::SetPrices,
            Job::Sweep,
        ];
        for chore in chores {
            if random.u8(..4) == 0 {
                history.jobs.push(chore);
            }
        }
        history
    }

    fn add_random_manifest(&mut self, manifest: u64, random: &mut Rng) {
        let first = random.usize(0..5);
        let cells = (first..random.usize(first + 1..=6)).flat_map(|hour| [(hour, 0), (hour, 1)]);
        let row = |(usage, (hour, pod))| Row {
            hour,
            pod,
            usage,
            is_bad: random.u8(..16) == 0,
        };
        let mut rows: Vec<Row> = (manifest * 1000..).zip(cells).map(row).collect();
        if random.u8(..4) == 0 {
            random.shuffle(&mut rows);
        }
        let cut = rows.chunks(rows.len().div_ceil(random.usize(1..=3))).enumerate();
        let files: Vec<File> = cut
            .map(|(part, rows)| File {
                name: format!("{part}.csv"),
                rows: rows.to_vec(),
            })
            .collect();
        let listed: Vec<String> = files.iter().map(|file| file.name.clone()).collect();
        let packaged = random.u8(..3);
        let tarball = |files: &[File]| Tarball {
            manifest,
            packaged,
            listed: listed.clone(),
            files: files.to_vec(),
        };
        for (part, files) in files.chunks(if random.u8(..3) == 0 { 3 } else { 1 }).enumerate() {
            let never_arrives = part > 0 && random.u8(..5) == 0;
            if !never_arrives {
                self.add(tarball(files));
            }
        }
        if random.u8(..6) == 0 {
            let row = Row {
                hour: random.usize(0..6),
                pod: 2,
                usage: manifest * 1000 + 999,
                is_bad: false,
            };
            self.add(tarball(&[File {
                name: listed[0].clone(),
                rows: vec![row],
            }]));
        }
    }

    /// The rows that the hourly table should hold.
    pub fn expected(&self) -> Vec<Row> {
        let mut received: BTreeMap<u64, BTreeMap<&str, Vec<&File>>> = BTreeMap::new();
        for tarball in self
            .tarballs
            .iter()
            .filter(|tarball| !self.jobs.contains(&Job::Forget(tarball.manifest)))
        {
            for file in &tarball.files {
                received
                    .entry(tarball.manifest)
                    .or_default()
                    .entry(&file.name)
                    .or_default()
                    .push(file);
            }
        }
        let first_hour = if self.jobs.contains(&Job::PruneMay) { 3 } else { 0 };
        let winners = (first_hour..6).filter_map(|hour| {
            let offers = received.iter().map(|(&manifest, files)| {
                let tarball = self
                    .tarballs
                    .iter()
                    .find(|tarball| tarball.manifest == manifest)
                    .unwrap();
                let counted = files
                    .values()
                    .map(|contents| contents.iter().min_by_key(|file| precedence(file)).unwrap());
                let (bad, good): (Vec<&Row>, Vec<&Row>) = counted
                    .flat_map(|file| &file.rows)
                    .filter(|row| row.hour == hour)
                    .partition(|row| row.is_bad);
                (
                    (
                        files.len() == tarball.listed.len(),
                        bad.is_empty(),
                        tarball.packaged,
                        manifest,
                    ),
                    good,
                )
            });
            offers
                .filter(|(_, rows)| !rows.is_empty())
                .max_by_key(|(rank, _)| *rank)
        });
        winners.flat_map(|(_, rows)| rows).cloned().collect()
    }

    pub fn effective(&self, usage: u64) -> u64 {
        if self.jobs.contains(&Job::SwitchToMax) {
            usage.max(REQUEST)
        } else {
            usage.min(REQUEST)
        }
    }

    pub fn rows_received(&self) -> u64 {
        let files = self.tarballs.iter().flat_map(|tarball| &tarball.files);
        files
            .flat_map(|file| &file.rows)
            .map(|row| row.usage)
            .collect::<BTreeSet<_>>()
            .len() as u64
    }
}

fn precedence(file: &File) -> (bool, bool, Digest) {
    (
        file.rows.iter().any(|row| row.is_bad),
        file.rows.iter().all(|row| row.is_bad),
        Digest::of(file.csv()),
    )
}
