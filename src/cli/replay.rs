//! `replay`: the pipeline for files, folders, URLs and standard input.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use chrono::Utc;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use uuid::Uuid;

use super::Exit;
use super::output::{Output, count, counts_table, say};
use super::shared::Shared;
use crate::base::error::{Error, Result};
use crate::base::ids::Digest;
use crate::base::text::printable;
use crate::base::threads::blocking;
use crate::cli::options::PipelineOptions;
use crate::ingest::pipeline::{Job, Outcome, Pipeline};
use crate::lake::{Parked, ParkedAs};
use crate::usage::payload::{Input, Progress, SignedUrl, Stage};

#[derive(clap::Args)]
pub struct Replay {
    /// A tar.gz, an unpacked folder, a URL, or - for standard input
    #[arg(value_name = "PAYLOAD", required = true)]
    payloads: Vec<PathBuf>,
    /// The cluster's source, if the lake does not know it yet [default: derived from organisation and cluster]
    #[arg(long, value_name = "UUID")]
    source_uuid: Option<Uuid>,
    /// Show what would happen, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Reject a payload that has a bad row or an unrecognised file
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

/// What `replay` and `retry` print.
#[derive(Serialize)]
pub struct Results {
    dry_run: bool,
    payloads: Vec<PayloadResult>,
    #[serde(skip)]
    exit: Exit,
    #[serde(skip)]
    output: Output,
}

#[derive(Serialize)]
struct PayloadResult {
    payload: String,
    error: Option<String>,
    #[serde(flatten)]
    outcome: Option<Outcome>,
}

impl Results {
    pub fn new(output: Output, dry_run: bool) -> Self {
        Self {
            dry_run,
            payloads: Vec::new(),
            exit: 0,
            output,
        }
    }

    pub fn add(&mut self, payload: String, result: Result<Outcome>) {
        let (outcome, error) = match result {
            Ok(outcome) => {
                outcome
                    .warnings
                    .iter()
                    .for_each(|warning| tracing::warn!("{payload}: {warning}"));
                let error = outcome
                    .is_unusable
                    .then(|| Error::rejected("none of its rows can be used".to_owned()));
                (Some(outcome), error)
            }
            Err(error) => (None, Some(error)),
        };
        if let Some(error) = &error {
            tracing::error!("{payload}: {}", super::advice::explain(error));
            self.exit = self.exit.max(super::advice::exit_code(error));
        }
        if let Some(outcome) = outcome.as_ref().filter(|_| !self.output.json) {
            describe(&payload, outcome, self.dry_run);
        }
        self.payloads.push(PayloadResult {
            payload,
            error: error.as_ref().map(super::advice::explain),
            outcome,
        });
    }

    pub fn finish(self) -> Exit {
        self.output.show(&self, |_| {});
        self.exit
    }
}

fn describe(payload: &str, outcome: &Outcome, dry_run: bool) {
    say(format!(
        "{payload}: cluster {}, source {}, manifest {}",
        outcome.cluster_id, outcome.source_uuid, outcome.manifest
    ));
    let day_name = |day: Option<_>| {
        day.map_or("unknown".to_owned(), |day: crate::base::calendar::Day| {
            day.to_string()
        })
    };
    counts_table(
        &["report", "day"],
        outcome
            .days
            .iter()
            .map(|row| (vec![row.report.to_string(), day_name(row.day)], row.rows)),
    );
    if let Some(first) = outcome.missing_files.first() {
        let missing = count(outcome.missing_files.len(), "file");
        say(format!(
            "  The manifest is incomplete: it waits for {missing}, such as {}",
            printable(first)
        ));
    }
    outcome
        .kept
        .values()
        .for_each(|key| say(format!("  Kept aside: {key}")));
    let changes = if dry_run {
        "nothing written".to_owned()
    } else {
        format!("{} changed", count(outcome.objects.len(), "table file"))
    };
    let rows = count(outcome.rows.read, "row");
    say(format!(
        "  {rows} in {:.2} s; {changes}; effective usage is {}",
        outcome.throughput.seconds, outcome.effective_usage
    ));
}

impl Replay {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        let mut lake = shared.lake(!self.dry_run)?;
        lake.defers_incomplete = self.payloads.len() > 1;
        let pipeline = shared.pipeline(lake, &self.pipeline)?;
        match self.dry_run {
            true => drop(pipeline.lake.open(shared.effective_usage).await?),
            false => pipeline.lake.open_or_create(shared.effective_usage).await?,
        }
        let org = shared.org();
        let job = Job {
            source_uuid: self.source_uuid,
            strict: self.strict,
            dry_run: self.dry_run,
            ..Job::new(&org)
        };
        let mut results = Results::new(self.output, self.dry_run);
        for payload in &self.payloads {
            let text = payload.to_string_lossy();
            let url = (text.starts_with("http://") || text.starts_with("https://"))
                .then(|| text.parse::<SignedUrl>());
            let url = url.transpose().map_err(Error::misconfigured)?;
            let name = url
                .as_ref()
                .map_or_else(|| printable(&text), SignedUrl::to_string);
            results.add(name.clone(), replay(&pipeline, &job, &name, payload, url).await);
        }
        for (manifest, objects) in pipeline.lake.publish_deferred().await? {
            let outcomes = results
                .payloads
                .iter_mut()
                .filter_map(|result| result.outcome.as_mut());
            outcomes
                .rev()
                .filter(|outcome| outcome.manifest == manifest)
                .take(1)
                .for_each(|last| last.objects.extend(objects.clone()));
        }
        if !self.dry_run
            && let Err(error) = pipeline.lake.recheck_all().await
        {
            tracing::warn!("cannot look for unfinished work: {error}");
        }
        Ok(results.finish())
    }
}

