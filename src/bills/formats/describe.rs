//! Reads the item that a row charges for. What only one provider does is in that provider's file.

use std::collections::BTreeMap;

use super::cell::Cells;
use super::columns::{Field, Format};
use super::row::Row;
use super::rules::{Commitment, CostBasis, DiskSize, RowRules};
use super::{aws, azure, gcp};
use crate::bills::account::{Account, Provider};
use crate::bills::line::{Item, Tags};

/// The row's item, and the rules for all rows that describe it in the same words.
pub fn describe(row: &Row<impl Cells>) -> Result<(Item, RowRules), String> {
    row.check_text()?;
    let provider = provider(row)?;
    let mut item = common_fields(row, provider)?;
    let mut units_per_quantity = 1;
    let disk_size = match provider {
        Provider::Aws => {
            aws::complete(&mut item, row)?;
            aws::disk_size(&item)
        }
        Provider::Azure => {
            azure::complete(&mut item, row);
            units_per_quantity = azure::normalise_unit(&mut item);
            azure::disk_gib(&item).map_or(DiskSize::Unknown, DiskSize::Gib)
        }
        Provider::Gcp => {
            gcp::complete(&mut item, row);
            gcp::disk_size(&item, row.layout.format)
        }
    };
    let rules = RowRules {
        billing_month: row.billing_month()?,
        basis: cost_basis(row)?,
        disk_size,
        units_per_quantity,
    };
    Ok((item, rules))
}

fn provider(row: &Row<impl Cells>) -> Result<Provider, String> {
    match row.layout.format {
        Format::Cur => Ok(Provider::Aws),
        Format::Azure => Ok(Provider::Azure),
        Format::Gcp => Ok(Provider::Gcp),
        // A marketplace names its seller as the provider, so whoever sends the invoice comes first.
        Format::Focus => provider_named(&row.text(Field::Issuer))
            .or_else(|| provider_named(&row.text(Field::Provider)))
            .ok_or_else(|| row.fault(Field::Provider, "is not AWS, Microsoft or Google Cloud")),
    }
}

fn provider_named(name: &str) -> Option<Provider> {
    let name = name.to_lowercase();
    if name.contains("aws") || name.contains("amazon") {
        Some(Provider::Aws)
    } else if name.contains("microsoft") || name.contains("azure") {
        Some(Provider::Azure)
    } else if name.contains("google") || name.contains("gcp") {
        Some(Provider::Gcp)
    } else {
        None
    }
}

fn common_fields(row: &Row<impl Cells>, provider: Provider) -> Result<Item, String> {
    // Azure exports are made per subscription, and one must not replace its neighbour's.
    let is_by_subscription = provider == Provider::Azure && !row.is_empty(Field::SubAccount);
    let id = row.text(if is_by_subscription {
        Field::SubAccount
    } else {
        Field::Payer
    });
    if id.is_empty() {
        let expected = if provider == Provider::Azure {
            Field::SubAccount
        } else {
            Field::Payer
        };
        return Err(row.fault(expected, "is empty"));
    }
    let account = Account::new(provider, id.rsplit('/').next().unwrap_or(&id))?;
    let sub_account = if is_by_subscription {
        account.id().to_owned()
    } else {
        row.text(Field::SubAccount)
    };
    let sku = if row.is_empty(Field::Sku) {
        Field::Description
    } else {
        Field::Sku
    };
    Ok(Item {
        account,
        sub_account,
        sub_account_name: row.text(Field::SubAccountName),
        resource_id: row.text(Field::ResourceId),
        resource_name: row.text(Field::ResourceName),
        line_type: row.text(Field::LineType),
        service: row.text(Field::Service),
        service_id: row.text(Field::ServiceId),
        product_family: row.text(Field::Family),
        sku: row.text(sku),
        sku_id: row.text(Field::SkuId),
        operation: row.text(Field::Operation),
        region: row.text(Field::Region),
        zone: row.text(Field::Zone),
        instance_type: row.text(Field::InstanceType),
        unit: row.text(Field::Unit),
        currency: currency(row)?,
        direction: None,
        tags: tags(row, provider)?,
        cost_categories: cost_categories(row)?,
    })
}

fn currency(row: &Row<impl Cells>) -> Result<String, String> {
    let code = row.text(Field::Currency).to_uppercase();
    if code.len() != 3 || !code.bytes().all(|letter| letter.is_ascii_uppercase()) {
        return Err(row.fault(Field::Currency, "is not a currency code such as USD"));
    }
    Ok(code)
}

fn tags(row: &Row<impl Cells>, provider: Provider) -> Result<Tags, String> {
    let mut tags = row.pairs(Field::Tags)?;
    if provider == Provider::Aws {
        tags = aws::user_tags(tags, row.layout.format);
    }
    tags.extend(row.pairs_in_columns(&row.layout.tag_columns));
    Ok(sorted_by_key(tags))
}

fn cost_categories(row: &Row<impl Cells>) -> Result<Tags, String> {
    let mut categories = row.pairs(Field::Categories)?;
    categories.extend(row.pairs_in_columns(&row.layout.category_columns));
    Ok(sorted_by_key(categories))
}

/// A repeated key keeps its last value.
fn sorted_by_key(pairs: Tags) -> Tags {
    BTreeMap::from_iter(pairs).into_iter().collect()
}

fn cost_basis(row: &Row<impl Cells>) -> Result<CostBasis, String> {
    let cost = match row.layout.format {
        Format::Cur => return aws::cost_basis(row),
        Format::Gcp => return Ok(CostBasis::Billed),
        Format::Azure => Field::Cost,
        Format::Focus => Field::EffectiveCost,
    };
    let commitment = match row.text(Field::Commitment).as_str() {
        "SavingsPlan" | "Spend" => Some(Commitment::SavingsPlan),
        "Reservation" | "Usage" => Some(Commitment::Reservation),
        _ => None,
    };
    Ok(CostBasis::Stated { cost, commitment })
}
