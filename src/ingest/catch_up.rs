//! Brings PostgreSQL up to date with what commands wrote to the lake without it.
//!
//! The sources are visited in turn. A visit lists the source's summaries and compares the fingerprints of
//! a few, so a lake that is current costs the same few requests in each interval, whatever its size.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::time::{Duration, Instant};

use super::service::Service;
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::Source;
use crate::lake::{LakeReader, SummarySink, keys};
use crate::sinks::postgres::Database;
use crate::tables::summary;

/// Visits that publish something are not counted, so a change to every source is not spread over hours.
const VISITS_PER_INTERVAL: usize = 4;
/// Every visit compares this many of the latest days, which most changes reach.
const LATEST_DAYS: usize = 2;
/// And this many of the others, in rotation.
const OLDER_DAYS: usize = 14;
/// A day that cannot be published is left alone for this many intervals.
const INTERVALS_OF_REST: u32 = 20;

pub async fn catch_up_forever(service: &Service, database: Option<&Database>) {
    let Some(database) = database else { return };
    let interval = service.config.sweep_interval;
    let mut catch_up = CatchUp {
        lake: &service.pipeline.lake.reader,
        database,
        rest: interval.saturating_mul(INTERVALS_OF_REST),
        waiting: VecDeque::new(),
        progress: HashMap::new(),
    };
    loop {
        catch_up.run_once().await;
        tokio::time::sleep(interval).await;
    }
}

/// What one visit to a source leaves for the next.
#[derive(Default)]
struct Progress {
    /// The rotation goes back in time, and continues before this day.
    reached: Option<Day>,
    failed_at: BTreeMap<Day, Instant>,
}

impl Progress {
    /// Chooses the stored days whose fingerprints this visit compares.
    fn next_sample(&mut self, stored: &BTreeSet<Day>) -> BTreeSet<Day> {
        let mut newest_first = stored.iter().rev().copied();
        let mut sample: BTreeSet<Day> = newest_first.by_ref().take(LATEST_DAYS).collect();
        let remaining: Vec<Day> = newest_first
            .filter(|&day| self.reached.is_none_or(|reached| day < reached))
            .collect();
        sample.extend(remaining.iter().take(OLDER_DAYS));
        self.reached = if remaining.len() > OLDER_DAYS {
            Some(remaining[OLDER_DAYS - 1])
        } else {
            None
        };
        sample
    }
}

struct CatchUp<'a> {
    lake: &'a LakeReader,
    database: &'a Database,
    rest: Duration,
    /// The sources that this round has yet to visit.
    waiting: VecDeque<Source>,
    progress: HashMap<Source, Progress>,
}

impl CatchUp<'_> {
    async fn run_once(&mut self) {
        if self.waiting.is_empty() {
            match self.lake.sources.ids().await {
                Ok(sources) => self.waiting = sources.into(),
                Err(error) => tracing::warn!("cannot compare PostgreSQL with the lake: {error}"),
            }
        }
        let mut visits = 0;
        while visits < VISITS_PER_INTERVAL
            && let Some(source) = self.waiting.pop_front()
        {
            let org_id = source.org_id.to_string();
            let source_uuid = source.source_uuid.to_string();
            match self.visit(&source).await {
                Ok(0) => visits += 1,
                Ok(days) => tracing::info!(org_id, source_uuid, days, "caught PostgreSQL up with the lake"),
                Err(error) => {
                    tracing::warn!(
                        org_id,
                        source_uuid,
                        "cannot compare PostgreSQL with the lake: {error}"
                    );
                    visits += 1;
                }
            }
        }
    }

    /// Returns how many days it published or removed.
    async fn visit(&mut self, source: &Source) -> Result<usize> {
        let published = self.database.published_fingerprints(source).await?;
        let stored = self.lake.tables.days(source, summary::NAME).await?;
        let progress = self.progress.entry(source.clone()).or_default();
        progress.failed_at.retain(|_, time| time.elapsed() < self.rest);

        let mut suspects = progress.next_sample(&stored);
        let published_days: BTreeSet<Day> = published.keys().copied().collect();
        suspects.extend(stored.symmetric_difference(&published_days));
        let mut visit = Visit {
            lake: self.lake,
            database: self.database,
            source,
            published,
            failed_at: &mut progress.failed_at,
            days_with_rows: None,
            days_changed: 0,
        };
        visit.catch_up(&suspects).await?;
        // A command that changed one day has probably changed others.
        if visit.days_changed > 0 {
            visit.catch_up(&(&stored - &suspects)).await?;
        }
        Ok(visit.days_changed)
    }
}

struct Visit<'a> {
    lake: &'a LakeReader,
    database: &'a Database,
    source: &'a Source,
    /// The database's fingerprints when the visit began.
    published: BTreeMap<Day, String>,
    failed_at: &'a mut BTreeMap<Day, Instant>,
    /// Read when first needed.
    days_with_rows: Option<BTreeSet<Day>>,
    days_changed: usize,
}

impl Visit<'_> {
    async fn catch_up(&mut self, days: &BTreeSet<Day>) -> Result<()> {
        for &day in days.iter().rev() {
            if self.failed_at.contains_key(&day) {
                continue;
            }
            match self.catch_up_day(day).await {
                Err(error) if error.is_damage() => {
                    tracing::warn!(
                        org_id = %self.source.org_id,
                        source_uuid = %self.source.source_uuid,
                        %day,
                        "cannot catch up a day in PostgreSQL: {error}"
                    );
                    self.failed_at.insert(day, Instant::now());
                }
                other => other?,
            }
        }
        Ok(())
    }

    async fn catch_up_day(&mut self, day: Day) -> Result<()> {
        let wanted = self.lake.tables.summary_fingerprint(self.source, day).await?;
        if wanted.map(|digest| digest.to_string()).as_ref() == self.published.get(&day) {
            return Ok(());
        }
        // A summary that was lost, and not retracted, must not take the database's rows with it.
        if wanted.is_none() && self.has_rows(day).await? {
            let key = keys::summary_object(self.source, day);
            return Err(Error::damaged(&key, "it is missing"));
        }
        self.database.update(self.lake, self.source, &[day]).await?;
        self.days_changed += 1;
        Ok(())
    }

    async fn has_rows(&mut self, day: Day) -> Result<bool> {
        if self.days_with_rows.is_none() {
            self.days_with_rows = Some(self.lake.receipts.days_with_rows(self.source).await?);
        }
        Ok(self
            .days_with_rows
            .as_ref()
            .is_some_and(|days| days.contains(&day)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::calendar::DAY_MILLIS;

    #[test]
    fn samples_are_small_always_hold_the_latest_day_and_come_round_to_every_day() {
        for length in [1, 2, 16, 17, 30, 400] {
            let stored: BTreeSet<Day> = (0..length).map(|day| Day::containing(day * DAY_MILLIS)).collect();
            let mut progress = Progress::default();
            for _round in 0..2 {
                let mut seen = BTreeSet::new();
                for _visit in 0..stored.len().div_ceil(OLDER_DAYS) {
                    let sample = progress.next_sample(&stored);
                    assert!(sample.len() <= LATEST_DAYS + OLDER_DAYS);
                    assert_eq!(sample.last(), stored.last());
                    seen.extend(sample);
                }
                assert_eq!(seen, stored);
            }
        }
    }
}
