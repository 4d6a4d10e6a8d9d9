//! The real lake code as several writers, stepped one store request at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use chrono::TimeDelta;
use parquet::file::reader::SerializedFileReader;
use parquet::record::Field;
use parquet::record::reader::RowIter;
use tempfile::TempDir;
use tokio::task::JoinHandle;

use super::model::{DAYS, History, Job, Row, Tarball, manifest_uuid};
use super::roll_ups::check_roll_ups;
use super::store::{Action, Fate, Request, Sabotage, Server, lake_of};
use crate::base::error::{Error, Result};
use crate::base::memory::Meter;
use crate::base::threads::locked;
use crate::lake::operations::{self, Delivery, Retraction};
use crate::lake::scratch::Scratch;
use crate::lake::state::markers::WRITER_IS_GONE;
use crate::lake::{DatedModel, Lake, Orgs, Registered, Scope, SettingsChange, keys, read};
use crate::tables::reports::EffectiveUsage;
use crate::usage::payload::{Archive, Input, Limits, Progress, UnpackOptions, Unpacked, unpack};

pub struct World {
    pub server: Arc<Mutex<Server>>,
    sabotage: Sabotage,
    pub registered: Registered,
    pub payloads: Vec<Arc<Unpacked>>,
    writers: Vec<Writer>,
    trace: Vec<String>,
    scratch: Arc<Scratch>,
    _folder: TempDir,
}

struct Writer {
    job: Job,
    task: JoinHandle<Result<()>>,
    /// Its receipt, tombstone, floor or rule is stored.
    has_decided: bool,
}

