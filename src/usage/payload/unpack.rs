//! One pass over a payload. The manifest comes last, so every member is converted before it is known
//! which ones count.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, ScopedJoinHandle};

use twox_hash::XxHash3_128;

use super::archive::{Event, MemberReader};
use super::encoder::Orders;
use super::splitter::{DaySplitter, Shared};
use super::stages::Stopwatch;
use super::{DayOutput, Input, Limits, Manifest, Stage, Timings, encoder};
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::Digest;
use crate::base::text::{printable, quoted};
use crate::tables::reports::{EffectiveUsage, ReportType};
use crate::usage::reports::Header;

#[derive(Debug, Clone, Copy)]
pub struct UnpackOptions {
    pub limits: Limits,
    pub rule: EffectiveUsage,
    pub archive: Archive,
}

/// Where the daily CSV files will be kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Archive {
    None,
    OnThisDisk,
    Elsewhere,
}

/// Lets another thread follow the work, or stop it.
#[derive(Debug, Default)]
pub struct Progress {
    pub bytes_read: AtomicU64,
    pub cancelled: AtomicBool,
}

/// What became of one file of a payload.
#[derive(Debug, Default)]
pub struct Member {
    pub name: String,
    pub digest: Digest,
    /// `None` if the file is empty or not recognised.
    pub report: Option<ReportType>,
    pub why_unrecognised: Option<String>,
    pub unknown_columns: Vec<String>,
    pub days: BTreeMap<Day, DayOutput>,
    /// Rejected rows without a readable `interval_start`.
    pub undated_rejections: u64,
    pub first_rejection: Option<String>,
    /// The rejected rows, or the whole file if it is not recognised.
    pub kept: Option<PathBuf>,
}

impl Member {
    pub fn shown_name(&self) -> String {
        printable(&self.name)
    }

    pub fn accepted(&self) -> u64 {
        self.days.values().flat_map(|day| day.tally.accepted).sum()
    }

    pub fn rejected(&self) -> u64 {
        self.undated_rejections + self.days.values().flat_map(|day| day.tally.rejected).sum::<u64>()
    }

    /// Why some or all of the file is not used.
    pub fn problem(&self) -> Option<String> {
        let rejection = self
            .first_rejection
            .as_ref()
            .map(|first| match (self.accepted(), self.rejected()) {
                (_, 1) => format!("{first} (1 row rejected)"),
                (0, rejected) => format!("{first} (all {rejected} rows rejected)"),
                (_, rejected) => format!("{first} ({rejected} rows rejected)"),
            });
        self.why_unrecognised
            .as_ref()
            .map(|cause| format!("not recognised: {cause}"))
            .or(rejection)
    }
}

#[derive(Debug)]
pub struct Unpacked {
    pub manifest: Manifest,
    pub rule: EffectiveUsage,
    /// The members that the manifest lists in `files`, in its order.
    pub reports: Vec<Member>,
    pub unlisted: Vec<Member>,
    pub inflated_bytes: u64,
    pub timings: Timings,
}

impl Unpacked {
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for member in &self.reports {
            let name = member.shown_name();
            warnings.extend(member.problem().map(|problem| format!("{name}: {problem}")));
            if !member.unknown_columns.is_empty() {
                let columns = quoted(member.unknown_columns.join(", "));
                warnings.push(format!(
                    "{name}: unknown columns stay out of the tables: {columns}"
                ));
            }
        }
        let ignored = self.unlisted.iter().filter(|member| member.report.is_some());
        warnings.extend(ignored.map(|member| {
            format!(
                "{}: ignored, as the manifest does not list it",
                member.shown_name()
            )
        }));
        warnings
    }
}

