//! The formats of exports, and which column holds what.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::text::quoted;
use crate::bills::reserved_tags::RESERVED_TAGS;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// Legacy and 2.0, whose names differ only in their punctuation.
    Cur,
    Azure,
    Gcp,
    Focus,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cur => "AWS CUR",
            Self::Azure => "Azure cost export",
            Self::Gcp => "GCP billing export",
            Self::Focus => "FOCUS",
        })
    }
}

/// The fields before `Start` describe an item. The others change from row to row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Field {
    Provider,
    Issuer,
    Payer,
    SubAccount,
    SubAccountName,
    PeriodStart,
    PeriodEnd,
    ResourceId,
    ResourceName,
    LineType,
    Commitment,
    Currency,
    Service,
    ServiceId,
    Family,
    Sku,
    SkuId,
    Description,
    Operation,
    Region,
    Zone,
    InstanceType,
    Unit,
    Seller,
    ProductName,
    Details,
    Tags,
    Categories,
    Start,
    End,
    Cost,
    Blended,
    SavingsPlanCost,
    EffectiveCost,
    UnusedUpfront,
    UnusedRecurring,
    Committed,
    CommitmentUsed,
    Credits,
    Rate,
    Quantity,
    ByteSeconds,
}

const FIELDS: usize = Field::ByteSeconds as usize + 1;

