//! Axes whose ticks fall on round times and whole counts.

use std::ops::Range;

use jiff::Timestamp;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};

const MOST_TICKS: f64 = 7.0;
const DAY: f64 = 86_400.0;
const CLOCK_STEPS: [f64; 17] = [
    1., 2., 5., 10., 15., 30., 60., 120., 300., 600., 900., 1800., 3600., 7200., 10_800., 21_600., 43_200.,
];

#[derive(Clone)]
pub struct Axis {
    range: Range<f64>,
    step: f64,
}

pub fn seconds(time: Timestamp) -> f64 {
    time.as_millisecond() as f64 / 1000.0
}

impl Axis {
    pub fn time((first, last): (Timestamp, Timestamp)) -> Self {
        let length = seconds(last) - seconds(first);
        let margin = if length < 1.0 { 1.0 } else { length / 100.0 };
        let least = length / MOST_TICKS;
        let step = CLOCK_STEPS.into_iter().find(|&step| step >= least);
        Self {
            range: seconds(first) - margin..seconds(last) + margin,
            step: step.unwrap_or_else(|| DAY * round_up(least / DAY)),
        }
    }

    /// Always includes zero, so that a change looks as large as it is.
    pub fn counts((low, high): (f64, f64)) -> Self {
        let low = low.min(0.0);
        let high = high.max(1.0);
        let length = high - low;
        Self {
            range: low - length * 0.06..high + length * 0.12,
            step: round_up(length / MOST_TICKS),
        }
    }

    pub fn time_label(&self, seconds: f64) -> String {
        let layout = match self.step {
            ..60.0 => "%H:%M:%S",
            ..7200.0 => "%H:%M",
            ..DAY => "%m-%d %H:%M",
            _ => "%Y-%m-%d",
        };
        Timestamp::from_second(seconds as i64)
            .map(|time| time.strftime(layout).to_string())
            .unwrap_or_default()
    }
}

/// The first of 1, 2, 5, 10, 20, … that is at least `least`.
fn round_up(least: f64) -> f64 {
    let steps = (0..20).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
    steps.into_iter().find(|&step| step >= least).unwrap_or(least)
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        let fraction = (value - self.range.start) / (self.range.end - self.range.start);
        start + (fraction * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() {
            return Vec::new();
        }
        let first = (self.range.start / self.step).ceil();
        let last = (self.range.end / self.step).floor();
        (first as i64..=last as i64)
            .map(|tick| tick as f64 * self.step)
            .collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}