impl World {
    pub async fn new(history: &History, sabotage: Sabotage) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let scratch = Arc::new(Scratch::create(folder.path()).unwrap());
        let server = Arc::new(Mutex::new(Server {
            is_direct: true,
            ..Server::default()
        }));
        let lake = lake_of(usize::MAX, &server, Sabotage::None, &scratch);
        operations::open_or_create(&lake, None).await.unwrap();
        let cluster_id = "simulated".parse().unwrap();
        let source = operations::register_source(&lake, &"1".parse().unwrap(), &cluster_id, None)
            .await
            .unwrap();
        locked(&server).is_direct = false;
        let payloads = history
            .tarballs
            .iter()
            .map(|tarball| Arc::new(unpack_tarball(tarball, &scratch)))
            .collect();
        let registered = Registered {
            source,
            cluster_id,
            alias: None,
        };
        Self {
            server,
            sabotage,
            registered,
            payloads,
            writers: Vec::new(),
            trace: Vec::new(),
            scratch,
            _folder: folder,
        }
    }

    /// Starts a process of its own for the job.
    pub fn start(&mut self, job: Job) -> usize {
        let lake = lake_of(self.writers.len(), &self.server, self.sabotage, &self.scratch);
        let registered = self.registered.clone();
        let payloads = self.payloads.clone();
        let task = tokio::spawn(async move {
            match job {
                Job::Deliver(index) => {
                    let delivery = Delivery {
                        source: &registered.source,
                        unpacked: &payloads[index],
                        request_id: None,
                        deferred: None,
                    };
                    operations::deliver(&lake, &delivery).await?;
                }
                Job::Forget(manifest) => {
                    operations::forget(&lake, &registered, Retraction::Manifest(manifest_uuid(manifest)))
                        .await?;
                }
                Job::PruneMay => {
                    operations::prune(&lake, &Orgs::All, "2026-06".parse().unwrap()).await?;
                }
                Job::SwitchToMax => {
                    operations::change_rule(&lake, EffectiveUsage::Max).await?;
                }
                Job::SetPrices => {
                    let model = crate::costing::pricing::parse(
                        br#"{"supplementary": {"cpu_core_usage_per_hour": 3600}}"#,
                    )
                    .unwrap();
                    let dated = DatedModel {
                        cluster: None,
                        from: None,
                        set_at: Default::default(),
                        model,
                    };
                    operations::change_settings(
                        &lake,
                        &registered.source.org_id,
                        SettingsChange::CostModel(dated),
                    )
                    .await?;
                }
                Job::Sweep => operations::recheck_all(&lake, &Orgs::All).await?,
            }
            Ok(())
        });
        self.writers.push(Writer {
            job,
            task,
            has_decided: false,
        });
        self.writers.len() - 1
    }

    /// Lets every writer run until it waits for the store. Paused time moves only when nothing else can.
    pub async fn quiesce(&self) -> Vec<Request> {
        tokio::time::sleep(Duration::from_millis(1)).await;
        let mut waiting: Vec<Request> = locked(&self.server)
            .waiting
            .iter()
            .map(|(request, _)| request.clone())
            .collect();
        waiting.sort();
        waiting
    }

    pub fn resolve(&mut self, request: &Request, fate: Fate) -> Result<(), String> {
        self.trace.push(format!(
            "{} {fate:?} {} {}",
            request.writer,
            request.is_write(),
            request.key
        ));
        let mut server = locked(&self.server);
        let position = server
            .waiting
            .iter()
            .position(|(other, _)| other == request)
            .unwrap();
        let (_, reply) = server.waiting.remove(position);
        let writer = &mut self.writers[request.writer];
        let mut answer = Err(Error::unavailable("injected".to_owned()));
        match fate {
            Fate::Fails => {}
            Fate::LandsAfterTimeout => server.waiting.push((request.clone(), None)),
            Fate::Succeeds | Fate::ReplyIsLost | Fate::WriterStops => {
                let found = server.apply(request);
                answer = if fate == Fate::ReplyIsLost {
                    answer
                } else {
                    Ok(found)
                };
                let decides = ["/manifests/", "/retractions/", "/settings/", "/lake.json"]
                    .iter()
                    .any(|part| request.key.contains(part));
                writer.has_decided |= request.is_write() && decides;
            }
        }
        if fate == Fate::WriterStops {
            writer.task.abort();
        }
        if let Some(reply) = reply {
            // A writer that was stopped no longer listens.
            let _ = reply.send(answer);
        }
        match &request.action {
            Action::Put(bytes) if request.key.contains("_line_items/") => {
                check_as_a_reader(&request.key, bytes)
            }
            _ => Ok(()),
        }
    }

    /// Serves one writer until it ends, or until all that it waits for is what `holds` names.
    pub async fn run(&mut self, writer: usize, holds: impl Fn(&Request) -> bool) -> Vec<Request> {
        loop {
            let own: Vec<Request> = self
                .quiesce()
                .await
                .into_iter()
                .filter(|request| request.writer == writer)
                .collect();
            match own.iter().find(|request| !holds(request)) {
                Some(request) => self.resolve(request, Fate::Succeeds).unwrap(),
                None => return own,
            }
        }
    }

    pub fn has_ended(&self, writer: usize) -> bool {
        self.writers[writer].task.is_finished()
    }

    pub fn has_decided(&self, writer: usize) -> bool {
        self.writers[writer].has_decided
    }

    pub fn job_of(&self, writer: usize) -> Job {
        self.writers[writer].job
    }

    /// An error that was not injected is the lake's own.
    pub async fn succeeded(&mut self, writer: usize) -> Result<bool, String> {
        match (&mut self.writers[writer].task).await {
            Ok(Ok(())) => Ok(true),
            Ok(Err(error)) if error.kind() == crate::base::error::Kind::Unavailable => Ok(false),
            Err(stopped) if stopped.is_cancelled() => Ok(false),
            other => Err(format!("{:?} ended in {other:?}", self.writers[writer].job)),
        }
    }

    pub fn pass(&self, time: TimeDelta) {
        locked(&self.server).now += time;
    }

    /// Lands the late requests, then lets one consumer sweep once, as it would anyway.
    pub async fn drain(&mut self) -> Result<(), String> {
        while let Some(request) = self.quiesce().await.first() {
            self.resolve(request, Fate::Succeeds)?;
        }
        locked(&self.server).is_direct = true;
        self.pass(WRITER_IS_GONE);
        operations::recheck_all(&self.lake(), &Orgs::All)
            .await
            .map_err(|error| error.to_string())
    }

    pub fn lake(&self) -> Lake {
        lake_of(usize::MAX, &self.server, Sabotage::None, &self.scratch)
    }

    fn table(&self, name: &str) -> Vec<(usize, BTreeMap<String, Field>)> {
        let objects = locked(&self.server).objects.clone();
        let days = DAYS.iter().enumerate().filter_map(|(index, day)| {
            Some((
                index,
                objects.get(&keys::table_object(
                    &self.registered.source,
                    name,
                    day.parse().unwrap(),
                ))?,
            ))
        });
        days.flat_map(|(day, bytes)| rows_of(bytes).into_iter().map(move |row| (day, row)))
            .collect()
    }

    pub async fn check(&self, history: &History) -> Result<(), String> {
        self.check_tables(history)?;
        check_roll_ups(&self.lake(), &self.registered).await?;
        self.check_state(history, history.expected().len() as u64).await
    }

    pub fn check_tables(&self, history: &History) -> Result<(), String> {
        let expected = history.expected();
        let mut hourly: Vec<_> = expected
            .iter()
            .map(|row| (row.hour / 3, row.pod, row.usage, history.effective(row.usage)))
            .collect();
        hourly.sort_unstable();
        let daily = hourly.chunk_by(|left, right| (left.0, left.1) == (right.0, right.1));
        let daily = daily.map(|rows| {
            (
                rows[0].0,
                rows[0].1,
                rows.iter().map(|row| row.2).sum(),
                rows.iter().map(|row| row.3).sum(),
            )
        });
        for (table, wanted) in [
            ("openshift_pod_usage_line_items_daily", daily.collect()),
            ("openshift_pod_usage_line_items", hourly),
        ] {
            let cells = |(day, row): &(usize, BTreeMap<String, Field>)| {
                let pod: u8 = row["pod"].to_string().trim_matches(['"', 'p']).parse().unwrap();
                (
                    *day,
                    pod,
                    number(row, "pod_usage_cpu_core_seconds"),
                    number(row, "pod_effective_usage_cpu_core_seconds"),
                )
            };
            let mut actual: Vec<_> = self.table(table).iter().map(cells).collect();
            actual.sort_unstable();
            if actual != wanted {
                return Err(format!(
                    "{table} differs from the model: {actual:?} instead of {wanted:?}"
                ));
            }
        }
        self.check_summaries(history, &expected)?;
        locked(&self.server).check_database()
    }

    /// By day: the project's usage and effective usage in core-seconds, and its cost.
    fn check_summaries(&self, history: &History, expected: &[Row]) -> Result<(), String> {
        let mut wanted = BTreeMap::<usize, [u64; 3]>::new();
        let mut actual = wanted.clone();
        let add = |sums: &mut [u64; 3], terms: [u64; 3]| {
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum += term;
            }
        };
        for row in expected {
            let cost = if history.jobs.contains(&Job::SetPrices) {
                row.usage
            } else {
                0
            };
            add(
                wanted.entry(row.hour / 3).or_default(),
                [row.usage, history.effective(row.usage), cost],
            );
        }
        for (day, row) in self
            .table(crate::tables::summary::NAME)
            .iter()
            .filter(|(_, row)| row["namespace"] == Field::Str("ns".to_owned()))
        {
            let read = |column: &str, factor: f64| {
                (row[column].to_string().parse().unwrap_or(0.0) * factor).round() as u64
            };
            let terms = [
                read("pod_usage_cpu_core_hours", 3600.0),
                read("pod_effective_usage_cpu_core_hours", 3600.0),
                read("cost_model_cpu_cost", 1.0),
            ];
            add(actual.entry(*day).or_default(), terms);
        }
        if actual == wanted {
            Ok(())
        } else {
            Err(format!(
                "the summary differs from the model: {actual:?} instead of {wanted:?}"
            ))
        }
    }

    async fn check_state(&self, history: &History, published: u64) -> Result<(), String> {
        let status = read::status(&self.lake(), &Scope::WHOLE_LAKE).await.unwrap();
        let rows = status.sources[0].rows;
        let accounted = rows.published + rows.superseded + rows.rejected + rows.forgotten + rows.expired;
        if (rows.read, accounted, rows.published) != (history.rows_received(), rows.read, published) {
            return Err(format!("rows are not accounted for: {rows:?}"));
        }
        let mut unwanted = vec![keys::pending()];
        for job in &history.jobs {
            match job {
                Job::Forget(manifest) => unwanted.extend([
                    format!(".{}.", manifest_uuid(*manifest)),
                    format!("kept/{}", manifest_uuid(*manifest)),
                ]),
                Job::PruneMay => unwanted.push(DAYS[0].to_owned()),
                _ => {}
            }
        }
        let server = locked(&self.server);
        let left = server
            .objects
            .keys()
            .find(|key| unwanted.iter().any(|part| key.contains(part)));
        left.map_or(Ok(()), |key| Err(format!("{key} is left behind")))
    }

    pub fn trace(self) -> Vec<String> {
        self.trace
    }
}

