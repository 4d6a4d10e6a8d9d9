//! What `replay` and `retry` print.

use serde::Serialize;
use uuid::Uuid;

use crate::base::error::{Error, Result};
use crate::base::text::printable;
use crate::cli::advice::{exit_code, explain};
use crate::cli::output::{Exit, Output, count, counts_table, say};
use crate::ingest::Outcome;
use crate::lake::Written;

#[derive(Serialize)]
pub struct PayloadResults {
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

impl PayloadResults {
    pub fn new(output: Output, dry_run: bool) -> Self {
        Self {
            dry_run,
            payloads: Vec::new(),
            exit: 0,
            output,
        }
    }

    /// Records one payload's result. As text it is printed at once.
    pub fn add(&mut self, payload: String, result: Result<Outcome>) {
        let error = match &result {
            Ok(outcome) => {
                for warning in &outcome.warnings {
                    tracing::warn!("{payload}: {warning}");
                }
                outcome
                    .is_unusable
                    .then(|| Error::rejected("none of its rows can be used"))
            }
            Err(error) => Some(error.clone()),
        };
        if let Some(error) = &error {
            tracing::error!("{payload}: {}", explain(error));
            self.exit = self.exit.max(exit_code(error));
        }
        if let Ok(outcome) = &result
            && !self.output.json
        {
            self.describe(&payload, outcome);
        }
        self.payloads.push(PayloadResult {
            payload,
            error: error.as_ref().map(explain),
            outcome: result.ok(),
        });
    }

    /// Counts changes that were made later to the manifest's last payload.
    pub fn add_objects(&mut self, manifest: Uuid, objects: Vec<Written>) {
        let mut outcomes = self
            .payloads
            .iter_mut()
            .filter_map(|result| result.outcome.as_mut());
        if let Some(last) = outcomes.rfind(|outcome| outcome.manifest == manifest) {
            last.objects.extend(objects);
        }
    }

    pub fn finish(self) -> Exit {
        self.output.show(&self, |_| {});
        self.exit
    }

    fn describe(&self, payload: &str, outcome: &Outcome) {
        let Outcome {
            cluster_id,
            source_uuid,
            manifest,
            ..
        } = outcome;
        say(format!(
            "{payload}: cluster {cluster_id}, source {source_uuid}, manifest {manifest}"
        ));
        let mut rows = Vec::new();
        for counts in &outcome.days {
            let day = counts.day.map_or("unknown".to_owned(), |day| day.to_string());
            rows.push((vec![counts.report.to_string(), day], counts.rows));
        }
        counts_table(&["report", "day"], rows);
        if let Some(first) = outcome.missing_files.first() {
            let missing = count(outcome.missing_files.len(), "file");
            say(format!(
                "  The manifest is incomplete: it waits for {missing}, such as {}",
                printable(first)
            ));
        }
        for key in outcome.kept.values() {
            say(format!("  Kept aside: {key}"));
        }
        let changes = if self.dry_run {
            "nothing written".to_owned()
        } else {
            format!("{} changed", count(outcome.objects.len(), "table file"))
        };
        let rows = count(outcome.rows.read, "row");
        let seconds = outcome.throughput.seconds;
        say(format!(
            "  {rows} in {seconds:.2} s; {changes}; effective usage is {}",
            outcome.effective_usage
        ));
    }
}
