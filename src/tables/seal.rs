//! A digest inside a Parquet file, by which the file shows that no byte of it has changed.
//!
//! It lies between the last row group and the footer, where readers never look, and covers all other bytes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::base::ids::Digest;

const MAGIC: &[u8; 8] = b"OCPSEAL1";
const SEAL_BYTES: u64 = 8 + 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Seal {
    Intact,
    Broken,
    /// The file was never sealed, or is too damaged to tell.
    Absent,
}

/// Seals a Parquet file in place.
pub fn add_seal(path: &Path) -> io::Result<()> {
    let mut file = File::options().read(true).write(true).open(path)?;
    let start = footer_start(&file)?.ok_or_else(|| io::Error::other("it is not a Parquet file"))?;
    let digest = Digest::of_file(path)?;
    let mut footer = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.read_to_end(&mut footer)?;
    file.seek(SeekFrom::Start(start))?;
    file.write_all(&[MAGIC.as_slice(), &digest.0.to_le_bytes(), &footer].concat())
}

pub fn check_seal(path: &Path) -> io::Result<Seal> {
    let file = File::open(path)?;
    let Some((start, sealed)) = find_seal(&file)? else {
        return Ok(Seal::Absent);
    };
    let mut footer = File::open(path)?;
    footer.seek(SeekFrom::Start(start + SEAL_BYTES))?;
    let actual = Digest::while_copying(&mut file.take(start).chain(footer), &mut io::sink())?;
    Ok(if actual == sealed {
        Seal::Intact
    } else {
        Seal::Broken
    })
}

/// How many bytes before the footer are a seal.
pub(super) fn seal_length(file: &File) -> io::Result<u64> {
    Ok(find_seal(file)?.map_or(0, |_| SEAL_BYTES))
}

/// Where the seal begins, and its digest.
fn find_seal(file: &File) -> io::Result<Option<(u64, Digest)>> {
    let Some(start) = footer_start(file)?.and_then(|footer| footer.checked_sub(SEAL_BYTES)) else {
        return Ok(None);
    };
    let mut magic = [0; 8];
    let mut digest = [0; 16];
    file.read_exact_at(&mut magic, start)?;
    file.read_exact_at(&mut digest, start + magic.len() as u64)?;
    Ok((magic == *MAGIC).then_some((start, Digest(u128::from_le_bytes(digest)))))
}

/// A Parquet file ends in its footer, the footer's length and four letters.
fn footer_start(file: &File) -> io::Result<Option<u64>> {
    let Some(end) = file.metadata()?.len().checked_sub(8) else {
        return Ok(None);
    };
    let mut length = [0; 4];
    file.read_exact_at(&mut length, end)?;
    Ok(end.checked_sub(u32::from_le_bytes(length).into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_flipped_bit_and_no_cut_leaves_a_seal_intact() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let seal_of = |bytes: &[u8]| {
            std::fs::write(file.path(), bytes).unwrap();
            check_seal(file.path()).unwrap()
        };
        assert_eq!(
            seal_of(b"PAR1 some rows and more rows footer\x06\0\0\0PAR1"),
            Seal::Absent
        );
        add_seal(file.path()).unwrap();
        let sealed = std::fs::read(file.path()).unwrap();
        assert_eq!(seal_of(&sealed), Seal::Intact);
        for bit in 0..sealed.len() * 8 {
            let mut flipped = sealed.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert_ne!(seal_of(&flipped), Seal::Intact, "bit {bit}");
            assert_ne!(seal_of(&sealed[..bit / 8]), Seal::Intact);
        }
    }
}
