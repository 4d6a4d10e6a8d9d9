//! Every key of the lake. This is the stored format: see docs/lake.md before changing one.

pub mod bills;
pub mod sharing;

use chrono::Datelike;
use uuid::Uuid;

use crate::base::calendar::{Day, Month};
use crate::base::ids::{ClusterId, Digest, OrgId, Source};
use crate::lake::scope::Orgs;
use crate::lake::store::STATE;
use crate::tables::reports::ReportType;
use crate::tables::summary;

/// The part of a key after its last `/`.
pub fn name(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or(key)
}

pub fn table_root(org: &OrgId, table: &str) -> String {
    format!("org{org}/openshift/parquet/{table}/")
}

pub fn table_of_source(source: &Source, table: &str) -> String {
    format!(
        "{}source={}/",
        table_root(&source.org_id, table),
        source.source_uuid
    )
}

pub fn table_object(source: &Source, table: &str, day: Day) -> String {
    let date = day.date();
    let partition = format!(
        "year={:04}/month={:02}/day={:02}",
        date.year(),
        date.month(),
        date.day()
    );
    format!("{}{partition}/part-00000.parquet", table_of_source(source, table))
}

pub fn summary_object(source: &Source, day: Day) -> String {
    table_object(source, summary::NAME, day)
}

/// The folder of the source's summaries of a month.
pub fn summaries_of_month(source: &Source, month: Month) -> String {
    let date = month.first_day().date();
    let table = table_of_source(source, summary::NAME);
    format!("{table}year={:04}/month={:02}/", date.year(), date.month())
}

/// The day whose object has this key, if the key is one of ours.
pub fn day_of_table_object(source: &Source, table: &str, key: &str) -> Option<Day> {
    let values = key.split('/').filter_map(|part| Some(part.split_once('=')?.1));
    let day = values.skip(1).collect::<Vec<_>>().join("-").parse().ok()?;
    (table_object(source, table, day) == key).then_some(day)
}

/// The source, the table and the day of a table's object.
pub fn owner_of_table_object(key: &str) -> Option<(Source, &str, Day)> {
    let [org, _, _, table, source, ..] = key.split('/').collect::<Vec<_>>()[..] else {
        return None;
    };
    let source = Source {
        org_id: org.strip_prefix("org")?.parse().ok()?,
        source_uuid: source.strip_prefix("source=")?.parse().ok()?,
    };
    day_of_table_object(&source, table, key).map(|day| (source, table, day))
}

pub fn archive_of_day(org: &OrgId, day: Day) -> String {
    format!("org{org}/openshift/csv/{day}/")
}

pub fn archived_csv(org: &OrgId, report: ReportType, day: Day, manifest: Uuid, index: usize) -> String {
    format!(
        "{}{report}.{day}.{manifest}.{index}.csv",
        archive_of_day(org, day)
    )
}

pub fn compressed(archived_csv: &str) -> String {
    format!("{archived_csv}.gz")
}

pub fn manifest_of_archived_csv(key: &str) -> Option<Uuid> {
    name(key).split('.').nth(2)?.parse().ok()
}

pub fn format_record() -> String {
    format!("{STATE}/lake.json")
}

pub fn pending() -> String {
    format!("{STATE}/pending/")
}

pub fn outbox() -> String {
    format!("{STATE}/outbox/")
}

pub fn parked() -> String {
    format!("{STATE}/parked/")
}

pub fn inbox(orgs: &Orgs) -> String {
    match orgs {
        Orgs::All => format!("{STATE}/inbox/"),
        Orgs::One(org) => format!("{STATE}/inbox/org{org}/"),
    }
}

pub fn grants() -> String {
    format!("{STATE}/grants/")
}

pub fn grant(id: Uuid) -> String {
    format!("{}{id}.json", grants())
}

pub fn sources(orgs: &Orgs) -> String {
    match orgs {
        Orgs::All => format!("{STATE}/sources/"),
        Orgs::One(org) => format!("{STATE}/sources/org{org}/"),
    }
}

pub fn source(source: &Source) -> String {
    format!(
        "{}{}.json",
        sources(&Orgs::One(source.org_id.clone())),
        source.source_uuid
    )
}

pub fn state() -> String {
    format!("{STATE}/")
}

/// The organisation whose folder under [`state`] has this name.
pub fn org_of_folder(name: &str) -> Option<OrgId> {
    name.strip_prefix("org")?.parse().ok()
}

/// The source whose folder under [`org_state`] has this name.
pub fn source_of_folder(org: &OrgId, name: &str) -> Option<Source> {
    let source_uuid = name.strip_prefix("source=")?.parse().ok()?;
    Some(Source {
        org_id: org.clone(),
        source_uuid,
    })
}

/// The source whose record has this key.
pub fn source_of_record(key: &str) -> Option<Source> {
    let mut parts = key.rsplit('/');
    let source_uuid = parts.next()?.strip_suffix(".json")?.parse().ok()?;
    Some(Source {
        org_id: org_of_folder(parts.next()?)?,
        source_uuid,
    })
}

pub fn org_state(org: &OrgId) -> String {
    format!("{STATE}/org{org}/")
}

pub fn cluster(org: &OrgId, cluster: &ClusterId) -> String {
    format!(
        "{}clusters/{}.json",
        org_state(org),
        Digest::of(cluster.to_string())
    )
}

