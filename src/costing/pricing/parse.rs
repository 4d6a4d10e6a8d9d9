//! Reads a cost model in Koku's form or in the simple one. A refusal names the field's path.

use std::collections::BTreeMap;

use serde_json::Value;

use super::model::{CostType, Distribution, DistributionType, Metric, Model, Price, Rate, TagPrice};
use crate::base::money::Money;
use crate::base::text::{printable, quoted};
use crate::usage::reports::gpu::model_name;

type Result<T> = std::result::Result<T, String>;

pub const SIMPLE_KEYS: [&str; 10] = [
    "infrastructure",
    "supplementary",
    "tag_rates",
    "name",
    "description",
    "currency",
    "markup",
    "distribution",
    "distribution_info",
    "$schema",
];
const SWITCHES: [&str; 6] = [
    "distribution_type",
    "platform_cost",
    "worker_cost",
    "network_unattributed",
    "storage_unattributed",
    "gpu_unallocated",
];

pub fn parse(bytes: &[u8]) -> Result<Model> {
    let document: Value =
        crate::base::json::parse(bytes).map_err(|cause| format!("it is not JSON in UTF-8: {cause}"))?;
    read_model(Field {
        value: &document,
        path: String::new(),
    })
    .map_err(|cause| printable(&cause))
}

fn read_model(mut root: Field) -> Result<Model> {
    if let Some(listing) = root.get("data") {
        let [only] = <[Field; 1]>::try_from(listing.items()?)
            .map_err(|_| listing.refuse("it must hold exactly one model"))?;
        root = only;
    }
    let currency = root
        .get("currency")
        .map_or(Ok("USD"), |field| field.text())?
        .to_uppercase();
    if currency.len() != 3 || !currency.bytes().all(|byte| byte.is_ascii_uppercase()) {
        return Err(format!(
            "currency: {} is not a code such as USD",
            quoted(currency)
        ));
    }
    let is_kokus = root.get("rates").is_some() || root.get("source_type").is_some();
    let rates = if is_kokus {
        kokus_rates(&root, &currency)?
    } else {
        simple_rates(&root)?
    };
    let markup = root.get("markup").and_then(|markup| {
        if markup.value.is_object() {
            markup.get("value")
        } else {
            Some(markup)
        }
    });
    Ok(Model {
        name: root.get("name").map_or(Ok(""), |field| field.text())?.to_owned(),
        currency,
        markup_percent: markup.map_or(Ok(Money::ZERO), |markup| markup.amount())?,
        distribution: distribution(&root)?,
        rates,
    })
}

fn kokus_rates(root: &Field, currency: &str) -> Result<Vec<Rate>> {
    if let Some(source_type) = root.get("source_type") {
        source_type.one_of(&["OCP", "OpenShift Container Platform"])?;
    }
    let listed = root.get("rates").map_or(Ok(Vec::new()), |rates| rates.items())?;
    if let Some(lists) = ["price_lists", "price_list_uuids"]
        .iter()
        .find_map(|key| root.filled(key))
        .filter(|_| listed.is_empty())
    {
        return Err(lists
            .refuse("price lists are not read; copy their rates into \"rates\", and date them with --from"));
    }
    let price = |entry: &Field| match entry.get("unit") {
        Some(unit) if !unit.text()?.eq_ignore_ascii_case(currency) => {
            Err(unit.refuse(format!("it must be the model's currency, {currency}")))
        }
        _ => entry.required("value")?.rate(),
    };
    let mut rates = Vec::new();
    for rate in listed {
        let metric = rate.required("metric")?.required("name")?.metric()?;
        let cost_type = rate.cost_type()?.unwrap_or(metric.default_cost_type());
        let price = match (rate.filled("tiered_rates"), rate.filled("tag_rates")) {
            (Some(tiers), None) => match &tiers.items()?[..] {
                [tier] => Price::Flat(price(tier)?),
                _ => {
                    return Err(tiers.refuse(
                        "it has several tiers, of which Koku only ever charges the first; keep one",
                    ));
                }
            },
            (None, Some(tags)) => {
                let mut tag = TagPrice {
                    key: tags.required("tag_key")?.text()?.to_owned(),
                    values: BTreeMap::new(),
                    default: None,
                };
                for entry in tags.required("tag_values")?.items()? {
                    if entry.get("default").map_or(Ok(false), |flag| flag.flag())?
                        && tag.default.replace(price(&entry)?).is_some()
                    {
                        return Err(entry.refuse("it is a second default; keep one"));
                    }
                    add_value(
                        &mut tag,
                        metric,
                        entry.required("tag_value")?.text()?,
                        price(&entry)?,
                        &entry,
                    )?;
                }
                Price::Tag(tag)
            }
            _ => return Err(rate.refuse("it needs exactly one of tiered_rates and tag_rates")),
        };
        add_rate(
            &mut rates,
            Rate {
                metric,
                cost_type,
                price,
            },
            &rate,
        )?;
    }
    Ok(rates)
}

