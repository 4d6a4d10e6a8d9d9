//! `bill import`.

use std::path::Path;

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::json::name_of;
use crate::base::text::printable;
use crate::base::threads::blocking;
use crate::bills::{BillFile, BillSummary, FileRead, MEMORY_BYTES, read_files};
use crate::cli::output::{Output, count, say, table};
use crate::cli::shared::Shared;
use crate::lake::bills::{Change, Imported};
use crate::lake::store::Location;

#[derive(clap::Args)]
pub struct Import {
    /// CSV, gzipped CSV or Parquet, as a path or s3://bucket/key; give all the files of a month together
    #[arg(value_name = "FILE", required = true)]
    files: Vec<String>,
    /// Read the files and show what would change, and store nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Outcome {
    files: Vec<FileRead>,
    bills: Vec<Imported>,
    dry_run: bool,
}

impl Import {
    pub async fn run(self, shared: &Shared) -> Result<()> {
        let lake = shared.lake(!self.dry_run)?;
        lake.open(shared.effective_usage).await?;
        let workspace = lake.scratch().workspace()?;
        let mut exports = Vec::new();
        for name in &self.files {
            let download = workspace.path().join(format!("export-{}", exports.len()));
            exports.push(locate(shared, name, &download).await?);
        }
        let folder = workspace.path().to_owned();
        let (files, bills) = blocking(move || read_files(&exports, &folder, MEMORY_BYTES)).await?;
        if bills.is_empty() {
            return Err(Error::rejected(
                "the files have no rows, so they name no account or month".to_owned(),
            ));
        }
        if !self.dry_run {
            lake.open_or_create(shared.effective_usage).await?;
            lake.recheck_all().await?;
        }
        let bills = lake.import_bills(&shared.org(), bills, self.dry_run).await?;
        bills.iter().for_each(warn_of_losses);
        for FileRead { file, .. } in files.iter().filter(|file| !file.names_resources) {
            tracing::warn!(
                "{} has no column of resource ids, so no node or disk can match; export it with them",
                printable(file)
            );
        }
        self.output.show(
            &Outcome {
                files,
                bills,
                dry_run: self.dry_run,
            },
            describe,
        );
        Ok(())
    }
}

async fn locate(shared: &Shared, name: &str, download: &Path) -> Result<BillFile> {
    let wrong = |cause: &str| Error::misconfigured(printable(&format!("{name}: {cause}")));
    let path = match name
        .parse()
        .map_err(|_| wrong("expected a file or s3://bucket/key"))?
    {
        Location::Folder(path) if path.is_dir() => return Err(wrong("it is a folder; name the files in it")),
        Location::Folder(path) if !path.exists() => return Err(wrong("there is no such file")),
        Location::Folder(path) => path,
        Location::S3 { bucket, prefix: key } => {
            let bucket = Location::S3 {
                bucket,
                prefix: String::new(),
            }
            .open(&shared.s3)?;
            if key.is_empty() || !bucket.fetch(&key, download).await? {
                return Err(wrong("there is no such object"));
            }
            download.to_owned()
        }
    };
    Ok(BillFile {
        name: name.to_owned(),
        path,
    })
}

/// A reissue has all that the last issue had, so a loss usually means that a file was left out.
fn warn_of_losses(
    Imported {
        summary,
        before,
        change,
    }: &Imported,
) {
    let Some(before) = before.as_ref().filter(|_| *change == Change::Replaced) else {
        return;
    };
    let days = before
        .days
        .keys()
        .filter(|day| !summary.days.contains_key(day))
        .count();
    let sub_accounts = before.sub_accounts.difference(&summary.sub_accounts).count();
    if days + sub_accounts > 0 {
        tracing::warn!(
            "the bill of {} for {} loses {} and {}; import all the files of a month together",
            summary.account,
            summary.month,
            count(days, "day"),
            count(sub_accounts, "sub-account")
        );
    }
}

fn describe(outcome: &Outcome) {
    for FileRead {
        file, format, rows, ..
    } in &outcome.files
    {
        say(printable(&format!("{file}: {format}, {}", count(*rows, "row"))));
    }
    bills_table(
        "CHANGE",
        outcome
            .bills
            .iter()
            .map(|each| (&each.summary, name_of(&each.change))),
    );
    if outcome.dry_run {
        say("Nothing was stored.");
    }
}

/// One row for each currency of each bill, with a column of the caller's.
pub fn bills_table<'a>(heading: &str, bills: impl Iterator<Item = (&'a BillSummary, String)>) {
    let headings = [
        "ACCOUNT",
        "MONTH",
        heading,
        "CURRENCY",
        "DAYS",
        "UNBLENDED",
        "AMORTISED",
        "CREDITS",
    ];
    let mut rows = vec![headings.map(str::to_owned).to_vec()];
    for (bill, note) in bills {
        for (currency, totals) in &bill.totals {
            let texts = [
                bill.account.to_string(),
                bill.month.to_string(),
                note.clone(),
                currency.clone(),
            ];
            let amounts =
                [totals.unblended, totals.amortised, totals.credit].map(|amount| format!("{amount:.2}"));
            rows.push(
                texts
                    .into_iter()
                    .chain([bill.days.len().to_string()])
                    .chain(amounts)
                    .collect(),
            );
        }
    }
    table(&rows, 4);
}
