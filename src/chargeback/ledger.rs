//! Which of an organisation's months are closed, and their stored books.

use std::collections::BTreeMap;
use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::book::Book;
use crate::base::calendar::{Day, Month};
use crate::base::error::{Code, Error, Result};
use crate::base::ids::{Digest, OrgId};
use crate::base::json;
use crate::base::money::Money;
use crate::lake::{ClosedMonths, LakeReader, OrgSettings, Revision};
use crate::query::{Engine, EngineOptions, Visibility, bounded_cache};

/// About 100 MiB of books: a few months of a hundred clusters.
const CACHED_CHARGES: u64 = 200_000;
const CACHED_TOTALS: usize = 32 << 10;

#[derive(Clone)]
pub(super) struct ChargeCount;

impl Weighter<Digest, Arc<Book>> for ChargeCount {
    fn weight(&self, _: &Digest, book: &Arc<Book>) -> u64 {
        (book.charges.len() + book.days.len() + 1) as u64
    }
}

/// One serves every organisation and caller of a process.
pub struct Chargeback {
    lake: Arc<LakeReader>,
    engine: Arc<Engine>,
    /// Stored and live books, each under a digest of all that it follows from.
    books: Cache<Digest, Arc<Book>, ChargeCount>,
    /// What a stored book bills to one caller. A list of closings needs this of more books than are kept.
    totals: Cache<(OrgId, Digest, Visibility), Money>,
}

impl Chargeback {
    pub fn new(lake: Arc<LakeReader>, engine: Arc<Engine>) -> Self {
        Self {
            lake,
            engine,
            books: bounded_cache(CACHED_CHARGES, ChargeCount),
            totals: Cache::new(CACHED_TOTALS),
        }
    }

    /// One whose figures never lag the lake, and rest on no roll-up.
    pub fn for_one_command(lake: Arc<LakeReader>) -> Self {
        let engine = Engine::new(lake.clone(), EngineOptions::FOR_ONE_QUERY);
        Self::new(lake, Arc::new(engine))
    }

    /// Reads which of the organisation's months are closed. Keep the result for one request only.
    pub async fn ledger(&self, org: &OrgId, today: Day) -> Result<Ledger<'_>> {
        let lake = &self.lake;
        let (log, floor) = futures::try_join!(lake.closings.current(org), lake.retractions.floor(org))?;
        Ok(Ledger {
            chargeback: self,
            org: org.clone(),
            today,
            log,
            floor,
            settings: tokio::sync::OnceCell::new(),
            drafts: std::sync::Mutex::default(),
        })
    }
}

/// One organisation's months, as they are at one moment.
pub struct Ledger<'a> {
    chargeback: &'a Chargeback,
    pub(super) org: OrgId,
    pub(super) today: Day,
    pub(super) log: ClosedMonths,
    /// The first month that `prune` has kept.
    pub(super) floor: Option<Month>,
    /// Read when first needed, so that damage to them keeps nobody from a closed month.
    settings: tokio::sync::OnceCell<OrgSettings>,
    /// Those that `book` has given, so that all parts of one answer rest on the same figures.
    pub(super) drafts: std::sync::Mutex<BTreeMap<Month, Arc<Book>>>,
}

impl Ledger<'_> {
    /// The only month that can be closed now. `None` if no month is closed, so that any can be the first.
    pub fn next_to_close(&self) -> Option<Month> {
        self.log
            .first_open_month()
            .map(|first| first.max(self.floor.unwrap_or(first)))
    }

    pub(super) fn lake(&self) -> &LakeReader {
        &self.chargeback.lake
    }

    pub(super) fn engine(&self) -> &Engine {
        &self.chargeback.engine
    }

    pub(super) fn books(&self) -> &Cache<Digest, Arc<Book>, ChargeCount> {
        &self.chargeback.books
    }

    pub(super) async fn settings(&self) -> Result<&OrgSettings> {
        self.settings
            .get_or_try_init(|| self.lake().settings.current(&self.org))
            .await
    }

    /// Whether `prune` has taken the month's usage, or a bill that had lines in it.
    pub(super) fn is_pruned(&self, month: Month) -> bool {
        let last_closing = self.log.revisions().last();
        let earlier_bill = last_closing.and_then(|revision| revision.record.earlier_bills.get(&month));
        Some(*earlier_bill.unwrap_or(&month)) < self.floor
    }

    pub(super) async fn stored(&self, revision: &Revision) -> Result<Arc<Book>> {
        self.document(revision.record.book, Some(revision)).await
    }

    /// The total of a closing's book, as far as `visibility` covers it.
    pub(super) async fn stored_total(&self, revision: &Revision, visibility: &Visibility) -> Result<Money> {
        let key = (self.org.clone(), revision.record.book, visibility.clone());
        let add_up = async { Ok(self.stored(revision).await?.narrowed(visibility).total()) };
        self.chargeback.totals.get_or_insert_async(&key, add_up).await
    }

    /// A stored book, marked as that of `revision`.
    pub(super) async fn document(&self, digest: Digest, revision: Option<&Revision>) -> Result<Arc<Book>> {
        let closing = revision.map(Into::into);
        let key = Digest::of(json::to_bytes(&(&self.org, digest, &closing)));
        let read = async {
            let book = self.lake().closings.document(&self.org, digest).await?;
            Ok(Arc::new(Book { closing, ..book }))
        };
        self.chargeback.books.get_or_insert_async(&key, read).await
    }

    /// The standing books of `log` that bill anything for the month. Its own is the first.
    pub(super) async fn books_billing(&self, log: &ClosedMonths, month: Month) -> Result<Vec<Arc<Book>>> {
        let mut books = Vec::new();
        for revision in log.standing() {
            if revision.month == month || revision.record.adjusted.contains(&month) {
                books.push(self.stored(revision).await?);
            }
        }
        Ok(books)
    }
}

/// The error as the caller may see it.
pub(super) fn shown_error(error: Error, visibility: &Visibility) -> Error {
    if error.code() == Code::NoExchangeRate && !visibility.is_everything() {
        return Error::new(
            error.code(),
            "the statements lack an exchange rate, which an administrator can set",
        );
    }
    visibility.shown_error(error)
}
