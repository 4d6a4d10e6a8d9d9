//! `status` and `verify`.

use super::Exit;
use super::output::{Output, count, counts_table, say, table};
use super::shared::Shared;
use crate::base::error::Result;
use crate::base::json::name_of;
use crate::base::text::printable;
use crate::lake;
use crate::lake::{Selection, Verification};

#[derive(clap::Args)]
pub struct Status {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    output: Output,
}

impl Status {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        let status = shared
            .existing_lake(false)
            .await?
            .status(&shared.within_org(self.selection))
            .await?;
        self.output.show(&status, describe_status);
        Ok(0)
    }
}

pub fn describe_status(status: &lake::Status) {
    say(format!(
        "Format {}, effective usage {}, {}",
        status.format_version,
        status.effective_usage,
        count(status.sources.len(), "source")
    ));
    for each in &status.sources {
        let (source, forgotten) = (
            &each.registered.source,
            if each.forgotten { " (forgotten)" } else { "" },
        );
        say(format!(
            "\nOrganisation {}, cluster {}, source {}{forgotten}",
            source.org_id, each.registered.cluster_id, source.source_uuid
        ));
        let days = each.days.iter().map(|day| {
            (
                vec![
                    day.day.to_string(),
                    day.report.to_string(),
                    day.hours.to_string(),
                    day.missing_hours.to_string(),
                ],
                day.rows,
            )
        });
        let total = (["all", "", "", ""].map(str::to_owned).to_vec(), each.rows);
        counts_table(&["day", "report", "hours", "missing"], days.chain([total]));
        each.retained_from
            .inspect(|month| say(format!("  Months before {month} have expired")));
        for [first, last] in &each.missing_days {
            say(if first == last {
                format!("  No rows on {first}")
            } else {
                format!("  No rows from {first} to {last}")
            });
        }
        for incomplete in &each.incomplete_manifests {
            say(format!("  Manifest {} waits for:", incomplete.manifest));
            incomplete
                .missing_files
                .iter()
                .for_each(|name| say(format!("    {}", printable(name))));
        }
        for problem in &each.problems {
            say(printable(&format!(
                "  Manifest {}, {}: {}",
                problem.manifest, problem.file, problem.problem
            )));
            problem
                .kept
                .iter()
                .for_each(|key| say(format!("    kept as {key}")));
        }
    }
    if !status.unpublished.is_empty() {
        say("\nNot published (`retry` tries again, `forget --payload ID` discards):");
        let mut rows = vec![
            ["ID", "STATE", "SINCE", "ORG", "REQUEST", "REASON"]
                .map(str::to_owned)
                .to_vec(),
        ];
        rows.extend(status.unpublished.iter().map(|record| {
            vec![
                record.id.to_string(),
                name_of(&record.state),
                record.since.to_rfc3339_opts(chrono::SecondsFormat::Secs, true),
                record.org_id.as_ref().map_or("-".to_owned(), ToString::to_string),
                record.request_id.clone().unwrap_or("-".to_owned()),
                record.reason.clone(),
            ]
        }));
        table(&rows, 0);
    }
    describe_pending(status.pending_work);
}

fn describe_pending(work: usize) {
    if work > 0 {
        say(format!(
            "\n{} under way or left by a writer that stopped; consumers and commands that write recheck it.",
            count(work, "task")
        ));
    }
}

#[derive(clap::Args)]
pub struct Verify {
    /// Write again what is missing or wrong, and remove table files that no received rows belong in
    #[arg(long)]
    repair: bool,
    /// With --repair: only show what is wrong
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    output: Output,
}

impl Verify {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        let repair = self.repair && !self.dry_run;
        let verification = shared
            .existing_lake(repair)
            .await?
            .verify(&shared.within_org(self.selection), repair)
            .await?;
        self.output.show(&verification, describe_verification);
        Ok(u8::from(!verification.is_sound()))
    }
}

fn describe_verification(verification: &Verification) {
    for finding in &verification.findings {
        say(printable(&format!(
            "{}: {}{}",
            finding.key,
            finding.problem,
            if finding.repaired { " (repaired)" } else { "" }
        )));
    }
    let checked = format!(
        "{} with {}",
        count(verification.objects_checked, "table file"),
        count(verification.rows_checked, "hourly row")
    );
    let repaired = verification
        .findings
        .iter()
        .filter(|finding| finding.repaired)
        .count();
    say(match verification.findings.len() {
        0 => format!("Checked {checked}: the tables match what was received."),
        found => format!(
            "Checked {checked}: {}, {repaired} repaired.",
            count(found, "finding")
        ),
    });
    describe_pending(verification.pending_work);
}
