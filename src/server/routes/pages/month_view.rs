//! One month of some rows beside the month before: what the overview, a team and a project have in common.

use super::parts::numbers::{days_name, share, share_of_cost, signed_percent};
use super::parts::{Cell, Chart, Column, Currency, Notes, Table, Tile, Tone};
use super::places::{group_cell, key_name};
use super::viewer::Viewer;
use crate::base::calendar::{Day, Month};
use crate::base::money::Money;
use crate::lake::{DayRange, OrgSettings};
use crate::query::{Change, Filters, Key, Outlook, Query, Report, days_of};
use crate::server::error::ApiResult;

/// How many rows a table of the largest has.
pub const FEW: usize = 8;

pub struct MonthView {
    pub month: Month,
    pub currency: Currency,
    /// The whole month, with what its chart needs.
    pub report: Report,
    /// `None` while no day of the month is over.
    pub same_days: Option<SameDays>,
    /// `None` unless it is this month, and there is a day to learn from.
    pub outlook: Option<Outlook>,
    on_closed_month: Vec<String>,
    today: Day,
}

/// The month's days that are over, and as many of the month before.
pub struct SameDays {
    pub before: Report,
    pub after: Report,
    pub days_before: String,
    pub days_after: String,
}

pub struct Selection<'a> {
    pub month: Month,
    pub filters: &'a Filters,
    pub group_by: Key,
    pub compare_by: Key,
}

impl MonthView {
    pub async fn read(viewer: &Viewer, settings: &OrgSettings, selection: Selection<'_>) -> ApiResult<Self> {
        let query = Query {
            days: days_of(selection.month),
            filters: selection.filters.clone(),
            group_by: vec![selection.group_by.clone()],
            wants_charts: true,
            ..Query::default()
        };
        let history = async {
            if selection.month != viewer.today.month() {
                return Ok(None);
            }
            let query = Outlook::query(selection.filters.clone(), viewer.today);
            viewer.ask(&query).await.map(Some)
        };
        let (report, same_days, history, on_closed_month) = tokio::try_join!(
            viewer.ask(&query),
            SameDays::read(viewer, &selection),
            history,
            viewer.on_closed_months(&query)
        )?;
        let currency = viewer.currency_of(&report, settings);
        Ok(Self {
            month: selection.month,
            outlook: history.and_then(|history| Outlook::of(&history, &currency.code, viewer.today)),
            currency,
            report,
            same_days,
            on_closed_month,
            today: viewer.today,
        })
    }

    pub fn total(&self) -> Money {
        self.report.total.cost(&self.currency.code).after_distribution
    }

    /// The days that have figures.
    pub fn period(&self) -> String {
        match (self.report.from, self.report.to) {
            (Some(first), Some(last)) if last == self.today => {
                format!("{}, with today so far", days_name(first, last))
            }
            (Some(first), Some(last)) => days_name(first, last),
            _ => "No usage in this month".to_owned(),
        }
    }

    pub fn notes(&self, viewer: &Viewer) -> Notes {
        let mut reports = vec![&self.report];
        reports.extend(self.same_days.iter().map(|same| &same.before));
        viewer
            .notes(&reports, &self.currency)
            .with_remarks(&self.on_closed_month)
    }

    pub fn chart(&self) -> Option<Chart> {
        let expected = self.outlook.as_ref().map_or(&[][..], |outlook| &outlook.days);
        Chart::new(&self.report, &self.currency, days_of(self.month), expected)
    }

    pub fn is_current(&self) -> bool {
        self.month == self.today.month()
    }

