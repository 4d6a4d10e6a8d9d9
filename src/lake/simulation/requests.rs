//! How many requests the usual work takes, and how many of them wait for each other.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::store::{Request, Sabotage, Server, lake_of};
use crate::base::calendar::{Day, HOUR_MILLIS};
use crate::base::ids::OrgId;
use crate::base::memory::Meter;
use crate::base::threads::locked;
use crate::bills::{self, BillFile};
use crate::lake::operations::{self, Delivery, Doubts};
use crate::lake::read::gaps::Gap;
use crate::lake::read::{LakeStatus, status};
use crate::lake::scratch::Scratch;
use crate::lake::{DatedModel, DayRange, Lake, Orgs, Scope, SettingsChange, keys};
use crate::tables::reports::ReportType;
use crate::tables::summary;
use crate::usage::generate::{Recipe, generate};
use crate::usage::payload::{Archive, Input, Limits, Progress, UnpackOptions, unpack};

struct Site {
    server: Arc<Mutex<Server>>,
    scratch: Arc<Scratch>,
    _folder: tempfile::TempDir,
}

#[derive(Default)]
struct Cost {
    requests: Vec<Request>,
    in_series: usize,
}

impl Cost {
    fn summaries_written(&self) -> usize {
        let writes = self.requests.iter().filter(|request| request.is_write());
        writes
            .filter(|request| request.key.contains(summary::NAME))
            .count()
    }

    fn receipts_read(&self) -> usize {
        let keys = self.requests.iter().map(|request| &request.key);
        keys.filter(|key| key.contains("/manifests/") && key.ends_with(".json"))
            .count()
    }
}

fn org() -> OrgId {
    "1".parse().unwrap()
}

fn june(day: u32) -> Day {
    format!("2026-06-{day:02}").parse().unwrap()
}

/// The first hours of a day of June, on one node.
fn upload(cluster: u64, day: u32, hours: u32) -> Recipe {
    Recipe {
        hours,
        cluster_id: Some(format!("c{cluster}").parse().unwrap()),
        ..Recipe::new(cluster, 1, 2, june(day).start_millis() / HOUR_MILLIS)
    }
}

fn pods_only(recipe: Recipe) -> Recipe {
    Recipe {
        reports: vec![ReportType::PodUsage],
        ..recipe
    }
}

/// Returns the id of the cluster's node.
async fn deliver(lake: &Lake, recipe: &Recipe) -> String {
    let folder = lake.reader.scratch().workspace().unwrap();
    let payload = generate(recipe, &folder.path().join("payload"))
        .unwrap()
        .remove(0);
    let options = UnpackOptions {
        limits: Limits::DEFAULT,
        rule: lake.reader.format.rule(),
        archive: Archive::Elsewhere,
    };
    let output = lake.reader.scratch().workspace().unwrap();
    let unpacked = unpack(
        &Input::Archive(payload),
        output.path(),
        &options,
        &Progress::default(),
        &Meter::unlimited(),
    )
    .unwrap();
    let source = operations::register_source(lake, &org(), &unpacked.manifest.cluster_id, None).await;
    let delivery = Delivery {
        source: &source.unwrap(),
        unpacked: &unpacked,
        request_id: Some("request"),
        deferred: None,
    };
    operations::deliver(lake, &delivery).await.unwrap();
    let pods = unpacked.reports[0].days.values().next().unwrap();
    let csv = std::fs::read_to_string(pods.csv.as_ref().unwrap()).unwrap();
    csv.split(',')
        .find(|cell| cell.starts_with("i-0"))
        .unwrap()
        .to_owned()
}

