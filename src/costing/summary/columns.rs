//! What goes in each column of the summary's table.

use super::charge::CostColumn;
use super::line::{Capacity, DataSource, SummaryLine};
use super::rate_items::write_rate_items;
use super::rows::{Owner, SummaryRow};
use crate::base::calendar::Day;
use crate::base::ids::Digest;
use crate::base::money::Money;
use crate::bills::{Item, tags_as_json};
use crate::tables::pages::{RowGroupEncoder, Texts};

/// What all the rows of one summary share.
pub struct Heading {
    pub owner: Owner,
    pub day: Day,
    pub cluster_capacity: Capacity,
}

/// Gives the encoder the columns of some rows.
pub fn encode_rows<'a>(heading: &'a Heading, rows: &'a [SummaryRow<'a>], encoder: &'a mut RowGroupEncoder) {
    let mut columns = Columns { rows, encoder };
    columns.add_identity(&heading.owner, heading.day);
    columns.add_labels();
    columns.add_pod_usage();
    columns.add_capacities(heading.cluster_capacity);
    columns.add_costs();
    // Most row groups have neither, and a column that is left out is null at no cost.
    if rows
        .iter()
        .any(|row| row.line.volume.is_some() || row.storage().is_some())
    {
        columns.add_storage();
    }
    if rows.iter().any(|row| row.cloud().is_some()) {
        columns.add_cloud_costs();
        columns.add_bill_origin();
    }
}

struct Columns<'a> {
    rows: &'a [SummaryRow<'a>],
    encoder: &'a mut RowGroupEncoder,
}

impl<'a> Columns<'a> {
    fn add_identity(&mut self, owner: &'a Owner, day: Day) {
        let source = Digest::of(&owner.source_uuid);
        let uuids = self.rows.iter().map(|row| Some(row.uuid(source, day)));
        self.encoder.unique_texts("uuid", uuids, |uuid, out| {
            let mut buffer = uuid::Uuid::encode_buffer();
            out.extend_from_slice(uuid.hyphenated().encode_lower(&mut buffer).as_bytes());
        });
        self.text("source_uuid", |_| Some(&owner.source_uuid));
        self.text("cluster_id", |_| Some(&owner.cluster_id));
        self.text("cluster_alias", |_| Some(&owner.cluster_alias));
        self.text("data_source", |row| Some(row.line.data_source.name()));
        self.date("usage_start", |_| Some(day));
        self.date("usage_end", |_| Some(day));
        self.text("namespace", |row| Some(&row.line.namespace));
        self.text("node", |row| row.line.node.as_ref());
        self.text("resource_id", |row| row.line.resource_id.as_ref());
        self.text("vm_name", |row| row.line.vm.as_ref());
        self.text("node_role", |row| Some(row.line.machine.as_ref()?.role.name()));
        self.text("node_architecture", |row| {
            row.line.machine.as_ref()?.architecture.as_ref()
        });
        let categories = self.rows.iter().map(|row| row.line.category);
        self.encoder.integers("cost_category_id", categories);
    }

    /// Adds the three label columns. This is where a line's layers are merged, once for all of its rows.
    fn add_labels(&mut self) {
        let mut texts = Texts::default();
        let mut json = Vec::new();
        let mut numbered: Vec<(&SummaryLine, u32)> = Vec::with_capacity(self.rows.len());
        for of_line in self.rows.chunk_by(|row, next| std::ptr::eq(row.line, next.line)) {
            let line = of_line[0].line;
            json.clear();
            match &line.labels {
                Some(labels) => labels.write_json(&mut json),
                None => json.extend_from_slice(b"{}"),
            }
            numbered.extend(std::iter::repeat_n((line, texts.intern(&json)), of_line.len()));
        }
        for (name, data_source) in [
            ("pod_labels", DataSource::Pod),
            ("volume_labels", DataSource::Storage),
        ] {
            let has_labels = |line: &SummaryLine| line.data_source == data_source && line.labels.is_some();
            let numbers = numbered
                .iter()
                .map(|&(line, number)| has_labels(line).then_some(number));
            self.encoder.numbered_texts(name, numbers, &texts);
        }
        let numbers = numbered.iter().map(|&(_, number)| Some(number));
        self.encoder.numbered_texts("all_labels", numbers, &texts);
    }

