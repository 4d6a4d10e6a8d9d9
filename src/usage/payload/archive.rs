//! Reads a tar.gz or a folder as a stream of members. A member's name is never used as a path.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use super::limits::check;
use super::stages::Stopwatch;
use super::{Limits, Manifest, Progress};
use crate::base::error::{Error, Kind, Result};
use crate::base::text::{decoding, printable, quoted};

const CHUNK_BYTES: usize = 512 * 1024;
/// The tar reader holds a member's long name and attributes in memory, so they get a limit of their own.
const BETWEEN_MEMBERS: u64 = 16 << 20;

#[derive(Debug, Clone)]
pub enum Input {
    Archive(PathBuf),
    Folder(PathBuf),
}

impl Input {
    /// A guess at the memory that converting it takes, from its size.
    pub fn expected_memory(&self) -> u64 {
        const LEAST: u64 = 4 << 20;
        const USUAL_MOST: u64 = 112 << 20;
        const PER_COMPRESSED_BYTE: u64 = 16;
        match self {
            Self::Archive(path) => {
                let size = path.metadata().map_or(0, |file| file.len());
                (LEAST + size * PER_COMPRESSED_BYTE).min(USUAL_MOST)
            }
            Self::Folder(_) => USUAL_MOST,
        }
    }
}

pub(super) enum MemberEvent {
    Member(String),
    /// A buffer and how much of it is filled. It ends with a line where it can.
    Chunk(Vec<u8>, usize),
    MemberEnd,
}

pub(super) struct ReadTotals {
    pub inflated_bytes: u64,
    pub working: Duration,
}

pub(super) struct MemberReader<'a> {
    limits: &'a Limits,
    progress: &'a Progress,
    events: SyncSender<MemberEvent>,
    spare_buffers: Receiver<Vec<u8>>,
    names: BTreeSet<String>,
    members: u64,
    inflated: u64,
    waiting: Stopwatch,
}

impl<'a> MemberReader<'a> {
    pub fn new(
        limits: &'a Limits,
        progress: &'a Progress,
        events: SyncSender<MemberEvent>,
        spare_buffers: Receiver<Vec<u8>>,
    ) -> Self {
        Self {
            limits,
            progress,
            events,
            spare_buffers,
            names: BTreeSet::new(),
            members: 0,
            inflated: 0,
            waiting: Stopwatch::default(),
        }
    }

    /// Sends every member of the payload.
    pub fn run(mut self, input: &Input) -> Result<ReadTotals> {
        let start = Instant::now();
        match input {
            Input::Archive(path) => self.read_archive(path)?,
            Input::Folder(path) => self.read_folder(path)?,
        }
        Ok(ReadTotals {
            inflated_bytes: self.inflated,
            working: start.elapsed().saturating_sub(self.waiting.0),
        })
    }

    fn read_archive(&mut self, path: &Path) -> Result<()> {
        let file = File::open(path).map_err(unreadable)?;
        self.limits
            .check_compressed(file.metadata().map_err(unreadable)?.len())?;
        let mut compressed = BufReader::with_capacity(
            128 * 1024,
            ProgressReader {
                file,
                progress: self.progress,
            },
        );
        match compressed.fill_buf().map_err(unreadable)? {
            [0x1F, 0x8B, ..] => {}
            [] => return Err(Error::rejected("the archive is empty".to_owned())),
            _ => {
                return Err(Error::rejected(
                    "the archive is not gzip; a payload is a tar.gz".to_owned(),
                ));
            }
        }
        let allowance = Cell::new(BETWEEN_MEMBERS);
        let mut archive = tar::Archive::new(LimitedReader {
            inner: MultiGzDecoder::new(compressed),
            allowance: &allowance,
        });
        for entry in archive.entries().map_err(archive_error)? {
            let mut entry = entry.map_err(archive_error)?;
            let size = entry.size();
            self.admit(size)?;
            allowance.set(size);
            match member_name(&entry.path_bytes(), entry.header().entry_type())? {
                Some(name) => self.send_member(name, size, &mut entry)?,
                None => skip(&mut entry)?,
            }
            allowance.set(BETWEEN_MEMBERS);
        }
        // The gzip checksum comes after the end of the tar.
        skip(&mut archive.into_inner())
    }

    fn read_folder(&mut self, folder: &Path) -> Result<()> {
        let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let paths: BTreeSet<PathBuf> = paths.map_err(unreadable)?;
        for path in paths.iter().filter(|path| path.is_file()) {
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            let Some(name) = member_name(name, EntryType::Regular)? else {
                continue;
            };
            let file = File::open(path)
                .map_err(|cause| Error::rejected(format!("cannot read {}: {cause}", quoted(&name))))?;
            let size = file.metadata().map_err(unreadable)?.len();
            self.admit(size)?;
            self.send_member(
                name,
                size,
                &mut ProgressReader {
                    file,
                    progress: self.progress,
                },
            )?;
        }
        Ok(())
    }

