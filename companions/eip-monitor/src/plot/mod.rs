//! Decides which charts a run gets and what is in them. `draw` turns each into a PNG.

mod axis;
mod draw;
mod line;

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::series::catalog;
use crate::series::format::{Event, Number, Tracks};
use line::Line;

pub use draw::render;

const CLUSTER_PANELS: [(&str, &[&str]); 4] = [
    (
        "EgressIP addresses",
        &["ocp_eips_configured", "ocp_eips_assigned", "ocp_eips_unassigned"],
    ),
    (
        "Requests to the cloud",
        &["ocp_cpic_success", "ocp_cpic_pending", "ocp_cpic_error"],
    ),
    (
        "Faults",
        &[
            "overcommitted_eip_objects_count",
            "malfunctioning_eip_objects_count",
            "critical_eip_objects_count",
            "eip_cpic_mismatches_total",
        ],
    ),
    (
        "Nodes and Azure",
        &[
            "cluster_summary_total_assigned_eips",
            "cluster_summary_total_azure_eips",
            "cluster_summary_total_primary_eips",
            "cluster_summary_total_secondary_eips",
        ],
    ),
];
const NODE_PANELS: [&str; 4] = [
    "ocp_eip_assigned",
    "ocp_eip_primary",
    "ocp_cpic_pending",
    "azure_eips",
];

pub struct Charts {
    cluster: BTreeMap<&'static str, Line>,
    per_node: BTreeMap<&'static str, Vec<Line>>,
    marks: Vec<Mark>,
}

/// A node's change of state.
struct Mark {
    time: Timestamp,
    text: String,
}

pub struct Picture<'a> {
    pub stem: String,
    panels: Vec<Panel<'a>>,
    marks: &'a [Mark],
    /// The same for every picture of a run, so that they can be compared.
    span: (Timestamp, Timestamp),
}

struct Panel<'a> {
    title: String,
    lines: Vec<&'a Line>,
}

impl Charts {
    pub fn new(events: &Tracks<Event>) -> Self {
        let mut marks = Vec::new();
        for (node, events) in events
            .iter()
            .filter_map(|(node, events)| Some((node.as_ref()?, events)))
        {
            let text = |event: &Event| format!("{node}: {} → {}", event.from, event.to);
            marks.extend(events.iter().map(|(time, event)| Mark {
                time: *time,
                text: text(event),
            }));
        }
        marks.sort_by_key(|mark| mark.time);
        Self {
            cluster: BTreeMap::new(),
            per_node: BTreeMap::new(),
            marks,
        }
    }

    pub fn add(&mut self, series: &'static str, tracks: &Tracks<Number>) {
        for (node, points) in tracks {
            match node {
                Some(node) => self
                    .per_node
                    .entry(series)
                    .or_default()
                    .push(Line::new(node.as_str(), points)),
                None => {
                    let title = catalog::cluster_series(series).map_or(series, |series| series.title);
                    self.cluster.insert(series, Line::new(title, points));
                }
            }
        }
    }

    pub fn pictures(&self) -> Vec<Picture<'_>> {
        let lines = self.cluster.values().chain(self.per_node.values().flatten());
        let times = lines.flat_map(|line| line.points().map(|&(time, _)| time));
        let Some(span) = extremes(times) else {
            return Vec::new();
        };
        let span = extremes(self.marks.iter().map(|mark| mark.time).chain([span.0, span.1])).unwrap_or(span);
        let picture = |stem: String, panels| Picture {
            stem,
            panels,
            marks: &self.marks,
            span,
        };

        let mut pictures = Vec::new();
        for (series, line) in &self.cluster {
            pictures.push(picture(
                series.to_string(),
                vec![Panel {
                    title: line.label.clone(),
                    lines: vec![line],
                }],
            ));
        }
        for series in self.per_node.keys() {
            pictures.push(picture(
                format!("nodes_{series}"),
                self.node_panel(series).into_iter().collect(),
            ));
        }
        let cluster_panels = CLUSTER_PANELS.iter().map(|(title, series)| Panel {
            title: title.to_string(),
            lines: series
                .iter()
                .filter_map(|series| self.cluster.get(series))
                .collect(),
        });
        let node_panels = NODE_PANELS.iter().filter_map(|series| self.node_panel(series));
        let panels: Vec<_> = cluster_panels
            .chain(node_panels)
            .filter(|panel| !panel.lines.is_empty())
            .collect();
        if !panels.is_empty() {
            pictures.push(picture("dashboard".to_owned(), panels));
        }
        pictures
    }

    fn node_panel(&self, series: &str) -> Option<Panel<'_>> {
        let title = format!("{}, by node", catalog::node_series(series)?.title);
        Some(Panel {
            title,
            lines: self.per_node.get(series)?.iter().collect(),
        })
    }
}

fn extremes<T: PartialOrd + Copy>(values: impl Iterator<Item = T>) -> Option<(T, T)> {
    values
        .map(|value| (value, value))
        .reduce(|(low, high), (value, _)| {
            (
                if value < low { value } else { low },
                if value > high { value } else { high },
            )
        })
}