/// A field's names, best first. Case and punctuation do not count.
type Names = &'static [(Field, &'static [&'static str])];

const CUR: Names = &[
    (Field::Start, &["lineItem/UsageStartDate"]),
    (Field::Cost, &["lineItem/UnblendedCost"]),
    (Field::Currency, &["lineItem/CurrencyCode"]),
    (Field::Payer, &["bill/PayerAccountId", "lineItem/UsageAccountId"]),
    (Field::LineType, &["lineItem/LineItemType"]),
    (Field::SubAccount, &["lineItem/UsageAccountId"]),
    (Field::SubAccountName, &["lineItem/UsageAccountName"]),
    (Field::PeriodStart, &["bill/BillingPeriodStartDate"]),
    (Field::ResourceId, &["lineItem/ResourceId"]),
    (Field::Commitment, &["reservation/ReservationARN"]),
    (Field::Service, &["lineItem/ProductCode"]),
    (Field::Family, &["product/productFamily"]),
    (Field::Sku, &["lineItem/UsageType"]),
    (Field::Operation, &["lineItem/Operation"]),
    (Field::Region, &["product/region", "product_region_code"]),
    (Field::Zone, &["lineItem/AvailabilityZone"]),
    (Field::InstanceType, &["product/instanceType"]),
    (Field::Unit, &["pricing/unit"]),
    (Field::Seller, &["bill/BillingEntity"]),
    (Field::ProductName, &["product/ProductName"]),
    (Field::Details, &["product"]),
    (Field::Tags, &["resource_tags"]),
    (Field::Categories, &["cost_category"]),
    (Field::End, &["lineItem/UsageEndDate"]),
    (Field::Blended, &["lineItem/BlendedCost"]),
    (Field::SavingsPlanCost, &["savingsPlan/SavingsPlanEffectiveCost"]),
    (Field::EffectiveCost, &["reservation/EffectiveCost"]),
    (
        Field::UnusedUpfront,
        &["reservation/UnusedAmortizedUpfrontFeeForBillingPeriod"],
    ),
    (Field::UnusedRecurring, &["reservation/UnusedRecurringFee"]),
    (Field::Committed, &["savingsPlan/TotalCommitmentToDate"]),
    (Field::CommitmentUsed, &["savingsPlan/UsedCommitment"]),
    (Field::Rate, &["lineItem/UnblendedRate"]),
    (Field::Quantity, &["lineItem/UsageAmount"]),
];

const AZURE: Names = &[
    (Field::Start, &["Date", "UsageDateTime"]),
    (Field::Cost, &["CostInBillingCurrency", "PreTaxCost", "Cost"]),
    (
        Field::Currency,
        &["BillingCurrencyCode", "BillingCurrency", "Currency"],
    ),
    (Field::SubAccount, &["SubscriptionId", "SubscriptionGuid"]),
    (Field::Payer, &["BillingAccountId"]),
    (Field::SubAccountName, &["SubscriptionName"]),
    (Field::PeriodStart, &["BillingPeriodStartDate"]),
    (Field::PeriodEnd, &["BillingPeriodEndDate"]),
    (Field::ResourceId, &["ResourceId", "InstanceName", "InstanceId"]),
    (Field::LineType, &["ChargeType"]),
    (Field::Commitment, &["PricingModel"]),
    (Field::Service, &["ServiceName", "MeterCategory"]),
    (Field::ServiceId, &["ConsumedService"]),
    (Field::Family, &["MeterCategory"]),
    (Field::Sku, &["MeterName"]),
    (Field::SkuId, &["MeterId"]),
    (Field::Region, &["ResourceLocation"]),
    (Field::Zone, &["AvailabilityZone"]),
    (Field::Unit, &["UnitOfMeasure"]),
    (Field::Details, &["AdditionalInfo"]),
    (Field::Tags, &["Tags"]),
    (Field::Quantity, &["Quantity", "UsageQuantity"]),
];

const GCP: Names = &[
    (Field::Start, &["usage_start_time"]),
    (Field::Cost, &["cost"]),
    (Field::Currency, &["currency"]),
    (Field::Payer, &["billing_account_id"]),
    (Field::SubAccount, &["project.id"]),
    (Field::SubAccountName, &["project.name"]),
    (Field::PeriodStart, &["invoice.month"]),
    (Field::ResourceId, &["resource.global_name"]),
    (Field::ResourceName, &["resource.name"]),
    (Field::LineType, &["cost_type"]),
    (Field::Service, &["service.description"]),
    (Field::ServiceId, &["service.id"]),
    (Field::Sku, &["sku.description"]),
    (Field::SkuId, &["sku.id"]),
    (Field::Region, &["location.region"]),
    (Field::Zone, &["location.zone"]),
    (Field::Unit, &["usage.pricing_unit"]),
    (Field::Details, &["system_labels"]),
    (Field::Tags, &["labels"]),
    (Field::End, &["usage_end_time"]),
    (Field::Credits, &["credits"]),
    (Field::Quantity, &["usage.amount_in_pricing_units"]),
    (Field::ByteSeconds, &["usage.amount"]),
];

const FOCUS: Names = &[
    (Field::Start, &["ChargePeriodStart"]),
    (Field::Cost, &["BilledCost"]),
    (Field::Currency, &["BillingCurrency"]),
    (Field::Payer, &["BillingAccountId"]),
    (Field::EffectiveCost, &["EffectiveCost"]),
    (
        Field::Provider,
        &[
            "HostProviderName",
            "ProviderName",
            "ServiceProviderName",
            "Provider",
        ],
    ),
    (Field::Issuer, &["InvoiceIssuerName", "InvoiceIssuer"]),
    (Field::SubAccount, &["SubAccountId"]),
    (Field::SubAccountName, &["SubAccountName"]),
    (Field::PeriodStart, &["BillingPeriodStart"]),
    (Field::ResourceId, &["ResourceId"]),
    (Field::ResourceName, &["ResourceName"]),
    (Field::LineType, &["ChargeCategory"]),
    (Field::Commitment, &["CommitmentDiscountCategory"]),
    (Field::Service, &["ServiceName"]),
    (Field::ServiceId, &["x_ServiceCode", "x_ServiceId"]),
    (Field::Family, &["ServiceCategory"]),
    (Field::Sku, &["x_UsageType", "x_SkuMeterName"]),
    (Field::SkuId, &["SkuId"]),
    (Field::Description, &["ChargeDescription"]),
    (Field::Operation, &["x_Operation"]),
    (Field::Region, &["RegionId"]),
    (Field::Zone, &["AvailabilityZone"]),
    (Field::Unit, &["PricingUnit"]),
    (Field::Details, &["x_SkuDetails"]),
    (Field::Tags, &["Tags"]),
    (Field::Categories, &["x_CostCategories"]),
    (Field::End, &["ChargePeriodEnd"]),
    (Field::Quantity, &["PricingQuantity"]),
];

impl Format {
    /// The names, and how many of the first an export must have.
    fn names(self) -> (Names, usize) {
        match self {
            Self::Cur => (CUR, 5),
            Self::Azure => (AZURE, 4),
            Self::Gcp => (GCP, 4),
            Self::Focus => (FOCUS, 6),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Layout {
    pub format: Format,
    names: Vec<String>,
    columns: [Option<usize>; FIELDS],
    /// The legacy CUR has a column for each key.
    pub(super) tag_columns: Vec<(usize, String)>,
    pub(super) category_columns: Vec<(usize, String)>,
    pub(super) descriptive: Vec<usize>,
}

fn plain(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}

impl Layout {
    /// `Ok(None)` if the names are not even close to a format's.
    pub fn detect(names: &[String]) -> Result<Option<Self>, String> {
        let mut positions: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, name) in names.iter().enumerate() {
            positions.entry(plain(name)).or_default().push(position);
        }
        let find = |aliases: &[&str]| aliases.iter().find_map(|alias| positions.get(&plain(alias)));
        let found_in = |format: &Format| format.names().0.iter().filter_map(|(_, each)| find(each)).count();
        let formats = [Format::Azure, Format::Gcp, Format::Cur, Format::Focus];
        let Some(format) = formats
            .into_iter()
            .max_by_key(found_in)
            .filter(|best| found_in(best) >= 3)
        else {
            return Ok(None);
        };
        let (fields, required) = format.names();
        let (mut columns, mut descriptive) = ([None; FIELDS], Vec::new());
        for (rank, &(field, aliases)) in fields.iter().enumerate() {
            match find(aliases).map(Vec::as_slice) {
                Some(&[column]) => {
                    columns[field as usize] = Some(column);
                    descriptive.extend((field < Field::Start).then_some(column));
                }
                Some(_) => return Err(format!("it has the column {} more than once", aliases[0])),
                None if rank < required => {
                    return Err(format!(
                        "it looks like {format}, but has no column {}",
                        aliases[0]
                    ));
                }
                None => {}
            }
        }
        let keyed = |prefix: &str| -> Vec<(usize, String)> {
            names
                .iter()
                .enumerate()
                .filter_map(|(column, name)| Some((column, key_in(name, prefix)?)))
                .collect()
        };
        let (tag_columns, category_columns) = (keyed("resourcetagsuser"), keyed("costcategory"));
        if let Some((_, key)) = tag_columns
            .iter()
            .chain(&category_columns)
            .find(|(_, key)| key.contains('\0'))
        {
            return Err(format!(
                "the column of the key {} has a NUL character in its name",
                quoted(key)
            ));
        }
        descriptive.extend(
            tag_columns
                .iter()
                .chain(&category_columns)
                .map(|&(column, _)| column),
        );
        descriptive.sort_unstable();
        descriptive.dedup();
        Ok(Some(Self {
            format,
            names: names.to_vec(),
            columns,
            tag_columns,
            category_columns,
            descriptive,
        }))
    }

    pub fn unknown(names: &[String]) -> String {
        let formats = "an AWS CUR, an Azure or GCP export, or FOCUS";
        format!(
            "unknown format: the columns {} are not those of {formats}",
            quoted(names.join(","))
        )
    }

    pub fn names_resources(&self) -> bool {
        self.column(Field::ResourceId)
            .or(self.column(Field::ResourceName))
            .is_some()
    }

    pub fn width(&self) -> usize {
        self.names.len()
    }

    pub fn uses(&self, column: usize) -> bool {
        self.columns.contains(&Some(column)) || self.descriptive.contains(&column)
    }

    #[inline]
    pub(super) fn column(&self, field: Field) -> Option<usize> {
        self.columns[field as usize]
    }

    pub(super) fn name(&self, column: usize) -> &str {
        self.names[column].trim()
    }

    /// The export's own name for a field, or the usual one if it has no such column.
    pub(super) fn name_of(&self, field: Field) -> &str {
        let usual = || {
            self.format
                .names()
                .0
                .iter()
                .find(|(each, _)| *each == field)
                .map(|(_, names)| names[0])
        };
        self.column(field)
            .map(|column| self.name(column))
            .or_else(usual)
            .unwrap_or_default()
    }
}

/// What follows the prefix and its separator, as in `resourceTags/user:app` or `resource_tags_user_app`.
/// A key keeps its spelling, unless it is one of those that name a place in OpenShift.
fn key_in(name: &str, prefix: &str) -> Option<String> {
    let mut separators = name
        .match_indices([':', '/', '_', ' ', '-', '.'])
        .map(|(at, _)| at);
    let key = name[separators.find(|&at| plain(&name[..at]) == prefix)? + 1..].trim();
    let reserved = RESERVED_TAGS
        .into_iter()
        .find(|reserved| plain(reserved) == plain(key));
    (!key.is_empty()).then(|| reserved.unwrap_or(key).to_owned())
}
