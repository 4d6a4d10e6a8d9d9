//! Checks the tables against what was received, by building each day again and comparing its rows.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::choice::{Choice, Slot};
use super::keys::Piece;
use super::pending::Work;
use super::settle::{Fresh, every_report_of};
use super::{Lake, Registered, Selection, keys};
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, Source};
use crate::base::threads::blocking;
use crate::tables::Footer;
use crate::tables::content_digest;
use crate::tables::reports::Grain;

#[derive(Debug, Default, Serialize)]
pub struct Verification {
    pub objects_checked: u64,
    pub rows_checked: u64,
    pub findings: Vec<Finding>,
    pub pending_work: usize,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub key: String,
    pub problem: String,
    pub repaired: bool,
}

impl Verification {
    pub fn is_sound(&self) -> bool {
        self.findings.iter().all(|finding| finding.repaired)
    }
}

pub(super) fn finding(key: String, problem: impl ToString) -> Finding {
    Finding {
        key,
        problem: problem.to_string(),
        repaired: false,
    }
}

impl Lake {
    pub async fn verify(&self, selection: &Selection, repair: bool) -> Result<Verification> {
        let mut verification = Verification {
            pending_work: self.leftovers().await?.len(),
            ..Verification::default()
        };
        for registered in self.sources(selection).await? {
            match self
                .verify_source(&registered, selection, repair, &mut verification)
                .await
            {
                Err(cause) if cause.is_damage() => verification
                    .findings
                    .push(finding(keys::manifests(&registered.source), cause)),
                other => other?,
            }
        }
        self.verify_bills(selection, repair, &mut verification).await?;
        Ok(verification)
    }

    async fn verify_source(
        &self,
        registered: &Registered,
        selection: &Selection,
        repair: bool,
        found: &mut Verification,
    ) -> Result<()> {
        let source = &registered.source;
        let view = self.survey(source).await?;
        let (mut days, strays) = self.stored_days(source).await?;
        let stray = |key| {
            finding(
                key,
                "it is no file of ours, yet queries read it; move it out of the table",
            )
        };
        found.findings.extend(strays.into_iter().map(stray));

        let stored: BTreeSet<String> = self
            .store
            .list(&keys::pieces(source))
            .await?
            .into_iter()
            .collect();
        for (&manifest, state) in &view.manifests {
            for file in &state.counted {
                let with_rows = file.days.iter().filter(|(_, tally)| !tally.hours().is_empty());
                let retained = with_rows
                    .filter(|&(&day, _)| selection.has_day(day) && !view.is_retracted(manifest, day));
                let keys = retained.filter_map(|(&day, _)| {
                    Some(
                        Piece {
                            day,
                            report: file.report?,
                            manifest,
                            file: file.id(),
                        }
                        .key(source),
                    )
                });
                let lost = |key| finding(key, "it is missing; replay its payload or forget its manifest");
                found
                    .findings
                    .extend(keys.filter(|key| !stored.contains(key)).map(lost));
            }
        }

        days.extend(view.slots().into_iter().map(|(day, _)| day));
        for day in days.into_iter().filter(|&day| selection.has_day(day)) {
            let mut findings = Vec::new();
            let mut is_repairable = true;
            for slot in every_report_of([day]) {
                let choice = view.choose(slot);
                found.objects_checked += if choice.shares.is_empty() {
                    0
                } else {
                    Grain::ALL.len() as u64
                };
                found.rows_checked += choice.shares.iter().map(|share| share.rows).sum::<u64>();
                match self.check_slot(source, slot, &choice).await {
                    Ok(wrong) if wrong.is_empty() => {}
                    // An upload since the survey is no finding.
                    Ok(wrong) => {
                        findings.extend(self.check_afresh(source, slot, &choice).await?.unwrap_or(wrong))
                    }
                    Err(cause) if cause.is_damage() => {
                        is_repairable = false;
                        findings.push(finding(
                            keys::table_object(source, &slot.1.table(Grain::Hourly), day),
                            cause,
                        ));
                    }
                    Err(other) => return Err(other),
                }
            }
            if self.summarizes && is_repairable {
                findings.extend(self.check_summary(source, day, found).await?);
            }
            if repair && is_repairable && !findings.is_empty() {
                self.repair(registered, day).await?;
                findings.iter_mut().for_each(|finding| finding.repaired = true);
            }
            found.findings.extend(findings);
        }
        Ok(())
    }

