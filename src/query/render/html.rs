//! A report as one page that needs no script, font or network.
//!
//! The template escapes markup. Control characters in users' text are spelled out here.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use askama::Template;

use super::chart::CostChart;
use super::numbers::{amount, percent};
use super::table;
use crate::base::money::Money;
use crate::base::text::printable;
use crate::query::Report;
use crate::query::figures::{Figures, ratio};

const TOP_PROJECTS: usize = 10;
const MOST_NAMED_CLUSTERS: usize = 3;

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage<'a> {
    report: &'a Report,
    clusters: String,
    notes: Vec<String>,
    cpu_idle: String,
    memory_idle: String,
    cpu_efficiency: String,
    memory_efficiency: String,
    currencies: Vec<CurrencySection>,
    requests: Vec<RequestBar>,
    group_by: String,
    /// The heading, the rows and the total.
    table: Vec<Vec<String>>,
}

/// What the page shows for each currency.
struct CurrencySection {
    currency: String,
    total: String,
    chart: Option<CostChart>,
    top_projects: Vec<CostBar>,
}

/// Widths are in percent of the longest bar.
struct CostBar {
    project: String,
    width: f64,
    amount: String,
    share: String,
}

struct RequestBar {
    project: String,
    usage_width: f64,
    request_width: f64,
    efficiency: String,
}

/// A project's figures over all days.
struct ProjectTotal<'a> {
    name: &'a str,
    figures: Figures,
}

pub fn html(report: &Report, notes: &[String]) -> String {
    let mut projects = project_totals(report);
    let mut currencies = Vec::new();
    for currency in report.total.costs.keys() {
        projects.sort_by_key(|project| Reverse(project.cost(currency)));
        currencies.push(currency_section(report, &projects, currency));
    }
    projects.sort_by(|left, right| right.cpu_request().total_cmp(&left.cpu_request()));

    let cpu = report.total.cpu_core_hours;
    let memory = report.total.memory_gib_hours;
    let page = ReportPage {
        report,
        clusters: printable(&name_clusters(report)),
        notes: all_printable(notes),
        cpu_idle: percent(cpu.idle_share()),
        memory_idle: percent(memory.idle_share()),
        cpu_efficiency: percent(cpu.efficiency),
        memory_efficiency: percent(memory.efficiency),
        currencies,
        requests: request_bars(&projects),
        group_by: printable(&report.group_by.to_string()),
        table: table(report).iter().map(|cells| all_printable(cells)).collect(),
    };
    page.to_string()
}

impl ProjectTotal<'_> {
    fn cost(&self, currency: &str) -> Money {
        self.figures.cost(currency).after_distribution
    }

    fn cpu_request(&self) -> f64 {
        self.figures.cpu_core_hours.request
    }
}

fn project_totals(report: &Report) -> Vec<ProjectTotal<'_>> {
    let mut totals: BTreeMap<&str, Figures> = BTreeMap::new();
    for (name, figures) in report.projects_by_day.values().flatten() {
        totals.entry(name).or_default().add(figures);
    }
    totals
        .into_iter()
        .map(|(name, figures)| ProjectTotal { name, figures })
        .collect()
}

fn name_clusters(report: &Report) -> String {
    let names: Vec<String> = report.clusters.iter().map(ToString::to_string).collect();
    match names.len() {
        1..=MOST_NAMED_CLUSTERS => names.join(", "),
        count => format!("{count} clusters"),
    }
}

fn currency_section(report: &Report, dearest_first: &[ProjectTotal], currency: &str) -> CurrencySection {
    let total = report.total.cost(currency).after_distribution;
    let with_cost: Vec<&ProjectTotal> = dearest_first
        .iter()
        .filter(|project| project.cost(currency) > Money::ZERO)
        .collect();
    let mut top_projects = Vec::new();
    for project in with_cost.iter().take(TOP_PROJECTS) {
        let cost = project.cost(currency);
        let largest = with_cost[0].cost(currency);
        top_projects.push(CostBar {
            project: printable(project.name),
            width: cost.approximate() / largest.approximate() * 100.0,
            amount: amount(cost),
            share: percent(ratio(cost.approximate(), total.approximate())),
        });
    }
    let names: Vec<&str> = with_cost.iter().map(|project| project.name).collect();
    CurrencySection {
        currency: printable(currency),
        total: amount(total),
        chart: CostChart::new(report, &names, currency),
        top_projects,
    }
}

fn request_bars(largest_first: &[ProjectTotal]) -> Vec<RequestBar> {
    let shown: Vec<&ProjectTotal> = largest_first
        .iter()
        .take(TOP_PROJECTS)
        .filter(|project| project.cpu_request() > 0.0)
        .collect();
    let longest = shown
        .iter()
        .map(|project| project.cpu_request().max(project.figures.cpu_core_hours.usage))
        .fold(0.0, f64::max);
    let mut bars = Vec::new();
    for project in shown {
        let cpu = project.figures.cpu_core_hours;
        bars.push(RequestBar {
            project: printable(project.name),
            usage_width: cpu.usage / longest * 100.0,
            request_width: cpu.request / longest * 100.0,
            efficiency: percent(cpu.efficiency),
        });
    }
    bars
}

fn all_printable(texts: &[String]) -> Vec<String> {
    texts.iter().map(|text| printable(text)).collect()
}
