//! Gives a month's book. An open month's has its own charges by the live figures, and the adjustments for
//! closed months.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::adjust::Balance;
use super::allocate::{Allocation, Terms, allocate};
use super::amount::Amount;
use super::background::background_of;
use super::book::{Book, Charge};
use super::exchange::Exchange;
use super::ledger::{Ledger, shown_error};
use super::problem::{Problem, distorts_figures};
use crate::base::calendar::Month;
use crate::base::currency::Currency;
use crate::base::error::Result;
use crate::base::ids::Digest;
use crate::base::json;
use crate::base::money::Money;
use crate::base::threads::{blocking, locked};
use crate::lake::ChargebackRules;
use crate::lake::owners::{Owners, UNASSIGNED};
use crate::query::{MonthCosts, MonthSurvey, Visibility};

/// Owners or rules that stand in for a month's stored ones.
#[derive(Debug, Clone, Copy, Default)]
pub struct Preview<'a> {
    pub owners: Option<&'a Owners>,
    pub rules: Option<&'a ChargebackRules>,
}

/// A month's own charges by the live figures.
struct Live {
    book: Arc<Book>,
    costs: Arc<MonthCosts>,
    /// Whether the summaries are all that the lake's inputs make them.
    is_sound: bool,
}

/// What a month's live figures would be made from.
pub(super) struct Inputs<'a> {
    pub survey: MonthSurvey,
    pub terms: Terms<'a>,
    /// It changes with any of them. `None` if damage hides some.
    pub digest: Option<Digest>,
}

/// A book that could be closed, with what the closing has to remember.
pub(super) struct Draft<'a> {
    pub book: Arc<Book>,
    pub inputs: Inputs<'a>,
    pub costs: Arc<MonthCosts>,
    pub billed_inputs: BTreeMap<Month, Digest>,
    pub earlier_bills: BTreeMap<Month, Month>,
}

