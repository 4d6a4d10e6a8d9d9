//! Reads the summaries of a range and adds them up.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt};

use super::{Cost, Figures, GroupBy, Report, Resource, Row};
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::OrgId;
use crate::base::threads::blocking;
use crate::costing::pricing::Model;
use crate::costing::summary::{PLATFORM_UNALLOCATED, WORKER_UNALLOCATED};
use crate::lake::{Lake, Registered, Selection};
use crate::tables::summary::{HOURS_KEY, NO_MODEL, PRICED, PRICING_KEY};
use crate::tables::{ColumnType, Rows, RowsFile};

/// The days of each cluster to which something applies, by what it is.
type Remarks = BTreeMap<String, BTreeMap<String, BTreeSet<Day>>>;

/// With a `preview`, the days are priced by it and not read as stored.
pub async fn gather(
    lake: &Lake,
    org: &OrgId,
    selection: Selection,
    group_by: &GroupBy,
    preview: Option<&Model>,
) -> Result<Report> {
    let selection = Selection {
        org_id: Some(org.clone()),
        ..selection
    };
    let (sources, mut days, mut remarks) = (lake.sources(&selection).await?, Vec::new(), Remarks::new());
    let mut remark = |what: &str, registered: &Registered, day| {
        remarks
            .entry(what.to_owned())
            .or_default()
            .entry(registered.cluster_id.to_string())
            .or_default()
            .insert(day);
    };
    for registered in &sources {
        let (mut stored, summarized) = futures::try_join!(
            lake.days_with_rows(&registered.source),
            lake.summarized_days(&registered.source)
        )?;
        stored.extend(summarized);
        let span = stored
            .first()
            .map(|&first| selection.from.unwrap_or(first).max(first))
            .zip(stored.last());
        let span = span.into_iter().flat_map(|(first, last)| {
            std::iter::successors(Some(first), |day| Some(day.next())).take_while(move |day| day <= last)
        });
        for day in span.take_while(|&day| selection.has_day(day)) {
            if stored.contains(&day) {
                days.push((registered, day))
            } else {
                remark("No usage was received", registered, day)
            }
        }
    }

    let read = futures::stream::iter(days).map(async |(registered, day)| {
        let workspace = lake.scratch().workspace()?;
        let Some(path) = lake
            .fetch_summary(&registered.source, day, preview, workspace.path())
            .await?
        else {
            return Ok((registered, day, None));
        };
        let group_by = group_by.clone();
        Ok::<_, Error>((
            registered,
            day,
            Some(blocking(move || DayFigures::read(&path, &group_by)).await?),
        ))
    });
    let mut read = std::pin::pin!(
        read.buffered(std::thread::available_parallelism().map_or(2, |cores| cores.get().min(8)))
    );
    let (mut groups, mut projects_by_day) = (
        BTreeMap::<Option<String>, Figures>::new(),
        BTreeMap::<_, BTreeMap<_, Figures>>::new(),
    );
    let mut clusters = BTreeSet::new();
    while let Some((registered, day, figures)) = read.try_next().await? {
        let Some(figures) = figures else {
            remark("Left out until `ocp-usage summarize` has run", registered, day);
            continue;
        };
        figures
            .remarks
            .iter()
            .for_each(|what| remark(what, registered, day));
        clusters.insert(registered.cluster_id.to_string());
        figures
            .groups
            .into_iter()
            .for_each(|(group, figures)| groups.entry(group).or_default().add(&figures));
        let projects = projects_by_day.entry(day).or_default();
        figures
            .projects
            .into_iter()
            .for_each(|(project, figures)| projects.entry(project).or_default().add(&figures));
    }

    let mut total = Figures::default();
    groups.values().for_each(|figures| total.add(figures));
    let mut rows: Vec<Row> = groups
        .into_iter()
        .map(|(group, figures)| Row { group, figures })
        .collect();
    if *group_by != GroupBy::Day {
        let costs = |row: &Row| {
            total
                .costs
                .keys()
                .map(|currency| row.figures.cost(currency).after_distribution)
                .collect::<Vec<_>>()
        };
        rows.sort_by_cached_key(|row| Reverse((costs(row), row.figures.cpu_core_hours.usage.to_bits())));
    }
    let mut notes = describe(&remarks);
    notes.extend(preview.map(|_| "These prices are a preview, and nothing was stored.".to_owned()));
    notes.extend(
        rows.is_empty()
            .then(|| format!("Organisation {org} has no summarised usage in this selection.")),
    );
    if matches!(group_by, GroupBy::Label(_))
        && rows
            .iter()
            .any(|row| row.group.is_none() && !row.figures.costs.is_empty())
    {
        notes.push("Distributed overhead goes to projects, not to labels, so it is under (none).".to_owned());
    }
    Ok(Report {
        org_id: org.clone(),
        group_by: group_by.to_string(),
        from: projects_by_day.keys().next().copied(),
        to: projects_by_day.keys().next_back().copied(),
        clusters,
        effective_usage: lake.rule(),
        notes,
        rows,
        total,
        projects_by_day,
    })
}

fn describe(remarks: &Remarks) -> Vec<String> {
    let ranges = |days: &BTreeSet<Day>| {
        let days: Vec<Day> = days.iter().copied().collect();
        let runs = days
            .chunk_by(|day, next| day.next() == *next)
            .map(|run| match run {
                [first, .., last] => format!("{first} to {last}"),
                _ => run[0].to_string(),
            });
        runs.collect::<Vec<_>>().join(", ")
    };
    let notes = remarks.iter().map(|(what, clusters)| {
        let clusters = clusters
            .iter()
            .map(|(cluster, days)| format!("{cluster} on {}", ranges(days)));
        format!("{what}: {}.", clusters.collect::<Vec<_>>().join("; "))
    });
    notes.collect()
}