    /// Counts a member against the limits.
    ///
    /// Sizes are declared up front, so a payload past a limit is refused before it is inflated.
    fn admit(&mut self, size: u64) -> Result<()> {
        self.members += 1;
        self.inflated = self.inflated.saturating_add(size);
        check(
            "the number of members",
            self.members,
            self.limits.max_members,
            "max_members",
        )?;
        check(
            "the inflated size",
            ByteSize(self.inflated),
            self.limits.max_inflated_bytes,
            "max_inflated_bytes",
        )
    }

    fn send_member(&mut self, name: String, size: u64, content: &mut impl Read) -> Result<()> {
        if name == Manifest::NAME {
            check(
                "the size of manifest.json",
                ByteSize(size),
                self.limits.max_manifest_bytes,
                "max_manifest_bytes",
            )?;
        }
        if !self.names.insert(name.clone()) {
            return Err(Error::rejected(format!(
                "the archive has two members named {}",
                quoted(name)
            )));
        }
        self.send(MemberEvent::Member(name.clone()))?;
        let within_member = |cause| match archive_error(cause) {
            error if error.kind() == Kind::Rejected => error.within(printable(&name)),
            other => other,
        };
        let mut content = content.take(size);
        self.send_text(decoding(&mut content), size, within_member)?;
        if content.limit() > 0 {
            return Err(within_member(io::ErrorKind::UnexpectedEof.into()));
        }
        self.send(MemberEvent::MemberEnd)
    }

    /// Sends a member's text in chunks. `size` is the member's size before it was decoded.
    fn send_text(
        &mut self,
        mut text: impl Read,
        size: u64,
        explain: impl Fn(io::Error) -> Error,
    ) -> Result<()> {
        // Decoding adds at most half, so a small member fits in one chunk.
        let wanted = size.saturating_mul(2).clamp(1, CHUNK_BYTES as u64) as usize;
        let mut partial_line = Vec::new();
        loop {
            let mut buffer = self.spare_buffers.try_recv().unwrap_or_default();
            let carried = partial_line.len();
            buffer.resize(buffer.len().max(carried + wanted), 0);
            buffer[..carried].copy_from_slice(&partial_line);
            let count = fill(&mut text, &mut buffer[carried..carried + wanted]).map_err(&explain)?;
            let filled = carried + count;
            let is_last = count < wanted;
            let length = match memchr::memrchr(b'\n', &buffer[..filled]) {
                Some(line_end) if !is_last => line_end + 1,
                _ => filled,
            };
            partial_line.clear();
            partial_line.extend_from_slice(&buffer[length..filled]);
            if length > 0 {
                self.send(MemberEvent::Chunk(buffer, length))?;
            }
            if is_last {
                return Ok(());
            }
        }
    }

    fn send(&mut self, event: MemberEvent) -> Result<()> {
        let is_wanted = !self.progress.cancelled.load(Ordering::Relaxed);
        if is_wanted && self.waiting.time(|| self.events.send(event)).is_ok() {
            return Ok(());
        }
        Err(Error::crashed("reading was cancelled".to_owned()))
    }
}

/// The name without its folders, or `None` for a member that holds no report.
fn member_name(path: &[u8], kind: EntryType) -> Result<Option<String>> {
    let refuse = |cause| {
        Err(Error::rejected(format!(
            "the archive's member {} {cause}",
            quoted(path)
        )))
    };
    let text = String::from_utf8_lossy(path);
    let mut parts = text.split(['/', '\\']);
    if parts.clone().any(|part| part == "..") {
        return refuse("has '..' in its name");
    }
    match kind {
        EntryType::Directory | EntryType::XGlobalHeader => return Ok(None),
        EntryType::Regular | EntryType::Continuous => {}
        EntryType::Link | EntryType::Symlink => return refuse("is a link"),
        _ => return refuse("is not a regular file"),
    }
    let name = parts.next_back().unwrap_or_default();
    if name.len() > 255 {
        return refuse("has a name longer than 255 bytes");
    }
    let is_desktop_litter = name.starts_with("._") || name == ".DS_Store";
    Ok((!name.is_empty() && !is_desktop_litter).then(|| name.to_owned()))
}

/// Reads until the buffer is full or the input ends. Returns how much it read.
fn fill(input: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match input.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(filled)
}

fn skip(content: &mut impl Read) -> Result<()> {
    io::copy(content, &mut io::sink()).map_err(archive_error)?;
    Ok(())
}

fn unreadable(cause: io::Error) -> Error {
    Error::rejected(format!("cannot read the payload: {cause}"))
}

fn archive_error(cause: io::Error) -> Error {
    if cause.raw_os_error().is_some() {
        return Error::scratch(cause);
    }
    Error::rejected(match cause.kind() {
        io::ErrorKind::UnexpectedEof => "the archive is truncated".to_owned(),
        _ => format!(
            "the archive is corrupt: {}",
            printable(&cause.to_string())
                .chars()
                .take(160)
                .collect::<String>()
        ),
    })
}

struct ProgressReader<'a> {
    file: File,
    progress: &'a Progress,
}

impl Read for ProgressReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.progress
            .bytes_read
            .fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

/// Fails once more is read than `allowance` has left.
struct LimitedReader<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance
            .set(left.ok_or_else(|| io::Error::other("it has more than 16 MiB between or after members"))?);
        Ok(count)
    }
}