    pub fn cost_name(&self) -> &'static str {
        if self.is_current() {
            "Month to date"
        } else {
            "Cost"
        }
    }

    /// The cost, its change, and in this month the forecast.
    pub fn tiles(&self) -> Vec<Tile> {
        let cost = Tile::amount(self.cost_name(), &self.currency, self.total()).remark(self.period());
        let mut tiles = vec![cost, self.change_tile("Change")];
        if self.is_current() {
            tiles.push(match &self.outlook {
                Some(outlook) => Tile::amount("Forecast", &self.currency, outlook.total)
                    .remark("For the whole month, by the recent trend"),
                None => Tile::unknown("Forecast").remark("It needs a whole day to learn from"),
            });
        }
        tiles
    }

    pub fn overhead_tile(&self) -> Tile {
        let overhead = self.report.total.cost(&self.currency.code).overhead();
        let part = share_of_cost(overhead, self.total());
        Tile::amount("Overhead", &self.currency, overhead)
            .remark(format!("{part} is a share of idle and platform cost"))
    }

    pub fn change_tile(&self, name: &'static str) -> Tile {
        let Some(same) = &self.same_days else {
            return Tile::unknown(name).remark("No whole day to compare yet");
        };
        if same.before.rows.is_empty() {
            return Tile::unknown(name).remark(format!("No usage on {}", same.days_before));
        }
        let change = Change::of_totals(&same.before, &same.after, &self.currency.code);
        Tile::change(name, &self.currency, change.difference()).remark(format!(
            "{} against {} on {}",
            signed_percent(change.ratio()),
            self.currency.amount(change.before),
            same.days_before
        ))
    }

    /// The dearest groups, and one row for the rest.
    pub fn dearest(&self, name: &str) -> Table {
        let key = &self.report.group_by[0];
        let currency = &self.currency;
        let columns = vec![
            Column::text(key_name(key)),
            Column::graphic("Share").wide_only(),
            Column::number(currency.heading("Cost")),
        ];
        let mut table = Table::new(name, "Nothing has cost in this month.", columns);
        let mut rows: Vec<_> = self.report.rows_by_cost(&currency.code);
        let others = rows.len().saturating_sub(FEW);
        rows.truncate(FEW);
        let mut costs: Vec<Money> = rows.iter().map(|(_, cost)| *cost).collect();
        costs.push(self.total() - costs.iter().copied().sum());
        let shown = currency.rounded(costs, self.total());
        for ((row, cost), &shown) in rows.iter().zip(&shown) {
            table.rows.push(vec![
                group_cell(key, row.values[0].as_deref(), self.month),
                Cell::bar(share(*cost, self.total()), Tone::Plain),
                Cell::amount(currency, shown),
            ]);
        }
        if others > 0 {
            let name = Cell::text(format!("{others} more")).toned(Tone::Quiet);
            table
                .rows
                .push(vec![name, Cell::empty(), Cell::amount(currency, shown[FEW])]);
        }
        table
    }

    /// The groups whose cost has changed most since the same days of the month before.
    pub fn movers(&self) -> Table {
        const NAME: &str = "Biggest movers";
        let Some(same) = self
            .same_days
            .as_ref()
            .filter(|same| !same.before.rows.is_empty())
        else {
            return Table::new(NAME, "There are no days to compare.", Vec::new());
        };
        let key = &same.after.group_by[0];
        let currency = &self.currency;
        let columns = vec![
            Column::text(key_name(key)),
            Column::number(&same.days_before).wide_only(),
            Column::number(&same.days_after).wide_only(),
            Column::number(currency.heading("Change")),
        ];
        let mut table = Table::new(NAME, "Nothing has changed.", columns);
        let changes = Change::largest_first(Change::of_groups(&same.before, &same.after, &currency.code));
        for (values, change) in changes.into_iter().take(FEW + 1) {
            table.rows.push(vec![
                group_cell(key, values[0].as_deref(), self.month),
                Cell::amount(currency, change.before),
                Cell::amount(currency, change.after),
                Cell::change(currency, change.difference()),
            ]);
        }
        table
    }
}

impl SameDays {
    async fn read(viewer: &Viewer, selection: &Selection<'_>) -> ApiResult<Option<Self>> {
        let Some(last_day) = viewer.last_day().await? else {
            return Ok(None);
        };
        let Some([before, after]) = same_days(selection.month, last_day.min(viewer.today.previous())) else {
            return Ok(None);
        };
        let query = |[first, last]: [Day; 2]| Query {
            days: DayRange::between(first, last),
            filters: selection.filters.clone(),
            group_by: vec![selection.compare_by.clone()],
            ..Query::default()
        };
        let queries = [query(before), query(after)];
        let reports = tokio::try_join!(viewer.ask(&queries[0]), viewer.ask(&queries[1]))?;
        Ok(Some(Self {
            before: reports.0,
            after: reports.1,
            days_before: days_name(before[0], before[1]),
            days_after: days_name(after[0], after[1]),
        }))
    }
}

/// The first and last day to compare, of the month before and of the month. Whole months meet whole months.
fn same_days(month: Month, last_whole_day: Day) -> Option<[[Day; 2]; 2]> {
    let first = month.first_day();
    let end = month.plus(1).first_day().previous();
    if last_whole_day < first {
        return None;
    }
    let mut before = [month.plus(-1).first_day(), first.previous()];
    if last_whole_day < end {
        let since_first = last_whole_day.start_millis() - first.start_millis();
        before[1] = before[1].min(Day::containing(before[0].start_millis() + since_first));
    }
    Some([before, [first, last_whole_day.min(end)]])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn part_of_a_month_meets_the_same_days_and_a_whole_month_a_whole_one() {
        let compared = |month: &str, last: &str| {
            let days = same_days(month.parse().unwrap(), last.parse().unwrap())?;
            Some(days.map(|[first, last]| days_name(first, last)).join(", "))
        };
        assert_eq!(compared("2026-03", "2026-02-28"), None);
        assert_eq!(
            compared("2026-03", "2026-03-10").unwrap(),
            "1–10 Feb 2026, 1–10 Mar 2026"
        );
        assert_eq!(
            compared("2026-03", "2026-03-30").unwrap(),
            "1–28 Feb 2026, 1–30 Mar 2026"
        );
        assert_eq!(
            compared("2026-02", "2026-03-10").unwrap(),
            "1–31 Jan 2026, 1–28 Feb 2026"
        );
    }
}
