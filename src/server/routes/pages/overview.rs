//! The start page, and the overview of a month.

use std::collections::BTreeSet;

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::frame::{Frame, Section, show};
use super::month_view::{MonthView, Selection};
use super::parts::numbers::share_of_cost;
use super::parts::{Address, Chart, MonthPicker, Notes, Table, Tile, Tiles};
use super::places;
use super::viewer::{Viewer, page};
use crate::costing::summary::{GPU_UNALLOCATED, PLATFORM_UNALLOCATED, WORKER_UNALLOCATED};
use crate::lake::Role;
use crate::query::{Filter, Filters, Key, Pattern, Query, Report, days_of};
use crate::server::auth::Caller;
use crate::server::error::ApiResult;
use crate::server::routes::route::Route;

pub fn routes() -> Vec<Route> {
    vec![
        page(
            "/",
            "The dashboard: the overview, or the way to a narrowed caller's own page",
            start,
        ),
        page(
            "/overview",
            "A month's cost, its change and its forecast",
            overview,
        ),
    ]
}

async fn start(viewer: Viewer) -> ApiResult<Response> {
    match home_of(&viewer.caller) {
        Some(home) if viewer.address.pairs.is_empty() => Ok(Redirect::to(&home.to_string()).into_response()),
        _ => overview(viewer).await,
    }
}

/// The page of a narrowed caller's team, teams or only project.
fn home_of(caller: &Caller) -> Option<Address> {
    if caller.reads_everything() {
        return None;
    }
    let mut teams = BTreeSet::new();
    let mut projects = BTreeSet::new();
    for permission in caller.permissions_for(Role::Read) {
        teams.extend(&permission.teams);
        projects.extend(&permission.projects);
    }
    match (teams.len(), projects.len()) {
        (1, _) => Some(Address::new("/team").and("name", teams.first()?)),
        (2.., _) => Some(Address::new("/teams")),
        (0, 1) => Some(Address::new("/project").and("name", projects.first()?)),
        (0, _) => None,
    }
}

#[derive(Template)]
#[template(path = "pages/welcome.html")]
struct WelcomePage {
    frame: Frame,
    is_admin: bool,
}

#[derive(Template)]
#[template(path = "pages/overview.html")]
struct OverviewPage {
    frame: Frame,
    months: MonthPicker,
    notes: Notes,
    tiles: Tiles,
    chart: Option<Chart>,
    explore: Address,
    dearest: Table,
    all_groups: Address,
    movers: Table,
}

async fn overview(viewer: Viewer) -> ApiResult<Response> {
    if viewer.last_day().await?.is_none() {
        let frame = viewer.frame(Section::Overview, "Welcome");
        return show(&WelcomePage {
            frame: frame.subtitle("No usage has arrived yet."),
            is_admin: viewer.caller.administers_everything(),
        });
    }
    let (month, settings) = tokio::try_join!(viewer.month(), viewer.settings())?;
    let key = places::top_key(&settings, month);
    let selection = Selection {
        month,
        filters: &Filters::new(),
        group_by: key.clone(),
        compare_by: Key::Project,
    };
    let idle = [WORKER_UNALLOCATED, PLATFORM_UNALLOCATED, GPU_UNALLOCATED].map(Pattern::new);
    let idle_query = Query {
        days: days_of(month),
        filters: [(Key::Project, Filter::only(Pattern::AnyOf(idle.into())))].into(),
        ..Query::default()
    };
    let (view, idle) = tokio::try_join!(
        MonthView::read(&viewer, &settings, selection),
        viewer.ask(&idle_query)
    )?;

    let mut tiles = view.tiles();
    tiles.push(idle_tile(&viewer, &view, &idle));
    let mut notes = view.notes(&viewer);
    notes.is_open = true;
    let (name, all_groups) = match key {
        Key::Team => ("Dearest teams", Address::new("/teams").and("month", month)),
        _ => ("Dearest projects", places::explore(month)),
    };
    show(&OverviewPage {
        frame: viewer.frame(Section::Overview, "Overview"),
        months: viewer.month_picker(month),
        notes,
        tiles: Tiles { tiles },
        chart: view.chart(),
        explore: places::explore(month),
        dearest: view.dearest(name),
        all_groups,
        movers: view.movers(),
    })
}

/// Whoever sees only some projects sees no idle capacity, but what they were given of it.
fn idle_tile(viewer: &Viewer, view: &MonthView, idle: &Report) -> Tile {
    if idle.rows.is_empty() && !viewer.caller.reads_everything() {
        return view.overhead_tile();
    }
    let cost = idle.total.cost(&view.currency.code).before_distribution;
    let part = share_of_cost(cost, view.total());
    Tile::amount("Idle cost", &view.currency, cost).remark(format!("{part} is capacity that no pod took"))
}
