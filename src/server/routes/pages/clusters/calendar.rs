//! One cluster's month, hour by hour.

use askama::Template;
use axum::response::Response;
use chrono::Datelike;

use super::tabs::{LIST, ONE_CLUSTER, frame};
use crate::base::calendar::{Day, Hours, Month};
use crate::base::ids::ClusterId;
use crate::lake::Scope;
use crate::lake::read::gaps::Gap;
use crate::lake::read::{SourceStatus, status};
use crate::query::{Key, Query, days_of};
use crate::server::error::{ApiError, ApiResult, ErrorCode};
use crate::server::routes::pages::frame::{Frame, show};
use crate::server::routes::pages::parts::numbers::{count, time_name, written};
use crate::server::routes::pages::parts::{Address, Cell, Column, MonthPicker, Notes, Table, Tile, Tiles};
use crate::server::routes::pages::places;
use crate::server::routes::pages::viewer::{WideViewer, page};
use crate::server::routes::route::Route;
use crate::tables::reports::ReportType;

pub fn routes() -> Vec<Route> {
    vec![page(
        ONE_CLUSTER,
        "The hours that the cluster `id` has sent in a month",
        cluster,
    )]
}

#[derive(Template)]
#[template(path = "pages/cluster.html")]
struct ClusterPage {
    frame: Frame,
    months: MonthPicker,
    notes: Notes,
    tiles: Tiles,
    explore: Address,
    /// The cells of the first week that come before the month.
    blank_days: u32,
    days: Vec<CalendarDay>,
    problems: Table,
}

struct CalendarDay {
    number: u32,
    hours: Hours,
    /// Whether all of its hours should have arrived.
    is_due: bool,
}

impl CalendarDay {
    fn is_lacking(&self) -> bool {
        self.is_due && self.hours.count() < 24
    }

    /// The first hour and the length of each run of hours.
    fn runs(&self) -> Vec<(usize, usize)> {
        let hours: Vec<usize> = self.hours.iter().collect();
        let runs = hours.chunk_by(|hour, next| hour + 1 == *next);
        runs.map(|run| (run[0], run.len())).collect()
    }
}

async fn cluster(WideViewer(viewer): WideViewer) -> ApiResult<Response> {
    let unknown = || ApiError::new(ErrorCode::NotFound, "no cluster has this id");
    let cluster: ClusterId = viewer.address.parsed("id")?.ok_or_else(unknown)?;
    let (month, settings) = tokio::try_join!(viewer.month(), viewer.settings())?;
    let scope = Scope {
        days: days_of(month),
        ..Scope::of_cluster(viewer.org(), &cluster)
    };
    let source = status(viewer.app.lake(), &scope)
        .await?
        .sources
        .pop()
        .ok_or_else(unknown)?;
    let query = Query {
        days: days_of(month),
        cluster: Some(cluster.clone()),
        group_by: vec![Key::Cluster],
        ..Query::default()
    };
    let report = viewer.ask(&query).await?;
    let currency = viewer.currency_of(&report, &settings);

    let days = calendar_of(&source, month, viewer.today);
    let lacking = days.iter().filter(|day| day.is_lacking());
    let missing_hours: u32 = lacking.clone().map(|day| 24 - day.hours.count()).sum();
    let coverage = &source.coverage;
    let of_days = |days: usize| format!("{days} of {}", coverage.days);
    let mut tiles = vec![
        Tile::amount(
            "Cost",
            &currency,
            report.total.cost(&currency.code).after_distribution,
        ),
        Tile::new("Missing hours", written(&missing_hours.to_string())).remark(match lacking.count() {
            0 => "Before today".to_owned(),
            days => format!("On {} before today", count(days, "day")),
        }),
        Tile::new("Days priced", of_days(coverage.priced_days)),
    ];
    tiles.extend(
        coverage
            .billed_days
            .map(|days| Tile::new("Days with a cloud bill", of_days(days))),
    );

    let last_upload = source.last_upload.map_or("never".to_owned(), time_name);
    let mut notes = viewer.notes(&[&report], &currency);
    notes.is_open = true;
    show(&ClusterPage {
        frame: frame(&viewer, source.registered.alias_or_id(), LIST)
            .subtitle(format!("Cluster {cluster}. Last upload: {last_upload}")),
        months: viewer.month_picker(month),
        notes,
        tiles: Tiles { tiles },
        explore: places::explore(month).and("filter", format!("cluster={cluster}")),
        blank_days: month.first_day().date().weekday().num_days_from_monday(),
        days,
        problems: problems_of(&source, &viewer.address),
    })
}

fn calendar_of(source: &SourceStatus, month: Month, today: Day) -> Vec<CalendarDay> {
    let mut days = Vec::new();
    for day in month.each_day() {
        let mut of_day = source.days.iter().filter(|each| each.day == day);
        let absences = source
            .gaps
            .iter()
            .filter(|each| matches!(each.gap, Gap::NoUsage | Gap::Stopped));
        let is_absent = absences
            .flat_map(|each| &each.days)
            .any(|&[first, last]| (first..=last).contains(&day));
        let is_due = day < today && (is_absent || of_day.clone().next().is_some());
        let pod_usage = of_day.find(|each| each.report == ReportType::PodUsage);
        days.push(CalendarDay {
            number: day.date().day(),
            hours: pod_usage.map(|each| each.hours).unwrap_or_default(),
            is_due,
        });
    }
    days
}

fn problems_of(source: &SourceStatus, address: &Address) -> Table {
    let mut problems = Vec::new();
    for incomplete in &source.incomplete_manifests {
        for file in &incomplete.missing_files {
            problems.push((incomplete.manifest, file, "It has not arrived"));
        }
    }
    for problem in &source.problems {
        problems.push((problem.manifest, &problem.file, &problem.problem));
    }
    let columns = vec![Column::text("File"), Column::text("Problem")];
    let mut table = Table::new("Files that are missing or faulty", "", columns);
    for (manifest, file, problem) in &problems[table.page(address, "page", problems.len())] {
        let file = Cell::text(file).remark(format!("Manifest {manifest}"));
        table.rows.push(vec![file, Cell::text(problem)]);
    }
    table
}
