//! Adds up one cluster's summary of one day.

use std::collections::BTreeMap;
use std::path::Path;

use arrow_array::{Array, Decimal128Array, Float64Array, RecordBatch};
use foldhash::HashMap;

use super::GroupBy;
use super::figures::{Cost, Figures, Resource};
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::money::Money;
use crate::costing::summary::{PLATFORM_UNALLOCATED, WORKER_UNALLOCATED};
use crate::lake::read::gaps::SummaryFooter;
use crate::tables::arrays::{Columns, TextColumn};
use crate::tables::{TableReader, summary};

const PROJECT: &str = "namespace";
const CURRENCY: &str = "raw_currency";
const CPU_USAGE: &str = "pod_usage_cpu_core_hours";
const CPU_REQUEST: &str = "pod_request_cpu_core_hours";
const CPU_EFFECTIVE: &str = "pod_effective_usage_cpu_core_hours";
const MEMORY_USAGE: &str = "pod_usage_memory_gigabyte_hours";
const MEMORY_REQUEST: &str = "pod_request_memory_gigabyte_hours";
const MEMORY_EFFECTIVE: &str = "pod_effective_usage_memory_gigabyte_hours";
const STORAGE_USAGE: &str = "persistentvolumeclaim_usage_gigabyte_months";
const STORAGE_REQUEST: &str = "volume_request_storage_gigabyte_months";
const DISTRIBUTED_COST: &str = "distributed_cost";

/// The costs that a row has before overhead is distributed.
const OWN_COSTS: [&str; 6] = [
    "infrastructure_raw_cost",
    "infrastructure_markup_cost",
    "cost_model_cpu_cost",
    "cost_model_memory_cost",
    "cost_model_volume_cost",
    "cost_model_gpu_cost",
];

#[derive(Default)]
pub struct DayFigures {
    /// The key is `None` for what has no such node or label.
    pub groups: HashMap<Option<String>, Figures>,
    pub projects: HashMap<String, Figures>,
    pub footer: SummaryFooter,
}

impl DayFigures {
    pub fn read(path: &Path, day: Day, group_by: &GroupBy) -> Result<Self> {
        let file = TableReader::open(path, &summary::schema())?;
        let mut figures = Self {
            footer: SummaryFooter::new(|key| file.footer(key)),
            ..Self::default()
        };
        for batch in file.read(&columns_to_read(group_by))? {
            figures.add(&batch?, day, group_by);
        }
        Ok(figures)
    }

    /// Adds a batch's rows to their groups and projects.
    ///
    /// A workload's rows are adjacent, so each run of them is added up before its group is looked for.
    fn add(&mut self, batch: &RecordBatch, day: Day, group_by: &GroupBy) {
        let columns = FigureColumns::of(batch);
        let groups = batch.texts(group_column(group_by));
        let projects = batch.texts(PROJECT);
        let mut names_by_key = HashMap::default();
        let mut run = Figures::default();
        for row in 0..batch.num_rows() {
            columns.add_row(row, &mut run);
            let next = row + 1;
            let run_goes_on = next < batch.num_rows()
                && groups.key(next) == groups.key(row)
                && projects.key(next) == projects.key(row);
            if run_goes_on {
                continue;
            }
            let group = names_by_key
                .entry(groups.key(row))
                .or_insert_with(|| group_name(group_by, groups.get(row), day));
            self.groups.entry(group.clone()).or_default().add(&run);
            let project = projects.get(row).unwrap_or_default();
            self.projects.entry(project.to_owned()).or_default().add(&run);
            run = Figures::default();
        }
    }
}

fn columns_to_read(group_by: &GroupBy) -> Vec<&'static str> {
    let mut columns = vec![
        group_column(group_by),
        PROJECT,
        CURRENCY,
        CPU_USAGE,
        CPU_REQUEST,
        CPU_EFFECTIVE,
        MEMORY_USAGE,
        MEMORY_REQUEST,
        MEMORY_EFFECTIVE,
        STORAGE_USAGE,
        STORAGE_REQUEST,
        DISTRIBUTED_COST,
    ];
    columns.extend(OWN_COSTS);
    columns
}

