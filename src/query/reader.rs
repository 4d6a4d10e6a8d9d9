//! Brings rolled-up days from the cache, or else from the lake.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tokio::sync::{OnceCell, Semaphore};

use super::cache::bounded_cache;
use super::day::{
    Layout, NamespaceLabels, RolledDay, add_owner_labels, from_roll_up, read_vm_sizes, roll_up,
    roll_ups_serve,
};
use super::detail::Subject;
use super::survey::Survey;
use crate::base::calendar::{Day, Month};
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, Source};
use crate::base::threads::{blocking, locked};
use crate::costing::pricing::{Model, PricePeriod};
use crate::lake::LakeReader;
use crate::lake::read::preview_summary;
use crate::lake::read::versions::{DayVersions, FileVersions, QueriedTable};

/// How many days are on their way from the store, for all queries together.
const MOST_DOWNLOADS: usize = 64;
/// A preview holds a whole day's usage in memory.
const MOST_DAYS_IN_WORK: usize = 8;

/// How many roll-ups one query has on their way from the store.
const ROLL_UPS_AT_ONCE: usize = 32;

/// How many files to decode at once. One takes milliseconds, so with a single file a core would often wait for the next.
pub(super) fn files_at_once() -> usize {
    const PER_CORE: usize = 3;
    PER_CORE * std::thread::available_parallelism().map_or(2, usize::from)
}

/// A roll-up's days, each with the version of the summary that it stands for.
type RolledMonth = BTreeMap<Day, (Digest, RolledDay)>;

/// The roll-ups that can serve one query. It reads each at most once, for the first day that is not cached.
#[derive(Default)]
pub struct RollUpReads<'a>(HashMap<(&'a Source, Month), OnceCell<Mutex<RolledMonth>>>);

impl<'a> RollUpReads<'a> {
    pub fn new(survey: &'a Survey, layout: &Layout, preview: Option<&[PricePeriod]>) -> Self {
        let mut reads = Self::default();
        if preview.is_none() && roll_ups_serve(layout) {
            for (source, months) in &survey.roll_ups {
                for &month in months {
                    reads.0.insert((source, month), OnceCell::new());
                }
            }
        }
        reads
    }

    /// How many days to ask for ahead. A roll-up answers for a month of them.
    pub fn days_at_once(&self) -> usize {
        if self.0.is_empty() {
            MOST_DOWNLOADS
        } else {
            ROLL_UPS_AT_ONCE * 31
        }
    }
}

pub struct DayRequest<'a> {
    pub source: &'a Source,
    pub day: Day,
    pub layout: &'a Arc<Layout>,
    pub versions: &'a FileVersions,
    pub roll_ups: &'a RollUpReads<'a>,
    /// Prices the day by this model, in place of reading it as stored.
    pub preview: Option<&'a Model>,
}

/// All that a rolled-up day follows from, so that an entry is never out of date: it is just no longer asked for.
#[derive(Clone, PartialEq, Eq, Hash)]
struct DayKey {
    source: Source,
    day: Day,
    layout: Digest,
    summary: Digest,
    namespace_labels: Option<Digest>,
}

#[derive(Clone)]
struct DayBytes;

impl Weighter<DayKey, Arc<RolledDay>> for DayBytes {
    fn weight(&self, _: &DayKey, day: &Arc<RolledDay>) -> u64 {
        (size_of::<DayKey>() + day.bytes()) as u64
    }
}

pub struct DayReader {
    cache: Cache<DayKey, Arc<RolledDay>, DayBytes>,
    downloads: Semaphore,
    decoders: Semaphore,
}

impl DayReader {
    pub fn new(cache_bytes: u64) -> Self {
        Self {
            cache: bounded_cache(cache_bytes, DayBytes),
            downloads: Semaphore::new(MOST_DOWNLOADS),
            decoders: Semaphore::new(files_at_once().min(MOST_DAYS_IN_WORK)),
        }
    }

