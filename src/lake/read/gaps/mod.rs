//! What makes a range of days incomplete or stale. Whoever shows a figure asks here.
//!
//! [`read_source_facts`] says what each source's summaries should be, and [`SourceFacts::gaps`] compares that
//! with their footers. A report hands in the footers of the very files that it adds up, so that no writer
//! can slip in between. Any other caller gets them from [`read_footers`].

mod accounted;
mod footer;
mod gap;
mod links;
mod payloads;
mod rolled_up;
mod rules;
mod sources;
mod stored_footers;
mod terms;
#[cfg(test)]
mod tests;
mod usage;

pub use self::footer::{Footers, SummaryFooter};
pub use self::gap::{Damage, Gap, Gaps, runs_of};
pub(in crate::lake) use self::rolled_up::{RolledUpSource, facts_from_roll_ups, roll_ups_hold};
pub use self::rules::SourceFacts;
pub(super) use self::sources::{ReceiptsToRead, facts_from_receipts, read_source_facts_with};
pub use self::sources::{ScopeFacts, read_source_facts};
pub use self::stored_footers::read_footers;
pub use self::terms::OrgTerms;