impl Site {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let server = Server {
            is_direct: true,
            now: "2026-07-01T00:00:00Z".parse().unwrap(),
            ..Server::default()
        };
        let site = Self {
            server: Arc::new(Mutex::new(server)),
            scratch: Arc::new(Scratch::create(folder.path()).unwrap()),
            _folder: folder,
        };
        operations::open_or_create(&site.lake(), None).await.unwrap();
        site
    }

    /// A writer that has read nothing yet, and has no database.
    fn lake(&self) -> Lake {
        Lake {
            sink: None,
            ..lake_of(0, &self.server, Sabotage::None, &self.scratch)
        }
    }

    /// Returns the ids of the clusters' nodes.
    async fn fill(&self, clusters: u64) -> Vec<String> {
        let lake = self.lake();
        let mut nodes = Vec::new();
        for cluster in 0..clusters {
            nodes.push(deliver(&lake, &pods_only(upload(cluster, 1, 1))).await);
        }
        nodes
    }

    /// A line for each node, and a database that every cluster with a node on the bill has a share of.
    async fn import_bill(&self, nodes: &[String]) {
        let mut csv = "bill/PayerAccountId,bill/BillingPeriodStartDate,lineItem/LineItemType,\
            lineItem/UsageStartDate,lineItem/ResourceId,lineItem/CurrencyCode,lineItem/UnblendedCost,\
            resourceTags/user:environment\n"
            .to_owned();
        for resource in nodes.iter().map(String::as_str).chain(["database"]) {
            csv += &format!("1,2026-06-01T00:00:00Z,Usage,2026-06-01T00:00:00Z,{resource},USD,7.31,prod\n");
        }
        let folder = self.scratch.workspace().unwrap();
        let file = BillFile {
            name: "bill".to_owned(),
            path: folder.path().join("bill.csv"),
            date_order: None,
        };
        std::fs::write(&file.path, csv).unwrap();
        let (_, bills) = bills::read_files(&[file], folder.path(), bills::MEMORY_BYTES).unwrap();
        operations::import_bills(&self.lake(), &org(), bills, Doubts::Refuse)
            .await
            .unwrap();
    }

    /// Answers all waiting requests at once, whenever the work can go no further without them.
    async fn cost_of<T>(&self, work: impl Future<Output = T>) -> (T, Cost) {
        locked(&self.server).is_direct = false;
        let mut cost = Cost::default();
        let mut work = Box::pin(work);
        let outcome = loop {
            if let Ok(outcome) = tokio::time::timeout(Duration::from_secs(1), &mut work).await {
                break outcome;
            }
            cost.in_series += 1;
            let mut server = locked(&self.server);
            for (request, reply) in std::mem::take(&mut server.waiting) {
                reply.unwrap().send(Ok(server.apply(&request))).unwrap();
                cost.requests.push(request);
            }
        };
        locked(&self.server).is_direct = true;
        (outcome, cost)
    }

    async fn status(&self, days: DayRange) -> (LakeStatus, Cost) {
        let scope = Scope {
            days,
            ..Scope::WHOLE_LAKE
        };
        let (status, cost) = self.cost_of(status(&self.lake(), &scope)).await;
        (status.unwrap(), cost)
    }

    async fn clusters_not_applied(&self) -> usize {
        let sources = self.status(DayRange::ALL).await.0.sources;
        let gaps = sources.iter().flat_map(|source| &source.gaps);
        gaps.filter(|status| status.gap == Gap::NotApplied).count()
    }

    fn keys_with(&self, part: &str) -> Vec<String> {
        let mut keys = Vec::from_iter(locked(&self.server).objects.keys().cloned());
        keys.retain(|key| key.contains(part));
        keys
    }
}

#[tokio::test(start_paused = true)]
async fn a_usual_upload_has_a_fixed_cost() {
    let site = Site::new().await;
    let lake = site.lake();
    deliver(&lake, &upload(0, 1, 6)).await;
    let (_, cost) = site.cost_of(deliver(&lake, &upload(0, 1, 12))).await;
    assert_eq!((cost.requests.len(), cost.in_series), (72, 21));
}

#[tokio::test(start_paused = true)]
async fn beside_200_clusters_status_takes_few_round_trips_and_a_bill_does_not_double_an_upload() {
    let site = Site::new().await;
    let nodes = site.fill(200).await;
    let (status, cost) = site.status(DayRange::ALL).await;
    assert_eq!(status.sources.len(), 200);
    assert!(cost.in_series < 20, "{}", cost.in_series);

    for cluster in [0, 1] {
        deliver(&site.lake(), &upload(cluster, 1, 1)).await;
    }
    let (_, unbilled) = site.cost_of(deliver(&site.lake(), &upload(0, 1, 2))).await;
    site.import_bill(&nodes).await;
    let (_, billed) = site.cost_of(deliver(&site.lake(), &upload(1, 1, 2))).await;
    assert!(billed.requests.len() <= 2 * unbilled.requests.len());
    assert_eq!(billed.summaries_written(), 1);

    assert_eq!(site.clusters_not_applied().await, 0);
    let (_, cost) = site.status(DayRange::ALL).await;
    assert!(cost.in_series < 30, "{}", cost.in_series);
}

