//! Books what rates cost on a summary's lines. Every such cost passes through [`Ledger::charge`].

use std::ops::Range;

use super::model::Model;
use super::rates::MetricRates;
use super::shares::{InRange, part_of_month, split, split_at_own_prices};
use super::tariff::Tariff;
use crate::base::money::Money;
use crate::costing::summary::{
    ChargeKind, ComputeResource, CostColumn, CostType, DaySummary, LineCharge, MonthlyType, RateCost, Text,
};

/// Where in a line's rows an amount goes.
#[derive(Clone, Copy)]
pub struct Booking {
    cost_type: CostType,
    monthly_type: Option<MonthlyType>,
    column: CostColumn,
}

impl Booking {
    pub fn new(rates: &MetricRates, monthly_type: Option<MonthlyType>, column: CostColumn) -> Self {
        Self {
            cost_type: rates.cost_type,
            monthly_type,
            column,
        }
    }
}

/// A node, a claim or a machine: something that is priced once and shared among lines.
pub struct Whole<'a> {
    /// The lines' positions.
    pub lines: &'a [usize],
    pub weights: Vec<f64>,
}

pub struct Ledger<'a> {
    pub summary: &'a mut DaySummary,
    /// See [`Model::shares_by`].
    pub shares_by: ComputeResource,
    /// The positions of the lines that are being priced. The last part has no end, as pricing adds lines to it.
    pub part: Range<usize>,
    currency: Text,
}

impl<'a> Ledger<'a> {
    pub fn new(summary: &'a mut DaySummary, model: &Model, part: Range<usize>) -> Self {
        Self {
            summary,
            part,
            shares_by: model.shares_by(),
            currency: model.currency.as_str().into(),
        }
    }

    /// Whether the part has the lines that are not of pods.
    pub fn is_last_part(&self) -> bool {
        self.part.end == usize::MAX
    }

    /// The positions of the lines that the part has by now.
    pub fn positions(&self) -> Range<usize> {
        self.part.start..self.part.end.min(self.summary.lines.len())
    }

    /// Adds what a tariff has charged to the line at a position. Amounts of one cost type and monthly type
    /// share a row, and 0 makes no row. A line of another part gets its share when that is priced.
    pub fn charge(&mut self, line: usize, booking: Booking, tariff: &Tariff, amount: Money) -> InRange {
        if amount == Money::ZERO || !self.part.contains(&line) {
            return Ok(());
        }
        let items = tariff.itemise(amount)?;
        let add_items = |cost: &mut RateCost| {
            for item in items {
                cost.add(booking.column, item);
            }
        };
        let charges = &mut self.summary.lines[line].charges;
        for charge in charges.iter_mut() {
            if let ChargeKind::Rate(cost) = &mut charge.kind
                && cost.cost_type == booking.cost_type
                && cost.monthly_type == booking.monthly_type
            {
                add_items(cost);
                return Ok(());
            }
        }
        let mut cost = RateCost::new(booking.cost_type, booking.monthly_type);
        add_items(&mut cost);
        charges.reserve_exact(1);
        charges.push(LineCharge {
            currency: self.currency.clone(),
            kind: ChargeKind::Rate(cost),
        });
        Ok(())
    }

    /// Splits what one tariff has charged for a whole among its lines.
    pub fn share(&mut self, whole: &Whole, booking: Booking, tariff: &Tariff, amount: Money) -> InRange {
        for (&line, share) in whole.lines.iter().zip(split(amount, &whole.weights)?) {
            self.charge(line, booking, tariff, share)?;
        }
        Ok(())
    }

    /// Charges each line its share of what the whole would cost at that line's own tariff, if it has one.
    pub fn share_at_own_tariffs(
        &mut self,
        whole: &Whole,
        booking: Booking,
        tariffs: &[Option<Tariff>],
        cost_at: impl Fn(&Self, Money) -> InRange<Money>,
    ) -> InRange {
        let mut costs = Vec::new();
        for tariff in tariffs {
            costs.push(
                tariff
                    .as_ref()
                    .map(|tariff| cost_at(self, tariff.price))
                    .transpose()?,
            );
        }
        for (index, share) in split_at_own_prices(&costs, &whole.weights)?
            .into_iter()
            .enumerate()
        {
            if let Some(tariff) = &tariffs[index] {
                self.charge(whole.lines[index], booking, tariff, share)?;
            }
        }
        Ok(())
    }

    /// This day's part of a monthly amount.
    pub fn part_of_month(&self, monthly: Money) -> InRange<Money> {
        part_of_month(monthly, self.summary.day)
    }
}
