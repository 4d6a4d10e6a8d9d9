//! Which months are closed.

use schemars::JsonSchema;
use serde::Serialize;

use super::amount::Amount;
use super::book::Closing;
use super::ledger::{Ledger, shown_error};
use crate::base::calendar::Month;
use crate::base::currency::Currency;
use crate::base::error::{Code, Error, Result};
use crate::lake::Revision;
use crate::query::Visibility;

#[derive(Debug, Serialize, JsonSchema)]
pub struct MonthList {
    /// The month to close next. There is none until one is closed, and any can be the first.
    pub first_open_month: Option<Month>,
    /// Every closing, by month and revision.
    pub months: Vec<ListedMonth>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ListedMonth {
    pub month: Month,
    /// False for a revision that was reopened.
    pub closed: bool,
    #[serde(flatten)]
    pub closing: Closing,
    pub currency: Currency,
    /// That of its statements, with adjustments.
    pub total: Amount,
}

impl From<&Revision> for ListedMonth {
    fn from(revision: &Revision) -> Self {
        Self {
            month: revision.month,
            closed: revision.reopened.is_none(),
            closing: revision.into(),
            currency: revision.record.currency,
            total: Amount::new(revision.record.total, revision.record.currency),
        }
    }
}

impl Ledger<'_> {
    pub async fn list(&self, visibility: &Visibility) -> Result<MonthList> {
        let mut months = Vec::new();
        for revision in self.log.revisions() {
            let mut listed = ListedMonth::from(revision);
            if !visibility.is_everything() {
                listed.total.money = self
                    .stored_total(revision, visibility)
                    .await
                    .map_err(|error| shown_error(error, visibility))?;
                listed.closing = listed.closing.without_reasons();
            }
            months.push(listed);
        }
        months.sort_by_key(|listed| listed.month);
        Ok(MonthList {
            first_open_month: self.next_to_close(),
            months,
        })
    }

    pub(super) fn require_closed(&self, month: Month) -> Result<&Revision> {
        let revision = self.log.of(month);
        revision.ok_or_else(|| Error::new(Code::MonthConflict, format!("{month} is not closed")))
    }
}
