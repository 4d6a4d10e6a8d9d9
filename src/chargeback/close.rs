//! Closes a month, and reopens the latest.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::draft::{Draft, Preview};
use super::ledger::{Chargeback, Ledger};
use super::list::ListedMonth;
use super::problem::Problem;
use crate::base::calendar::{Day, Month};
use crate::base::error::{Code, Error, Result};
use crate::base::ids::{Digest, OrgId};
use crate::lake::operations::{record_month_event, store_month_document};
use crate::lake::{ClosedMonths, ClosingRecord, Lake, MonthEvent};

const LONGEST_REASON: usize = 1000;

/// Who acts, for whom and when.
#[derive(Clone, Copy)]
pub struct Signature<'a> {
    pub org: &'a OrgId,
    /// By default the lake's own.
    pub author: Option<&'a str>,
    pub today: Day,
}

/// Stores the month's draft for good. `accept` is the reason to do so although the month's check fails.
pub async fn close_month(
    lake: &Lake,
    signature: Signature<'_>,
    month: Month,
    accept: Option<&str>,
) -> Result<ListedMonth> {
    let accept = accept.map(|reason| check_reason(reason, "accept")).transpose()?;
    let org = signature.org;
    let chargeback = Chargeback::for_one_command(lake.reader.clone());
    let ledger = chargeback.ledger(org, signature.today).await?;
    ledger.require_next(month)?;
    let draft = Box::pin(ledger.draft(month, Preview::default())).await?;
    let has_problems = !draft.book.problems.is_empty();
    if has_problems && accept.is_none() {
        return Err(not_ready(month, &draft.book.problems));
    }

    let inputs = Arc::new(inputs_of(&ledger, &draft).await?);
    let book = draft.book;
    let adjusted = book.charges.iter().filter_map(|charge| charge.adjusts);
    let record = ClosingRecord {
        accepted: if has_problems { accept } else { None },
        currency: book.currency,
        total: book.total(),
        book: store_month_document(lake, org, book.clone()).await?,
        previous_book: Box::pin(previous_book(lake, &ledger, month.plus(-1))).await?,
        inputs: store_month_document(lake, org, inputs).await?,
        adjusted: adjusted.map(|adjusted| adjusted.month).collect(),
        billed_inputs: draft.billed_inputs,
        earlier_bills: draft.earlier_bills,
    };
    // A prune records its floor before it deletes, so with the same floor nothing was read half-deleted.
    if lake.reader.retractions.floor(org).await? != ledger.floor {
        let message = format!("months were pruned meanwhile, so {month} was not closed; try again");
        return Err(Error::new(Code::MonthConflict, message));
    }
    let event = MonthEvent::Closed(record);
    let log = record_month_event(lake, org, &ledger.log, month, event, signature.author).await?;
    Ok(last_revision(&log, month))
}

/// Withdraws the statements of the latest closed month. They stay readable as an old revision.
pub async fn reopen_month(
    lake: &Lake,
    signature: Signature<'_>,
    month: Month,
    reason: &str,
) -> Result<ListedMonth> {
    let reason = check_reason(reason, "reason")?;
    let chargeback = Chargeback::for_one_command(lake.reader.clone());
    let ledger = chargeback.ledger(signature.org, signature.today).await?;
    ledger.require_closed(month)?;
    let refusal = |message: String| Err(Error::new(Code::MonthConflict, message));
    if let Some(latest) = ledger.log.latest().filter(|latest| latest.month != month) {
        return refusal(format!(
            "only the latest closed month can be reopened, and that is {}",
            latest.month
        ));
    }
    if ledger.is_pruned(month) {
        return refusal(format!("{month} was pruned, so it could not be closed again"));
    }
    let event = MonthEvent::Reopened { reason };
    let log = record_month_event(lake, signature.org, &ledger.log, month, event, signature.author).await?;
    Ok(last_revision(&log, month))
}

fn last_revision(log: &ClosedMonths, month: Month) -> ListedMonth {
    let revision = log.revisions().iter().rfind(|revision| revision.month == month);
    revision
        .expect("the month was just closed, or was closed before it was reopened")
        .into()
}

fn check_reason(reason: &str, parameter: &str) -> Result<String> {
    let reason = reason.trim();
    if reason.is_empty() || reason.chars().count() > LONGEST_REASON {
        return Err(
            Error::rejected(format!("a reason has 1 to {LONGEST_REASON} characters")).about(parameter),
        );
    }
    Ok(reason.to_owned())
}

fn not_ready(month: Month, problems: &[Problem]) -> Error {
    let messages: Vec<&str> = problems.iter().map(|problem| problem.message.as_str()).collect();
    let messages = messages.join(" ");
    let message = format!(
        "{month} was not closed, because its check fails: {}",
        messages.trim_end_matches('.')
    );
    Error::new(Code::MonthNotReady, message)
}

/// What the statements show as last month. If that is not closed, its figures of today are stored for them.
async fn previous_book(lake: &Lake, ledger: &Ledger<'_>, month: Month) -> Result<Option<Digest>> {
    if let Some(revision) = ledger.log.of(month) {
        return Ok(Some(revision.record.book));
    }
    match ledger.draft_to_compare_with(month).await? {
        Some(book) => Ok(Some(store_month_document(lake, &ledger.org, book).await?)),
        None => Ok(None),
    }
}

/// What the charges were made from, for whoever audits them. No release reads it back.
async fn inputs_of(ledger: &Ledger<'_>, draft: &Draft<'_>) -> Result<Value> {
    let settings = ledger.settings().await?;
    let month = draft.book.month;
    let mut prices = BTreeMap::new();
    for cluster in draft.book.days.keys() {
        prices.insert(cluster, settings.model_for(Some(cluster), Some(month)));
    }
    let markups = ledger
        .lake()
        .bills
        .of_months(&ledger.org, |_| false)
        .await?
        .markups;
    Ok(json!({
        "month": month,
        "version": env!("CARGO_PKG_VERSION"),
        "effective_usage": ledger.lake().format.rule(),
        "prices": prices,
        "markups": markups,
        "labels": settings.labels_in(month),
        "categories": settings.categories_in(month),
        "owners": draft.inputs.terms.owners,
        "rules": draft.inputs.terms.rules,
        "fingerprints": draft.inputs.survey.fingerprints(),
    }))
}
