//! A bill's lines in the one form that every export is brought into.

use std::fmt;
use std::ops::AddAssign;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::base::calendar::{Day, Month};
use crate::base::ids::{OrgId, stored_as_text};
use crate::base::money::Money;
use crate::base::text::quoted;
use crate::tables::labels;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Provider {
    #[default]
    Aws,
    Azure,
    Gcp,
}

impl Provider {
    pub const ALL: [Self; 3] = [Self::Aws, Self::Azure, Self::Gcp];

    pub fn name(self) -> &'static str {
        match self {
            Self::Aws => "aws",
            Self::Azure => "azure",
            Self::Gcp => "gcp",
        }
    }
}

/// Who is billed: an AWS payer account, an Azure subscription or a GCP billing account.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Account {
    pub provider: Provider,
    pub(super) id: String,
}

impl Account {
    /// Undoes what differs between exports of one account, or it would be billed once for each spelling.
    pub fn new(provider: Provider, id: &str) -> Result<Self, String> {
        if id.is_empty() || id.len() > 255 || id.contains(char::is_control) {
            return Err(format!(
                "the account {} must be 1 to 255 printable characters",
                quoted(id)
            ));
        }
        if id.contains(['.', '+', ',']) && id.replace(',', "").parse::<f64>().is_ok() {
            let advice = "as a spreadsheet does to long numbers; import the file as the provider wrote it";
            return Err(format!(
                "the account {} has been reformatted, {advice}",
                quoted(id)
            ));
        }
        let id = match provider {
            Provider::Aws if id.bytes().all(|byte| byte.is_ascii_digit()) => format!("{id:0>12}"),
            Provider::Azure => id.trim_start_matches("/subscriptions/").to_lowercase(),
            Provider::Aws | Provider::Gcp => id.to_owned(),
        };
        Ok(Self { provider, id })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// A cluster's id has no `/`, so this is never a cluster's source.
    pub fn source_uuid(&self, org: &OrgId) -> Uuid {
        Uuid::new_v5(
            &Uuid::NAMESPACE_URL,
            format!("ocp-usage:{org}/cloud/{self}").as_bytes(),
        )
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.provider.name(), self.id)
    }
}

impl FromStr for Account {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, id) = text.split_once(':').unwrap_or_default();
        match Provider::ALL
            .into_iter()
            .find(|provider| provider.name().eq_ignore_ascii_case(name))
        {
            Some(provider) => Self::new(provider, id),
            None => Err(format!(
                "{} is not an account such as aws:ID, azure:ID or gcp:ID",
                quoted(text)
            )),
        }
    }
}

stored_as_text!(Account);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    In,
    Out,
}

impl Direction {
    pub fn name(self) -> &'static str {
        match self {
            Self::In => "IN",
            Self::Out => "OUT",
        }
    }
}

/// Keys and values, sorted by key, each key once.
pub type Tags = Vec<(String, String)>;

pub fn tags_as_json(pairs: &[(String, String)]) -> String {
    let mut json = Vec::new();
    labels::write_object(pairs.iter().map(|(key, value)| (key, value)), &mut json);
    String::from_utf8(json).unwrap_or_default()
}

/// What a line charges for. A text that the export lacks is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Item {
    pub account: Account,
    /// The AWS member account, the Azure subscription or the GCP project.
    pub sub_account: String,
    pub sub_account_name: String,
    pub resource_id: String,
    pub resource_name: String,
    pub line_type: String,
    pub service: String,
    pub service_id: String,
    pub product_family: String,
    /// The AWS usage type, the Azure meter or the GCP SKU.
    pub sku: String,
    pub sku_id: String,
    pub operation: String,
    pub region: String,
    pub zone: String,
    pub instance_type: String,
    pub unit: String,
    pub currency: String,
    /// Set on a machine's data transfer.
    pub direction: Option<Direction>,
    pub tags: Tags,
    pub cost_categories: Tags,
}

/// Everything of a line that is summed and shared out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amounts {
    /// As invoiced, before `credit`.
    pub unblended: Money,
    pub blended: Money,
    pub savings_plan: Money,
    pub reservation: Money,
    /// With commitments spread over the usage that they cover.
    pub amortised: Money,
    /// Negative. Only GCP puts credits on a line; the others give them lines of their own.
    pub credit: Money,
    /// In the item's unit. It is a decimal so that its sums and shares are as exact as the money's.
    pub quantity: Money,
}

impl Amounts {
    pub const COUNT: usize = 7;

    pub fn to_array(self) -> [Money; Self::COUNT] {
        let Self {
            unblended,
            blended,
            savings_plan,
            reservation,
            amortised,
            credit,
            quantity,
        } = self;
        [
            unblended,
            blended,
            savings_plan,
            reservation,
            amortised,
            credit,
            quantity,
        ]
    }

    pub fn from_array(amounts: [Money; Self::COUNT]) -> Self {
        let [
            unblended,
            blended,
            savings_plan,
            reservation,
            amortised,
            credit,
            quantity,
        ] = amounts;
        Self {
            unblended,
            blended,
            savings_plan,
            reservation,
            amortised,
            credit,
            quantity,
        }
    }

    /// What the line really cost.
    pub fn net(self) -> Money {
        self.amortised + self.credit
    }

    pub fn is_storable(self) -> bool {
        self.to_array().iter().all(|amount| amount.checked().is_some())
    }

    /// See [`Money::split`].
    pub fn split(self, weights: &[f64]) -> Option<Vec<Self>> {
        let mut shares = vec![[Money::ZERO; Self::COUNT]; weights.len()];
        for (position, amount) in self.to_array().into_iter().enumerate() {
            if amount != Money::ZERO {
                for (share, part) in shares.iter_mut().zip(amount.split(weights)?) {
                    share[position] = part;
                }
            }
        }
        Some(shares.into_iter().map(Self::from_array).collect())
    }
}

impl AddAssign for Amounts {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.unblended += other.unblended;
        self.blended += other.blended;
        self.savings_plan += other.savings_plan;
        self.reservation += other.reservation;
        self.amortised += other.amortised;
        self.credit += other.credit;
        self.quantity += other.quantity;
    }
}

/// One item on one day.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BillLine {
    pub billing_month: Month,
    pub day: Day,
    pub item: Arc<Item>,
    pub amounts: Amounts,
    /// The size of the disk that the line charges for, or 0.
    pub disk_gib: u32,
}
