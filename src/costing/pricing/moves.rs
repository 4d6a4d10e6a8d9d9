//! What distribution gives to each party or takes from it, and the lines that say so.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use crate::base::money::Money;
use crate::costing::summary::{ChargeKind, DataSource, DaySummary, LineCharge, Overhead, SummaryLine, Text};

/// Who gives or receives overhead. Each gets one new line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Party<'a> {
    pub node: Option<&'a Text>,
    pub namespace: &'a Text,
    pub data_source: DataSource,
}

impl<'a> Party<'a> {
    pub fn of(line: &'a SummaryLine) -> Self {
        Self {
            node: line.node.as_ref(),
            namespace: &line.namespace,
            data_source: line.data_source,
        }
    }

    fn line(self, charges: Vec<LineCharge>, summary: &DaySummary) -> SummaryLine {
        let capacity = match (self.node, self.data_source) {
            (Some(name), DataSource::Pod) => summary.node(name).map(|node| node.capacity),
            _ => None,
        };
        SummaryLine {
            data_source: self.data_source,
            namespace: self.namespace.clone(),
            category: summary.categories.of(self.namespace),
            node: self.node.cloned(),
            capacity,
            charges,
            ..SummaryLine::default()
        }
    }
}

/// Holds bare amounts, since a day has about as many parties as lines.
#[derive(Default)]
pub struct Moves<'a>(Vec<Amounts<'a>>);

struct Amounts<'a> {
    overhead: Overhead,
    currency: Text,
    parties: Rc<Vec<Party<'a>>>,
    amounts: Vec<Money>,
}

/// The next amount of one list. Sorting these gives the order of the table's rows.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cursor<'a> {
    party: Party<'a>,
    list: usize,
    position: usize,
}

impl<'a> Moves<'a> {
    /// Adds an amount for each of some sorted parties. A party's rows come in the order of these calls.
    pub fn add(
        &mut self,
        overhead: Overhead,
        currency: &Text,
        parties: Rc<Vec<Party<'a>>>,
        amounts: Vec<Money>,
    ) {
        self.0.push(Amounts {
            overhead,
            currency: currency.clone(),
            parties,
            amounts,
        });
    }

    /// Merges the lists, and makes each party's line when it is asked for.
    pub fn into_lines(self, summary: &'a DaySummary) -> impl Iterator<Item = SummaryLine> + use<'a> {
        let mut cursors: BinaryHeap<_> = (0..self.0.len())
            .filter_map(|list| self.cursor(list, 0))
            .collect();
        std::iter::from_fn(move || {
            let party = cursors.peek()?.0.party;
            let mut charges = Vec::with_capacity(2);
            while cursors.peek().is_some_and(|next| next.0.party == party) {
                let Reverse(Cursor { list, position, .. }) = cursors.pop()?;
                cursors.extend(self.cursor(list, position + 1));
                let list = &self.0[list];
                charges.push(LineCharge {
                    currency: list.currency.clone(),
                    kind: ChargeKind::Distributed {
                        overhead: list.overhead,
                        amount: list.amounts[position],
                    },
                });
            }
            Some(party.line(charges, summary))
        })
    }

    /// Finds a list's next amount that is not 0.
    fn cursor(&self, list: usize, from: usize) -> Option<Reverse<Cursor<'a>>> {
        let Amounts { parties, amounts, .. } = &self.0[list];
        let position = (from..amounts.len()).find(|&position| amounts[position] != Money::ZERO)?;
        Some(Reverse(Cursor {
            party: parties[position],
            list,
            position,
        }))
    }
}
