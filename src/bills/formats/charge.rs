//! What one row charges.

use super::layout::{Field, Format};
use super::row::{Cells, Row};
use crate::base::calendar::{Day, HOUR_MILLIS, Month};
use crate::base::money::Money;
use crate::bills::Amounts;

/// How to read the amounts of an item's rows.
pub(super) struct Reading {
    pub billing_month: Option<Month>,
    pub basis: Basis,
    pub sizing: Sizing,
    pub units_per_quantity: i64,
}

/// Where the amortised cost comes from.
#[derive(Clone, Copy)]
pub(super) enum Basis {
    Billed,
    /// The export has amortised the line itself, or cannot.
    Stated {
        is_savings_plan: bool,
        is_reservation: bool,
    },
    /// AWS bills covered usage at the list price and takes that back in a negation. Both count as 0.
    SavingsPlan,
    Negation,
    Reservation,
    /// The usage carries what it used of a commitment, which leaves the fee with what went unused.
    SavingsPlanFee,
    ReservationFee,
    Prepayment,
}

#[derive(Clone, Copy)]
pub(super) enum Sizing {
    Fixed(u32),
    GibMonths,
    ByteSeconds,
}

impl Reading {
    #[inline]
    pub fn amounts(&self, row: &Row<impl Cells>) -> Result<Amounts, String> {
        let unblended = row.amount(Field::Cost)?;
        let mut quantity = row.amount(Field::Quantity)?;
        if self.units_per_quantity != 1 {
            let scaled = quantity.scaled(self.units_per_quantity, 1);
            quantity = scaled.ok_or_else(|| row.fault(Field::Quantity, "is too large for its unit"))?;
        }
        let unbilled = Amounts {
            quantity,
            ..Amounts::default()
        };
        let billed = Amounts {
            unblended,
            blended: row.amount(Field::Blended)?,
            credit: row.credits()?,
            ..unbilled
        };
        let amortised = |amortised| Amounts { amortised, ..billed };
        Ok(match self.basis {
            Basis::Billed => amortised(unblended),
            Basis::Stated {
                is_savings_plan,
                is_reservation,
            } => {
                let is_focus = row.layout.format == Format::Focus;
                let cost = if is_focus {
                    row.amount(Field::EffectiveCost)?
                } else {
                    unblended
                };
                let cost_if = |applies| if applies { cost } else { Money::ZERO };
                Amounts {
                    savings_plan: cost_if(is_savings_plan),
                    reservation: cost_if(is_reservation),
                    ..amortised(cost)
                }
            }
            Basis::SavingsPlan => {
                let cost = row.amount(Field::SavingsPlanCost)?;
                Amounts {
                    savings_plan: cost,
                    amortised: cost,
                    ..unbilled
                }
            }
            Basis::Negation => Amounts::default(),
            Basis::Reservation => {
                let cost = row.amount(Field::EffectiveCost)?;
                Amounts {
                    reservation: cost,
                    ..amortised(cost)
                }
            }
            Basis::SavingsPlanFee => {
                amortised(row.amount(Field::Committed)? - row.amount(Field::CommitmentUsed)?)
            }
            Basis::ReservationFee => {
                amortised(row.amount(Field::UnusedUpfront)? + row.amount(Field::UnusedRecurring)?)
            }
            Basis::Prepayment => billed,
        })
    }

    /// The size that the row pays for over the hours that it covers, or 0 if it does not tell.
    #[inline]
    pub fn disk_gib(&self, row: &Row<impl Cells>, start: i64) -> Result<u32, String> {
        let gib_hours = match self.sizing {
            Sizing::Fixed(gib) => return Ok(gib),
            Sizing::ByteSeconds => row.measure(Field::ByteSeconds)? / f64::from(1 << 30) / 3600.0,
            Sizing::GibMonths => {
                let (month, rate) = (Day::containing(start).month(), row.measure(Field::Rate)?);
                let millis = month.plus(1).first_day().start_millis() - month.first_day().start_millis();
                let months = if rate > 0.0 {
                    row.measure(Field::Cost)? / rate
                } else {
                    row.measure(Field::Quantity)?
                };
                months * (millis / HOUR_MILLIS) as f64
            }
        };
        let millis = if row.is_empty(Field::End) {
            HOUR_MILLIS
        } else {
            row.time(Field::End)? - start
        };
        Ok((gib_hours / (millis as f64 / HOUR_MILLIS as f64).round().max(1.0)).round() as u32)
    }
}
