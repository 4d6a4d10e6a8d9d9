//! One line of a chart, broken where samples are missing.

use jiff::{SignedDuration, Timestamp};

use crate::series::format::Number;

/// Whole-second timestamps make a steady one-second rhythm show the odd two-second step.
const GAP_IN_USUAL_STEPS: f64 = 2.5;

pub struct Line {
    pub label: String,
    /// Each keeps its ends and the points at which the value changes.
    pub stretches: Vec<Vec<(Timestamp, f64)>>,
}

impl Line {
    /// `points` must be in order of time.
    pub fn new(label: &str, points: &[(Timestamp, Number)]) -> Self {
        let longest_step = usual_step(points).as_secs_f64() * GAP_IN_USUAL_STEPS;
        let unbroken = points.chunk_by(|a, b| b.0.duration_since(a.0).as_secs_f64() <= longest_step);
        let stretches = unbroken.map(|stretch| {
            let matters = |index: usize| {
                index == 0 || index == stretch.len() - 1 || stretch[index].1 != stretch[index - 1].1
            };
            (0..stretch.len())
                .filter(|&index| matters(index))
                .map(|at| (stretch[at].0, stretch[at].1.0))
                .collect()
        });
        Self {
            label: label.to_owned(),
            stretches: stretches.collect(),
        }
    }

    pub fn points(&self) -> impl Iterator<Item = &(Timestamp, f64)> {
        self.stretches.iter().flatten()
    }

    pub fn range(&self) -> (f64, f64) {
        super::extremes(self.points().map(|&(_, value)| value)).unwrap_or_default()
    }
}

fn usual_step(points: &[(Timestamp, Number)]) -> SignedDuration {
    let steps = points.windows(2).map(|pair| pair[1].0.duration_since(pair[0].0));
    let mut steps: Vec<_> = steps.filter(SignedDuration::is_positive).collect();
    steps.sort_unstable();
    steps
        .get(steps.len().saturating_sub(1) / 2)
        .copied()
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stretches(points: &[(i64, f64)]) -> Vec<Vec<(i64, f64)>> {
        let points = points
            .iter()
            .map(|&(second, value)| (Timestamp::from_second(second).unwrap(), Number(value)));
        let line = Line::new("", &points.collect::<Vec<_>>());
        let in_seconds = |&(time, value): &(Timestamp, f64)| (time.as_second(), value);
        line.stretches
            .iter()
            .map(|stretch| stretch.iter().map(in_seconds).collect())
            .collect()
    }

    #[test]
    fn an_outage_breaks_the_line_but_a_slow_sample_does_not() {
        let found = stretches(&[(0, 1.0), (1, 1.0), (3, 1.0), (4, 1.0), (9, 2.0), (10, 2.0)]);
        assert_eq!(found, [[(0, 1.0), (4, 1.0)], [(9, 2.0), (10, 2.0)]]);
    }

    #[test]
    fn a_spike_of_one_sample_survives_thinning() {
        let found = stretches(&[(0, 1.0), (1, 1.0), (2, 9.0), (3, 1.0), (4, 1.0), (5, 1.0)]);
        assert_eq!(found, [[(0, 1.0), (2, 9.0), (3, 1.0), (5, 1.0)]]);
    }
}
