//! Brings the chosen pieces to the scratch disk, and merges them into a day's files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::calendar::Hours;
use crate::base::error::{Code, Error, Result};
use crate::base::ids::Source;
use crate::base::memory::Meter;
use crate::base::threads::blocking;
use crate::lake::choice::{Choice, ChosenPiece};
use crate::lake::keys::{self, Piece};
use crate::lake::objects::concurrently;
use crate::lake::reader::LakeReader;
use crate::tables::hourly::{self, DayFiles, RowCounts};
use crate::tables::reports::{EffectiveUsage, Grain, ReportType};
use crate::tables::{Seal, check_seal};

const MERGING_BYTES_PER_ROW: u64 = 1024;
const USUAL_MOST_MERGING_BYTES: u64 = 96 << 20;

/// Pieces that were delivered just now and are still on the scratch disk, with their daily files.
#[derive(Default)]
pub struct FreshPieces {
    pub rule: EffectiveUsage,
    pub files: BTreeMap<Piece, DayFiles>,
}

impl FreshPieces {
    /// The files that already are the day, if one whole fresh piece is all that was chosen.
    pub fn as_whole_day(&self, choice: &Choice) -> Option<&DayFiles> {
        match &choice.pieces[..] {
            [only] if only.is_whole_piece && self.rule == choice.rule => self.files.get(&only.piece),
            _ => None,
        }
    }
}

/// What is made of a piece without a seal. Under format 2 that is damage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unsealed {
    Accepted,
    Refused,
}

/// Where one source's pieces come from.
#[derive(Clone, Copy)]
pub struct PieceSupply<'a> {
    pub lake: &'a LakeReader,
    pub source: &'a Source,
    pub fresh: &'a FreshPieces,
    pub unsealed: Unsealed,
}

impl<'a> PieceSupply<'a> {
    pub fn new(lake: &'a LakeReader, source: &'a Source, fresh: &'a FreshPieces) -> Self {
        let unsealed = if lake.format.seals_pieces() {
            Unsealed::Refused
        } else {
            Unsealed::Accepted
        };
        Self {
            lake,
            source,
            fresh,
            unsealed,
        }
    }

    /// Builds the files of a choice in `folder`.
    pub async fn merge(self, report: ReportType, choice: &Choice, folder: &Path) -> Result<DayFiles> {
        let inputs = self.fetch(choice, folder).await?;
        let are_whole = choice.pieces.iter().all(|chosen| chosen.is_whole_piece);
        let rule = choice.rule;
        let files = DayFiles::new(folder.join("merged"));
        let output = files.clone();
        let merge = move |meter: &Meter| hourly::merge(&inputs, are_whole, report, rule, &output, meter);
        let rows: u64 = choice.pieces.iter().map(|chosen| chosen.rows).sum();
        let expected = (rows * MERGING_BYTES_PER_ROW).min(USUAL_MOST_MERGING_BYTES);
        let what = format!("merging the {report} rows of a day");
        let counts = self.lake.memory().run(&what, expected, merge).await?;
        check_rows(self.source, choice, counts)?;
        Ok(files)
    }

    /// Each chosen piece's file on the scratch disk, with the hours to take from it.
    pub async fn fetch(self, choice: &Choice, folder: &Path) -> Result<Vec<(PathBuf, Hours)>> {
        concurrently(choice.pieces.iter().map(|chosen| self.fetch_one(chosen, folder))).await
    }

    async fn fetch_one(self, chosen: &ChosenPiece, folder: &Path) -> Result<(PathBuf, Hours)> {
        if let Some(files) = self.fresh.files.get(&chosen.piece) {
            return Ok((files.path(Grain::Hourly), chosen.hours));
        }
        Ok((self.fetch_stored(&chosen.piece, folder).await?, chosen.hours))
    }

    /// Fetches a piece from the store, and checks its seal.
    pub async fn fetch_stored(self, piece: &Piece, folder: &Path) -> Result<PathBuf> {
        let key = piece.key(self.source);
        let path = folder.join(keys::name(&key));
        if !self.lake.objects.store.fetch(&key, &path).await? {
            return Err(damaged_piece(&key, "it is missing"));
        }
        let fetched = path.clone();
        match (
            blocking(move || check_seal(&fetched).map_err(Error::scratch)).await?,
            self.unsealed,
        ) {
            (Seal::Intact, _) | (Seal::Absent, Unsealed::Accepted) => Ok(path),
            (Seal::Broken, _) => Err(damaged_piece(&key, "its content does not match its digest")),
            (Seal::Absent, Unsealed::Refused) => Err(damaged_piece(
                &key,
                "it has no digest: it is cut short, or differed from its table when the lake was upgraded",
            )),
        }
    }
}

/// Fails unless each piece gave as many rows as its receipt has.
pub fn check_rows(source: &Source, choice: &Choice, counts: RowCounts) -> Result<()> {
    for (chosen, rows) in choice.pieces.iter().zip(counts) {
        let cause = match rows {
            Ok(rows) if rows == chosen.rows => continue,
            Ok(rows) => format!("it has {rows} rows where its receipt has {}", chosen.rows),
            Err(error) if error.is_damage() => error.to_string(),
            Err(other) => return Err(other),
        };
        return Err(damaged_piece(&chosen.piece.key(source), &cause));
    }
    Ok(())
}

pub fn damaged_piece(key: &str, cause: &str) -> Error {
    Error::damaged(key, format!("{cause}; replay its payload or forget its manifest"))
        .with_code(Code::DamagedPiece)
}