    fn add_pod_usage(&mut self) {
        self.double("pod_usage_cpu_core_hours", |row| Some(row.cpu()?.usage));
        self.double("pod_request_cpu_core_hours", |row| Some(row.cpu()?.request));
        self.double("pod_effective_usage_cpu_core_hours", |row| {
            Some(row.cpu()?.effective)
        });
        self.double("pod_limit_cpu_core_hours", |row| row.cpu()?.limit);
        self.double("pod_usage_memory_gigabyte_hours", |row| Some(row.memory()?.usage));
        self.double("pod_request_memory_gigabyte_hours", |row| {
            Some(row.memory()?.request)
        });
        self.double("pod_effective_usage_memory_gigabyte_hours", |row| {
            Some(row.memory()?.effective)
        });
        self.double("pod_limit_memory_gigabyte_hours", |row| row.memory()?.limit);
    }

    fn add_capacities(&mut self, of_cluster: Capacity) {
        self.double("node_capacity_cpu_cores", |row| Some(row.line.capacity?.cores));
        self.double("node_capacity_cpu_core_hours", |row| {
            Some(row.line.capacity?.core_hours)
        });
        self.double("node_capacity_memory_gigabytes", |row| {
            Some(row.line.capacity?.gibibytes)
        });
        self.double("node_capacity_memory_gigabyte_hours", |row| {
            Some(row.line.capacity?.gibibyte_hours)
        });
        // The cluster's capacity stands wherever a node's does.
        let cluster = |row: &SummaryRow| row.line.capacity.and(Some(of_cluster));
        self.double("cluster_capacity_cpu_core_hours", |row| {
            Some(cluster(row)?.core_hours)
        });
        self.double("cluster_capacity_memory_gigabyte_hours", |row| {
            Some(cluster(row)?.gibibyte_hours)
        });
    }

    fn add_storage(&mut self) {
        self.text("persistentvolumeclaim", |row| {
            Some(&row.line.volume.as_ref()?.claim)
        });
        self.text("persistentvolume", |row| Some(&row.line.volume.as_ref()?.name));
        self.text("storageclass", |row| {
            Some(&row.line.volume.as_ref()?.storage_class)
        });
        self.text("csi_volume_handle", |row| {
            row.line.volume.as_ref()?.csi_handle.as_ref()
        });
        self.double("persistentvolumeclaim_capacity_gigabyte", |row| {
            Some(row.storage()?.gibibytes)
        });
        self.double("persistentvolumeclaim_capacity_gigabyte_months", |row| {
            Some(row.storage()?.capacity_months)
        });
        self.double("volume_request_storage_gigabyte_months", |row| {
            Some(row.storage()?.request_months)
        });
        self.double("persistentvolumeclaim_usage_gigabyte_months", |row| {
            Some(row.storage()?.usage_months)
        });
    }

    fn add_cloud_costs(&mut self) {
        self.money("infrastructure_raw_cost", |row| Some(row.cloud()?.raw));
        self.money("infrastructure_project_raw_cost", |row| Some(row.cloud()?.raw));
        self.money("infrastructure_markup_cost", |row| Some(row.cloud()?.markup));
        self.money("infrastructure_project_markup_cost", |row| {
            Some(row.cloud()?.markup)
        });
        self.double("infrastructure_data_in_gigabytes", |row| {
            row.cloud()?.gigabytes_in
        });
        self.double("infrastructure_data_out_gigabytes", |row| {
            row.cloud()?.gigabytes_out
        });
    }

    fn add_costs(&mut self) {
        self.money("cost_model_cpu_cost", |row| {
            Some(row.charge?.cost_in(CostColumn::Cpu))
        });
        self.money("cost_model_memory_cost", |row| {
            Some(row.charge?.cost_in(CostColumn::Memory))
        });
        self.money("cost_model_volume_cost", |row| {
            Some(row.charge?.cost_in(CostColumn::Volume))
        });
        self.money("cost_model_gpu_cost", |row| {
            Some(row.charge?.cost_in(CostColumn::Gpu))
        });
        self.money("distributed_cost", |row| Some(row.charge?.distributed()));
        self.text("cost_model_rate_type", |row| row.charge?.rate_type_name());
        self.text("monthly_cost_type", |row| {
            Some(row.charge?.rate()?.monthly_type?.name())
        });
        self.text("raw_currency", |row| Some(&row.charge?.currency));
        let items = self.rows.iter().map(|row| Some(&row.charge?.rate()?.items[..]));
        self.encoder
            .written_texts("cost_model_rates", items, write_rate_items);
    }