/// Reads the whole payload into files under `folder`.
pub fn unpack(
    input: &Input,
    folder: &Path,
    options: &UnpackOptions,
    progress: &Progress,
) -> Result<Unpacked> {
    let (event_sender, events) = mpsc::sync_channel(16);
    let (buffer_sender, spare_buffers) = mpsc::channel();
    let (order_sender, orders) = mpsc::sync_channel(24);
    let reader = MemberReader::new(&options.limits, progress, event_sender, spare_buffers);
    let mut timings = Timings::default();
    let (parsed, read, encoded) = thread::scope(|scope| {
        let reading = scope.spawn(|| reader.run(input));
        let encoding = scope.spawn(|| encoder::run(orders, options.rule));
        let orders = Orders {
            sender: order_sender,
            waiting: Stopwatch::default(),
        };
        let shared = Shared {
            options,
            orders,
            days: BTreeSet::new(),
            rejected_rows: 0,
        };
        (
            parse(events, buffer_sender, folder, shared, &mut timings),
            join(reading),
            join(encoding),
        )
    });
    // A stage that fails stops the ones before it, so the last one to fail has the cause.
    timings.add(Stage::Encode, encoded?);
    let (manifest, mut members) = parsed?;
    let (inflated_bytes, inflating) = read?;
    timings.add(Stage::Inflate, inflating);

    let manifest =
        manifest.ok_or_else(|| Error::rejected(format!("the payload has no {}", Manifest::NAME)))?;
    let manifest = Manifest::parse(&manifest)?;
    let reports = manifest
        .files
        .iter()
        .filter_map(|name| members.remove(name))
        .collect();
    let unlisted = members.into_values().collect();
    Ok(Unpacked {
        manifest,
        rule: options.rule,
        reports,
        unlisted,
        inflated_bytes,
        timings,
    })
}

fn join<T>(thread: ScopedJoinHandle<Result<T>>) -> Result<T> {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

type Members = BTreeMap<String, Member>;

fn parse(
    events: Receiver<Event>,
    spare_buffers: Sender<Vec<u8>>,
    folder: &Path,
    mut shared: Shared,
    timings: &mut Timings,
) -> Result<(Option<Vec<u8>>, Members)> {
    let mut working = Stopwatch::default();
    let (mut manifest, mut members) = (None, Members::new());
    while let Ok(Event::Member(name)) = events.recv() {
        let stem = folder.join(members.len().to_string());
        let mut hasher = XxHash3_128::new();
        let mut reading = match name.as_str() {
            Manifest::NAME => Reading::Manifest(Vec::new()),
            _ => Reading::Blank(
                Member {
                    name,
                    ..Member::default()
                },
                1,
            ),
        };
        let is_whole = loop {
            match events.recv() {
                Ok(Event::Chunk(buffer, length)) => {
                    reading = working.time(|| {
                        hasher.write(&buffer[..length]);
                        reading.feed(&buffer[..length], &stem, &mut shared)
                    })?;
                    drop(spare_buffers.send(buffer));
                }
                end => break end.is_ok(),
            }
        };
        let member = match reading {
            _ if !is_whole => break,
            Reading::Manifest(bytes) => {
                manifest = Some(bytes);
                continue;
            }
            Reading::Blank(member, _) | Reading::Unrecognised(member, _) => member,
            Reading::Report(splitter) => working.time(|| splitter.finish(&mut shared))?,
        };
        members.insert(
            member.name.clone(),
            Member {
                digest: Digest(hasher.finish_128()),
                ..member
            },
        );
    }
    timings.add(Stage::Parse, working.0.saturating_sub(shared.orders.waiting.0));
    Ok((manifest, members))
}

enum Reading {
    Manifest(Vec<u8>),
    /// No header yet; the next line has this number.
    Blank(Member, u64),
    Report(Box<DaySplitter>),
    Unrecognised(Member, File),
}

impl Reading {
    fn feed(mut self, chunk: &[u8], stem: &Path, shared: &mut Shared) -> Result<Self> {
        let lines_in = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count() as u64;
        match self {
            Self::Manifest(ref mut bytes) => bytes.extend_from_slice(chunk),
            Self::Report(ref mut splitter) => splitter.feed(chunk, false, shared)?,
            Self::Unrecognised(_, ref mut file) => file.write_all(chunk).map_err(Error::scratch)?,
            Self::Blank(member, line) => {
                return match Header::detect(chunk) {
                    Ok(None) => Ok(Self::Blank(member, line + lines_in(chunk))),
                    Ok(Some(header)) => {
                        let (head, rows) = chunk.split_at(header.end);
                        let unknown_columns = header.unknown_columns.clone();
                        let member = Member {
                            report: Some(header.report),
                            unknown_columns,
                            ..member
                        };
                        let splitter = DaySplitter::new(
                            member,
                            stem.to_owned(),
                            header,
                            line + lines_in(head),
                            shared.options,
                        );
                        Self::Report(Box::new(splitter)).feed(rows, stem, shared)
                    }
                    Err(cause) => {
                        let file = File::create(stem).map_err(Error::scratch)?;
                        let member = Member {
                            why_unrecognised: Some(cause),
                            kept: Some(stem.to_owned()),
                            ..member
                        };
                        Self::Unrecognised(member, file).feed(chunk, stem, shared)
                    }
                };
            }
        }
        Ok(self)
    }
}
