//! A summary's cost by project and by where it comes from, with each price kept apart.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::path::Path;

use arrow_array::RecordBatch;
use foldhash::HashMap;

use super::columns::{CURRENCY, DISTRIBUTED_COST, OWN_COSTS, PROJECT, RATE_TYPE, amount};
use super::labels::OwnerLabels;
use super::rolled::Value;
use super::texts::Texts;
use crate::base::error::Result;
use crate::base::money::Money;
use crate::costing::summary::{Text, parse_rate_items};
use crate::lake::read::gaps::SummaryFooter;
use crate::tables::arrays::Columns;
use crate::tables::summary::RATES_COLUMN;
use crate::tables::{TableReader, summary};

const PROVIDER: &str = "cloud_provider";
const ACCOUNT: &str = "cloud_account";
const SERVICE: &str = "cloud_service";
/// A share of a bill's line, before any markup.
const BILLED_NET: [&str; 2] = ["cloud_amortised_cost", "cloud_credit_amount"];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemKey {
    pub project: Text,
    /// The value of the namespace's label that names its team.
    pub owner_label: Value,
    pub currency: Text,
    pub origin: Origin,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin<T = Text> {
    Rate {
        name: T,
        tag_value: Option<T>,
        unit: T,
        price: Money,
    },
    /// The rates of one cost type, in a summary of lake format 1, which does not name them.
    UnnamedRates(T),
    Cloud {
        provider: T,
        service: T,
    },
    /// What distribution moved, by the summary's name for its kind.
    Overhead(T),
}

/// Borrowed from a batch, so that a row copies no text.
type RowOrigin<'a> = Origin<Cow<'a, str>>;

impl RowOrigin<'_> {
    fn shared(&self, texts: &mut Texts) -> Origin {
        match self {
            Self::Rate {
                name,
                tag_value,
                unit,
                price,
            } => Origin::Rate {
                name: texts.share(name),
                tag_value: tag_value.as_ref().map(|value| texts.share(value)),
                unit: texts.share(unit),
                price: *price,
            },
            Self::UnnamedRates(cost_type) => Origin::UnnamedRates(texts.share(cost_type)),
            Self::Cloud { provider, service } => Origin::Cloud {
                provider: texts.share(provider),
                service: texts.share(service),
            },
            Self::Overhead(kind) => Origin::Overhead(texts.share(kind)),
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct ItemSum {
    /// Zero unless the cost comes from a rate.
    pub quantity: f64,
    pub amount: Money,
}

impl AddAssign for ItemSum {
    fn add_assign(&mut self, more: Self) {
        self.quantity += more.quantity;
        self.amount += more.amount;
    }
}

/// The cost of one or more days of a cluster.
#[derive(Default)]
pub struct CostItems {
    pub sums: HashMap<ItemKey, ItemSum>,
    /// What the cluster took of each bill before any markup, by the account's name and the currency.
    pub matched: BTreeMap<(Text, Text), Money>,
}

impl CostItems {
    pub fn read(path: &Path, labels: &OwnerLabels) -> Result<(Self, SummaryFooter)> {
        let file = TableReader::open(path, &summary::schema())?;
        let mut columns = vec![PROJECT, CURRENCY, RATE_TYPE, RATES_COLUMN, DISTRIBUTED_COST];
        columns.extend([&OWN_COSTS[..], &BILLED_NET, &[PROVIDER, ACCOUNT, SERVICE]].concat());
        let mut items = Self::default();
        let mut texts = Texts::default();
        for batch in file.read(&columns)? {
            items.add_batch(&batch?, labels, &mut texts)?;
        }
        Ok((items, SummaryFooter::new(|key| file.footer(key))))
    }

    pub fn add_all(&mut self, other: Self) {
        for (key, sum) in other.sums {
            *self.sums.entry(key).or_default() += sum;
        }
        for (key, net) in other.matched {
            *self.matched.entry(key).or_default() += net;
        }
    }

    fn add_batch(&mut self, batch: &RecordBatch, labels: &OwnerLabels, texts: &mut Texts) -> Result<()> {
        let [projects, currencies, rate_types] = [PROJECT, CURRENCY, RATE_TYPE].map(|name| batch.texts(name));
        let [providers, accounts, services] = [PROVIDER, ACCOUNT, SERVICE].map(|name| batch.texts(name));
        let rates = batch
            .column_by_name(RATES_COLUMN)
            .map(|_| batch.texts(RATES_COLUMN));
        let own_costs = OWN_COSTS.map(|name| batch.amounts(name));
        let billed_net = BILLED_NET.map(|name| batch.amounts(name));
        let distributed = batch.amounts(DISTRIBUTED_COST);

        let mut sums: HashMap<(&str, &str, RowOrigin<'_>), ItemSum> = HashMap::default();
        for row in 0..batch.num_rows() {
            // A row without a currency holds usage.
            let Some(currency) = currencies.get(row) else {
                continue;
            };
            let project = projects.get(row).unwrap_or_default();
            let rate_type = rate_types.get(row).unwrap_or_default();
            let mut add = |origin, quantity, amount| {
                *sums.entry((project, currency, origin)).or_default() += ItemSum { quantity, amount };
            };

            let mut rest: Money = own_costs.iter().map(|column| amount(column, row)).sum();
            if let Some(cell) = rates.and_then(|rates| rates.get(row)) {
                for item in parse_rate_items(cell)? {
                    let origin = Origin::Rate {
                        name: item.name,
                        tag_value: item.tag_value,
                        unit: item.unit,
                        price: item.price,
                    };
                    add(origin, item.quantity, item.amount);
                    rest = rest - item.amount;
                }
            }
            if let Some(provider) = providers.get(row) {
                let account = texts.share(&format!("{provider}:{}", accounts.get(row).unwrap_or_default()));
                let net = billed_net.iter().map(|column| amount(column, row)).sum();
                *self.matched.entry((account, texts.share(currency))).or_default() += net;
                let origin = Origin::Cloud {
                    provider: provider.into(),
                    service: services.get(row).unwrap_or_default().into(),
                };
                add(origin, 0.0, rest);
            } else if rest != Money::ZERO {
                add(Origin::UnnamedRates(rate_type.into()), 0.0, rest);
            }
            let moved = amount(distributed, row);
            if moved != Money::ZERO {
                add(Origin::Overhead(rate_type.into()), 0.0, moved);
            }
        }

        for ((project, currency, origin), sum) in sums {
            let key = ItemKey {
                project: texts.share(project),
                owner_label: labels.of(project).map(|value| texts.share(value)),
                currency: texts.share(currency),
                origin: origin.shared(texts),
            };
            *self.sums.entry(key).or_default() += sum;
        }
        Ok(())
    }
}