    /// `None` if the day has no summary.
    pub async fn read(&self, lake: &LakeReader, request: DayRequest<'_>) -> Result<Option<Arc<RolledDay>>> {
        let Some(key) = request.cache_key() else {
            return Box::pin(self.read_uncached(lake, &request, None)).await;
        };
        // Whoever asks for the same day meanwhile waits for this guard.
        let guard = match self.cache.get_value_or_guard_async(&key).await {
            Ok(cached) => return Ok(Some(cached)),
            Err(guard) => guard,
        };
        let day = Box::pin(self.read_uncached(lake, &request, Some(key.summary))).await?;
        if let Some(day) = &day
            && is_lasting(day, request.versions.of(request.source, request.day))
        {
            // It fails only if the entry was removed meanwhile.
            let _ = guard.insert(day.clone());
        }
        Ok(day)
    }

    /// A roll-up can serve only if the version of the summary is known.
    async fn read_uncached(
        &self,
        lake: &LakeReader,
        request: &DayRequest<'_>,
        summary: Option<Digest>,
    ) -> Result<Option<Arc<RolledDay>>> {
        let mut day = None;
        if let Some(summary) = summary {
            day = Box::pin(self.read_from_roll_up(lake, request, summary)).await?;
        }
        if day.is_none() {
            day = Box::pin(self.read_from_lake(lake, request)).await?;
        }
        let Some(day) = day else {
            return Ok(None);
        };
        let day = Box::pin(self.with_owner_labels(lake, request, day)).await?;
        Ok(Some(Arc::new(day)))
    }

    /// The labels come from their own small table, so that a roll-up serves the rest.
    async fn with_owner_labels(
        &self,
        lake: &LakeReader,
        request: &DayRequest<'_>,
        mut day: RolledDay,
    ) -> Result<RolledDay> {
        let Some(label) = request.layout.owner_label.clone() else {
            return Ok(day);
        };
        let _download = self.downloads.acquire().await;
        let workspace = lake.scratch().workspace()?;
        let table = QueriedTable::NamespaceLabels;
        let Some(path) = request
            .fetch(lake, table, workspace.path().join("labels"))
            .await?
        else {
            day.lacks_namespace_labels = true;
            return Ok(day);
        };
        let layout = request.layout.clone();
        let key = table.key(request.source, request.day);
        let _decoder = self.decoders.acquire().await;
        blocking(move || {
            let _removed_afterwards = workspace;
            naming_damage(
                &key,
                add_owner_labels(&mut day, &path, &label, &layout.label_rules),
            )?;
            Ok(day)
        })
        .await
    }

    /// `None` unless a roll-up has the day as that version of its summary does.
    async fn read_from_roll_up(
        &self,
        lake: &LakeReader,
        request: &DayRequest<'_>,
        summary: Digest,
    ) -> Result<Option<RolledDay>> {
        let Some(cell) = request.roll_ups.0.get(&(request.source, request.day.month())) else {
            return Ok(None);
        };
        let month = cell.get_or_try_init(|| self.read_month(lake, request)).await?;
        // Taken out, so that a long query does not hold every day that it has read.
        match locked(month).remove(&request.day) {
            Some((version, day)) if version == summary => Ok(Some(day)),
            _ => Ok(None),
        }
    }

    async fn read_month(&self, lake: &LakeReader, request: &DayRequest<'_>) -> Result<Mutex<RolledMonth>> {
        let _download = self.downloads.acquire().await;
        let roll_up = lake
            .roll_ups
            .read_if_sound(request.source, request.day.month())
            .await?;
        let layout = request.layout.clone();
        let _decoder = self.decoders.acquire().await;
        blocking(move || {
            let mut month = RolledMonth::new();
            for (day, stored) in roll_up.days {
                month.insert(day, (stored.entry.version, from_roll_up(&stored, &layout)?));
            }
            Ok(Mutex::new(month))
        })
        .await
    }

