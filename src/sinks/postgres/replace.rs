//! Replaces one source's day in every table with the rows of the table `staged`.

use std::time::Instant;

use bytes::BytesMut;
use chrono::Datelike;
use tokio_postgres::types::{Format, IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Error, Transaction};
use uuid::Uuid;

use crate::base::calendar::Day;
use crate::base::ids::Digest;

/// In the order in which they run. A semicolon at the end of a line ends a statement.
const SCRIPTS: [&str; 15] = [
    include_str!("sql/period.sql"),
    include_str!("sql/summary.sql"),
    include_str!("sql/billed.sql"),
    include_str!("sql/aws.sql"),
    include_str!("sql/azure.sql"),
    include_str!("sql/gcp.sql"),
    include_str!("sql/totals.sql"),
    include_str!("sql/cost.sql"),
    include_str!("sql/pod.sql"),
    include_str!("sql/volume.sql"),
    include_str!("sql/network.sql"),
    include_str!("sql/machines.sql"),
    include_str!("sql/inventory.sql"),
    include_str!("sql/labels.sql"),
    include_str!("sql/published.sql"),
];

/// Taken before any other table, as it is when partitions are added, so that nobody deadlocks.
const LOCK_SUMMARY: &str = "LOCK TABLE ONLY reporting_ocpusagelineitem_daily_summary IN ROW EXCLUSIVE MODE";

pub struct Replacement {
    pub source_uuid: Uuid,
    pub day: Day,
    /// The advisory lock on what the organisation's sources share. It is held until the transaction ends.
    pub org_lock: i64,
    pub is_distributed_by_memory: bool,
    /// `None` removes the day.
    pub fingerprint: Option<Digest>,
}

impl Replacement {
    pub async fn run(&self, transaction: &Transaction<'_>) -> Result<(), Error> {
        let source = InTextForm(self.source_uuid.to_string());
        let day = InTextForm(self.day.to_string());
        let month = InTextForm(self.day.month().first_day().to_string());
        let day_bit: i32 = 1 << self.day.date().day0();
        let fingerprint = self.fingerprint.map(|digest| digest.to_string());
        // Every statement gets all of them, so that a number means the same in each script.
        let parameters: [(&(dyn ToSql + Sync), Type); 7] = [
            (&source, Type::UUID),                        // $1
            (&day, Type::DATE),                           // $2
            (&month, Type::TIMESTAMPTZ),                  // $3
            (&day_bit, Type::INT4),                       // $4
            (&self.org_lock, Type::INT8),                 // $5
            (&self.is_distributed_by_memory, Type::BOOL), // $6
            (&fingerprint, Type::TEXT),                   // $7
        ];

        transaction.batch_execute(LOCK_SUMMARY).await?;
        for script in SCRIPTS {
            let start = Instant::now();
            for statement in script.split_terminator(";\n") {
                transaction.query_typed(statement, &parameters).await?;
            }
            let title = script.lines().next().unwrap_or_default();
            tracing::debug!(seconds = start.elapsed().as_secs_f64(), "{title}");
        }
        Ok(())
    }
}

/// A parameter that the server parses as its declared type.
///
/// A cast in the statement would hide the day from the planner, which would then lock every partition.
#[derive(Debug)]
struct InTextForm(String);

impl ToSql for InTextForm {
    fn to_sql(
        &self,
        _: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        out.extend_from_slice(self.0.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}