    async fn repair(&self, registered: &Registered, day: Day) -> Result<()> {
        let (org_id, cluster) = (
            Some(registered.source.org_id.clone()),
            Some(registered.cluster_id.clone()),
        );
        let selection = Selection {
            org_id,
            cluster,
            from: Some(day),
            to: Some(day),
        };
        self.decide(Work::Selection(selection), async { Ok(()) }, true)
            .await
            .map(drop)
    }

    /// `None` if the choice is still the old one.
    async fn check_afresh(&self, source: &Source, slot: Slot, old: &Choice) -> Result<Option<Vec<Finding>>> {
        let choice = self
            .look(source, &BTreeSet::from([slot]), None)
            .await?
            .0
            .choose(slot);
        if choice == *old {
            Ok(None)
        } else {
            self.check_slot(source, slot, &choice).await.map(Some)
        }
    }

    async fn check_slot(
        &self,
        source: &Source,
        (day, report): Slot,
        choice: &Choice,
    ) -> Result<Vec<Finding>> {
        let workspace = self.scratch.workspace()?;
        let expected = match choice.fingerprint() {
            Some(stamp) => Some((
                stamp,
                self.merge(source, report, choice, &Fresh::default(), workspace.path())
                    .await?,
            )),
            None => None,
        };
        let mut findings = Vec::new();
        for grain in Grain::ALL {
            let key = keys::table_object(source, &report.table(grain), day);
            let expected = expected
                .as_ref()
                .map(|(stamp, files)| (*stamp, files.path(grain)));
            findings.extend(self.check_object(key, expected).await?);
        }
        Ok(findings)
    }

    async fn check_summary(
        &self,
        source: &Source,
        day: Day,
        found: &mut Verification,
    ) -> Result<Option<Finding>> {
        let look = async || {
            Ok::<_, Error>(
                self.look_for_summaries(source, &[day].into(), None)
                    .await?
                    .1
                    .remove(0),
            )
        };
        let (inputs, workspace) = (look().await?, self.scratch.workspace()?);
        if self.read_footer(&inputs.key()).await?.is_none()
            && self.store.get(&keys::unsummarized(source)).await?.is_some()
        {
            return Ok(None);
        }
        let expected = match inputs.fingerprint() {
            Some(stamp) => Some((
                stamp,
                self.build_summary(&inputs, &Fresh::default(), workspace.path())
                    .await?
                    .0,
            )),
            None => None,
        };
        found.objects_checked += u64::from(expected.is_some());
        match self.check_object(inputs.key(), expected).await? {
            Some(finding) if look().await?.fingerprint() == inputs.fingerprint() => Ok(Some(finding)),
            _ => Ok(None),
        }
    }

    /// `expected` is the fingerprint that the object should have, and a file with the rows that it should hold.
    async fn check_object(
        &self,
        key: String,
        expected: Option<(Digest, PathBuf)>,
    ) -> Result<Option<Finding>> {
        let problem = match (self.read_footer(&key).await?, expected) {
            (None, None) => return Ok(None),
            (None, Some(_)) => "it is missing",
            (Some(_), None) => "no received rows belong in it",
            (Some(Footer::Stamped(stamp)), Some((wanted, expected))) if stamp == wanted => {
                let actual = expected.with_added_extension("stored");
                let is_there = self.store.fetch(&key, &actual).await?;
                match blocking(move || Ok(content_digest(&actual).ok() == Some(content_digest(&expected)?)))
                    .await
                {
                    Ok(true) if is_there => return Ok(None),
                    Ok(_) => "its rows differ from those received",
                    Err(error) if error.kind() == crate::base::error::Kind::Crashed => {
                        "its rows differ from those received"
                    }
                    Err(other) => return Err(other),
                }
            }
            (Some(Footer::Stamped(_)), Some(_)) => "it is out of date",
            (Some(_), Some(_)) => "it is unreadable, or was not written by ocp-usage",
        };
        Ok(Some(finding(key, problem)))
    }
}