/// The column in which two rows of one summary differ if their groups do.
fn group_column(group_by: &GroupBy) -> &'static str {
    match group_by {
        GroupBy::Project => PROJECT,
        GroupBy::Node => "node",
        // A summary has one cluster and one day.
        GroupBy::Cluster | GroupBy::Day => "cluster_id",
        GroupBy::Label(_) => "all_labels",
    }
}

/// The group of the rows that have `cell` in their [`group_column`].
fn group_name(group_by: &GroupBy, cell: Option<&str>, day: Day) -> Option<String> {
    match group_by {
        GroupBy::Project | GroupBy::Node | GroupBy::Cluster => cell.map(str::to_owned),
        GroupBy::Day => Some(day.to_string()),
        GroupBy::Label(key) => {
            let mut labels: BTreeMap<String, String> = serde_json::from_str(cell?).ok()?;
            labels.remove(key)
        }
    }
}

/// The columns of a batch that a row's figures come from.
struct FigureColumns<'a> {
    project: TextColumn<'a>,
    currency: TextColumn<'a>,
    cpu: ResourceColumns<'a>,
    memory: ResourceColumns<'a>,
    storage: ResourceColumns<'a>,
    own_costs: [&'a Decimal128Array; OWN_COSTS.len()],
    distributed_cost: &'a Decimal128Array,
}

struct ResourceColumns<'a> {
    usage: &'a Float64Array,
    request: &'a Float64Array,
    effective: Option<&'a Float64Array>,
}

impl<'a> FigureColumns<'a> {
    fn of(batch: &'a RecordBatch) -> Self {
        Self {
            project: batch.texts(PROJECT),
            currency: batch.texts(CURRENCY),
            cpu: ResourceColumns {
                usage: batch.doubles(CPU_USAGE),
                request: batch.doubles(CPU_REQUEST),
                effective: Some(batch.doubles(CPU_EFFECTIVE)),
            },
            memory: ResourceColumns {
                usage: batch.doubles(MEMORY_USAGE),
                request: batch.doubles(MEMORY_REQUEST),
                effective: Some(batch.doubles(MEMORY_EFFECTIVE)),
            },
            storage: ResourceColumns {
                usage: batch.doubles(STORAGE_USAGE),
                request: batch.doubles(STORAGE_REQUEST),
                effective: None,
            },
            own_costs: OWN_COSTS.map(|name| batch.amounts(name)),
            distributed_cost: batch.amounts(DISTRIBUTED_COST),
        }
    }

    /// Adds a row's cost if it has a currency, and otherwise its usage.
    fn add_row(&self, row: usize, figures: &mut Figures) {
        if let Some(currency) = self.currency.get(row) {
            figures.add_cost(currency, self.cost(row));
        } else if let Some(WORKER_UNALLOCATED | PLATFORM_UNALLOCATED) = self.project.get(row) {
            figures.cpu_core_hours.add(&self.cpu.unallocated(row));
            figures.memory_gib_hours.add(&self.memory.unallocated(row));
        } else {
            figures.cpu_core_hours.add(&self.cpu.workload(row));
            figures.memory_gib_hours.add(&self.memory.workload(row));
            figures.storage_gib_months.add(&self.storage.workload(row));
        }
    }

    fn cost(&self, row: usize) -> Cost {
        let own: Money = self.own_costs.iter().map(|column| amount(column, row)).sum();
        Cost {
            before_distribution: own,
            after_distribution: own + amount(self.distributed_cost, row),
        }
    }
}