async fn replay(
    pipeline: &Pipeline,
    job: &Job<'_>,
    name: &str,
    payload: &Path,
    url: Option<SignedUrl>,
) -> Result<Outcome> {
    let workspace = pipeline.lake.scratch().workspace()?;
    let (copy, start) = (workspace.path().join("payload"), Instant::now());
    let input = match &url {
        Some(url) => pipeline
            .downloader
            .fetch(url, &copy)
            .await
            .map(|()| Input::Archive(copy.clone()))?,
        None if payload == Path::new("-") => spool(payload, &copy, pipeline).await?,
        None if payload.is_dir() => Input::Folder(payload.to_owned()),
        None if payload.is_file() => Input::Archive(payload.to_owned()),
        None => spool(payload, &copy, pipeline).await?,
    };
    let fetching = start.elapsed();
    let result = with_progress_bar(name, &input, |progress| {
        pipeline.ingest(job, input.clone(), progress)
    })
    .await;
    match (result, input) {
        (Ok(mut outcome), _) => {
            url.inspect(|_| outcome.stage_seconds.add(Stage::Download, fetching));
            Ok(outcome)
        }
        // `retry` is never strict, so it would publish what a strict replay refused.
        (Err(error), Input::Archive(path))
            if matches!(
                error.kind(),
                crate::base::error::Kind::Rejected | crate::base::error::Kind::Unregistered
            ) && !job.dry_run
                && !job.strict =>
        {
            keep(pipeline, job, (name, &error), &path, workspace.path()).await?;
            Err(error)
        }
        (Err(error), _) => Err(error),
    }
}

/// Copies a pipe to disk, and stops one byte past the limit.
async fn spool(from: &Path, to: &Path, pipeline: &Pipeline) -> Result<Input> {
    let (from, to, most) = (
        from.to_owned(),
        to.to_owned(),
        pipeline.limits.max_compressed_bytes.0.saturating_add(1),
    );
    blocking(move || {
        let input: Box<dyn Read> = match from == Path::new("-") {
            true => Box::new(std::io::stdin()),
            false => Box::new(
                File::open(from).map_err(|cause| Error::rejected(format!("cannot read it: {cause}")))?,
            ),
        };
        let copied = File::create(&to).and_then(|mut file| std::io::copy(&mut input.take(most), &mut file));
        copied.map(|_| Input::Archive(to)).map_err(Error::scratch)
    })
    .await
}

/// Keeps an unpublished payload for `retry`, unless its size is what is wrong with it.
async fn keep(
    pipeline: &Pipeline,
    job: &Job<'_>,
    (name, error): (&str, &Error),
    payload: &Path,
    workspace: &Path,
) -> Result<()> {
    let Ok(mut original) = File::open(payload) else {
        return Ok(());
    };
    if pipeline
        .limits
        .check_compressed(original.metadata().map_err(Error::scratch)?.len())
        .is_err()
    {
        return Ok(());
    }
    // A copy, since the lake may link the file that it is given and the user's own can change.
    let copy = workspace.join("rejected");
    let mut file = File::create(&copy).map_err(Error::scratch)?;
    let content =
        blocking(move || Digest::while_copying(&mut original, &mut file).map_err(Error::scratch)).await?;
    let record = Parked {
        id: Digest::of(format!("{} {content}", job.org)),
        state: if error.kind() == crate::base::error::Kind::Rejected {
            ParkedAs::Rejected
        } else {
            ParkedAs::Unregistered
        },
        reason: format!("{name}: {}", super::advice::explain(error)),
        since: Utc::now(),
        org_id: Some(job.org.clone()),
        request_id: None,
        source_uuid: job.source_uuid,
        has_payload: true,
    };
    pipeline.lake.park(&record, None, Some(&copy)).await
}

/// The bar draws only on a terminal.
async fn with_progress_bar<F: Future>(
    name: &str,
    input: &Input,
    work: impl FnOnce(Arc<Progress>) -> F,
) -> F::Output {
    let (size, template) = match input {
        Input::Archive(path) => (
            path.metadata().ok().map(|file| file.len()),
            "{msg} {wide_bar} {bytes}/{total_bytes} {eta}",
        ),
        Input::Folder(_) => (None, "{msg} {spinner} {bytes}"),
    };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = size
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style)
        .with_message(name.to_owned());
    let progress = Arc::new(Progress::default());
    let mut work = std::pin::pin!(work(progress.clone()));
    loop {
        match tokio::time::timeout(Duration::from_millis(100), &mut work).await {
            Ok(result) => {
                bar.finish_and_clear();
                return result;
            }
            Err(_) => bar.set_position(progress.bytes_read.load(Ordering::Relaxed)),
        }
    }
}