fn simple_rates(root: &Field) -> Result<Vec<Rate>> {
    root.only_keys(&SIMPLE_KEYS)?;
    let mut rates = Vec::new();
    for cost_type in CostType::ALL {
        for (name, field) in root
            .get(&cost_type.name().to_lowercase())
            .map_or(Ok(Vec::new()), |map| map.entries())?
        {
            add_rate(
                &mut rates,
                Rate {
                    metric: field.metric_named(name)?,
                    cost_type,
                    price: Price::Flat(field.rate()?),
                },
                &field,
            )?;
        }
    }
    for (key, tags) in root
        .get("tag_rates")
        .map_or(Ok(Vec::new()), |map| map.entries())?
    {
        let metric = tags
            .get("metric")
            .map_or(Ok(Metric::NodeCostPerMonth), |name| name.metric())?;
        let mut by_metric = BTreeMap::new();
        for (value, entry) in tags
            .entries()?
            .into_iter()
            .filter(|(name, _)| !["metric", "cost_type"].contains(name))
        {
            if entry.value.is_object() {
                entry.only_keys(&["rate", "metric", "cost_type"])?;
            }
            let metric = entry.get("metric").map_or(Ok(metric), |name| name.metric())?;
            let cost_type = entry
                .cost_type()?
                .or(tags.cost_type()?)
                .unwrap_or(metric.default_cost_type());
            let price = if entry.value.is_object() {
                entry.required("rate")?.rate()
            } else {
                entry.rate()
            }?;
            let empty = TagPrice {
                key: key.to_owned(),
                values: BTreeMap::new(),
                default: None,
            };
            let tag = by_metric.entry((metric, cost_type)).or_insert(empty);
            if value == "default_value" {
                tag.default = Some(price)
            } else {
                add_value(tag, metric, value, price, &entry)?
            }
        }
        for ((metric, cost_type), tag) in by_metric {
            add_rate(
                &mut rates,
                Rate {
                    metric,
                    cost_type,
                    price: Price::Tag(tag),
                },
                &tags,
            )?;
        }
    }
    Ok(rates)
}

fn add_value(tag: &mut TagPrice, metric: Metric, value: &str, price: Money, field: &Field) -> Result<()> {
    let value = if metric == Metric::GpuCostPerMonth {
        model_name(value)
    } else {
        value.to_owned()
    };
    tag.values.insert(value, price).map_or(Ok(()), |_| {
        Err(field.refuse("its value is listed twice; keep one"))
    })
}

fn add_rate(rates: &mut Vec<Rate>, rate: Rate, field: &Field) -> Result<()> {
    let key_of = |rate: &Rate| {
        if let Price::Tag(tag) = &rate.price {
            Some((rate.metric, rate.cost_type, tag.key.clone()))
        } else {
            None
        }
    };
    match (rate.metric, key_of(&rate)) {
        (Metric::ProjectPerMonth, None) => {
            Err(field.refuse("this metric only works as a tag rate; give it a namespace label as key"))
        }
        (Metric::GpuCostPerMonth, None) => Err(field
            .refuse("this metric only works as a tag rate; give it the key \"nvidia\" and models as values")),
        (_, key @ Some(_)) if rates.iter().any(|other| key_of(other) == key) => {
            Err(field.refuse("its key has another rate for this metric and cost type; join their values"))
        }
        _ => {
            rates.push(rate);
            Ok(())
        }
    }
}

fn distribution(root: &Field) -> Result<Distribution> {
    let mut distribution = Distribution::default();
    let info = root.filled("distribution_info");
    if let Some(kind) = info
        .as_ref()
        .and_then(|info| info.get(SWITCHES[0]))
        .or_else(|| root.get("distribution"))
    {
        distribution.distribution_type = [
            DistributionType::Cpu,
            DistributionType::Memory,
            DistributionType::Pvc,
        ][kind.one_of(&["cpu", "memory", "pvc"])?];
    }
    let Some(info) = info else { return Ok(distribution) };
    info.only_keys(&SWITCHES)?;
    let Distribution {
        platform_cost,
        worker_cost,
        network_unattributed,
        storage_unattributed,
        gpu_unallocated,
        ..
    } = &mut distribution;
    for (name, switch) in SWITCHES[1..].iter().zip([
        platform_cost,
        worker_cost,
        network_unattributed,
        storage_unattributed,
        gpu_unallocated,
    ]) {
        *switch = info.get(name).map_or(Ok(*switch), |field| field.flag())?;
    }
    Ok(distribution)
}

