//! Usage and cost by project, node, cluster, day or label, added up from the daily summaries.

mod day;
mod figures;
mod notes;
pub mod render;
mod report;
mod request;
mod summaries;

use std::collections::BTreeMap;

use futures::StreamExt;

pub use notes::ReportNote;
pub use report::Report;
pub use request::{GroupBy, Query};

use self::report::ReportBuilder;
use self::summaries::Summaries;
use crate::base::error::Result;
use crate::costing::pricing::Model;
use crate::lake::LakeReader;
use crate::lake::read::gaps::{Damage, Footers, Gap, ScopeFacts, read_source_facts};

const MOST_DAYS_AT_ONCE: usize = 8;

/// Answers a query. With a `preview`, the days are priced by that model and not read as stored.
pub async fn run(lake: &LakeReader, query: &Query, preview: Option<&Model>) -> Result<Report> {
    let summaries = Summaries { lake, query, preview };
    let ScopeFacts { sources, unreadable } = read_source_facts(lake, &query.scope()).await?;
    let mut report = ReportBuilder::new(query);
    for damage in unreadable {
        report.add_note(ReportNote::Gap {
            gap: Gap::UnreadableSource(damage),
            days: BTreeMap::new(),
        });
    }

    let mut wanted = Vec::new();
    for facts in &sources {
        wanted.extend(facts.days().map(|day| (&facts.registered.source, day)));
    }

    // Days are added in order, so that the rounding of quantities is the same every time.
    let days_at_once = std::thread::available_parallelism().map_or(2, |cores| cores.get());
    let reads = futures::stream::iter(&wanted)
        .map(|&(source, day)| summaries.read(source, day))
        .buffered(days_at_once.min(MOST_DAYS_AT_ONCE));
    let mut reads = std::pin::pin!(reads);
    for facts in &sources {
        let cluster = &facts.registered.cluster_id;
        let mut footers = Footers::new();
        for day in facts.days() {
            match reads.next().await {
                Some(Ok(Some(figures))) => {
                    footers.insert(day, Ok(figures.footer.clone()));
                    report.add_day(cluster, day, figures);
                }
                Some(Err(error)) => {
                    footers.insert(day, Err(Damage::of(error)?));
                }
                Some(Ok(None)) | None => {}
            }
        }
        let mut gaps = facts.gaps(&footers);
        if preview.is_some() {
            // A preview is made from the lake as it is now, and differs from the stored prices on purpose.
            gaps.remove(&Gap::NotApplied);
        }
        report.add_gaps(cluster, gaps);
    }

    if preview.is_some() {
        report.add_note(ReportNote::Preview);
    }
    Ok(report.finish(summaries.effective_usage()))
}
