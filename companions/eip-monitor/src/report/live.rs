//! What `monitor` shows: a screen that is redrawn on a terminal, and lines that accumulate elsewhere.

use std::collections::{HashMap, VecDeque};

use super::{Reading, text};
use crate::rules::StateChange;
use crate::text::{printable, shorten};

const CHANGES_SHOWN: usize = 5;
const HOME: &str = "\x1b[H";
const CLEAR_LINE: &str = "\x1b[K";
const CLEAR_BELOW: &str = "\x1b[J";
const INVERSE: &str = "\x1b[7m";
const PLAIN: &str = "\x1b[0m";

pub struct Update<'a> {
    pub reading: &'a Reading,
    pub changes: &'a [StateChange],
    pub stalled: bool,
}

impl Update<'_> {
    /// A finished run makes no progress either, which is no cause for alarm.
    fn is_stuck(&self) -> bool {
        self.stalled && !self.reading.is_complete() && self.reading.sample().is_some()
    }

    fn findings(&self) -> Vec<String> {
        let has_settled = self.stalled || self.reading.is_complete();
        match self.reading.sample() {
            Some(sample) if has_settled => text::findings(sample),
            _ => Vec::new(),
        }
    }

    fn changes(&self) -> impl Iterator<Item = String> {
        self.changes.iter().map(|StateChange { node, from, to }| {
            format!("{} {node}: {} -> {}", self.reading.time, from.name(), to.name())
        })
    }
}

#[derive(Default)]
pub struct LiveView {
    /// The figures on the previous screen, by the label that begins their line.
    figures: HashMap<String, String>,
    recent_changes: VecDeque<String>,
    /// What was last printed below a line, so that it is not repeated every second.
    details: Vec<String>,
}

impl LiveView {
    pub fn lines(&mut self, update: &Update) -> String {
        let reading = update.reading;
        let mut line = format!("{} {}", reading.time, text::state(reading));
        if let Some(sample) = reading.sample() {
            let placed = sample.assigned();
            let assignable = sample.expected_assignable();
            let cpics = sample.cpics;
            line += if update.is_stuck() { ", stalled" } else { "" };
            line += &format!(
                ": {placed} of {assignable} placed; CPICs {} success, ",
                cpics.success
            );
            line += &format!(
                "{} pending, {} error; NICs {}",
                cpics.pending,
                cpics.error,
                text::azure(sample)
            );
        }
        let mut lines: Vec<_> = std::iter::once(line).chain(update.changes()).collect();

        let mut details = text::headline(reading).split_off(1);
        details.extend(reading.sample().map(text::problems).unwrap_or_default());
        details.extend(update.findings());
        if details != self.details {
            lines.extend_from_slice(&details);
            self.details = details;
        }
        text::join(&lines)
    }

    /// Never exceeds the terminal, because a screen that scrolls cannot be redrawn in place.
    pub fn screen(&mut self, update: &Update, (columns, rows): (usize, usize)) -> String {
        self.recent_changes.extend(update.changes());
        self.recent_changes
            .drain(..self.recent_changes.len().saturating_sub(CHANGES_SHOWN));
        let width = columns.saturating_sub(1).max(1);
        let clip = |line: &String| shorten(&printable(line), width);
        let wrap = |line: &String| {
            let characters: Vec<char> = printable(line).chars().collect();
            characters
                .chunks(width)
                .map(String::from_iter)
                .collect::<Vec<_>>()
        };

        let mut headline = text::headline(update.reading);
        headline.extend(
            update
                .is_stuck()
                .then(|| "  stalled: no progress for ten samples".to_owned()),
        );
        let mut lines: Vec<String> = headline.iter().flat_map(wrap).collect();
        let mut notes = text::section(
            "Node state changes",
            self.recent_changes.iter().map(|line| vec![line.clone()]),
        );
        let mut table = Vec::new();
        if let Some(sample) = update.reading.sample() {
            let before = std::mem::take(&mut self.figures);
            let mut mark = |line: &String| {
                let label = line.split("  ").next().unwrap_or_default().to_owned();
                let line = clip(line);
                let marked = highlight(&line, before.get(&label));
                self.figures.insert(label, line);
                marked
            };
            lines.extend(text::summary(sample).iter().map(&mut mark));
            table.extend(text::node_table(sample).iter().map(&mut mark));
            notes.extend(text::problems(sample).into_iter().chain(update.findings()));
        }

        // With many nodes, the table gives up to half of the room to the notes.
        let room = rows.saturating_sub(1).max(1);
        let left = room.saturating_sub(lines.len());
        lines.extend(fit(table, left - notes.len().min(left / 2), width));
        lines.extend(notes.iter().map(clip));
        let body: String = fit(lines, room, width)
            .iter()
            .map(|line| format!("{line}{CLEAR_LINE}\n"))
            .collect();
        format!("{HOME}{body}{CLEAR_BELOW}")
    }
}

fn fit(mut lines: Vec<String>, room: usize, width: usize) -> Vec<String> {
    if lines.len() > room {
        let hidden = lines.len() - room + 1;
        lines.truncate(room.saturating_sub(1));
        lines.push(shorten(
            &format!("… {hidden} more lines; `eip-monitor status` shows all"),
            width,
        ));
    }
    lines
}

/// Inverts each word that differs from the word in its place in the earlier line.
fn highlight(line: &str, earlier: Option<&String>) -> String {
    let Some(earlier) = earlier else {
        return line.to_owned();
    };
    let mut earlier = earlier.split_whitespace();
    let words = line.split(' ').map(|word| {
        if word.is_empty() || earlier.next() == Some(word) {
            word.to_owned()
        } else {
            format!("{INVERSE}{word}{PLAIN}")
        }
    });
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::rules::{Policy, Settling};
    use crate::sources::read_directory;

    fn example() -> Reading {
        let snapshot = read_directory(&Path::new(env!("CARGO_MANIFEST_DIR")).join("example"));
        Reading::new(
            jiff::Timestamp::UNIX_EPOCH,
            snapshot,
            Policy {
                accept_overcommit: false,
            },
            &mut Settling::new(std::time::Duration::ZERO),
        )
    }

    fn show(view: &mut LiveView, reading: &Reading, size: (usize, usize)) -> String {
        let screen = view.screen(
            &Update {
                reading,
                changes: &[],
                stalled: true,
            },
            size,
        );
        [HOME, CLEAR_LINE, CLEAR_BELOW]
            .iter()
            .fold(screen, |text, code| text.replace(code, ""))
    }

    #[test]
    fn the_screen_never_scrolls_or_wraps() {
        for (columns, rows) in [(2, 2), (40, 10), (80, 24), (200, 60)] {
            let screen = show(&mut LiveView::default(), &example(), (columns, rows));
            assert!(screen.lines().count() < rows, "{screen}");
            assert!(
                screen.lines().all(|line| line.chars().count() < columns),
                "{screen}"
            );
            assert_eq!(screen.contains("node_mismatch"), rows == 60, "{screen}");
        }
    }

    #[test]
    fn only_a_changed_figure_is_highlighted_and_only_once() {
        let mut view = LiveView::default();
        let mut reading = example();
        assert!(!show(&mut view, &reading, (200, 60)).contains(INVERSE));
        reading.outcome.as_mut().unwrap().0.cpics.pending = 12;
        let screen = show(&mut view, &reading, (200, 60));
        assert!(
            screen.contains(&format!("{INVERSE}12{PLAIN} pending")),
            "{screen}"
        );
        assert_eq!(screen.matches(INVERSE).count(), 1);
        assert!(!show(&mut view, &reading, (200, 60)).contains(INVERSE));
    }
}
