//! A report's notes, in words for someone at the command line.

use std::collections::BTreeSet;

use crate::base::calendar::Day;
use crate::query::{Gap, Report, ReportNote};

/// One sentence for each of the report's notes.
pub fn sentences(report: &Report) -> Vec<String> {
    report.notes.iter().map(|note| sentence(report, note)).collect()
}

fn sentence(report: &Report, note: &ReportNote) -> String {
    match note {
        ReportNote::Gap { gap, days } => {
            let clusters: Vec<String> = days
                .iter()
                .map(|(cluster, days)| format!("{cluster} on {}", ranges(days)))
                .collect();
            format!("{}: {}.", describe_gap(gap), clusters.join("; "))
        }
        ReportNote::Preview => "These prices are a preview, and nothing was stored.".to_owned(),
        ReportNote::NoRows => {
            format!(
                "Organisation {} has no summarised usage in this selection.",
                report.org
            )
        }
        ReportNote::OverheadHasNoLabel => {
            "Distributed overhead goes to projects, not to labels, so it is under (none).".to_owned()
        }
    }
}

fn describe_gap(gap: &Gap) -> String {
    match gap {
        Gap::NotSummarized => "Left out until `ocp-usage summarize` has run".to_owned(),
        Gap::NoCostModel => "No cost model is set (`ocp-usage cost-model set FILE`)".to_owned(),
        Gap::NoUsage => "No usage was received".to_owned(),
        Gap::NotPriced { cause } => format!("Not priced, because {cause}"),
        Gap::PartialDay => "Partial days, with fewer than 24 hours of pod usage".to_owned(),
    }
}

/// Lists days, with consecutive ones as a range.
fn ranges(days: &BTreeSet<Day>) -> String {
    let days: Vec<Day> = days.iter().copied().collect();
    let mut ranges = Vec::new();
    for run in days.chunk_by(|day, next| day.next() == *next) {
        ranges.push(match run {
            [first, .., last] => format!("{first} to {last}"),
            _ => run[0].to_string(),
        });
    }
    ranges.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn consecutive_days_are_one_range() {
        let days = ["2026-05-31", "2026-06-01", "2026-06-03"].map(|day| day.parse().unwrap());
        assert_eq!(ranges(&days.into()), "2026-05-31 to 2026-06-01, 2026-06-03");
    }
}
