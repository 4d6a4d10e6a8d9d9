//! The geometry of the chart of cost per day, in the units of its `viewBox`.

use std::collections::BTreeMap;

use super::numbers::amount;
use crate::base::calendar::Day;
use crate::base::money::Money;
use crate::base::text::printable;
use crate::query::Report;

/// One for each of the dearest groups, and the last for all others.
const COLOURS: [&str; 9] = [
    "#2f6fb5", "#e08a1e", "#3a9a6b", "#c8474f", "#8062b8", "#2aa5b8", "#a9744f", "#d276b0", "#b4bcc7",
];
const OTHERS: usize = COLOURS.len() - 1;

const LEFT: f64 = 64.0;
const WIDTH: f64 = 926.0;
const TOP: f64 = 10.0;
const HEIGHT: f64 = 240.0;
/// How much of its day's room a bar fills.
const BAR_SHARE: f64 = 0.78;
const WIDEST_BAR: f64 = 120.0;
const MOST_DAY_LABELS: i32 = 10;

/// A day's cost for each colour.
type Stack = [Money; COLOURS.len()];

pub struct CostChart {
    pub grid: Vec<GridLine>,
    pub bars: Vec<DayBar>,
    pub bar_width: f64,
    pub legend: Vec<Series>,
}

pub struct GridLine {
    pub y: f64,
    pub label: String,
}

pub struct DayBar {
    pub day: Day,
    pub left: f64,
    pub middle: f64,
    pub is_labelled: bool,
    pub segments: Vec<Segment>,
}

pub struct Segment {
    pub series: Series,
    pub y: f64,
    pub height: f64,
    pub amount: String,
}

/// A group, or all others, with its colour.
pub struct Series {
    pub name: String,
    pub colour: &'static str,
}

impl CostChart {
    /// Lays out the chart, if the report has any day. `ranked` has the groups with cost, dearest first.
    pub fn new(report: &Report, ranked: &[&str], currency: &str) -> Option<Self> {
        let first = report.from?.since_epoch();
        let days = report.to?.since_epoch() - first + 1;
        let named = &ranked[..ranked.len().min(OTHERS).min(report.charts.top.unwrap_or(OTHERS))];
        let series = |index: usize| Series {
            name: printable(named.get(index).unwrap_or(&"All others")),
            colour: COLOURS[index],
        };
        let mut stacks = BTreeMap::new();
        for (day, amounts) in report.charts.stacks(currency, named) {
            stacks.insert(day, stack_of(&amounts));
        }
        let axis = Axis::up_to(stacks.values().map(height_of).fold(0.0, f64::max));

        let room = WIDTH / f64::from(days);
        let bar_width = (room * BAR_SHARE).min(WIDEST_BAR);
        let label_every = (days + MOST_DAY_LABELS - 1) / MOST_DAY_LABELS;
        let mut bars = Vec::new();
        for (&day, stack) in &stacks {
            let place = day.since_epoch() - first;
            let middle = LEFT + room * (f64::from(place) + 0.5);
            bars.push(DayBar {
                day,
                left: middle - bar_width / 2.0,
                middle,
                is_labelled: place % label_every == 0,
                segments: segments_of(stack, &axis, series),
            });
        }

        let is_shown = |&index: &usize| stacks.values().any(|stack| stack[index] > Money::ZERO);
        Some(Self {
            grid: axis.grid(),
            bars,
            bar_width,
            legend: (0..COLOURS.len()).filter(is_shown).map(series).collect(),
        })
    }
}

/// `amounts` are those of the named groups, and last that of all others.
fn stack_of(amounts: &[Money]) -> Stack {
    let mut stack = Stack::default();
    if let Some((&others, named)) = amounts.split_last() {
        stack[..named.len()].copy_from_slice(named);
        stack[OTHERS] = others;
    }
    stack
}

/// The sum of the parts that are drawn, which leaves out credits.
fn height_of(stack: &Stack) -> f64 {
    stack.iter().map(|part| part.approximate().max(0.0)).sum()
}

fn segments_of(stack: &Stack, axis: &Axis, series: impl Fn(usize) -> Series) -> Vec<Segment> {
    let mut segments = Vec::new();
    let mut stacked = 0.0;
    for (index, &part) in stack.iter().enumerate() {
        if part <= Money::ZERO {
            continue;
        }
        let bottom = axis.y_of(stacked);
        stacked += part.approximate();
        let top = axis.y_of(stacked);
        segments.push(Segment {
            series: series(index),
            y: top,
            height: bottom - top,
            amount: amount(part),
        });
    }
    segments
}

/// The vertical axis, from zero.
pub struct Axis {
    step: f64,
    steps: u32,
}

impl Axis {
    /// At most five round steps that reach `tallest`, or a cent if that is more.
    pub fn up_to(tallest: f64) -> Self {
        let tallest = tallest.max(0.01);
        let magnitude = 10f64.powf((tallest / 4.0).log10().floor());
        let step = [magnitude, 2.0 * magnitude, 5.0 * magnitude]
            .into_iter()
            .find(|step| step * 5.0 >= tallest)
            .unwrap_or(10.0 * magnitude);
        Self {
            step,
            steps: (tallest / step).ceil() as u32,
        }
    }

    /// How far up the axis a value is, from 0 to 1.
    pub fn fraction_of(&self, value: f64) -> f64 {
        value / (f64::from(self.steps) * self.step)
    }

    /// The value at each step, with as many decimals as tell them apart.
    pub fn marks(&self) -> Vec<(f64, String)> {
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        let values = (0..=self.steps).map(|index| f64::from(index) * self.step);
        values
            .map(|value| (value, format!("{value:.decimals$}")))
            .collect()
    }

    fn y_of(&self, value: f64) -> f64 {
        TOP + HEIGHT * (1.0 - self.fraction_of(value))
    }

    fn grid(&self) -> Vec<GridLine> {
        let line = |(value, label)| GridLine {
            y: self.y_of(value),
            label,
        };
        self.marks().into_iter().map(line).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::fixtures::report_of;

    #[test]
    fn the_axis_has_round_steps_that_reach_the_tallest_bar() {
        for (tallest, expected) in [
            (0.0, "0.000 0.002 0.004 0.006 0.008 0.010"),
            (0.7, "0.0 0.2 0.4 0.6 0.8"),
            (11.0, "0 5 10 15"),
            (2600.0, "0 1000 2000 3000"),
        ] {
            let grid = Axis::up_to(tallest).grid();
            let labels: Vec<String> = grid.into_iter().map(|line| line.label).collect();
            assert_eq!(labels.join(" "), expected);
        }
    }

    #[test]
    fn unnamed_projects_are_netted_and_stacked_on_the_named() {
        let projects = [("a", 0.0, "3"), ("b", 0.0, "2"), ("c", 0.0, "-1")];
        let chart = CostChart::new(&report_of(&projects), &["a"], "USD").unwrap();
        let drawn: Vec<_> = chart.bars[0]
            .segments
            .iter()
            .map(|segment| (segment.series.name.as_str(), segment.y, segment.height))
            .collect();
        assert_eq!(drawn, [("a", 70.0, 180.0), ("All others", 10.0, 60.0)]);
    }
}