impl Ledger<'_> {
    /// The month's book as far as `visibility` covers it: the closed one, or else the live draft.
    pub async fn book(&self, month: Month, visibility: &Visibility) -> Result<Arc<Book>> {
        let book = match self.log.of(month) {
            Some(revision) => self.stored(revision).await,
            None => self.kept_draft(month).await,
        };
        Ok(book
            .map_err(|error| shown_error(error, visibility))?
            .narrowed(visibility))
    }

    async fn kept_draft(&self, month: Month) -> Result<Arc<Book>> {
        if let Some(draft) = locked(&self.drafts).get(&month) {
            return Ok(draft.clone());
        }
        let draft = self.preview(month, Preview::default()).await?;
        locked(&self.drafts).insert(month, draft.clone());
        Ok(draft)
    }

    /// The whole draft of a month, closed or not, as it would be with other owners or rules. Nothing is stored.
    pub async fn preview(&self, month: Month, preview: Preview<'_>) -> Result<Arc<Book>> {
        Ok(Box::pin(self.draft(month, preview)).await?.book)
    }

    pub(super) async fn inputs<'a>(&'a self, month: Month, preview: Preview<'a>) -> Result<Inputs<'a>> {
        let settings = self.settings().await?;
        let terms = Terms {
            month,
            owners: preview.owners.unwrap_or(settings.owners_in(month)),
            rules: preview.rules.unwrap_or(settings.chargeback_rules_in(month)),
            account_currency: settings.currency(),
        };
        let survey = self.engine().survey_month(&self.org, month, self.today).await?;
        let digest = survey
            .fingerprint()
            .map(|costs| Digest::of(json::to_bytes(&(&self.org, costs, terms.digest()))));
        Ok(Inputs {
            survey,
            terms,
            digest,
        })
    }

    async fn live(&self, inputs: &Inputs<'_>) -> Result<Live> {
        let Inputs {
            survey,
            terms,
            digest,
        } = inputs;
        let itemized = self
            .engine()
            .itemize(survey, terms.owners.label_key(), self.today);
        let costs = Arc::new(itemized.await?);
        let is_sound = !costs.gaps.keys().any(distorts_figures);
        let problems = self.problems_of(terms.month, &costs);
        let key = Digest::of(json::to_bytes(&(digest, terms.account_currency, &problems)));
        let make = self.own_book(&costs, *terms, problems);
        let book = if is_sound && digest.is_some() {
            self.books().get_or_insert_async(&key, make).await?
        } else {
            make.await?
        };
        Ok(Live {
            book,
            costs,
            is_sound,
        })
    }

    async fn own_book(
        &self,
        costs: &Arc<MonthCosts>,
        terms: Terms<'_>,
        mut problems: Vec<Problem>,
    ) -> Result<Arc<Book>> {
        let Allocation { currency, charges } = allocate_off_thread(costs.clone(), terms).await?;
        problems.extend(unassigned_cost(&charges, currency));
        let mut book = Book {
            org: self.org.clone(),
            month: terms.month,
            currency,
            days: BTreeMap::new(),
            charges,
            problems,
            background: background_of(costs, self.settings().await?, terms, currency),
            closing: None,
        };
        for (cluster, costs) in &costs.clusters {
            book.days.entry(cluster.clone()).or_default().extend(costs.days());
        }
        book.days.retain(|_, days| !days.is_empty());
        Ok(Arc::new(book))
    }

    pub(super) async fn draft<'a>(&'a self, month: Month, preview: Preview<'a>) -> Result<Draft<'a>> {
        let inputs = self.inputs(month, preview).await?;
        let live = self.live(&inputs).await?;
        let last_closing = self.log.revisions().last();
        let mut draft = Draft {
            book: live.book,
            costs: live.costs,
            billed_inputs: BTreeMap::new(),
            earlier_bills: last_closing
                .map(|last| last.record.earlier_bills.clone())
                .unwrap_or_default(),
            inputs,
        };
        if live.is_sound
            && let Some(digest) = draft.inputs.digest
        {
            draft.billed_inputs.insert(month, digest);
        }
        note_earlier_bill(&mut draft.earlier_bills, month, &draft.inputs.survey);
        if self.next_to_close() == Some(month) {
            for revision in self.log.standing() {
                let adjustments = self.adjustments(revision.month, &mut draft).await?;
                // The cache shares the book, which is copied only to be changed.
                if !adjustments.is_empty() {
                    Arc::make_mut(&mut draft.book).charges.extend(adjustments);
                }
            }
        }
        Ok(draft)
    }

    /// What a closed month has gained or lost, and no standing statement has billed.
    async fn adjustments(&self, month: Month, draft: &mut Draft<'_>) -> Result<Vec<Charge>> {
        let mut live_book = None;
        if !self.is_pruned(month) {
            let inputs = self.inputs(month, Preview::default()).await?;
            note_earlier_bill(&mut draft.earlier_bills, month, &inputs.survey);
            let last_billed = self
                .log
                .latest()
                .and_then(|latest| latest.record.billed_inputs.get(&month));
            if let Some(digest) = inputs.digest.filter(|digest| last_billed == Some(digest)) {
                draft.billed_inputs.insert(month, digest);
                return Ok(Vec::new());
            }
            let live = self.live(&inputs).await?;
            if live.is_sound {
                draft
                    .billed_inputs
                    .extend(inputs.digest.map(|digest| (month, digest)));
                live_book = Some(live.book);
            } else {
                Arc::make_mut(&mut draft.book)
                    .problems
                    .push(Problem::not_adjusted(month));
            }
        }
        let due = match live_book {
            Some(book) => vec![book],
            None if self.log.revisions().last() == self.log.latest() => return Ok(Vec::new()),
            // The last figures that were known still count, though the statement that billed them was withdrawn.
            None => self.books_billing(&self.log.at_last_closing(), month).await?,
        };
        let billed = self.books_billing(&self.log, month).await?;
        let exchange = Exchange::to(draft.book.currency, draft.book.month, draft.inputs.terms.rules);
        let billed = Balance::of(month, billed.iter().map(Arc::as_ref));
        Balance::of(month, due.iter().map(Arc::as_ref)).adjustments_since(&billed, month, &exchange)
    }

    /// Those that are known before the cost is allocated.
    fn problems_of(&self, month: Month, costs: &MonthCosts) -> Vec<Problem> {
        let mut problems = Vec::new();
        if self.today.month() <= month {
            problems.push(Problem::new(
                Problem::NOT_OVER,
                format!("{month} is not over yet."),
            ));
        }
        if costs.clusters.iter().all(|(_, costs)| costs.days().is_empty()) {
            let cause = if Some(month) < self.floor {
                "was pruned"
            } else {
                "has no summarised usage"
            };
            problems.push(Problem::new(Problem::NO_DATA, format!("{month} {cause}.")));
        }
        for (gap, days) in &costs.gaps {
            problems.push(Problem::of_gap(&self.org, gap.clone(), days.clone()));
        }
        problems
    }
}

fn unassigned_cost(charges: &[Charge], currency: Currency) -> Option<Problem> {
    const MOST_NAMED: usize = 5;
    let mut by_name: BTreeMap<&str, Money> = BTreeMap::new();
    for charge in charges.iter().filter(|charge| charge.team == UNASSIGNED) {
        *by_name
            .entry(charge.project.as_ref().unwrap_or(&charge.name))
            .or_default() += charge.billed;
    }
    let total = Amount::new(by_name.values().copied().sum(), currency);
    if total.is_zero() {
        return None;
    }
    let mut names: Vec<&str> = by_name.keys().copied().collect();
    names.sort_by_key(|name| -by_name[name]);
    let unnamed = names.split_off(MOST_NAMED.min(names.len())).len();
    let more = if unnamed > 0 {
        format!(" and {unnamed} more")
    } else {
        String::new()
    };
    let names = names.join(", ");
    let message =
        format!("{total} {currency} belongs to no team (`ocp-usage owners set FILE`): {names}{more}.");
    Some(Problem::new(Problem::UNASSIGNED, message))
}

async fn allocate_off_thread(costs: Arc<MonthCosts>, terms: Terms<'_>) -> Result<Allocation> {
    let month = terms.month;
    let owners = terms.owners.clone();
    let rules = terms.rules.clone();
    let account_currency = terms.account_currency.to_owned();
    blocking(move || {
        let terms = Terms {
            month,
            owners: &owners,
            rules: &rules,
            account_currency: &account_currency,
        };
        allocate(&costs, terms)
    })
    .await
}

fn note_earlier_bill(earlier_bills: &mut BTreeMap<Month, Month>, month: Month, survey: &MonthSurvey) {
    if let Some(first) = survey.first_billing_month().filter(|&first| first < month) {
        earlier_bills.insert(month, first);
    }
}
