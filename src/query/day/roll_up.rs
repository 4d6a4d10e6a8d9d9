//! Reads a summary's file, and adds up the rows that have the same values.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use arrow_array::RecordBatch;
use foldhash::HashMap;

use super::columns::{RowIdentity, SummaryColumns, columns_to_read};
use super::detail_columns::{DetailColumns, detail_columns, field_value};
use super::details::DetailsBuilder;
use super::labels::{LabelMap, NamespaceLabels, find_label, parse_labels};
use super::layout::Layout;
use super::rolled::{LineCost, NearLabel, RolledDay, RolledLine, Value};
use super::texts::Texts;
use crate::base::error::Result;
use crate::base::labels::operator_spelling;
use crate::costing::summary::{Text, parse_rate_items};
use crate::lake::read::gaps::SummaryFooter;
use crate::query::figures::{Cost, OfferedHours, Quantities};
use crate::query::key::Key;
use crate::query::near::is_near;
use crate::tables::{TableReader, summary};

pub fn roll_up(path: &Path, layout: &Layout, namespaces: &NamespaceLabels) -> Result<RolledDay> {
    let file = TableReader::open(path, &summary::schema())?;
    let mut builder = DayBuilder::new(layout, namespaces);
    for batch in file.read(&all_columns(layout))? {
        builder.add(&batch?)?;
    }
    Ok(builder.finish(|key| file.footer(key)))
}

pub(super) fn all_columns(layout: &Layout) -> Vec<&'static str> {
    let mut columns = columns_to_read(layout);
    if let Some(subject) = layout.subject {
        columns.extend(detail_columns(subject, layout));
    }
    columns
}

pub(super) struct DayBuilder<'a> {
    layout: &'a Layout,
    namespaces: &'a NamespaceLabels,
    /// For each of the layout's keys, its label as the operator spells it.
    spellings: Vec<String>,
    day: RolledDay,
    details: DetailsBuilder,
    texts: Texts,
    line_by_values: HashMap<Vec<Value>, usize>,
    capacity_by_node: HashMap<Value, usize>,
    costs: BTreeMap<(usize, Text), Cost>,
    /// Every project, with the label keys of its workloads.
    workload_keys: BTreeMap<Text, BTreeSet<String>>,
}

impl<'a> DayBuilder<'a> {
    pub(super) fn new(layout: &'a Layout, namespaces: &'a NamespaceLabels) -> Self {
        let spelling = |key: &Key| operator_spelling(key.label().unwrap_or_default());
        Self {
            layout,
            namespaces,
            spellings: layout.keys.iter().map(spelling).collect(),
            day: RolledDay::default(),
            details: DetailsBuilder::default(),
            texts: Texts::default(),
            line_by_values: HashMap::default(),
            capacity_by_node: HashMap::default(),
            costs: BTreeMap::new(),
            workload_keys: BTreeMap::new(),
        }
    }

