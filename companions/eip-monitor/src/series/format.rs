//! The layout that `.log` and `.dat` files share.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use crate::snapshot::NodeName;
use crate::text::shorten;

/// One series: the cluster's points under `None`, and each node's under its name.
pub type Tracks<V> = BTreeMap<Option<NodeName>, Vec<(Timestamp, V)>>;

/// What follows the timestamp. It displays as in a `.dat` file.
pub trait Value: Sized + fmt::Display {
    const EXPECTED: &'static str;
    fn parse(text: &str) -> Option<Self>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number(pub f64);

impl Value for Number {
    const EXPECTED: &'static str = "a number";

    fn parse(text: &str) -> Option<Self> {
        // Beyond this no count is exact, and an axis that spans it overflows. It also rules out NaN.
        text.parse::<f64>()
            .ok()
            .filter(|number| number.abs() < 1e15)
            .map(Self)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{}{}",
            self.0,
            if self.0.fract() == 0.0 { ".0" } else { "" }
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub from: String,
    pub to: String,
}

impl Value for Event {
    const EXPECTED: &'static str = "status_change:FROM:TO";

    fn parse(text: &str) -> Option<Self> {
        let (from, to) = text.strip_prefix("status_change:")?.split_once(':')?;
        let is_state = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
        (is_state(from) && is_state(to)).then(|| Self {
            from: from.to_owned(),
            to: to.to_owned(),
        })
    }
}

impl fmt::Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "status_change:{}:{}", self.from, self.to)
    }
}

pub fn block_header(node: &NodeName, is_first: bool) -> String {
    format!("{}\"{node}\"\n", if is_first { "" } else { "\n" })
}

pub fn line(time: Timestamp, value: impl fmt::Display) -> String {
    format!("{time} {value}\n")
}

/// Whose lines a file may hold.
pub struct Owners {
    /// The node in the file's name, which owns the lines before any header.
    pub named: Option<NodeName>,
    pub cluster: bool,
    pub nodes: bool,
}

pub struct SkippedLine {
    pub number: usize,
    pub cause: String,
}

pub fn parse_into<V: Value>(text: &str, owners: &Owners, tracks: &mut Tracks<V>) -> Vec<SkippedLine> {
    let mut skipped = Vec::new();
    // `None` while it is not known whose lines these are.
    let mut owner = (owners.cluster || owners.named.is_some()).then(|| owners.named.clone());
    for (index, line) in text
        .lines()
        .map(str::trim)
        .enumerate()
        .filter(|(_, line)| !line.is_empty())
    {
        let outcome = if !line.starts_with('"') {
            parse_point(line).and_then(|point| {
                let owner = owner.clone().ok_or("no node header comes before it")?;
                tracks.entry(owner).or_default().push(point);
                Ok(())
            })
        } else if owners.nodes {
            owner = line[1..].strip_suffix('"').and_then(NodeName::parse).map(Some);
            owner
                .as_ref()
                .map(drop)
                .ok_or_else(|| format!("{} is not a quoted node name", shorten(line, 60)))
        } else {
            Err("this series has no node blocks".to_owned())
        };
        skipped.extend(outcome.err().map(|cause| SkippedLine {
            number: index + 1,
            cause,
        }));
    }
    skipped
}

fn parse_point<V: Value>(line: &str) -> Result<(Timestamp, V), String> {
    let not_a = |text: &str, expected: &str| format!("{:?} is not {expected}", shorten(text, 60));
    let (time, value) = line
        .split_once([' ', '\t'])
        .ok_or_else(|| not_a(line, "a timestamp and a value"))?;
    let time = parse_time(time).ok_or_else(|| not_a(time, "an RFC 3339 or YYMMDD_HHMMSS timestamp"))?;
    let value = value.trim_start();
    Ok((time, V::parse(value).ok_or_else(|| not_a(value, V::EXPECTED))?))
}

fn parse_time(text: &str) -> Option<Timestamp> {
    if text.len() == "YYMMDD_HHMMSS".len() {
        return Offset::UTC
            .to_timestamp(DateTime::strptime("%Y%m%d_%H%M%S", format!("20{text}")).ok()?)
            .ok();
    }
    text.parse().ok()
}
