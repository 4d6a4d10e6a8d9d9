//! One pass over a payload. The manifest comes last, so every member is converted before it is known
//! which ones count.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, ScopedJoinHandle};

use twox_hash::XxHash3_128;

use super::archive::{MemberEvent, MemberReader};
use super::encoder::EncoderQueue;
use super::limits::Rereading;
use super::splitter::{DaySplitter, PayloadState};
use super::stages::Stopwatch;
use super::{Input, Manifest, Member, Progress, Stage, Timings, UnpackOptions, encoder};
use crate::base::error::{Error, Result};
use crate::base::ids::Digest;
use crate::base::memory::Meter;
use crate::base::text::quoted;
use crate::tables::reports::EffectiveUsage;
use crate::usage::reports::Header;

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
            if let Some(problem) = member.problem() {
                warnings.push(format!("{name}: {problem}"));
            }
            if !member.unknown_columns.is_empty() {
                let columns = quoted(member.unknown_columns.join(", "));
                warnings.push(format!(
                    "{name}: unknown columns stay out of the tables: {columns}"
                ));
            }
        }
        for member in &self.unlisted {
            if member.report.is_some() {
                let name = member.shown_name();
                warnings.push(format!("{name}: ignored, as the manifest does not list it"));
            }
        }
        warnings
    }
}

/// Reads the whole payload into files under `folder`.
pub fn unpack(
    input: &Input,
    folder: &Path,
    options: &UnpackOptions,
    progress: &Progress,
    meter: &Meter,
) -> Result<Unpacked> {
    let (event_sender, events) = mpsc::sync_channel(16);
    let (buffer_sender, spare_buffers) = mpsc::channel();
    let (task_sender, tasks) = mpsc::sync_channel(encoder::QUEUED_TASKS);
    let reader = MemberReader::new(&options.limits, progress, event_sender, spare_buffers);
    let mut timings = Timings::default();
    let (parsed, read, encoded) = thread::scope(|scope| {
        let reading = scope.spawn(|| reader.run(input));
        let encoding = scope.spawn(|| encoder::run(tasks, options.rule, meter));
        let encoder = EncoderQueue {
            sender: task_sender,
            waiting: Stopwatch::default(),
        };
        let payload = PayloadState {
            options,
            encoder,
            days: BTreeSet::new(),
            file_days: 0,
            rejected_rows: 0,
            rereading: Rereading::default(),
        };
        (
            parse(events, buffer_sender, folder, payload, &mut timings),
            join(reading),
            join(encoding),
        )
    });
    // A stage that fails stops the ones before it, so the last one to fail has the cause.
    timings.add(Stage::Encode, encoded?);
    let Contents {
        manifest,
        mut members,
    } = parsed?;
    let totals = read?;
    timings.add(Stage::Inflate, totals.working);

    let manifest = Manifest::parse(&manifest.ok_or_else(Manifest::missing)?)?;
    options.limits.check_listed_files(&manifest)?;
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
        inflated_bytes: totals.inflated_bytes,
        timings,
    })
}

pub(super) fn join<T>(thread: ScopedJoinHandle<Result<T>>) -> Result<T> {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[derive(Default)]
struct Contents {
    manifest: Option<Vec<u8>>,
    members: BTreeMap<String, Member>,
}

/// Parses members until the reader has no more, or fails.
fn parse(
    events: Receiver<MemberEvent>,
    spare_buffers: Sender<Vec<u8>>,
    folder: &Path,
    mut payload: PayloadState,
    timings: &mut Timings,
) -> Result<Contents> {
    let mut working = Stopwatch::default();
    let mut contents = Contents::default();
    'members: while let Ok(MemberEvent::Member(name)) = events.recv() {
        let stem = folder.join(contents.members.len().to_string());
        let mut hasher = XxHash3_128::new();
        let mut parser = MemberParser::new(name);
        loop {
            let (buffer, length) = match events.recv() {
                Ok(MemberEvent::Chunk(buffer, length)) => (buffer, length),
                Ok(_) => break,
                // The reader failed within this member, and has the cause.
                Err(_) => break 'members,
            };
            parser = working.time(|| {
                hasher.write(&buffer[..length]);
                parser.feed(&buffer[..length], &stem, &mut payload)
            })?;
            // A reader that has finished needs no more buffers.
            let _ = spare_buffers.send(buffer);
        }
        let mut member = match parser {
            MemberParser::Manifest(bytes) => {
                contents.manifest = Some(bytes);
                continue;
            }
            MemberParser::BeforeHeader { member, .. } | MemberParser::Unrecognised { member, .. } => member,
            MemberParser::Report(splitter) => working.time(|| splitter.finish(&mut payload))?,
        };
        member.digest = Digest(hasher.finish_128());
        contents.members.insert(member.name.clone(), member);
    }
    timings.add(Stage::Parse, working.0.saturating_sub(payload.encoder.waiting.0));
    Ok(contents)
}

/// What a member has turned out to be so far.
enum MemberParser {
    Manifest(Vec<u8>),
    BeforeHeader { member: Member, next_line: u64 },
    Report(Box<DaySplitter>),
    Unrecognised { member: Member, copy: File },
}

impl MemberParser {
    fn new(name: String) -> Self {
        if name == Manifest::NAME {
            return Self::Manifest(Vec::new());
        }
        let member = Member {
            name,
            ..Member::default()
        };
        Self::BeforeHeader { member, next_line: 1 }
    }

    fn feed(mut self, chunk: &[u8], stem: &Path, payload: &mut PayloadState) -> Result<Self> {
        match self {
            Self::Manifest(ref mut bytes) => bytes.extend_from_slice(chunk),
            Self::Report(ref mut splitter) => splitter.feed(chunk, payload)?,
            Self::Unrecognised { ref mut copy, .. } => copy.write_all(chunk).map_err(Error::scratch)?,
            Self::BeforeHeader { member, next_line } => {
                return Self::detect(member, next_line, chunk, stem, payload);
            }
        }
        Ok(self)
    }

    /// Looks for the header in `chunk`, and goes on with what follows it.
    fn detect(
        mut member: Member,
        line: u64,
        chunk: &[u8],
        stem: &Path,
        payload: &mut PayloadState,
    ) -> Result<Self> {
        match Header::detect(chunk) {
            Ok(None) => Ok(Self::BeforeHeader {
                member,
                next_line: line + memchr::memchr_iter(b'\n', chunk).count() as u64,
            }),
            Ok(Some(header)) => {
                let rows = &chunk[header.end..];
                let first_row = line + header.lines;
                member.report = Some(header.report);
                member.unknown_columns = header.unknown_columns.clone();
                let splitter = DaySplitter::new(member, stem.to_owned(), header, first_row, payload.options);
                Self::Report(Box::new(splitter)).feed(rows, stem, payload)
            }
            Err(cause) => {
                let copy = File::create(stem).map_err(Error::scratch)?;
                member.why_unrecognised = Some(cause);
                member.kept = Some(stem.to_owned());
                Self::Unrecognised { member, copy }.feed(chunk, stem, payload)
            }
        }
    }
}
