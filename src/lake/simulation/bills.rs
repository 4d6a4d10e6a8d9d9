//! Clusters that share a bill, their revisions, and two issues of that bill, written at once by writers that fail.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use fastrand::Rng;

use super::store::{Fate, Sabotage, Server, lake_of};
use crate::base::error::{Error, Result};
use crate::base::memory::Meter;
use crate::base::threads::locked;
use crate::bills::{self, BillFile};
use crate::lake::operations::{self, Delivery, Doubts, Retraction, VerifyMode};
use crate::lake::scratch::Scratch;
use crate::lake::state::markers::WRITER_IS_GONE;
use crate::lake::{Lake, Orgs, Scope};
use crate::usage::payload::{Archive, Input, Limits, Progress, UnpackOptions, unpack};

#[derive(Debug, Clone, Copy)]
enum Job {
    Deliver(u8),
    /// A later payload with a project that takes a line from the third cluster. The second also moves to its node.
    Revise(u8),
    ForgetRevision(u8),
    /// What the shared database costs on the first day. The second day is the same in every issue.
    Import(u8),
}

/// The manifests have one date, so the greater uuid wins.
fn manifest_of(cluster: u8, is_revision: bool) -> uuid::Uuid {
    uuid::Uuid::from_u128(u128::from(cluster) + if is_revision { 100 } else { 0 })
}

async fn carry_out(lake: Lake, job: Job) -> Result<()> {
    let org = "1".parse().unwrap();
    let input = lake.reader.scratch().workspace()?;
    let output = lake.reader.scratch().workspace()?;
    let write = |name: &str, content: String| std::fs::write(input.path().join(name), content).unwrap();
    match job {
        Job::Deliver(cluster) | Job::Revise(cluster) => {
            let is_revision = matches!(job, Job::Revise(_));
            let node = if is_revision && cluster == 2 { 3 } else { cluster };
            let labels = if cluster == 3 { "label_app:api" } else { "" };
            let header = "interval_start,interval_end,report_period_start,report_period_end,node,resource_id,\
                namespace,pod,pod_usage_cpu_core_seconds,pod_request_cpu_core_seconds,pod_limit_cpu_core_seconds,\
                pod_usage_memory_byte_seconds,pod_request_memory_byte_seconds,pod_limit_memory_byte_seconds,\
                node_capacity_cpu_cores,node_capacity_cpu_core_seconds,node_capacity_memory_bytes,\
                node_capacity_memory_byte_seconds,pod_labels\n";
            let row = |day, project| {
                format!(
                    "{0},{0},{0},{0},n{node},,{project},web,9,9,9,1,1,1,1,3600,1,3600,{labels}\n",
                    format!("2026-06-0{day}")
                )
            };
            let mut pods = format!("{header}{}{}", row(1, "shop"), row(2, "shop"));
            if is_revision {
                pods += &row(1, if cluster == 3 { "lab" } else { "batch" });
            }
            write("pods.csv", pods);
            let uuid = manifest_of(cluster, is_revision);
            let id = format!("c{cluster}");
            let manifest = serde_json::json!({"uuid": uuid, "cluster_id": id, "date": "2026-06-03T00:00:00Z", "files": ["pods.csv"]});
            write("manifest.json", manifest.to_string());
            let options = UnpackOptions {
                limits: Limits::DEFAULT,
                rule: lake.reader.format.rule(),
                archive: Archive::None,
            };
            let unpacked = unpack(
                &Input::Folder(input.path().to_owned()),
                output.path(),
                &options,
                &Progress::default(),
                &Meter::unlimited(),
            )?;
            let source = operations::register_source(&lake, &org, &id.parse().unwrap(), None).await?;
            operations::deliver(
                &lake,
                &Delivery {
                    source: &source,
                    unpacked: &unpacked,
                    request_id: None,
                    deferred: None,
                },
            )
            .await?;
        }
        Job::ForgetRevision(cluster) => {
            let id = format!("c{cluster}").parse().unwrap();
            let registered = lake.reader.sources.live_of(&org, &id).await?.unwrap();
            operations::forget(
                &lake,
                &registered,
                Retraction::Manifest(manifest_of(cluster, true)),
            )
            .await?;
        }
        Job::Import(cost) => {
            let mut csv = "SubscriptionId,Currency,Date,ResourceId,Cost,Tags\n".to_owned();
            for (day, cost) in [(1, cost), (2, 7)] {
                let rest = [
                    "n1,1,".to_owned(),
                    "n2,2,".to_owned(),
                    "n3,3,".to_owned(),
                    "queue,5,\"{'openshift_project': 'batch', 'app': 'api'}\"".to_owned(),
                    format!("db,{cost},{{'openshift_project': 'shop'}}"),
                ];
                csv.extend(rest.map(|rest| format!("s,USD,2026-06-0{day},{rest}\n")));
            }
            write("bill.csv", csv);
            let file = BillFile {
                name: "bill".to_owned(),
                path: input.path().join("bill.csv"),
                date_order: None,
            };
            let (_, bills) = bills::read_files(&[file], output.path(), bills::MEMORY_BYTES)?;
            operations::import_bills(&lake, &org, bills, Doubts::Refuse).await?;
        }
    }
    Ok(())
}