pub fn settings_entry(org: &OrgId, number: usize) -> String {
    format!("{}{number:08}.json", settings(org))
}

pub fn number_of_settings_entry(key: &str) -> Option<usize> {
    name(key).split('.').next()?.parse().ok()
}

/// The digest that an entry of format 1 has in its name.
pub fn digest_of_settings_entry(key: &str) -> Option<Digest> {
    name(key).split('.').nth(1)?.parse().ok()
}

pub fn settings(org: &OrgId) -> String {
    format!("{}settings/", org_state(org))
}

pub fn months(org: &OrgId) -> String {
    format!("{}months/", org_state(org))
}

pub fn month_entry(org: &OrgId, number: usize) -> String {
    format!("{}{number:08}.json", months(org))
}

pub fn month_document(org: &OrgId, digest: Digest) -> String {
    format!("{}books/{digest}.json.gz", org_state(org))
}

pub fn requests(org: &OrgId) -> String {
    format!("{}requests/", org_state(org))
}

pub fn request(org: &OrgId, request_id: &str) -> String {
    format!("{}{}.json", requests(org), Digest::of(request_id))
}

/// Retention floors and forgotten sources, of one organisation or of all.
pub fn retractions(orgs: &Orgs) -> String {
    match orgs {
        Orgs::All => format!("{STATE}/retractions/"),
        Orgs::One(org) => format!("{}retractions/", org_state(org)),
    }
}

pub fn floor(orgs: &Orgs, month: Month) -> String {
    format!("{}before={month}", retractions(orgs))
}

pub fn month_of_floor(key: &str) -> Option<Month> {
    name(key).strip_prefix("before=")?.parse().ok()
}

pub fn source_tombstone(source: &Source) -> String {
    format!(
        "{}source={}",
        retractions(&Orgs::One(source.org_id.clone())),
        source.source_uuid
    )
}

pub fn source_state(source: &Source) -> String {
    format!("{}source={}/", org_state(&source.org_id), source.source_uuid)
}

pub fn roll_ups(org: &OrgId) -> String {
    format!("{}roll-ups/", org_state(org))
}

pub fn roll_ups_of(source: &Source) -> String {
    format!("{}{}/", roll_ups(&source.org_id), source.source_uuid)
}

pub fn roll_up(source: &Source, month: Month) -> String {
    format!("{}{month}.parquet", roll_ups_of(source))
}

pub fn month_of_roll_up(key: &str) -> Option<Month> {
    name(key).strip_suffix(".parquet")?.parse().ok()
}

/// An empty object that is written again with each manifest, so that the listing of the roll-ups shows even a
/// payload that changes no summary.
pub fn last_settled(source: &Source) -> String {
    format!("{}settled", roll_ups_of(source))
}

/// Says that some of the source's days were published without a summary, on purpose.
pub fn unsummarized(source: &Source) -> String {
    format!("{}unsummarized", source_state(source))
}

pub fn manifests(source: &Source) -> String {
    format!("{}manifests/", source_state(source))
}

pub fn manifest(source: &Source, manifest: Uuid) -> String {
    format!("{}{manifest}/", manifests(source))
}

/// The manifest of a receipt, a tombstone or a kept file.
pub fn manifest_of(key: &str) -> Option<Uuid> {
    key.rsplit('/').nth(1)?.parse().ok()
}

pub fn receipt(source: &Source, uuid: Uuid, digest: Digest) -> String {
    format!("{}{digest}.json", manifest(source, uuid))
}

pub fn digest_of_receipt(key: &str) -> Option<Digest> {
    name(key).strip_suffix(".json")?.parse().ok()
}

pub fn manifest_tombstone(source: &Source, uuid: Uuid) -> String {
    format!("{}forgotten", manifest(source, uuid))
}

pub fn all_kept(source: &Source) -> String {
    format!("{}kept/", source_state(source))
}

pub fn kept(source: &Source, manifest: Uuid) -> String {
    format!("{}{manifest}/", all_kept(source))
}

/// A file's rejected rows, or the whole of a file that was not recognised.
pub fn kept_file(source: &Source, manifest: Uuid, file: Digest, report: Option<ReportType>) -> String {
    let extension = match report {
        Some(_) => "rejected.txt",
        None => "unrecognised",
    };
    format!("{}{file}.{extension}", kept(source, manifest))
}

pub fn pieces(source: &Source) -> String {
    format!("{}pieces/", source_state(source))
}

pub fn pieces_of_day(source: &Source, day: Day) -> String {
    format!("{}{day}/", pieces(source))
}

/// The rows of one file and day.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Piece {
    pub day: Day,
    pub report: ReportType,
    pub manifest: Uuid,
    pub file: Digest,
}

impl Piece {
    pub fn key(&self, source: &Source) -> String {
        pieces(source) + &self.name()
    }

    /// Its key within its source's pieces, which is how a table's footer names it.
    pub fn name(&self) -> String {
        format!(
            "{}/{}.{}.{}.parquet",
            self.day, self.report, self.manifest, self.file
        )
    }

    /// Reads a key or a name.
    pub fn parse(key: &str) -> Option<Self> {
        let mut path = key.rsplit('/');
        let [report, manifest, file, "parquet"] = path.next()?.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            day: path.next()?.parse().ok()?,
            report: ReportType::ALL.into_iter().find(|known| known.name() == report)?,
            manifest: manifest.parse().ok()?,
            file: file.parse().ok()?,
        })
    }
}
