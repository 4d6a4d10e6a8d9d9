//! What each provider's columns mean.

use std::collections::BTreeMap;

use super::charge::{Basis, Reading, Sizing};
use super::layout::{Field, Format};
use super::row::{Cells, Row};
use crate::bills::{Account, Direction, Item, Provider, Tags};

/// Azure's disk tiers, and their sizes in GiB.
const DISK_TIERS: [(u32, u32); 14] = [
    (1, 4),
    (2, 8),
    (3, 16),
    (4, 32),
    (6, 64),
    (10, 128),
    (15, 256),
    (20, 512),
    (30, 1024),
    (40, 2048),
    (50, 4096),
    (60, 8192),
    (70, 16384),
    (80, 32767),
];

/// Runs once for each distinct item, however many rows it has.
pub(super) fn describe(row: &Row<impl Cells>) -> Result<(Item, Reading), String> {
    row.check_text()?;
    let provider = provider(row)?;
    let mut item = common_fields(row, provider)?;
    let (sizing, units_per_quantity) = match provider {
        Provider::Aws => (aws(row, &mut item)?, 1),
        Provider::Azure => azure(row, &mut item),
        Provider::Gcp => (gcp(row, &mut item), 1),
    };
    let (billing_month, basis) = (row.billing_month()?, basis(row)?);
    Ok((
        item,
        Reading {
            billing_month,
            basis,
            sizing,
            units_per_quantity,
        },
    ))
}

fn provider(row: &Row<impl Cells>) -> Result<Provider, String> {
    let named = |field| match row.text(field).to_lowercase() {
        name if name.contains("aws") || name.contains("amazon") => Some(Provider::Aws),
        name if name.contains("microsoft") || name.contains("azure") => Some(Provider::Azure),
        name if name.contains("google") || name.contains("gcp") => Some(Provider::Gcp),
        _ => None,
    };
    match row.layout.format {
        Format::Cur => Ok(Provider::Aws),
        Format::Azure => Ok(Provider::Azure),
        Format::Gcp => Ok(Provider::Gcp),
        // A marketplace names its seller as the provider, so whoever sends the invoice comes first.
        Format::Focus => named(Field::Issuer)
            .or_else(|| named(Field::Provider))
            .ok_or_else(|| row.fault(Field::Provider, "is not AWS, Microsoft or Google Cloud")),
    }
}

fn common_fields(row: &Row<impl Cells>, provider: Provider) -> Result<Item, String> {
    let text = |field| row.text(field).to_owned();
    // Azure exports are made per subscription, and one must not replace its neighbour's.
    let is_by_subscription = provider == Provider::Azure && !row.is_empty(Field::SubAccount);
    let account = match row.text(if is_by_subscription {
        Field::SubAccount
    } else {
        Field::Payer
    }) {
        "" if provider == Provider::Azure => return Err(row.fault(Field::SubAccount, "is empty")),
        "" => return Err(row.fault(Field::Payer, "is empty")),
        id => Account::new(provider, id.rsplit('/').next().unwrap_or(id))?,
    };
    let currency = text(Field::Currency).to_uppercase();
    if currency.len() != 3 || !currency.bytes().all(|letter| letter.is_ascii_uppercase()) {
        return Err(row.fault(Field::Currency, "is not a currency code such as USD"));
    }
    let with_columns = |pairs: Tags, columns| -> Tags {
        pairs
            .into_iter()
            .chain(row.keyed_cells(columns))
            .collect::<BTreeMap<_, _>>()
            .into_iter()
            .collect()
    };
    let mut tags = row.pairs(Field::Tags)?;
    if provider == Provider::Aws {
        tags = users_tags(tags, row.layout.format);
    }
    Ok(Item {
        sub_account: if is_by_subscription {
            account.id().to_owned()
        } else {
            text(Field::SubAccount)
        },
        account,
        sub_account_name: text(Field::SubAccountName),
        resource_id: text(Field::ResourceId),
        resource_name: text(Field::ResourceName),
        line_type: text(Field::LineType),
        service: text(Field::Service),
        service_id: text(Field::ServiceId),
        product_family: text(Field::Family),
        sku: text(if row.is_empty(Field::Sku) {
            Field::Description
        } else {
            Field::Sku
        }),
        sku_id: text(Field::SkuId),
        operation: text(Field::Operation),
        region: text(Field::Region),
        zone: text(Field::Zone),
        instance_type: text(Field::InstanceType),
        unit: text(Field::Unit),
        currency,
        direction: None,
        tags: with_columns(tags, &row.layout.tag_columns),
        cost_categories: with_columns(row.pairs(Field::Categories)?, &row.layout.category_columns),
    })
}

/// AWS prefixes its users' keys, and adds tags of its own.
fn users_tags(tags: Tags, format: Format) -> Tags {
    let users = tags.into_iter().filter_map(|(key, value)| {
        let key = match format {
            Format::Cur => key.strip_prefix("user_").or(key.strip_prefix("user:"))?,
            _ if key.starts_with("aws:") => return None,
            _ => key.strip_prefix("user:").unwrap_or(&key),
        };
        Some((key.to_owned(), value))
    });
    users.collect()
}