struct Site {
    server: Arc<Mutex<Server>>,
    scratch: Arc<Scratch>,
    _folder: tempfile::TempDir,
}

impl Site {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let server = Server {
            is_direct: true,
            ..Server::default()
        };
        let scratch = Arc::new(Scratch::create(folder.path()).unwrap());
        let site = Self {
            server: Arc::new(Mutex::new(server)),
            scratch,
            _folder: folder,
        };
        operations::open_or_create(&site.lake(usize::MAX, Sabotage::None), None)
            .await
            .unwrap();
        site
    }

    fn lake(&self, writer: usize, sabotage: Sabotage) -> Lake {
        lake_of(writer, &self.server, sabotage, &self.scratch)
    }

    fn notes(&self) -> Vec<String> {
        let mut keys = Vec::from_iter(locked(&self.server).objects.keys().cloned());
        keys.retain(|key| key.contains("/sharing/") || key.contains("/shared-days/"));
        keys
    }

    fn tables(&self) -> BTreeMap<String, Bytes> {
        let mut objects = locked(&self.server).objects.clone();
        objects.retain(|key, _| {
            key.contains("_daily_summary/") || key.contains(crate::tables::bill_lines::NAME)
        });
        objects
    }
}

async fn one_by_one(jobs: &[Job]) -> Site {
    let site = Site::new().await;
    for (writer, &job) in jobs.iter().enumerate() {
        carry_out(site.lake(usize::MAX - 1 - writer, Sabotage::None), job)
            .await
            .unwrap();
    }
    site
}

/// A writer that fails is started again only if its receipt, its tombstone or its bill was not stored.
async fn all_at_once(site: &Site, jobs: &[Job], seed: u64, sabotage: Sabotage) {
    let mut random = Rng::with_seed(seed);
    locked(&site.server).is_direct = false;
    let mut queue = jobs.to_vec();
    let mut running = BTreeMap::new();
    let mut started = 0;
    let mut faults = random.u8(..4);
    loop {
        if !queue.is_empty() && (running.is_empty() || random.u8(..40) == 0) {
            let job = queue.swap_remove(random.usize(..queue.len()));
            running.insert(
                started,
                (
                    job,
                    tokio::spawn(carry_out(site.lake(started, sabotage), job)),
                    false,
                ),
            );
            started += 1;
        }
        tokio::time::sleep(Duration::from_millis(1)).await;
        for (_, (job, task, has_decided)) in running
            .extract_if(.., |_, it| it.1.is_finished())
            .collect::<Vec<_>>()
        {
            match task.await {
                Ok(Ok(())) => {}
                Ok(Err(error)) if error.kind() == crate::base::error::Kind::Unavailable => {
                    queue.extend((!has_decided).then_some(job))
                }
                Err(stopped) if stopped.is_cancelled() => queue.extend((!has_decided).then_some(job)),
                other => panic!("seed {seed}: {job:?} ended in {other:?}"),
            }
        }
        let mut server = locked(&site.server);
        server.waiting.sort_by(|one, other| one.0.cmp(&other.0));
        // Writes to tables are slow, which is what makes them stale.
        let is_slow =
            |at: usize| server.waiting[at].0.is_write() && server.waiting[at].0.key.contains("/parquet/");
        let lottery = (0..server.waiting.len()).flat_map(|at| vec![at; if is_slow(at) { 1 } else { 60 }]);
        let Some(at) = random.choice(lottery.collect::<Vec<_>>()) else {
            if queue.is_empty() && running.is_empty() {
                break;
            } else {
                continue;
            }
        };
        let is_fault = faults > 0 && random.u32(..if is_slow(at) { 6 } else { 300 }) == 0;
        faults -= u8::from(is_fault);
        let fates = [Fate::ReplyIsLost, Fate::LandsAfterTimeout, Fate::WriterStops];
        let fate = if is_fault {
            fates[random.usize(..fates.len())]
        } else {
            Fate::Succeeds
        };
        let (request, reply) = server.waiting.remove(at);
        let mut answer = Err(Error::unavailable("injected".to_owned()));
        if fate == Fate::LandsAfterTimeout {
            server.waiting.push((request, None));
        } else {
            let found = server.apply(&request);
            answer = if fate == Fate::ReplyIsLost {
                answer
            } else {
                Ok(found)
            };
            if let Some((_, task, has_decided)) = running.get_mut(&request.writer) {
                let decides = request.key.contains("/manifests/") || request.key.contains("/cloud/index/");
                *has_decided |= request.is_write() && decides;
                if fate == Fate::WriterStops {
                    task.abort();
                }
            }
        }
        if let Some(reply) = reply {
            // A writer that was stopped no longer listens.
            let _ = reply.send(answer);
        }
    }
    locked(&site.server).is_direct = true;
    locked(&site.server).now += WRITER_IS_GONE;
    operations::recheck_all(&site.lake(usize::MAX, Sabotage::None), &Orgs::All)
        .await
        .unwrap();
}

