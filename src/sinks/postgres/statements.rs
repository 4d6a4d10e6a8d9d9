//! The SQL that replaces one source's day with the rows of the table `staged`.
//!
//! Only dates, UUIDs and numbers are put into this text. Whatever users wrote arrives through `COPY`.

use chrono::Datelike;

use crate::base::calendar::Day;
use crate::base::ids::Source;
use crate::tables::ColumnType;
use crate::tables::summary as table;
use crate::tables::summary::COLUMNS;

/// The lake's columns that Koku's table lacks, beside those of a cloud bill's line.
const LAKE_ONLY: [&str; 4] = ["csi_volume_handle", "vm_name", "node_role", "node_architecture"];

/// A GPU without a price is listed in its own table only.
const IS_SUMMARY_ROW: &str = "(data_source <> 'GPU' OR raw_currency IS NOT NULL)";

const COSTS: &[&str] = &[
    "infrastructure_raw_cost",
    "infrastructure_markup_cost",
    "cost_model_cpu_cost",
    "cost_model_memory_cost",
    "cost_model_volume_cost",
    "cost_model_gpu_cost",
    "distributed_cost",
];

pub fn create_staging() -> String {
    let columns = COLUMNS.iter().map(|column| {
        let kind = match column.1 {
            ColumnType::Text if column.0.ends_with("uuid") => "uuid",
            ColumnType::Text if column.0.ends_with("_labels") => "jsonb",
            ColumnType::Text => "text COLLATE \"C\"",
            ColumnType::Double | ColumnType::Money => "numeric(33,15)",
            other => other.sql_type(),
        };
        format!("{} {kind}", column.0)
    });
    format!(
        "DROP TABLE IF EXISTS pg_temp.staged; CREATE TEMP TABLE staged ({})",
        columns.collect::<Vec<_>>().join(", ")
    )
}

/// One of the interface's summaries.
struct RollUp {
    name: String,
    filter: &'static str,
    /// Beside the day, the source, the rate type and the currency.
    grain: Vec<&'static str>,
    /// Each with the expression that fills it.
    columns: Vec<(&'static str, String)>,
}

fn roll_ups() -> Vec<RollUp> {
    let of = |function: &str, names: Vec<&'static str>| {
        names
            .into_iter()
            .map(|name| (name, format!("{function}({name})")))
            .collect::<Vec<_>>()
    };
    let named = |matches: fn(&str) -> bool| {
        COLUMNS
            .iter()
            .map(|column| column.0)
            .filter(|name| matches(name))
            .collect::<Vec<_>>()
    };
    let resources = vec![
        ("resource_ids", "array_agg(DISTINCT resource_id)".to_owned()),
        ("resource_count", "count(DISTINCT resource_id)".to_owned()),
        ("data_source", "max(data_source)".to_owned()),
    ];
    let pod = [
        of(
            "sum",
            named(|name| name.starts_with("pod_") && name.ends_with("_hours")),
        ),
        of("max", named(|name| name.starts_with("cluster_capacity_"))),
        resources.clone(),
    ];
    let volume = [
        of("sum", named(|name| name.ends_with("_gigabyte_months"))),
        resources.clone(),
    ];
    let transfer = named(|name| name.starts_with("infrastructure_data_"))
        .into_iter()
        .map(|name| (name, format!("coalesce(sum({name}), 0)")));
    let is_pod = "data_source = 'Pod' AND namespace NOT IN ('Worker unallocated', 'Platform unallocated', 'Network unattributed', 'Storage unattributed')";
    let is_network = "data_source = 'Pod' AND namespace = 'Network unattributed' AND coalesce(infrastructure_data_in_gigabytes, infrastructure_data_out_gigabytes) IS NOT NULL";
    let kinds = [
        ("cost", IS_SUMMARY_ROW, vec![], vec![]),
        ("pod", is_pod, vec![], pod.concat()),
        (
            "volume",
            "data_source = 'Storage' AND persistentvolumeclaim IS NOT NULL",
            vec!["persistentvolumeclaim", "storageclass"],
            volume.concat(),
        ),
        (
            "network",
            is_network,
            vec!["infrastructure_data_in_gigabytes IS NULL"],
            transfer.chain(resources).collect(),
        ),
    ];
    let mut roll_ups = Vec::new();
    for (kind, filter, grain, columns) in kinds {
        for (suffix, by) in [
            ("", None),
            ("_by_node", Some("node")),
            ("_by_project", Some("namespace")),
        ] {
            let mut columns = [columns.clone(), of("sum", COSTS.to_vec())].concat();
            match (kind, by) {
                ("volume", Some("node")) => continue,
                ("pod", Some("node")) => {
                    columns.extend(of("max", named(|name| name.starts_with("node_capacity_"))))
                }
                // A category belongs to a namespace, so it is not stamped on the cost of several.
                (_, Some("namespace")) => columns.extend(of("max", vec!["cost_category_id"])),
                _ => {}
            }
            let grain = [
                &["cost_model_rate_type", "raw_currency"],
                &grain[..],
                by.as_slice(),
            ]
            .concat();
            roll_ups.push(RollUp {
                name: format!("reporting_ocp_{kind}_summary{suffix}_p"),
                filter,
                grain,
                columns,
            });
        }
    }
    roll_ups
}

