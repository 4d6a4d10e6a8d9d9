//! The SQL that makes one organisation's tables known to Trino's Hive connector.

use crate::base::calendar::Day;
use crate::base::ids::{OrgId, Source};
use crate::tables::catalog::{PARTITION_COLUMNS, Table, sql_name, sql_text};

/// An organisation's schema in a catalog. Its methods return statements, and run nothing.
pub struct HiveSchema {
    /// Quoted for SQL.
    catalog: String,
    name: String,
}

impl HiveSchema {
    pub fn new(catalog: &str, prefix: &str, org: &OrgId) -> Self {
        Self {
            catalog: sql_name(catalog),
            name: format!("{}{}", prefix.to_lowercase(), name_of(org)),
        }
    }

    /// A table's full name, quoted for SQL.
    pub fn qualified(&self, table: &str) -> String {
        format!("{}.{}.{}", self.catalog, sql_name(&self.name), sql_name(table))
    }

    pub fn create(&self) -> String {
        format!(
            "CREATE SCHEMA IF NOT EXISTS {}.{}",
            self.catalog,
            sql_name(&self.name)
        )
    }

    pub fn create_table(&self, table: &Table, location: &str) -> String {
        let mut columns = Vec::new();
        for (name, sql_type) in table.sql_columns() {
            columns.push(format!("{} {sql_type}", sql_name(name)));
        }
        for name in PARTITION_COLUMNS {
            columns.push(format!("{} varchar", sql_name(name)));
        }
        format!(
            "CREATE TABLE IF NOT EXISTS {} (\n  {}\n) WITH (\n  external_location = {},\n  format = 'PARQUET',\n  \
             partitioned_by = {}\n)",
            self.qualified(&table.name),
            columns.join(",\n  "),
            sql_text(location),
            array(PARTITION_COLUMNS),
        )
    }

    pub fn show_create_table(&self, table: &str) -> String {
        format!("SHOW CREATE TABLE {}", self.qualified(table))
    }

    /// Makes Trino list the table's whole folder.
    pub fn sync_partitions(&self, table: &str) -> String {
        self.call("sync_partition_metadata", table, "'FULL'")
    }

    pub fn register_partition(&self, table: &str, source: &Source, day: Day) -> String {
        self.call("register_partition", table, &partition_arguments(source, day))
    }

    pub fn unregister_partition(&self, table: &str, source: &Source, day: Day) -> String {
        self.call("unregister_partition", table, &partition_arguments(source, day))
    }

    /// Lists a source's partitions, as rows of a table's name and a day.
    pub fn list_partitions(&self, tables: &[Table], source: &Source) -> String {
        let mut selects = Vec::new();
        for table in tables {
            selects.push(format!(
                "SELECT {}, concat_ws('-', year, month, day) FROM {} WHERE source = {}",
                sql_text(&table.name),
                self.qualified(&format!("{}$partitions", table.name)),
                sql_text(&source.source_uuid.to_string()),
            ));
        }
        selects.join(" UNION ALL ")
    }

    fn call(&self, procedure: &str, table: &str, more_arguments: &str) -> String {
        format!(
            "CALL {}.system.{procedure}({}, {}, {more_arguments})",
            self.catalog,
            sql_text(&self.name),
            sql_text(table)
        )
    }
}

/// The partition columns, and their values for a source's day.
fn partition_arguments(source: &Source, day: Day) -> String {
    let uuid = source.source_uuid.to_string();
    let date = day.to_string();
    let values = [&uuid, &date[..4], &date[5..7], &date[8..]];
    format!("{}, {}", array(PARTITION_COLUMNS), array(values))
}

fn array(values: [&str; 4]) -> String {
    format!("ARRAY[{}]", values.map(sql_text).join(", "))
}

/// Spells an id so that no two organisations share a schema: a metastore folds case and refuses `-` and `.`.
fn name_of(org: &OrgId) -> String {
    let spell = |character: char| match character {
        '_' => "__".to_owned(),
        '-' => "_0".to_owned(),
        '.' => "_1".to_owned(),
        'A'..='Z' => format!("_{}", character.to_ascii_lowercase()),
        other => other.to_string(),
    };
    org.to_string().chars().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn organisations_that_differ_only_in_case_or_punctuation_get_their_own_schema() {
        let names = ["1234567", "ab", "aB", "a_b", "a-b", "a_0b"].map(|org| name_of(&org.parse().unwrap()));
        assert_eq!(names, ["1234567", "ab", "a_b", "a__b", "a_0b", "a__0b"]);
    }
}