/// The first seed whose tables are those of neither issue of the bill.
async fn first_wrong_seed(seeds: impl Iterator<Item = u64>, sabotage: Sabotage) -> Option<u64> {
    let with_issue = async |cost| {
        one_by_one(&[Job::Deliver(1), Job::Deliver(2), Job::Import(cost)])
            .await
            .tables()
    };
    let right = [with_issue(10).await, with_issue(20).await];
    // For each of two days: the lines, two summaries, and their copies in the database.
    assert!(right[0].len() == 10 && right[0] != right[1]);
    for seed in seeds {
        let site = Site::new().await;
        let jobs = [Job::Deliver(1), Job::Deliver(2), Job::Import(10), Job::Import(20)];
        all_at_once(&site, &jobs, seed, sabotage).await;
        if !right.contains(&site.tables()) {
            return Some(seed);
        }
    }
    None
}

#[tokio::test(start_paused = true)]
async fn shared_costs_are_those_of_one_whole_issue_whatever_fails() {
    assert_eq!(
        first_wrong_seed(super::seeds().step_by(3), Sabotage::None).await,
        None
    );
}

#[tokio::test(start_paused = true)]
async fn it_catches_bills_without_pending_markers() {
    assert!(
        first_wrong_seed(0..120, Sabotage::NoPendingMarker)
            .await
            .is_some()
    );
}

/// With the bill in place no writer reads every cluster, so each relies on the others' notes.
#[tokio::test(start_paused = true)]
async fn revisions_that_move_shares_end_as_one_matching_of_them_all_whatever_fails() {
    let delivered = [Job::Deliver(1), Job::Deliver(2), Job::Deliver(3)];
    let before = one_by_one(&[&delivered[..], &[Job::Import(10)]].concat()).await;
    let races: [&[Job]; 3] = [
        &[Job::Revise(1), Job::Revise(2), Job::Revise(3)],
        &[Job::Revise(1), Job::ForgetRevision(1), Job::Revise(3)],
        &[
            Job::Revise(1),
            Job::Revise(2),
            Job::ForgetRevision(1),
            Job::ForgetRevision(2),
        ],
    ];
    for (number, race) in races.into_iter().enumerate() {
        let right = one_by_one(&[&delivered, race, &[Job::Import(10)]].concat()).await;
        let checked = operations::verify(
            &right.lake(0, Sabotage::None),
            &Scope::WHOLE_LAKE,
            VerifyMode::Check,
        )
        .await;
        assert!(checked.unwrap().findings.is_empty());
        for seed in super::seeds().skip(number).step_by(2 * races.len()) {
            let site = Site::new().await;
            locked(&site.server).objects = locked(&before.server).objects.clone();
            all_at_once(&site, race, seed, Sabotage::None).await;
            assert!(site.tables() == right.tables(), "seed {seed}: the tables differ");
            assert_eq!(site.notes(), right.notes(), "seed {seed}");
        }
    }
}