fn unpack_tarball(tarball: &Tarball, scratch: &Scratch) -> Unpacked {
    let input = scratch.workspace().unwrap();
    let output = scratch.workspace().unwrap().keep();
    let manifest = serde_json::json!({
        "uuid": manifest_uuid(tarball.manifest),
        "cluster_id": "simulated",
        "date": format!("2026-06-02T{:02}:00:00Z", tarball.packaged),
        "files": tarball.listed,
    });
    std::fs::write(input.path().join("manifest.json"), manifest.to_string()).unwrap();
    for file in &tarball.files {
        std::fs::write(input.path().join(&file.name), file.csv()).unwrap();
    }
    let options = UnpackOptions {
        limits: Limits::DEFAULT,
        rule: EffectiveUsage::Min,
        archive: Archive::Elsewhere,
    };
    unpack(
        &Input::Folder(input.path().to_owned()),
        &output,
        &options,
        &Progress::default(),
        &Meter::unlimited(),
    )
    .unwrap()
}

fn rows_of(bytes: &Bytes) -> Vec<BTreeMap<String, Field>> {
    let rows = RowIter::from_file_into(Box::new(SerializedFileReader::new(bytes.clone()).unwrap()));
    rows.map(|row| row.unwrap().into_columns().into_iter().collect())
        .collect()
}

fn number(row: &BTreeMap<String, Field>, column: &str) -> u64 {
    let Field::Double(value) = row[column] else {
        panic!("{column} is not a double")
    };
    value as u64
}

/// Holds for every object that is ever visible, stale ones included.
fn check_as_a_reader(key: &str, bytes: &Bytes) -> Result<(), String> {
    let mut seen = BTreeSet::new();
    let mut suppliers = BTreeMap::new();
    for row in rows_of(bytes) {
        let usage = number(&row, "pod_usage_cpu_core_seconds");
        if !seen.insert(usage)
            || *suppliers
                .entry(row["interval_start"].to_string())
                .or_insert(usage / 1000)
                != usage / 1000
        {
            return Err(format!("a reader of {key} sees the hour of row {usage} twice"));
        }
    }
    Ok(())
}
