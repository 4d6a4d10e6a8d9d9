//! Some days of one source: their usage tables, and their summaries unless a bill may charge them.
//!
//! Both follow from the same pieces, so one look serves them.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;

use super::converge::{Derived, Look, Plan};
use super::summaries::apply_summary;
use super::usage_tables::{SlotInputs, SourceWork, apply_tables};
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::lake::objects::CONCURRENT_REQUESTS;
use crate::lake::read::snapshot::{Snapshot, snapshot};
use crate::lake::read::summary_inputs::{SummaryInputs, bills_of_days};
use crate::lake::receipt::{Slot, days_of, every_report_of};
use crate::lake::written::Written;

pub struct SourceDays<'a> {
    pub work: &'a SourceWork<'a>,
    pub slots: &'a BTreeSet<Slot>,
}

pub struct SeenDays {
    pub snapshot: Arc<Snapshot>,
    /// The days that a bill may charge, or the damage that holds up every summary.
    pub billed: Result<BTreeSet<Day>>,
}

pub enum Unit {
    Tables(SlotInputs),
    Summary(Box<SummaryInputs>),
}

#[async_trait]
impl Derived for SourceDays<'_> {
    type Seen = SeenDays;
    type Inputs = Unit;

    fn concurrency(&self) -> usize {
        CONCURRENT_REQUESTS
    }

    /// Readers take a summary to mean that its day's tables are in place.
    fn comes_last(&self, plan: &Plan<Unit>) -> bool {
        matches!(plan.inputs, Unit::Summary(_))
    }

    async fn look(&self) -> Result<Look<SeenDays, Unit>> {
        let SourceWork {
            task,
            source,
            manifest,
            ..
        } = *self.work;
        let lake = &task.lake.reader;
        let days = days_of(self.slots);
        let all_reports = every_report_of(days.iter().copied());
        let slots = if task.lake.summarizes {
            &all_reports
        } else {
            self.slots
        };
        let terms = async {
            if !task.lake.summarizes || days.is_empty() {
                return Ok(Ok(None));
            }
            match futures::try_join!(
                lake.sources.get(source),
                lake.settings.current(&source.org_id),
                bills_of_days(lake, &source.org_id, &days)
            ) {
                Err(outage) if outage.is_transient() => Err(outage),
                read => Ok(read.map(Some)),
            }
        };
        let (snapshot, terms) = futures::try_join!(snapshot(lake, source, slots, manifest), terms)?;
        let snapshot = Arc::new(snapshot);

        let mut plans = Vec::new();
        for &slot in self.slots {
            let choice = snapshot.view.choose(slot);
            plans.push(Plan {
                unit: format!("{} {}", slot.day, slot.report),
                fingerprint: choice.fingerprint(),
                inputs: Unit::Tables(SlotInputs {
                    slot,
                    choice,
                    snapshot: snapshot.clone(),
                }),
            });
        }
        let mut billed = BTreeSet::new();
        if let Ok(Some((registered, settings, bills))) = &terms {
            for &day in &days {
                let inputs = SummaryInputs::new(registered, day, &snapshot, settings, None);
                if inputs.may_be_charged_by(bills) {
                    billed.insert(day);
                    continue;
                }
                plans.push(Plan {
                    unit: inputs.key(),
                    fingerprint: inputs.fingerprint(),
                    inputs: Unit::Summary(Box::new(inputs)),
                });
            }
        }
        let billed = terms.map(|_| billed);
        Ok(Look {
            seen: SeenDays { snapshot, billed },
            plans,
        })
    }

    async fn apply(&self, plan: &Plan<Unit>) -> Result<Vec<Written>> {
        match &plan.inputs {
            Unit::Tables(inputs) => apply_tables(self.work, inputs).await,
            Unit::Summary(inputs) => apply_summary(self.work, inputs).await,
        }
    }
}