    async fn read_from_lake(&self, lake: &LakeReader, request: &DayRequest<'_>) -> Result<Option<RolledDay>> {
        let _download = self.downloads.acquire().await;
        let workspace = lake.scratch().workspace()?;
        let (summary, labels, vms) = futures::try_join!(
            self.fetch_summary(lake, request, workspace.path()),
            request.fetch_namespace_labels(lake, workspace.path()),
            request.fetch_vms(lake, workspace.path())
        )?;
        let Some(summary) = summary else {
            return Ok(None);
        };
        let layout = request.layout.clone();
        let summary_key = QueriedTable::Summary.key(request.source, request.day);
        let labels_key = QueriedTable::NamespaceLabels.key(request.source, request.day);
        let vms_key = QueriedTable::Vms.key(request.source, request.day);
        let _decoder = self.decoders.acquire().await;
        blocking(move || {
            let _removed_afterwards = workspace;
            let namespaces = match &labels {
                Some(path) => naming_damage(&labels_key, NamespaceLabels::read(path, &layout.label_rules))?,
                None => NamespaceLabels::default(),
            };
            let mut day = naming_damage(&summary_key, roll_up(&summary, &layout, &namespaces))?;
            day.lacks_namespace_labels = layout.has_labels() && labels.is_none();
            if let Some(path) = &vms {
                naming_damage(&vms_key, read_vm_sizes(path, &mut day.details.vms))?;
            }
            Ok(Some(day))
        })
        .await
    }

    async fn fetch_summary(
        &self,
        lake: &LakeReader,
        request: &DayRequest<'_>,
        folder: &Path,
    ) -> Result<Option<PathBuf>> {
        match request.preview {
            Some(model) => {
                let _decoder = self.decoders.acquire().await;
                preview_summary(lake, request.source, request.day, model, folder).await
            }
            None => {
                request
                    .fetch(lake, QueriedTable::Summary, folder.join("summary"))
                    .await
            }
        }
    }

    #[cfg(test)]
    pub fn cached_bytes(&self) -> u64 {
        self.cache.weight()
    }
}

impl DayRequest<'_> {
    /// `None` if the day is not to be cached.
    fn cache_key(&self) -> Option<DayKey> {
        if self.preview.is_some() {
            return None;
        }
        let versions = self.versions.of(self.source, self.day)?;
        Some(DayKey {
            source: self.source.clone(),
            day: self.day,
            layout: self.layout.digest,
            summary: versions.summary?,
            namespace_labels: versions.namespace_labels,
        })
    }

    async fn fetch_namespace_labels(&self, lake: &LakeReader, folder: &Path) -> Result<Option<PathBuf>> {
        if !self.layout.has_labels() {
            return Ok(None);
        }
        self.fetch(
            lake,
            QueriedTable::NamespaceLabels,
            folder.join("namespace-labels"),
        )
        .await
    }

    async fn fetch_vms(&self, lake: &LakeReader, folder: &Path) -> Result<Option<PathBuf>> {
        if self.layout.subject != Some(Subject::Vms) {
            return Ok(None);
        }
        self.fetch(lake, QueriedTable::Vms, folder.join("vms")).await
    }

    async fn fetch(&self, lake: &LakeReader, table: QueriedTable, path: PathBuf) -> Result<Option<PathBuf>> {
        let is_stored = table.fetch(lake, self.source, self.day, &path).await?;
        Ok(is_stored.then_some(path))
    }
}

/// Whether the day stays as it is while its files keep their versions. A lost table of labels may come back.
pub fn is_lasting(day: &RolledDay, versions: Option<DayVersions>) -> bool {
    versions.is_some_and(|versions| {
        versions.summary.is_some() && !(day.lacks_namespace_labels && versions.namespace_labels.is_some())
    })
}

pub fn naming_damage<T>(key: &str, result: Result<T>) -> Result<T> {
    match result {
        Err(error) if error.is_damage() => Err(Error::damaged(key, error)),
        result => result,
    }
}
