//! The SQL that makes one organisation's tables known to Trino's Hive connector.

use crate::base::calendar::Day;
use crate::base::ids::{OrgId, Source};
use crate::lake::keys;
use crate::tables::catalog::{PARTITION_COLUMNS, Table, sql_name, sql_text};

pub struct Schema<'a> {
    catalog: &'a str,
    name: String,
    /// The lake's root as Trino reaches it.
    lake: &'a str,
    org: &'a OrgId,
}

impl<'a> Schema<'a> {
    pub fn new(catalog: &'a str, prefix: &str, lake: &'a str, org: &'a OrgId) -> Self {
        Self {
            catalog,
            name: format!("{}{}", prefix.to_lowercase(), name_of(org)),
            lake,
            org,
        }
    }

    pub fn qualified(&self, table: &str) -> String {
        format!(
            "{}.{}.{}",
            sql_name(self.catalog),
            sql_name(&self.name),
            sql_name(table)
        )
    }

    pub fn location(&self, table: &str) -> String {
        sql_text(format!("{}/{}", self.lake, keys::table_root(self.org, table)).trim_end_matches('/'))
    }

    pub fn create(&self) -> String {
        format!(
            "CREATE SCHEMA IF NOT EXISTS {}.{}",
            sql_name(self.catalog),
            sql_name(&self.name)
        )
    }

    pub fn create_table(&self, table: &Table) -> String {
        let columns = table
            .sql_columns()
            .chain(PARTITION_COLUMNS.map(|name| (name, "varchar")));
        let columns: Vec<_> = columns
            .map(|(name, kind)| format!("{} {kind}", sql_name(name)))
            .collect();
        format!(
            "CREATE TABLE IF NOT EXISTS {} (\n  {}\n) WITH (\n  external_location = {},\n  format = 'PARQUET',\n  \
             partitioned_by = {}\n)",
            self.qualified(&table.name),
            columns.join(",\n  "),
            self.location(&table.name),
            array(PARTITION_COLUMNS),
        )
    }

    /// Makes Trino list the table's whole folder.
    pub fn sync(&self, table: &str) -> String {
        self.call("sync_partition_metadata", table, "'FULL'")
    }

    pub fn set_partition(&self, table: &str, source: &Source, day: Day, exists: bool) -> String {
        let (uuid, date) = (source.source_uuid.to_string(), day.to_string());
        let values = [&uuid, &date[..4], &date[5..7], &date[8..]];
        let procedure = if exists {
            "register_partition"
        } else {
            "unregister_partition"
        };
        self.call(
            procedure,
            table,
            &format!("{}, {}", array(PARTITION_COLUMNS), array(values)),
        )
    }

    /// Rows of a table's name and a day.
    pub fn partitions(&self, tables: &[Table], source: &Source) -> String {
        let of_table = |table: &Table| {
            format!(
                "SELECT {}, concat_ws('-', year, month, day) FROM {} WHERE source = '{}'",
                sql_text(&table.name),
                self.qualified(&format!("{}$partitions", table.name)),
                source.source_uuid
            )
        };
        tables
            .iter()
            .map(of_table)
            .collect::<Vec<_>>()
            .join(" UNION ALL ")
    }

    fn call(&self, procedure: &str, table: &str, rest: &str) -> String {
        let (catalog, schema) = (sql_name(self.catalog), sql_text(&self.name));
        format!(
            "CALL {catalog}.system.{procedure}({schema}, {}, {rest})",
            sql_text(table)
        )
    }
}

fn array(values: [&str; 4]) -> String {
    format!("ARRAY[{}]", values.map(sql_text).join(", "))
}

/// A metastore folds case and refuses `-`, and two organisations must never share a schema.
fn name_of(org: &OrgId) -> String {
    let spell = |character: char| match character {
        '_' => "__".to_owned(),
        '-' => "_0".to_owned(),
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
