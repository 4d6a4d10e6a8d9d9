//! Checks one source's tables, by building each day again and comparing its rows.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::configure::rebuild;
use super::findings::{Finding, Verification, VerifyMode};
use super::upgrade::seal_chosen;
use crate::base::calendar::Day;
use crate::base::error::{Kind, Result};
use crate::base::ids::{Digest, Source};
use crate::base::threads::blocking;
use crate::lake::choice::{Choice, View};
use crate::lake::keys::{self};
use crate::lake::read::intact::require_intact;
use crate::lake::read::pieces::{FreshPieces, PieceSupply};
use crate::lake::read::snapshot::{snapshot, survey};
use crate::lake::read::summaries::{build_summary, expected_fingerprint};
use crate::lake::read::summary_inputs::{CALCULATION_VERSION, SummaryInputs, inputs_of_day};
use crate::lake::reader::LakeReader;
use crate::lake::receipt::{Slot, days_of, every_report_of};
use crate::lake::scope::{DayRange, Scope};
use crate::lake::state::sources::Registered;
use crate::lake::writer::Lake;
use crate::tables::reports::Grain;
use crate::tables::{Footer, content_digest};

pub struct SourceCheck<'a> {
    pub lake: &'a Lake,
    pub registered: &'a Registered,
    pub mode: VerifyMode,
    pub found: &'a mut Verification,
}

/// What a table's object should be.
struct Expected {
    fingerprint: Digest,
    /// A file with the rows that it should hold.
    rows: PathBuf,
}

impl SourceCheck<'_> {
    pub async fn run(&mut self, range: DayRange) -> Result<()> {
        let lake = &self.lake.reader;
        let source = &self.registered.source;
        let view = survey(lake, source).await?;
        let tables = lake.tables.list_all(source).await?;
        for key in tables.strays {
            let problem = "it is no file of ours, yet queries read it; move it out of the table";
            self.found.findings.push(Finding::new(key, problem));
        }
        let stored = BTreeSet::from_iter(lake.receipts.pieces_under(&keys::pieces(source)).await?);
        for damage in view.damage() {
            self.found.add_damage(Err(damage.clone()))?;
        }

        let mut days = tables.days;
        days.extend(stored.iter().map(|piece| piece.day));
        days.extend(days_of(&view.slots()));
        for day in days.into_iter().filter(|&day| range.contains(day)) {
            self.check_day(&view, day).await?;
        }
        Ok(())
    }

    async fn check_day(&mut self, view: &View, day: Day) -> Result<()> {
        let mut findings = Vec::new();
        let mut is_repairable = true;
        for slot in every_report_of([day]) {
            match self.check_slot_and_pieces(view, slot).await {
                Ok(wrong) => findings.extend(wrong),
                Err(error) => {
                    is_repairable = false;
                    self.found.add_damage(Err(error))?;
                }
            }
        }
        if self.lake.summarizes && is_repairable {
            match self.check_summary(day).await {
                Ok(wrong) => findings.extend(wrong),
                Err(error) => self.found.add_damage(Err(error))?,
            }
        }
        if self.mode == VerifyMode::Repair && is_repairable && !findings.is_empty() {
            let scope = Scope {
                days: DayRange::between(day, day),
                ..self.registered.scope()
            };
            match rebuild(self.lake, &scope).await {
                Ok(_) => {
                    for finding in &mut findings {
                        finding.repaired = true;
                    }
                }
                Err(error) => self.found.add_damage(Err(error))?,
            }
        }
        self.found.findings.extend(findings);
        Ok(())
    }

    /// Returns what is wrong with the slot's tables, and fails if what they are made from is damaged.
    async fn check_slot_and_pieces(&mut self, view: &View, slot: Slot) -> Result<Vec<Finding>> {
        let lake = &self.lake.reader;
        let source = &self.registered.source;
        let choice = view.choose(slot);
        if !choice.pieces.is_empty() {
            self.found.objects_checked += Grain::ALL.len() as u64;
        }
        self.found.rows_checked += choice.pieces.iter().map(|chosen| chosen.rows).sum::<u64>();

        let fresh = FreshPieces::default();
        let supply = PieceSupply::new(lake, source, &fresh);
        for whole in view.whole_pieces(slot) {
            let workspace = lake.scratch().workspace()?;
            let Err(mut damage) = supply.fetch_stored(&whole.piece, workspace.path()).await else {
                continue;
            };
            let is_chosen = choice.pieces.iter().any(|chosen| chosen.piece == whole.piece);
            if self.mode == VerifyMode::Repair && is_chosen && damage.is_damage() {
                // A consumer of the earlier release may have stored it during the upgrade.
                seal_chosen(lake, source, slot, &choice).await?;
                match supply.fetch_stored(&whole.piece, workspace.path()).await {
                    Ok(_) => continue,
                    Err(error) => damage = error,
                }
            }
            self.found.add_damage(Err(damage))?;
        }
        check_slot_twice(lake, source, slot, &choice).await
    }

    async fn check_summary(&mut self, day: Day) -> Result<Option<Finding>> {
        let lake = &self.lake.reader;
        let source = &self.registered.source;
        let inputs = inputs_of_day(lake, source, day, None).await?;
        let footer = lake.tables.footer(&inputs.key()).await?;
        inputs.require_intact(lake, footer.as_ref()).await?;
        if footer.is_none() && lake.objects.exists(&keys::unsummarized(source)).await? {
            return Ok(None);
        }
        if let Some(Footer::Stamped(stamp)) = &footer
            && stamp.calculation < CALCULATION_VERSION
            && inputs
                .fingerprint()
                .is_some_and(|expected| expected != stamp.fingerprint)
        {
            if self.mode == VerifyMode::Repair {
                return Ok(Some(Finding::new(
                    inputs.key(),
                    "an earlier release calculated it",
                )));
            }
            self.found.stale_summaries += 1;
            return Ok(None);
        }
        let workspace = lake.scratch().workspace()?;
        let mut expected = None;
        if let Some(fingerprint) = expected_fingerprint(lake, &inputs).await? {
            let file = build_summary(lake, &inputs, &FreshPieces::default(), workspace.path()).await?;
            expected = Some(Expected {
                fingerprint,
                rows: file.path,
            });
            self.found.objects_checked += 1;
        }
        let Some(finding) = check_object(lake, inputs.key(), expected).await? else {
            return Ok(None);
        };
        // A change in the meantime is no finding.
        let latest = inputs_of_day(lake, source, day, None).await?;
        let version_of = |inputs: &SummaryInputs| {
            (
                inputs.fingerprint(),
                inputs.billed_day.as_ref().map(|day| day.fingerprint),
            )
        };
        Ok((version_of(&latest) == version_of(&inputs)).then_some(finding))
    }
}

