//! Books what rates cost on a summary's lines. Every such cost passes through [`Ledger::charge`].

use super::model::Model;
use super::rates::MetricRates;
use super::shares::{InRange, part_of_month};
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

pub struct Ledger<'a> {
    pub summary: &'a mut DaySummary,
    /// See [`Model::shares_by`].
    pub shares_by: ComputeResource,
    currency: Text,
}

impl<'a> Ledger<'a> {
    pub fn new(summary: &'a mut DaySummary, model: &Model) -> Self {
        Self {
            summary,
            shares_by: model.shares_by(),
            currency: model.currency.as_str().into(),
        }
    }

    /// Adds an amount to the line at a position. Amounts of one cost type and monthly type share a row,
    /// and 0 makes no row.
    pub fn charge(&mut self, line: usize, booking: Booking, amount: Money) {
        if amount == Money::ZERO {
            return;
        }
        let charges = &mut self.summary.lines[line].charges;
        for charge in charges.iter_mut() {
            if let ChargeKind::Rate(cost) = &mut charge.kind
                && cost.cost_type == booking.cost_type
                && cost.monthly_type == booking.monthly_type
            {
                cost.add(booking.column, amount);
                return;
            }
        }
        let mut cost = RateCost::new(booking.cost_type, booking.monthly_type);
        cost.add(booking.column, amount);
        charges.push(LineCharge {
            currency: self.currency.clone(),
            kind: ChargeKind::Rate(cost),
        });
    }

    pub fn charge_each(&mut self, lines: &[usize], booking: Booking, amounts: Vec<Money>) {
        for (&line, amount) in lines.iter().zip(amounts) {
            self.charge(line, booking, amount);
        }
    }

    /// This day's part of a monthly amount.
    pub fn part_of_month(&self, monthly: Money) -> InRange<Money> {
        part_of_month(monthly, self.summary.day)
    }
}
