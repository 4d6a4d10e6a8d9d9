//! CSV exports. One thread reads and inflates, a second parses, and the caller's sums.

mod header;
mod records;
mod rows;

use std::io::{self, Read};

use twox_hash::XxHash3_128;

use self::records::Records;
use self::rows::RowReader;
use super::file_sums::{FileSums, Place, SumsTarget};
use super::read_ahead::read_ahead;
use crate::base::error::Result;
use crate::base::ids::Digest;

const CHUNK_BYTES: usize = 1 << 18;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Returns the file's sums, and a digest of its text.
pub(super) fn sum_rows(input: impl Read + Send, target: SumsTarget<'_>) -> Result<(FileSums<'_>, Digest)> {
    let mut text = ChunkReader {
        input,
        hasher: XxHash3_128::new(),
        is_at_start: true,
    };
    let sums = std::thread::scope(|scope| -> Result<FileSums> {
        let mut records = Records::new(read_ahead(scope, || text.next_chunk()));
        let layout = header::find(&mut records)?;
        let mut rows = RowReader::new(records, layout.width());
        let mut sums = FileSums::new(layout, target);
        for batch in read_ahead(scope, move || rows.next_batch()) {
            for row in batch?.rows() {
                sums.add(&row, None, Place::Line(row.line))?;
            }
        }
        Ok(sums)
    })?;
    Ok((sums, Digest(text.hasher.finish_128())))
}

/// Reads and hashes a file's text, without its byte order mark.
struct ChunkReader<R> {
    input: R,
    hasher: XxHash3_128,
    is_at_start: bool,
}

impl<R: Read> ChunkReader<R> {
    fn next_chunk(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        self.input
            .by_ref()
            .take(CHUNK_BYTES as u64)
            .read_to_end(&mut chunk)?;
        if self.is_at_start && chunk.starts_with(BYTE_ORDER_MARK) {
            chunk.drain(..BYTE_ORDER_MARK.len());
        }
        self.is_at_start = false;
        self.hasher.write(&chunk);
        Ok((!chunk.is_empty()).then_some(chunk))
    }
}
