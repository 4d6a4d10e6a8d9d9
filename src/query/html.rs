//! A report as one page that needs no script, font or network.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Figures, Report, percent, table};
use crate::base::money::Money;

const COLOURS: [&str; 9] = [
    "#2f6fb5", "#e08a1e", "#3a9a6b", "#c8474f", "#8062b8", "#2aa5b8", "#a9744f", "#d276b0", "#b4bcc7",
];
const TOP_PROJECTS: usize = 10;

type Projects<'a> = Vec<(&'a str, Figures)>;

pub fn html(report: &Report) -> String {
    let mut projects: BTreeMap<&str, Figures> = BTreeMap::new();
    report
        .projects_by_day
        .values()
        .flatten()
        .for_each(|(name, figures)| projects.entry(name).or_default().add(figures));
    let mut projects: Projects = projects.into_iter().collect();

    let mut body = heading(report) + &cards(report);
    if !report.notes.is_empty() {
        body += &format!(
            "<section class=\"notes\"><ul>{}</ul></section>",
            joined(&report.notes, |note| format!("<li>{}</li>", escape(note)))
        );
    }
    let mut rankings = String::new();
    for currency in report.total.costs.keys() {
        projects.sort_by_key(|(_, figures)| Reverse(figures.cost(currency).after_distribution));
        body += &section(
            &format!("Cost per day, {currency}"),
            "By project, after overhead is distributed.",
            &cost_per_day(report, &projects, currency),
        );
        rankings += &section(
            &format!("Top projects, {currency}"),
            "Cost after distribution, and its share of the total.",
            &top_projects(report, &projects, currency),
        );
    }
    projects.sort_by(|left, right| {
        right
            .1
            .cpu_core_hours
            .request
            .total_cmp(&left.1.cpu_core_hours.request)
    });
    rankings += &section(
        "Request against usage",
        "CPU used (blue) and requested (grey), for the largest requests.",
        &request_against_usage(&projects),
    );
    body += &format!("<div class=\"pair\">{rankings}</div>");
    body += &section(
        &format!("By {}", report.group_by),
        "CPU in core-hours, then memory in GiB-hours. Efficiency is usage over request.",
        &figures(report),
    );
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\
         <title>OpenShift usage and cost</title><style>{}</style></head>\n<body>{body}</body></html>",
        include_str!("page.css")
    )
}

fn heading(report: &Report) -> String {
    let period = report
        .from
        .zip(report.to)
        .map_or(String::new(), |(from, to)| format!("{from} to {to} (UTC) · "));
    let clusters = match report.clusters.len() {
        1..=3 => report
            .clusters
            .iter()
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(", "),
        count => format!("{count} clusters"),
    };
    let line = format!(
        "{period}{clusters} · organisation {} · effective usage is the {} of usage and request",
        report.org_id, report.effective_usage
    );
    format!("<h1>OpenShift usage and cost</h1><p>{}</p>", escape(&line))
}

fn cards(report: &Report) -> String {
    let (cpu, memory) = (report.total.cpu_core_hours, report.total.memory_gib_hours);
    let idle = |of: super::Resource| {
        percent((of.idle + of.effective > 0.0).then(|| of.idle / (of.idle + of.effective)))
    };
    let costs = report.total.costs.iter().map(|(currency, cost)| {
        (
            format!("{} {currency}", amount(cost.after_distribution)),
            "Total cost".to_owned(),
        )
    });
    let cards = costs.chain([
        (
            idle(cpu),
            format!("of CPU is idle, and {} of memory", idle(memory)),
        ),
        (percent(cpu.efficiency), "of requested CPU is used".to_owned()),
        (
            percent(memory.efficiency),
            "of requested memory is used".to_owned(),
        ),
    ]);
    format!(
        "<div class=\"cards\">{}</div>",
        joined(cards, |(figure, what)| format!(
            "<div class=\"card\"><b>{}</b>{what}</div>",
            escape(&figure)
        ))
    )
}