/// Checks a slot, and once more if it looks wrong and a payload has arrived since `choice` was made.
async fn check_slot_twice(
    lake: &LakeReader,
    source: &Source,
    slot: Slot,
    choice: &Choice,
) -> Result<Vec<Finding>> {
    let findings = check_slot(lake, source, slot, choice).await?;
    if findings.is_empty() {
        return Ok(findings);
    }
    let snapshot = snapshot(lake, source, &BTreeSet::from([slot]), None).await?;
    for finding in &findings {
        let footer = lake.tables.footer(&finding.key).await?;
        require_intact(lake, source, &snapshot, &[slot], footer.as_ref()).await?;
    }
    let latest = snapshot.view.choose(slot);
    if latest == *choice {
        return Ok(findings);
    }
    check_slot(lake, source, slot, &latest).await
}

async fn check_slot(lake: &LakeReader, source: &Source, slot: Slot, choice: &Choice) -> Result<Vec<Finding>> {
    let workspace = lake.scratch().workspace()?;
    let mut built = None;
    if let Some(fingerprint) = choice.fingerprint() {
        let fresh = FreshPieces::default();
        let supply = PieceSupply::new(lake, source, &fresh);
        built = Some((
            fingerprint,
            supply.merge(slot.report, choice, workspace.path()).await?,
        ));
    }
    let mut findings = Vec::new();
    for grain in Grain::ALL {
        let key = keys::table_object(source, &slot.report.table(grain), slot.day);
        let expected = built.as_ref().map(|(fingerprint, files)| Expected {
            fingerprint: *fingerprint,
            rows: files.path(grain),
        });
        findings.extend(check_object(lake, key, expected).await?);
    }
    Ok(findings)
}

async fn check_object(lake: &LakeReader, key: String, expected: Option<Expected>) -> Result<Option<Finding>> {
    let problem = match (lake.tables.footer(&key).await?, expected) {
        (None, None) => return Ok(None),
        (None, Some(_)) => "it is missing",
        (Some(_), None) => "no received rows belong in it",
        (Some(Footer::Stamped(stamp)), Some(expected)) if stamp.fingerprint == expected.fingerprint => {
            if has_rows_of(lake, &key, expected.rows).await? {
                return Ok(None);
            }
            if lake.format.seals_pieces() {
                "its rows differ from those received"
            } else {
                "its rows differ from its pieces, which have no digest in format 1, so either may be damaged; replay their payloads"
            }
        }
        (Some(Footer::Stamped(_)), Some(_)) => "it is out of date",
        (Some(_), Some(_)) => "it is unreadable, or was not written by ocp-usage",
    };
    Ok(Some(Finding::new(key, problem)))
}

async fn has_rows_of(lake: &LakeReader, key: &str, expected: PathBuf) -> Result<bool> {
    let actual = expected.with_added_extension("stored");
    if !lake.objects.store.fetch(key, &actual).await? {
        return Ok(false);
    }
    let comparison = blocking(move || Ok(content_digest(&actual).ok() == Some(content_digest(&expected)?)));
    match comparison.await {
        // A damaged page can make the decoder panic.
        Err(error) if error.kind() == Kind::Crashed => Ok(false),
        result => result,
    }
}
