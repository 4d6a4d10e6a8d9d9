//! What would make a month's bill wrong.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::calendar::{Day, Month};
use crate::base::ids::{ClusterId, OrgId};
use crate::lake::read::gaps::Gap;
use crate::query::{ReportNote, render};

/// This is the stored format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// The kind of a report's gap, or one of `not_over`, `no_data`, `unassigned`, `not_adjusted`,
    /// `no_exchange_rate` and `out_of_order`.
    pub kind: String,
    pub message: String,
    /// The clusters whose figures it limits. With none, it concerns the month as a whole.
    pub clusters: BTreeSet<ClusterId>,
}

impl Problem {
    pub const NOT_OVER: &str = "not_over";
    pub const NO_DATA: &str = "no_data";
    pub const UNASSIGNED: &str = "unassigned";
    pub const NOT_ADJUSTED: &str = "not_adjusted";
    pub const NO_EXCHANGE_RATE: &str = "no_exchange_rate";
    pub const OUT_OF_ORDER: &str = "out_of_order";

    pub(super) fn new(kind: &str, message: String) -> Self {
        Self {
            kind: kind.to_owned(),
            message,
            clusters: BTreeSet::new(),
        }
    }

    /// Its message names no key of the store, since any reader of the organisation may see it.
    pub(super) fn of_gap(org: &OrgId, mut gap: Gap, days: BTreeMap<ClusterId, BTreeSet<Day>>) -> Self {
        gap.hide_key();
        Self {
            kind: gap.kind(),
            clusters: days.keys().cloned().collect(),
            message: render::sentence(org, &ReportNote::Gap { gap, days }),
        }
    }

    pub(super) fn not_adjusted(month: Month) -> Self {
        let message = format!(
            "The live figures of {month} are damaged or out of date, so its adjustments wait for a later month \
             (`ocp-usage month diff {month}`)."
        );
        Self::new(Self::NOT_ADJUSTED, message)
    }

    /// Words for a team, which name no cluster, day or amount. `None` if it does not limit a team's figures.
    pub(super) fn in_general(&self) -> Option<&'static str> {
        Some(match self.kind.as_str() {
            Self::UNASSIGNED | Self::NO_DATA => return None,
            Self::NOT_OVER => "These figures were made before the month was over.",
            Self::NOT_ADJUSTED => "An adjustment for an earlier month may follow in a later statement.",
            "no_cost_model" | "not_priced" => "Some usage has no price, and is not in these figures.",
            "no_bill" => "Some cloud cost was not known yet, and is not in these figures.",
            "not_applied" | "damaged_state" => "Some of these figures may be out of date.",
            _ => "Usage may be missing from these figures.",
        })
    }
}

/// Whether the gap says that the summaries are not what the lake's inputs make them.
pub(super) fn distorts_figures(gap: &Gap) -> bool {
    match gap {
        Gap::NotSummarized
        | Gap::NotApplied
        | Gap::Unreadable(_)
        | Gap::DamagedState(_)
        | Gap::UnreadableSource(_) => true,
        Gap::NoCostModel
        | Gap::NoUsage
        | Gap::NotPriced { .. }
        | Gap::PartialDay
        | Gap::Stopped
        | Gap::MissingPart
        | Gap::RejectedRows
        | Gap::UnrecognisedFile
        | Gap::NoBill { .. } => false,
    }
}
