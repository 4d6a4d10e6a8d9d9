//! Usage and cost by project, node, cluster, day or label, added up from the daily summaries.

mod day;
mod figures;
mod notes;
pub mod render;
mod report;
mod request;
mod summaries;

use futures::{StreamExt, TryStreamExt};

pub use notes::{Gap, ReportNote};
pub use report::Report;
pub use request::{GroupBy, Query};

use self::report::ReportBuilder;
use self::summaries::Summaries;
use crate::base::error::Result;
use crate::costing::pricing::Model;
use crate::lake::Lake;

const MOST_DAYS_AT_ONCE: usize = 8;

/// Answers a query. With a `preview`, the days are priced by that model and not read as stored.
pub async fn run(lake: &Lake, query: &Query, preview: Option<&Model>) -> Result<Report> {
    let summaries = Summaries { lake, query, preview };
    let clusters = summaries.clusters().await?;
    let mut report = ReportBuilder::new(query);

    let mut wanted = Vec::new();
    for cluster in &clusters {
        for day in query.days_within(&cluster.days) {
            if cluster.days.contains(&day) {
                wanted.push((cluster, day));
            } else {
                report.add_gap(Gap::NoUsage, &cluster.id, day);
            }
        }
    }

    // Days are added in order, so that the rounding of quantities is the same every time.
    let days_at_once = std::thread::available_parallelism().map_or(2, |cores| cores.get());
    let reads = futures::stream::iter(&wanted)
        .map(|&(cluster, day)| summaries.read(cluster, day))
        .buffered(days_at_once.min(MOST_DAYS_AT_ONCE));
    let mut reads = std::pin::pin!(reads);
    for &(cluster, day) in &wanted {
        match reads.try_next().await?.flatten() {
            Some(figures) => report.add_day(&cluster.id, day, figures),
            None => report.add_gap(Gap::NotSummarized, &cluster.id, day),
        }
    }

    if preview.is_some() {
        report.add_note(ReportNote::Preview);
    }
    Ok(report.finish(summaries.effective_usage()))
}