impl ResourceColumns<'_> {
    fn workload(&self, row: usize) -> Resource {
        Resource {
            usage: quantity(self.usage, row),
            request: quantity(self.request, row),
            effective: self.effective(row),
            ..Resource::default()
        }
    }

    /// What the workloads leave of a node. An overcommitted node's row is negative, and has nothing idle.
    fn unallocated(&self, row: usize) -> Resource {
        Resource {
            idle: self.effective(row).max(0.0),
            ..Resource::default()
        }
    }

    fn effective(&self, row: usize) -> f64 {
        self.effective.map_or(0.0, |column| quantity(column, row))
    }
}

fn quantity(column: &Float64Array, row: usize) -> f64 {
    if column.is_valid(row) {
        column.value(row)
    } else {
        0.0
    }
}

fn amount(column: &Decimal128Array, row: usize) -> Money {
    if column.is_valid(row) {
        Money::from_units(column.value(row))
    } else {
        Money::ZERO
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::figures::tests::cost;
    use crate::query::request::tests::june;
    use crate::tables::arrays::{double_array, money_array, text_array};
    use crate::tables::{ColumnType, TableWriter};

    /// Writes a summary whose rows have these cells and nulls elsewhere, and adds it up.
    fn add_up(rows: &[&[(&str, &str)]], group_by: GroupBy) -> DayFigures {
        let schema = summary::schema();
        let mut arrays = Vec::new();
        for field in schema.fields() {
            let cells = rows.iter().map(|row| {
                let cell = row.iter().find(|(name, _)| name == field.name());
                cell.map(|&(_, text)| text)
            });
            arrays.push(match ColumnType::of(field) {
                ColumnType::Text => text_array(cells),
                ColumnType::Double => double_array(cells.map(|cell| cell?.parse().ok())),
                ColumnType::Money => money_array(cells.map(|cell| cell?.parse().ok())),
                _ => arrow_array::new_null_array(field.data_type(), rows.len()),
            });
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = TableWriter::create(file.path(), schema.clone(), Vec::new()).unwrap();
        writer
            .write(&RecordBatch::try_new(schema, arrays).unwrap())
            .unwrap();
        writer.close().unwrap();
        DayFigures::read(file.path(), june(1), &group_by).unwrap()
    }

    #[test]
    fn unallocated_capacity_is_idle_and_never_negative() {
        let day = add_up(
            &[
                &[(PROJECT, "shop"), (CPU_USAGE, "1"), (CPU_EFFECTIVE, "2")],
                &[
                    (PROJECT, WORKER_UNALLOCATED),
                    (CPU_USAGE, "7"),
                    (CPU_EFFECTIVE, "6"),
                ],
                &[(PROJECT, PLATFORM_UNALLOCATED), (CPU_EFFECTIVE, "-3")],
            ],
            GroupBy::Day,
        );
        let cpu = day.groups[&Some("2026-06-01".to_owned())].cpu_core_hours;
        assert_eq!([cpu.usage, cpu.effective, cpu.idle], [1.0, 2.0, 6.0]);
    }

    #[test]
    fn cost_is_every_own_cost_and_then_what_was_distributed() {
        let mut row = vec![(PROJECT, "shop"), (CURRENCY, "EUR"), (DISTRIBUTED_COST, "-0.25")];
        row.extend(OWN_COSTS.map(|name| (name, "0.1")));
        let day = add_up(&[&row], GroupBy::Project);
        assert_eq!(day.projects["shop"].cost("EUR"), cost("0.6", "0.35"));
    }

    #[test]
    fn rows_group_by_one_labels_value_whatever_their_other_labels() {
        let day = add_up(
            &[
                &[("all_labels", r#"{"app": "a", "team": "x"}"#), (CPU_USAGE, "1")],
                &[("all_labels", r#"{"app": "team"}"#), (CPU_USAGE, "2")],
                &[("all_labels", r#"{"team": "x"}"#), (CPU_USAGE, "4")],
                &[(CPU_USAGE, "8")],
            ],
            GroupBy::Label("team".to_owned()),
        );
        assert_eq!(day.groups[&Some("x".to_owned())].cpu_core_hours.usage, 5.0);
        assert_eq!(day.groups[&None].cpu_core_hours.usage, 10.0);
    }
}