    fn add_bill_origin(&mut self) {
        self.item_text("cloud_provider", |item| item.account.provider.name());
        self.text("cloud_account", |row| Some(row.origin()?.item.account.id()));
        self.made_text("cloud_source_uuid", |row| {
            Some(row.origin()?.source_uuid.to_string())
        });
        self.date("cloud_billing_month", |row| Some(row.origin()?.month.first_day()));
        self.text("cloud_matched_by", |row| Some(row.origin()?.rule.name()));
        self.item_text("cloud_sub_account", |item| &item.sub_account);
        self.item_text("cloud_sub_account_name", |item| &item.sub_account_name);
        self.item_text("cloud_resource_id", |item| &item.resource_id);
        self.item_text("cloud_resource_name", |item| &item.resource_name);
        self.item_text("cloud_service", |item| &item.service);
        self.item_text("cloud_service_id", |item| &item.service_id);
        self.item_text("cloud_product_family", |item| &item.product_family);
        self.item_text("cloud_sku", |item| &item.sku);
        self.item_text("cloud_sku_id", |item| &item.sku_id);
        self.item_text("cloud_region", |item| &item.region);
        self.item_text("cloud_availability_zone", |item| &item.zone);
        self.item_text("cloud_instance_type", |item| &item.instance_type);
        self.item_text("cloud_unit", |item| &item.unit);
        self.made_text("cloud_cost_categories", |row| {
            let pairs = &row.origin()?.item.cost_categories;
            (!pairs.is_empty()).then(|| tags_as_json(pairs))
        });
        self.money("cloud_usage_amount", |row| Some(row.origin()?.amounts.quantity));
        self.money("cloud_unblended_cost", |row| {
            Some(row.origin()?.amounts.unblended)
        });
        self.money("cloud_blended_cost", |row| Some(row.origin()?.amounts.blended));
        self.money("cloud_savings_plan_cost", |row| {
            Some(row.origin()?.amounts.savings_plan)
        });
        self.money("cloud_reservation_cost", |row| {
            Some(row.origin()?.amounts.reservation)
        });
        self.money("cloud_amortised_cost", |row| {
            Some(row.origin()?.amounts.amortised)
        });
        self.money("cloud_credit_amount", |row| Some(row.origin()?.amounts.credit));
        self.money("cloud_markup_percent", |row| Some(row.origin()?.markup_percent));
    }

    fn text<T: AsRef<str> + ?Sized + 'a>(
        &mut self,
        name: &str,
        value: impl Fn(&SummaryRow<'a>) -> Option<&'a T>,
    ) {
        let texts = self.rows.iter().map(|row| Some(value(row)?.as_ref()));
        self.encoder.texts(name, texts);
    }

    fn made_text(&mut self, name: &str, value: impl Fn(&SummaryRow) -> Option<String>) {
        self.encoder
            .written_texts(name, self.rows.iter().map(value), |text, out| {
                out.extend_from_slice(text.as_bytes());
            });
    }

    /// Adds a text of the billed item. One that the export lacks is null.
    fn item_text(&mut self, name: &str, value: impl Fn(&Item) -> &str) {
        self.text(name, |row| {
            let text = value(&row.origin()?.item);
            (!text.is_empty()).then_some(text)
        });
    }

    fn double(&mut self, name: &str, value: impl Fn(&SummaryRow) -> Option<f64>) {
        self.encoder.doubles(name, self.rows.iter().map(value));
    }

    fn money(&mut self, name: &str, value: impl Fn(&SummaryRow) -> Option<Money>) {
        self.encoder.amounts(name, self.rows.iter().map(value));
    }

    fn date(&mut self, name: &str, value: impl Fn(&SummaryRow) -> Option<Day>) {
        let days = self.rows.iter().map(|row| Some(value(row)?.since_epoch()));
        self.encoder.integers(name, days);
    }
}
