//! What can be done to a lake. Each operation is safe to repeat, and to run beside any other writer.

mod archive;
mod close_month;
mod configure;
mod deliver;
mod edit_settings;
mod findings;
mod import;
mod import_checks;
mod name_sources;
mod open;
mod recheck;
mod retract;
mod upgrade;
mod verify;
mod verify_bills;
mod verify_months;
mod verify_roll_ups;
mod verify_usage;

pub use close_month::{record_month_event, store_month_document};
pub use configure::{
    MarkupMonths, change_rule, change_settings, rebuild, refresh, register_source, set_alias, set_link,
    set_markup,
};
pub use deliver::{DeferredManifests, Delivered, Delivery, deliver, finish_request, preview_delivery};
pub use edit_settings::{Editor, Repricing, edit_settings};
pub use findings::{Verification, VerifyMode};
pub use import::{BillChange, Imported, forget_bill, import_bills, preview_import};
pub use import_checks::Doubts;
pub use name_sources::{add_source, listed_sources, remove_source, rename_source};
pub use open::{open_for_writing, open_or_create};
pub use recheck::{recheck, recheck_all};
pub use retract::{Retracted, Retraction, forget, preview_forget, preview_prune, prune};
pub use verify::verify;