#[derive(Default)]
struct DayFigures {
    groups: HashMap<Option<String>, Figures>,
    projects: HashMap<String, Figures>,
    remarks: Vec<String>,
}

const QUANTITIES: [&str; 8] = [
    "pod_usage_cpu_core_hours",
    "pod_request_cpu_core_hours",
    "pod_effective_usage_cpu_core_hours",
    "pod_usage_memory_gigabyte_hours",
    "pod_request_memory_gigabyte_hours",
    "pod_effective_usage_memory_gigabyte_hours",
    "persistentvolumeclaim_usage_gigabyte_months",
    "volume_request_storage_gigabyte_months",
];
const COSTS: [&str; 7] = [
    "distributed_cost",
    "infrastructure_raw_cost",
    "infrastructure_markup_cost",
    "cost_model_cpu_cost",
    "cost_model_memory_cost",
    "cost_model_volume_cost",
    "cost_model_gpu_cost",
];
/// Positions among the columns that are read.
const GROUP: usize = 0;
const PROJECT: usize = 1;
const CURRENCY: usize = 2;
const FIRST_QUANTITY: usize = 3;
const FIRST_COST: usize = FIRST_QUANTITY + QUANTITIES.len();

impl DayFigures {
    fn read(path: &Path, group_by: &GroupBy) -> Result<Self> {
        let (file, mut day) = (RowsFile::open(path)?, Self::default());
        if file.footer(HOURS_KEY) != Some("24") {
            day.remarks
                .push("Partial days, with fewer than 24 hours of pod usage".to_owned());
        }
        match file.footer(PRICING_KEY).unwrap_or(NO_MODEL) {
            PRICED => {}
            NO_MODEL => day
                .remarks
                .push("No cost model is set (`ocp-usage cost-model set FILE`)".to_owned()),
            error => day.remarks.push(format!("Not priced, because {error}")),
        }
        let group = match group_by {
            GroupBy::Project => ("namespace", ColumnType::Text),
            GroupBy::Node => ("node", ColumnType::Text),
            GroupBy::Cluster => ("cluster_id", ColumnType::Text),
            GroupBy::Day => ("usage_start", ColumnType::Date),
            GroupBy::Label(_) => ("all_labels", ColumnType::Text),
        };
        let columns = [
            group,
            ("namespace", ColumnType::Text),
            ("raw_currency", ColumnType::Text),
        ]
        .into_iter();
        let columns = columns
            .chain(QUANTITIES.map(|name| (name, ColumnType::Double)))
            .chain(COSTS.map(|name| (name, ColumnType::Money)));
        file.read(&columns.collect::<Vec<_>>(), |rows| {
            day.add(rows, group_by);
            Ok(())
        })?;
        Ok(day)
    }

    /// A line's rows are adjacent, so they are added up before their group is looked for.
    fn add(&mut self, rows: &Rows, group_by: &GroupBy) {
        let (mut figures, mut first) = (Figures::default(), 0);
        for row in 0..rows.count {
            add_row(&mut figures, rows, row);
            if row + 1 < rows.count && rows.repeats(GROUP, row + 1) && rows.repeats(PROJECT, row + 1) {
                continue;
            }
            let (group, project) = (rows.value(GROUP, first), rows.value(PROJECT, first));
            let group = match (group_by, &group) {
                (GroupBy::Label(key), labels) => {
                    let labels: Option<BTreeMap<Cow<str>, Cow<str>>> =
                        labels.as_text().and_then(|json| serde_json::from_str(json).ok());
                    labels.and_then(|labels| labels.get(key.as_str()).map(ToString::to_string))
                }
                (_, crate::tables::values::Value::Date(day)) => Some(day.to_string()),
                (_, text) => text.as_text().map(str::to_owned),
            };
            self.groups.entry(group).or_default().add(&figures);
            self.projects
                .entry(project.as_text().unwrap_or_default().to_owned())
                .or_default()
                .add(&figures);
            (figures, first) = (Figures::default(), row + 1);
        }
    }
}

fn add_row(figures: &mut Figures, rows: &Rows, row: usize) {
    if let Some(currency) = rows.value(CURRENCY, row).as_text() {
        let amount = |index: usize| rows.value(FIRST_COST + index, row).as_money();
        let before_distribution = (1..COSTS.len()).map(amount).sum();
        return figures.add_cost(
            currency,
            Cost {
                before_distribution,
                after_distribution: before_distribution + amount(0),
            },
        );
    }
    let [
        cpu_usage,
        cpu_request,
        cpu_effective,
        usage,
        request,
        effective,
        stored,
        claimed,
    ] = std::array::from_fn(|index| rows.value(FIRST_QUANTITY + index, row).as_double());
    let is_idle = matches!(
        rows.value(PROJECT, row).as_text(),
        Some(WORKER_UNALLOCATED | PLATFORM_UNALLOCATED)
    );
    let resource = |usage, request, effective: f64| match is_idle {
        true => Resource {
            idle: effective.max(0.0),
            ..Resource::default()
        },
        false => Resource {
            usage,
            request,
            effective,
            ..Resource::default()
        },
    };
    figures
        .cpu_core_hours
        .add(&resource(cpu_usage, cpu_request, cpu_effective));
    figures.memory_gib_hours.add(&resource(usage, request, effective));
    figures.storage_gib_months.add(&resource(stored, claimed, 0.0));
}