#[tokio::test(start_paused = true)]
async fn a_cluster_that_joins_a_shared_line_rewrites_the_summaries_of_those_that_share_it() {
    let site = Site::new().await;
    let nodes = Site::new().await.fill(4).await;
    site.fill(3).await;
    // The first cluster's node is on no bill, so it has no share of the database.
    site.import_bill(&nodes[1..]).await;
    let (_, cost) = site
        .cost_of(deliver(&site.lake(), &pods_only(upload(3, 1, 1))))
        .await;
    assert_eq!(cost.summaries_written(), 3);
    assert_eq!(site.clusters_not_applied().await, 0);
}

#[tokio::test(start_paused = true)]
async fn new_prices_cost_the_same_for_each_further_cluster_on_a_bill() {
    let mut counts = Vec::new();
    for clusters in [5, 10, 20] {
        let site = Site::new().await;
        site.import_bill(&site.fill(clusters).await).await;
        let change = SettingsChange::CostModel(DatedModel {
            cluster: None,
            from: None,
            set_at: Default::default(),
            model: crate::costing::pricing::parse(br#"{"supplementary": {"cpu_core_usage_per_hour": 1}}"#)
                .unwrap(),
        });
        let (written, cost) = site
            .cost_of(operations::change_settings(&site.lake(), &org(), change))
            .await;
        assert_eq!(written.unwrap().len() as u64, clusters);
        counts.push(cost.requests.len());
    }
    assert!(counts[2] - counts[1] <= 2 * (counts[1] - counts[0]), "{counts:?}");
}

#[tokio::test(start_paused = true)]
async fn status_of_a_range_reads_its_receipts_and_those_of_the_latest_day() {
    let site = Site::new().await;
    for day in 1..=10 {
        deliver(&site.lake(), &pods_only(upload(0, day, 1))).await;
    }
    let (whole, cost) = site.status(DayRange::ALL).await;
    assert_eq!(cost.receipts_read(), 10);
    let (part, cost) = site.status(DayRange::between(june(3), june(4))).await;
    assert_eq!(cost.receipts_read(), 3);
    assert_eq!(part.sources[0].rows.published, 4);
    assert_eq!(part.sources[0].last_upload, whole.sources[0].last_upload);
}

#[tokio::test(start_paused = true)]
async fn lost_or_damaged_notes_change_no_share() {
    let mut outcomes = Vec::new();
    for harmed in ["nothing", "/outlines.json.gz", "/sharing/", "/shared-days/"] {
        let site = Site::new().await;
        site.import_bill(&site.fill(3).await).await;
        for key in site.keys_with(harmed) {
            let objects = &mut locked(&site.server).objects;
            if key.ends_with(".gz") {
                objects.insert(key, "damaged".into());
            } else {
                objects.remove(&key);
            }
        }
        let is_unknown = harmed == "/shared-days/";
        assert_eq!(site.clusters_not_applied().await, if is_unknown { 3 } else { 0 });
        deliver(&site.lake(), &pods_only(upload(1, 1, 2))).await;
        assert_eq!(site.clusters_not_applied().await, 0);
        let mut objects = locked(&site.server).objects.clone();
        objects.retain(|key, _| key.contains(summary::NAME) || key.contains("/shar"));
        outcomes.push(objects);
    }
    assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
}

#[tokio::test(start_paused = true)]
async fn usage_that_was_left_unsummarized_marks_the_others_until_the_next_writer_shares_it() {
    let site = Site::new().await;
    site.import_bill(&site.fill(3).await).await;
    let without_summaries = Lake {
        summarizes: false,
        ..site.lake()
    };
    deliver(&without_summaries, &pods_only(upload(0, 1, 2))).await;
    assert_eq!(site.clusters_not_applied().await, 3);
    deliver(&site.lake(), &pods_only(upload(1, 1, 2))).await;
    assert_eq!(site.clusters_not_applied().await, 0);
}

#[tokio::test(start_paused = true)]
async fn a_pruned_day_keeps_no_notes() {
    let site = Site::new().await;
    site.import_bill(&site.fill(2).await).await;
    assert_eq!(site.keys_with(&keys::sharing::days(&org())).len(), 3);
    operations::prune(&site.lake(), &Orgs::All, "2026-07".parse().unwrap())
        .await
        .unwrap();
    assert_eq!(site.keys_with("/shar"), Vec::<String>::new());
}
