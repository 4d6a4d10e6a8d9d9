//! The reading half of the lake.

use std::sync::Arc;

use super::first_month::{FirstMonth, SettingStart};
use super::objects::Objects;
use super::scratch::Scratch;
use super::state::bills::BillStore;
use super::state::closings::Closings;
use super::state::format::FormatRecord;
use super::state::receipts::Receipts;
use super::state::retractions::Retractions;
use super::state::roll_ups::RollUps;
use super::state::settings::SettingsLog;
use super::state::sharing::SharingNotes;
use super::state::sources::Sources;
use super::state::tables::TableFiles;
use crate::base::error::Result;
use crate::base::ids::OrgId;
use crate::base::memory::Budget;

/// Whoever holds only this can change nothing: the parts' writing methods are private to `lake`.
pub struct LakeReader {
    pub(super) objects: Objects,
    pub format: FormatRecord,
    pub sources: Sources,
    pub receipts: Receipts,
    pub retractions: Retractions,
    pub settings: Arc<SettingsLog>,
    pub bills: BillStore,
    pub(super) sharing: SharingNotes,
    pub tables: TableFiles,
    pub roll_ups: RollUps,
    pub closings: Closings,
}

impl LakeReader {
    /// Reads nothing yet: `format.open` comes next.
    pub fn new(objects: Objects) -> Self {
        let settings = Arc::new(SettingsLog::new(objects.clone()));
        Self {
            format: FormatRecord::new(objects.clone()),
            sources: Sources::new(objects.clone()),
            receipts: Receipts::new(objects.clone()),
            retractions: Retractions::new(objects.clone()),
            bills: BillStore::new(objects.clone(), settings.clone()),
            settings,
            sharing: SharingNotes::new(objects.clone()),
            tables: TableFiles::new(objects.clone()),
            roll_ups: RollUps::new(objects.clone()),
            closings: Closings::new(objects.clone()),
            objects,
        }
    }

    /// Where a setting starts that the user gives this first month, or none.
    pub async fn start_of_setting(&self, org: &OrgId, asked: Option<FirstMonth>) -> Result<SettingStart> {
        Ok(SettingStart::new(
            asked,
            self.closings.first_open_month(org).await?,
        ))
    }

    pub fn scratch(&self) -> &Scratch {
        &self.objects.scratch
    }

    pub fn memory(&self) -> &Budget {
        &self.objects.memory
    }
}