    pub(super) fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = SummaryColumns::of(batch, self.layout);
        let details = self
            .layout
            .subject
            .map(|subject| DetailColumns::of(batch, subject));
        let mut previous = None;
        let mut line = 0;
        for row in 0..batch.num_rows() {
            let mut identity = columns.identity(row);
            if let Some(details) = &details {
                self.details.observe(details, &columns, row);
                if !details.counts(row) {
                    continue;
                }
                identity = details.identity(row, identity);
            }
            if let (Some(items), Some(currency)) = (columns.rate_items(row), columns.currency(row)) {
                self.add_rate_items(identity, items, currency, columns.capacity(row))?;
                continue;
            }
            // A workload's rows are adjacent, so its labels are parsed once.
            if previous != Some(identity) {
                line = self.line_of(identity);
                previous = Some(identity);
            }
            if let Some(details) = &details {
                self.details.add(line, details, &columns, row);
            }
            match columns.currency(row) {
                // A breakdown has its costs among the details, in parts.
                Some(_) if details.is_some() => {}
                Some(currency) => self.add_cost(line, currency, columns.cost(row)),
                None => {
                    let quantities = columns.quantities(row);
                    self.day.lines[line].quantities.add(&quantities);
                    self.day.total.add(&quantities);
                }
            }
            self.offer(line, columns.capacity(row));
        }
        Ok(())
    }

    /// Adds a row whose cost is split among the lines of its rates.
    fn add_rate_items(
        &mut self,
        identity: RowIdentity,
        cell: &str,
        currency: &str,
        offered: OfferedHours,
    ) -> Result<()> {
        for item in parse_rate_items(cell)? {
            let line = self.line_of(RowIdentity {
                rate: Some(&item.name),
                ..identity
            });
            let cost = Cost {
                before_distribution: item.amount,
                after_distribution: item.amount,
            };
            self.add_cost(line, currency, cost);
            let priced = self.day.priced.entry(line).or_default();
            priced.add(item.quantity, &item.unit, Some(item.price));
            self.offer(line, offered);
        }
        Ok(())
    }

    fn add_cost(&mut self, line: usize, currency: &str, cost: Cost) {
        let currency = self.texts.share(currency);
        self.costs.entry((line, currency)).or_default().add(cost);
    }

    /// Capacity repeats on each row, and is less on those that saw only a part of the day.
    fn offer(&mut self, line: usize, offered: OfferedHours) {
        let capacity = &mut self.day.capacities[self.day.lines[line].capacity];
        capacity.cpu = capacity.cpu.max(offered.cpu);
        capacity.memory = capacity.memory.max(offered.memory);
    }

    fn line_of(&mut self, identity: RowIdentity) -> usize {
        let labels = parse_labels(identity.labels);
        let mut values = Vec::new();
        for index in 0..self.layout.keys.len() {
            values.push(self.value(index, identity, &labels));
        }
        let project = self.texts.share(identity.project);
        self.workload_keys
            .entry(project)
            .or_default()
            .extend(labels.into_keys());

        if let Some(&line) = self.line_by_values.get(&values) {
            return line;
        }
        let node = identity.node.map(|node| self.texts.share(node));
        let capacity = *self.capacity_by_node.entry(node).or_insert_with(|| {
            self.day.capacities.push(OfferedHours::default());
            self.day.capacities.len() - 1
        });
        let line = self.day.lines.len();
        self.day.lines.push(RolledLine {
            quantities: Quantities::default(),
            capacity,
        });
        self.day.values.push(&values);
        self.line_by_values.insert(values, line);
        line
    }

    /// A row's value of the layout's key at `index`.
    fn value(&mut self, index: usize, identity: RowIdentity, labels: &LabelMap) -> Value {
        let layout = self.layout;
        let of_namespace = self.namespaces.of(identity.project);
        let spelling = &self.spellings[index];
        let value = match &layout.keys[index] {
            Key::Project => identity.project,
            Key::Node => identity.node?,
            Key::Rate => identity.rate?,
            Key::Category => &self.category_name(identity.category?),
            Key::Field(field) => {
                let category = identity.category.map(|id| self.category_name(id));
                &field_value(*field, identity, labels, category.as_deref())?
            }
            Key::NamespaceLabel(label) => find_label(of_namespace, label, spelling)?.1,
            Key::Label(label) => match find_label(labels, label, spelling) {
                Some((_, value)) => value,
                None => {
                    // Overhead goes to a project and to none of its workloads, so it takes the namespace's labels.
                    let (key, value) = find_label(of_namespace, label, spelling)?;
                    if !identity.moves_overhead || !layout.label_rules.keeps(key) {
                        return None;
                    }
                    value
                }
            },
            Key::Cluster | Key::Day | Key::Month | Key::Team | Key::CostCentre => return None,
        };
        Some(self.texts.share(value))
    }

    fn category_name(&self, id: i32) -> String {
        match self.layout.categories.0.iter().find(|category| category.id == id) {
            Some(category) => category.name.clone(),
            // The settings are damaged, which is a gap of its own.
            None => id.to_string(),
        }
    }

    pub(super) fn finish<'f>(mut self, footer: impl Fn(&str) -> Option<&'f str>) -> RolledDay {
        self.find_near_labels();
        let mut day = self.day;
        day.details = self.details.finish(footer(summary::DISTRIBUTION_KEY));
        day.footer = SummaryFooter::new(footer);
        day.text_bytes = self.texts.bytes();
        for ((line, currency), cost) in self.costs {
            day.costs.push(LineCost { line, currency, cost });
        }
        day.digest_values();
        day.shrink_to_fit();
        day
    }

    fn find_near_labels(&mut self) {
        let layout = self.layout;
        let namespaces = self.namespaces;
        for (project, workload_keys) in std::mem::take(&mut self.workload_keys) {
            for (asked, key) in layout.keys.iter().enumerate() {
                let known: Vec<&String> = match key {
                    Key::Label(_) => workload_keys.iter().collect(),
                    Key::NamespaceLabel(_) => namespaces.of(&project).keys().collect(),
                    _ => continue,
                };
                for label in known {
                    if is_near(&self.spellings[asked], label) {
                        let label = self.texts.share(label);
                        let project = project.clone();
                        self.day.near_labels.push(NearLabel {
                            asked,
                            project,
                            label,
                        });
                    }
                }
            }
        }
    }
}