impl RollUp {
    fn replace(self) -> String {
        let grain = self.grain.join(", ");
        let stored_grain = self
            .grain
            .iter()
            .filter(|name| !name.contains(' '))
            .map(|&name| (name, name.to_owned()));
        let (names, values): (Vec<&str>, Vec<String>) = stored_grain.chain(self.columns).unzip();
        format!(
            "DELETE FROM {table} WHERE usage_start = {{day}} AND source_uuid = {{source}};
             INSERT INTO {table} (id, source_uuid, usage_start, usage_end, cluster_id, cluster_alias, {})
             SELECT ocp_usage_id(ROW({{source}}, {{day}}, {grain})::text), {{source}}, {{day}}, {{day}}, max(cluster_id), max(cluster_alias), {}
             FROM staged WHERE {} GROUP BY {grain};",
            names.join(", "),
            values.join(", "),
            self.filter,
            table = self.name,
        )
    }
}

pub struct Replacement<'a> {
    pub source: &'a Source,
    pub day: Day,
    pub org_lock: i64,
    pub is_distributed_by_memory: bool,
}

impl Replacement<'_> {
    pub fn statements(&self) -> Vec<String> {
        let columns = COLUMNS
            .iter()
            .map(|column| column.0)
            .filter(|name| !LAKE_ONLY.contains(name) && !name.starts_with("cloud_"))
            .collect::<Vec<_>>()
            .join(", ");
        let summary = format!(
            "DELETE FROM {table} WHERE usage_start = {{day}} AND source_uuid = {{source}};
             INSERT INTO {table} (report_period_id, {columns}) SELECT (TABLE period), {columns} FROM staged WHERE {IS_SUMMARY_ROW};",
            table = table::NAME,
        );
        let templates = [
            include_str!("sql/period.sql").to_owned(),
            summary,
            super::cloud::replace(),
        ]
        .into_iter()
        .chain(roll_ups().into_iter().map(RollUp::replace));
        let rest = [
            include_str!("sql/machines.sql"),
            include_str!("sql/inventory.sql"),
            include_str!("sql/labels.sql"),
        ];
        templates
            .chain(rest.map(str::to_owned))
            .map(|template| self.fill(&template))
            .collect()
    }

    /// After the day's fingerprint is stored or removed.
    pub fn remove_empty_period(&self) -> String {
        self.fill(
            "DELETE FROM reporting_ocpusagereportperiod WHERE id = (TABLE period) AND NOT EXISTS (
                 SELECT FROM ocp_usage_published_days WHERE source_uuid = {source} AND date_trunc('month', day) = {month})",
        )
    }

    fn fill(&self, template: &str) -> String {
        let effective = if self.is_distributed_by_memory {
            "memory_gigabyte"
        } else {
            "cpu_core"
        };
        template
            .replace("{source}", &format!("'{}'::uuid", self.source.source_uuid))
            .replace("{day}", &format!("'{}'::date", self.day))
            .replace(
                "{month}",
                &format!("'{}'::timestamptz", self.day.month().first_day()),
            )
            .replace("{day_bit}", &(1u32 << self.day.date().day0()).to_string())
            .replace("{org_lock}", &self.org_lock.to_string())
            .replace("{effective}", &format!("pod_effective_usage_{effective}_hours"))
    }
}
