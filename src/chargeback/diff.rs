//! How a closed month's live figures have moved since.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::adjust::{Balance, Payer};
use super::amount::Amount;
use super::book::Book;
use super::draft::Preview;
use super::ledger::{Chargeback, Ledger, shown_error};
use crate::base::calendar::{Day, Month};
use crate::base::currency::Currency;
use crate::base::error::Result;
use crate::base::ids::OrgId;
use crate::base::money::Money;
use crate::lake::{DayRange, Revision};
use crate::query::{Query, Visibility};

#[derive(Debug, Serialize, JsonSchema)]
pub struct MonthDiff {
    pub month: Month,
    /// Whether `prune` has taken the live figures. `live` is then what was billed.
    pub pruned: bool,
    /// Whether any team's live figure is not its closed one.
    pub differs: bool,
    /// The sums of the rows that are in the currency in which the month was closed.
    #[serde(flatten)]
    pub total: DiffFigures,
    /// The teams and cost centres whose figures differ, or were adjusted.
    pub teams: Vec<TeamDiff>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TeamDiff {
    pub team: String,
    pub cost_centre: Option<String>,
    #[serde(flatten)]
    pub figures: DiffFigures,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct DiffFigures {
    pub currency: Currency,
    /// What the month's statements billed for the month itself.
    pub closed: Amount,
    /// What they would bill today.
    pub live: Amount,
    /// `live` less `closed`.
    pub difference: Amount,
    /// The part of the difference that later statements have billed.
    pub adjusted: Amount,
    /// The rest, which the next closing bills.
    pub unbilled: Amount,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    closed: Money,
    live: Money,
    adjusted: Money,
}

impl Sums {
    fn figures(self, currency: Currency) -> DiffFigures {
        let amount = |money| Amount::new(money, currency);
        DiffFigures {
            currency,
            closed: amount(self.closed),
            live: amount(self.live),
            difference: amount(self.live - self.closed),
            adjusted: amount(self.adjusted),
            unbilled: amount(self.live - self.closed - self.adjusted),
        }
    }
}

impl MonthDiff {
    /// `billing` begins with the month's own book. Without a `live` book, the month is pruned.
    fn new(billing: &[Arc<Book>], live: Option<&Book>) -> Self {
        let Book { month, currency, .. } = *billing[0];
        let billing = || billing.iter().map(Arc::as_ref);
        let mut rows: BTreeMap<Payer, Sums> = BTreeMap::new();
        for (payer, amount) in Balance::of(month, billing().take(1)).totals() {
            rows.entry(payer).or_default().closed = amount;
        }
        for (payer, amount) in Balance::of(month, billing().skip(1)).totals() {
            rows.entry(payer).or_default().adjusted = amount;
        }
        let current = live.map_or_else(
            || Balance::of(month, billing()),
            |live| Balance::of(month, [live]),
        );
        for (payer, amount) in current.totals() {
            rows.entry(payer).or_default().live = amount;
        }

        let mut total = Sums::default();
        let mut teams = Vec::new();
        for (payer, sums) in rows {
            if payer.currency == currency {
                total.closed += sums.closed;
                total.live += sums.live;
                total.adjusted += sums.adjusted;
            }
            if sums.live != sums.closed || sums.adjusted != Money::ZERO {
                teams.push(TeamDiff {
                    team: payer.team.to_owned(),
                    cost_centre: payer.cost_centre.map(str::to_owned),
                    figures: sums.figures(payer.currency),
                });
            }
        }
        let problems = live.iter().flat_map(|live| &live.problems);
        Self {
            month,
            pruned: live.is_none(),
            differs: teams.iter().any(|team| !team.figures.difference.is_zero()),
            total: total.figures(currency),
            teams,
            notes: problems.map(|problem| problem.message.clone()).collect(),
        }
    }
}

impl Ledger<'_> {
    pub async fn diff(&self, month: Month, visibility: &Visibility) -> Result<MonthDiff> {
        self.require_closed(month)?;
        let diff = async {
            let billing = self.books_billing(&self.log, month).await?;
            let billing: Vec<Arc<Book>> = billing.iter().map(|book| book.narrowed(visibility)).collect();
            if self.is_pruned(month) {
                return Ok(MonthDiff::new(&billing, None));
            }
            let live = self
                .preview(month, Preview::default())
                .await?
                .narrowed(visibility);
            Ok(MonthDiff::new(&billing, Some(&live)))
        };
        diff.await.map_err(|error| shown_error(error, visibility))
    }

    /// A sentence if the month's live figures are not its closed ones.
    async fn note_on(&self, revision: &Revision, visibility: &Visibility) -> Result<Option<String>> {
        let month = revision.month;
        if self.is_pruned(month) {
            return Ok(Some(format!(
                "{month} is closed and was pruned, so only its statements have its full figures \
                 (`ocp-usage statement --month {month}`)."
            )));
        }
        let inputs = self.inputs(month, Preview::default()).await?.digest;
        if inputs.is_some() && inputs.as_ref() == revision.record.billed_inputs.get(&month) {
            return Ok(None);
        }
        let diff = self.diff(month, visibility).await?;
        let DiffFigures {
            currency,
            closed,
            live,
            ..
        } = diff.total;
        let change = if closed == live {
            "have moved between teams".to_owned()
        } else {
            format!("would now come to {live}")
        };
        Ok(diff.differs.then(|| {
            format!(
                "{month} is closed, and its live figures differ from the closed ones: its statements' {closed} \
                 {currency} {change} (`ocp-usage month diff {month}`)."
            )
        }))
    }
}

impl Chargeback {
    /// What a report has to say of the closed months among its days. Only an outage makes it fail.
    pub async fn notes_on_report(
        &self,
        org: &OrgId,
        query: &Query,
        visibility: &Visibility,
        today: Day,
    ) -> Result<Vec<String>> {
        let ledger = match self.ledger(org, today).await {
            Err(error) if error.is_damage() => {
                return Ok(vec![
                    "Which months are closed cannot be read (`ocp-usage verify`).".to_owned(),
                ]);
            }
            ledger => ledger?,
        };
        let days = query.period(today);
        let mut notes = Vec::new();
        for revision in ledger.log.standing() {
            let month = revision.month;
            let is_asked = days.meets(month) || query.against == Some(month);
            // A report of all that the lake has would otherwise name every month that was ever pruned.
            if !is_asked || (days == DayRange::ALL && Some(month) < ledger.floor) {
                continue;
            }
            match Box::pin(ledger.note_on(revision, visibility)).await {
                Ok(note) => notes.extend(note),
                Err(outage) if outage.is_transient() => return Err(outage),
                Err(_) => notes.push(format!(
                    "{month} is closed, and cannot be compared with its live figures (`ocp-usage month diff {month}`)."
                )),
            }
        }
        Ok(notes)
    }
}