/// A value, with the way to it.
struct Field<'a> {
    value: &'a Value,
    path: String,
}

impl<'a> Field<'a> {
    fn refuse(&self, cause: impl std::fmt::Display) -> String {
        format!(
            "{}: {cause}",
            if self.path.is_empty() {
                "the model"
            } else {
                &self.path
            }
        )
    }

    fn child(&self, key: &str, value: &'a Value) -> Self {
        Self {
            value,
            path: format!("{}.{key}", self.path).trim_start_matches('.').to_owned(),
        }
    }

    fn get(&self, key: &str) -> Option<Self> {
        self.value
            .get(key)
            .filter(|value| !value.is_null())
            .map(|value| self.child(key, value))
    }

    /// Exports hold empty lists and objects for what is not set.
    fn filled(&self, key: &str) -> Option<Self> {
        self.get(key)
            .filter(|field| !["[]", "{}"].contains(&field.value.to_string().as_str()))
    }

    fn required(&self, key: &str) -> Result<Self> {
        self.get(key)
            .ok_or_else(|| self.refuse(format!("it must be an object with \"{key}\"")))
    }

    fn entries(&self) -> Result<Vec<(&'a str, Self)>> {
        let object = self
            .value
            .as_object()
            .ok_or_else(|| self.refuse("it must be an object"))?;
        Ok(object
            .iter()
            .map(|(key, value)| (key.as_str(), self.child(key, value)))
            .collect())
    }

    fn items(&self) -> Result<Vec<Self>> {
        let items = self
            .value
            .as_array()
            .ok_or_else(|| self.refuse("it must be a list"))?;
        Ok(items
            .iter()
            .enumerate()
            .map(|(index, value)| Self {
                value,
                path: format!("{}[{index}]", self.path),
            })
            .collect())
    }

    fn only_keys(&self, known: &[&str]) -> Result<()> {
        let unknown = self.entries()?.into_iter().find(|(key, _)| !known.contains(key));
        unknown.map_or(Ok(()), |(key, field)| Err(field.unknown("key", key, known)))
    }

    fn unknown(&self, what: &str, found: &str, known: &[impl AsRef<str>]) -> String {
        let nearest = known
            .iter()
            .map(AsRef::as_ref)
            .min_by_key(|known| strsim::damerau_levenshtein(known, found));
        self.refuse(format!(
            "unknown {what} {}; did you mean {:?}?",
            quoted(found),
            nearest.unwrap_or_default()
        ))
    }

    fn text(&self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.refuse("it must be text"))
    }

    fn flag(&self) -> Result<bool> {
        self.value
            .as_bool()
            .ok_or_else(|| self.refuse("it must be true or false"))
    }

    fn one_of(&self, choices: &[&str]) -> Result<usize> {
        let text = self.text()?;
        let position = choices
            .iter()
            .position(|choice| choice.eq_ignore_ascii_case(text));
        position
            .ok_or_else(|| self.refuse(format!("{} must be one of: {}", quoted(text), choices.join(", "))))
    }

    fn cost_type(&self) -> Result<Option<CostType>> {
        self.get("cost_type")
            .map(|field| Ok(CostType::ALL[field.one_of(&CostType::ALL.map(CostType::name))?]))
            .transpose()
    }

    fn metric(&self) -> Result<Metric> {
        self.metric_named(self.text()?)
    }

    fn metric_named(&self, name: &str) -> Result<Metric> {
        let names = || Metric::all().map(Metric::name).collect::<Vec<_>>();
        Metric::all()
            .find(|metric| metric.name() == name)
            .ok_or_else(|| self.unknown("metric", name, &names()))
    }

    fn amount(&self) -> Result<Money> {
        self.value
            .as_str()
            .map_or_else(|| self.value.to_string(), str::to_owned)
            .parse()
            .map_err(|cause| self.refuse(cause))
    }

    fn rate(&self) -> Result<Money> {
        let rate = self.amount()?;
        if rate < Money::ZERO {
            Err(self.refuse(format!(
                "the rate {rate} is negative; use 0 or more, and a lower rate for a discount"
            )))
        } else {
            Ok(rate)
        }
    }
}