fn cost_per_day(report: &Report, projects: &Projects, currency: &str) -> String {
    let (Some(first), Some(last)) = (report.from, report.to) else {
        return String::new();
    };
    let cost_of = |figures: &Figures| figures.cost(currency).after_distribution;
    let named: Vec<&str> = projects
        .iter()
        .take(COLOURS.len() - 1)
        .filter(|(_, figures)| cost_of(figures) > Money::ZERO)
        .map(|(name, _)| *name)
        .collect();
    let stacks = report.projects_by_day.iter().map(|(&day, of_day)| {
        let mut stack = [Money::ZERO; COLOURS.len()];
        of_day.iter().for_each(|(name, figures)| {
            stack[named
                .iter()
                .position(|each| each == name)
                .unwrap_or(COLOURS.len() - 1)] += cost_of(figures)
        });
        (day, stack)
    });
    let stacks: Vec<_> = stacks.collect();
    let tallest = stacks
        .iter()
        .map(|(_, stack)| stack.iter().map(|part| part.approximate().max(0.0)).sum())
        .fold(0.01, f64::max);
    let magnitude = 10f64.powf((tallest / 4.0).log10().floor());
    let step = [1.0, 2.0, 5.0, 10.0]
        .map(|factor| factor * magnitude)
        .into_iter()
        .find(|step| step * 5.0 >= tallest)
        .unwrap_or(magnitude * 10.0);
    let steps = (tallest / step).ceil();

    let (left, width, top, height) = (64.0, 926.0, 10.0, 240.0);
    let y_of = |value: f64| top + height * (1.0 - value / (steps * step));
    let mut svg = joined(0..=steps as u32, |index| {
        let (value, decimals) = (f64::from(index) * step, (-step.log10().floor()).max(0.0) as usize);
        let y = y_of(value);
        format!(
            "<line x1=\"{left}\" x2=\"990\" y1=\"{y:.1}\" y2=\"{y:.1}\"/><text x=\"56\" y=\"{:.1}\" text-anchor=\"end\">{value:.decimals$}</text>",
            y + 4.0
        )
    });
    let days = last.since_epoch() - first.since_epoch() + 1;
    let (slot, label_every) = (width / f64::from(days), (days + 9) / 10);
    let name_of = |index: usize| escape(named.get(index).copied().unwrap_or("All others"));
    for (day, stack) in &stacks {
        let place = day.since_epoch() - first.since_epoch();
        let (middle, bar, mut below) = (
            left + slot * (f64::from(place) + 0.5),
            (slot * 0.78).min(120.0),
            0.0,
        );
        for (index, part) in stack.iter().enumerate().filter(|(_, part)| **part > Money::ZERO) {
            let (bottom, y) = (y_of(below), y_of(below + part.approximate()));
            below += part.approximate();
            svg += &format!(
                "<rect x=\"{:.1}\" y=\"{y:.1}\" width=\"{bar:.1}\" height=\"{:.1}\" fill=\"{}\"><title>{day}, {}: {}</title></rect>",
                middle - bar / 2.0,
                bottom - y,
                COLOURS[index],
                name_of(index),
                amount(*part)
            );
        }
        if place % label_every == 0 {
            svg += &format!("<text x=\"{middle:.1}\" y=\"270\" text-anchor=\"middle\">{day}</text>");
        }
    }
    let shown =
        (0..COLOURS.len()).filter(|&index| stacks.iter().any(|(_, stack)| stack[index] > Money::ZERO));
    let legend = joined(shown, |index| {
        format!(
            "<span><i style=\"background:{}\"></i>{}</span>",
            COLOURS[index],
            name_of(index)
        )
    });
    format!(
        "<svg viewBox=\"0 0 1000 280\" role=\"img\" aria-label=\"Cost per day by project\">{svg}</svg><div class=\"legend\">{legend}</div>"
    )
}

fn top_projects(report: &Report, projects: &Projects, currency: &str) -> String {
    let costs: Vec<_> = projects
        .iter()
        .take(TOP_PROJECTS)
        .map(|(name, figures)| (name, figures.cost(currency).after_distribution))
        .collect();
    let (largest, total) = (
        costs.first().map_or(0.0, |(_, cost)| cost.approximate()),
        report.total.cost(currency).after_distribution.approximate(),
    );
    let rows = joined(
        costs.iter().filter(|(_, cost)| *cost > Money::ZERO),
        |(name, cost)| {
            let (bar, share) = (
                bar("", cost.approximate() / largest),
                percent((total > 0.0).then(|| cost.approximate() / total)),
            );
            format!(
                "<tr><td>{}</td><td class=\"bars\">{bar}</td><td>{}</td><td>{share}</td></tr>",
                escape(name),
                amount(*cost)
            )
        },
    );
    format!("<table>{rows}</table>")
}

fn request_against_usage(projects: &Projects) -> String {
    let shown = projects
        .iter()
        .take(TOP_PROJECTS)
        .map(|(name, figures)| (name, figures.cpu_core_hours))
        .filter(|(_, cpu)| cpu.request > 0.0);
    let largest = shown
        .clone()
        .map(|(_, cpu)| cpu.request.max(cpu.usage))
        .fold(0.0, f64::max);
    let rows = joined(shown, |(name, cpu)| {
        let bars = bar("", cpu.usage / largest) + &bar(" light", cpu.request / largest);
        format!(
            "<tr><td>{}</td><td class=\"bars\">{bars}</td><td>{}&nbsp;used</td></tr>",
            escape(name),
            percent(cpu.efficiency)
        )
    });
    format!("<table>{rows}</table>")
}

fn figures(report: &Report) -> String {
    let rows = joined(table(report).into_iter().enumerate(), |(index, cells)| {
        let tag = if index == 0 { "th" } else { "td" };
        format!(
            "<tr>{}</tr>\n",
            joined(cells, |cell| format!("<{tag}>{}</{tag}>", escape(&cell)))
        )
    });
    format!("<table class=\"figures\">{rows}</table>")
}

fn section(title: &str, explanation: &str, content: &str) -> String {
    format!(
        "\n<section><h2>{}</h2><p>{explanation}</p>{content}</section>",
        escape(title)
    )
}

fn bar(class: &str, fraction: f64) -> String {
    format!(
        "<div class=\"bar{class}\" style=\"width:{:.1}%\"></div>",
        fraction * 100.0
    )
}

fn joined<T>(items: impl IntoIterator<Item = T>, render: impl FnMut(T) -> String) -> String {
    items.into_iter().map(render).collect()
}

/// With thousands separators.
fn amount(money: Money) -> String {
    let mut text = format!("{money:.2}");
    let first_digit = usize::from(text.starts_with('-'));
    for place in (first_digit + 1..text.len().saturating_sub(5)).rev().step_by(3) {
        text.insert(place, ',');
    }
    text
}

fn escape(text: &str) -> String {
    crate::base::text::printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
