//! Keeps reports until the lake changes. A dashboard's pages and its viewers ask much the same.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::cache::bounded_cache;
use super::question::Question;
use super::report::Report;
use super::request::Query;
use super::visibility::Visibility;
use crate::base::calendar::Day;
use crate::base::ids::{Digest, OrgId};

/// Estimates of what a report takes in memory, with its question and its notes.
const BYTES_PER_REPORT: u64 = 16 << 10;
const BYTES_PER_ROW: u64 = 1 << 10;
const BYTES_PER_CHARTED_COST: u64 = 48;

/// All that a report follows from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct AnswerKey {
    org: OrgId,
    query: Query,
    visibility: Visibility,
    today: Day,
    /// The version of the organisation's listing.
    pub listing: Digest,
}

impl AnswerKey {
    /// `None` for a preview, which nobody asks for again.
    pub fn of(question: &Question, listing: Digest) -> Option<Self> {
        let is_preview = question.preview.is_some() || question.previewed_owners.is_some();
        (!is_preview).then(|| Self {
            org: question.org.clone(),
            query: question.query.clone(),
            visibility: question.visibility.clone(),
            today: question.today,
            listing,
        })
    }
}

#[derive(Clone)]
struct ReportBytes;

impl Weighter<AnswerKey, Arc<Report>> for ReportBytes {
    fn weight(&self, _: &AnswerKey, report: &Arc<Report>) -> u64 {
        let rows = report.rows.len() + report.charts.totals.len();
        BYTES_PER_REPORT
            + rows as u64 * BYTES_PER_ROW
            + report.charts.cost_count() as u64 * BYTES_PER_CHARTED_COST
    }
}

pub struct AnswerCache(Cache<AnswerKey, Arc<Report>, ReportBytes>);

impl AnswerCache {
    pub fn new(bytes: u64) -> Self {
        Self(bounded_cache(bytes, ReportBytes))
    }

    pub fn get(&self, key: &AnswerKey) -> Option<Arc<Report>> {
        self.0.get(key)
    }

    pub fn keep(&self, key: AnswerKey, report: Arc<Report>) {
        self.0
            .retain(|other, _| other.org != key.org || other.listing == key.listing);
        self.0.insert(key, report);
    }
}