fn basis(row: &Row<impl Cells>) -> Result<Basis, String> {
    let commitment = row.text(Field::Commitment);
    let needing = |field, basis| {
        row.layout
            .column(field)
            .map(|_| basis)
            .ok_or_else(|| row.fault(field, ""))
    };
    Ok(
        match (
            row.layout.format,
            row.text(Field::LineType).to_lowercase().as_str(),
        ) {
            (Format::Cur, "savingsplancoveredusage") => needing(Field::SavingsPlanCost, Basis::SavingsPlan)?,
            (Format::Cur, "discountedusage") => needing(Field::EffectiveCost, Basis::Reservation)?,
            (Format::Cur, "savingsplannegation") => Basis::Negation,
            (Format::Cur, "savingsplanrecurringfee") => Basis::SavingsPlanFee,
            (Format::Cur, "rifee") => Basis::ReservationFee,
            (Format::Cur, "savingsplanupfrontfee") => Basis::Prepayment,
            (Format::Cur, "fee") if !commitment.is_empty() => Basis::Prepayment,
            (Format::Cur | Format::Gcp, _) => Basis::Billed,
            (Format::Azure | Format::Focus, _) => Basis::Stated {
                is_savings_plan: matches!(commitment, "SavingsPlan" | "Spend"),
                is_reservation: matches!(commitment, "Reservation" | "Usage"),
            },
        },
    )
}

/// Details only add to a line, so ones that cannot be read are no reason to refuse a bill.
fn detail(row: &Row<impl Cells>, key: &str) -> Option<String> {
    row.pairs(Field::Details)
        .ok()?
        .into_iter()
        .find(|(name, _)| name == key)
        .map(|(_, value)| value)
}

fn aws(row: &Row<impl Cells>, item: &mut Item) -> Result<Sizing, String> {
    if !item.sub_account.is_empty() {
        item.sub_account = Account::new(Provider::Aws, &item.sub_account)?.id().to_owned();
    }
    if !item.service_id.is_empty() {
        item.service = std::mem::take(&mut item.service_id);
    }
    if row.text(Field::Seller) == "AWS Marketplace" {
        let name = Some(row.text(Field::ProductName).to_owned()).filter(|name| !name.is_empty());
        item.service = name
            .or_else(|| detail(row, "product_name"))
            .unwrap_or(item.service.clone());
    }
    let (usage, operation) = (item.sku.to_lowercase(), item.operation.to_lowercase());
    let is_transfer = item.product_family == "Data Transfer" || row.layout.format == Format::Focus;
    let goes = |way: &str| {
        usage.contains(&format!("{way}-bytes"))
            || (usage.contains("regional-bytes") && operation.contains(&format!("-{way}")))
    };
    if is_transfer && (item.service == "AmazonEC2" || item.resource_id.starts_with("i-")) {
        item.direction = goes("in")
            .then_some(Direction::In)
            .or(goes("out").then_some(Direction::Out));
    }
    // A volume also has lines for its operations and its throughput, which say nothing of its size.
    let is_capacity = usage.contains("volumeusage") || item.unit.to_lowercase().starts_with("gb-mo");
    Ok(if is_capacity && item.resource_id.contains("vol-") {
        Sizing::GibMonths
    } else {
        Sizing::Fixed(0)
    })
}

fn azure(row: &Row<impl Cells>, item: &mut Item) -> (Sizing, i64) {
    let id = item.resource_id.to_lowercase();
    let name = item
        .resource_id
        .split('/')
        .nth(8)
        .or(item.resource_id.rsplit('/').next());
    item.resource_name = name.unwrap_or_default().to_owned();
    item.instance_type = detail(row, "ServiceType").unwrap_or_default();
    item.direction = match detail(row, "DataTransferDirection")
        .map(|way| way.to_lowercase())
        .as_deref()
    {
        Some("datatrin") => Some(Direction::In),
        Some("datatrout") => Some(Direction::Out),
        _ => None,
    };
    let mut units_per_quantity = 1;
    if let Some((count, unit)) = item.unit.split_once(' ')
        && let Ok(count) = count.parse::<u32>()
    {
        // A machine's quantity is already in hours, whatever its price is quoted for.
        if !(item.unit == "100 Hours" && item.service == "Virtual Machines") {
            units_per_quantity = count.into();
        }
        item.unit = unit.to_owned();
    }
    match item.unit.as_str() {
        "Hour" | "Hours" => item.unit = "Hrs".to_owned(),
        "GB/Month" => item.unit = "GB-Mo".to_owned(),
        _ => {}
    }
    let size = item.sku.split(' ').find_map(|word| {
        let tier: u32 = word.strip_prefix(['P', 'E', 'S'])?.parse().ok()?;
        DISK_TIERS
            .iter()
            .find(|&&(known, _)| known == tier)
            .map(|&(_, gib)| gib)
    });
    (
        Sizing::Fixed(
            size.filter(|_| id.contains("microsoft.compute/disks/"))
                .unwrap_or(0),
        ),
        units_per_quantity,
    )
}

fn gcp(row: &Row<impl Cells>, item: &mut Item) -> Sizing {
    item.instance_type = detail(row, "compute.googleapis.com/machine_spec").unwrap_or_default();
    if item.service != "Compute Engine" {
        return Sizing::Fixed(0);
    }
    let sku = item.sku.to_lowercase();
    let words: Vec<&str> = sku.split(|letter: char| !letter.is_alphanumeric()).collect();
    if sku.contains("data transfer") {
        let is_inbound = words.windows(3).any(|run| run == ["data", "transfer", "in"]);
        item.direction = Some(if is_inbound { Direction::In } else { Direction::Out });
    }
    let is_disk = item.resource_id.contains("/disk/") || item.resource_id.contains("/disks/");
    let is_capacity = words.contains(&"capacity") || words.contains(&"pd");
    let is_other = ["iops", "throughput", "snapshot"]
        .iter()
        .any(|word| words.contains(word));
    match row.layout.format {
        _ if !is_disk || !is_capacity || is_other => Sizing::Fixed(0),
        Format::Gcp => Sizing::ByteSeconds,
        _ => Sizing::GibMonths,
    }
}
