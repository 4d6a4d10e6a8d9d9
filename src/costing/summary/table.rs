//! The summary as rows of the lake's table, under Koku's column names.

use uuid::Uuid;

use super::{
    Billed, Capacity, Charge, CloudCost, DataSource, Line, Quantities, StorageUsage, Summary, Usage, Volume,
};
use crate::base::ids::Digest;
use crate::base::money::Money;
use crate::tables::ColumnType;
use crate::tables::values::Value;

pub use crate::tables::summary::NAME;

/// Whose summary it is.
pub struct Owner {
    pub source_uuid: String,
    pub cluster_id: String,
    pub cluster_alias: String,
}

/// A line's usage, or one of its charges.
pub struct Row<'a> {
    owner: &'a Owner,
    summary: &'a Summary,
    line: &'a Line,
    charge: Option<&'a Charge>,
    number: usize,
}

pub fn rows<'a>(owner: &'a Owner, summary: &'a Summary) -> Vec<Row<'a>> {
    let parts = summary.lines.iter().flat_map(|line| {
        line.usage
            .map(|_| None)
            .into_iter()
            .chain(line.charges.iter().map(Some))
            .map(move |charge| (line, charge))
    });
    parts
        .enumerate()
        .map(|(number, (line, charge))| Row {
            owner,
            summary,
            line,
            charge,
            number,
        })
        .collect()
}

pub struct Column {
    pub name: &'static str,
    pub kind: ColumnType,
    pub value: for<'a> fn(&Row<'a>) -> Value<'a>,
}

pub fn schema() -> Vec<(&'static str, ColumnType)> {
    COLUMNS.iter().map(|column| (column.name, column.kind)).collect()
}

macro_rules! columns {
    ($($name:literal: $kind:ident = $value:expr,)*) => {
        pub const COLUMNS: &[Column] = &[$(Column { name: $name, kind: ColumnType::$kind, value: $value }),*];
    };
}

columns! {
    "uuid": Text = |row| Value::Text(row.uuid().to_string().into()),
    "source_uuid": Text = |row| Value::text(Some(&row.owner.source_uuid)),
    "cluster_id": Text = |row| Value::text(Some(&row.owner.cluster_id)),
    "cluster_alias": Text = |row| Value::text(Some(&row.owner.cluster_alias)),
    "data_source": Text = |row| Value::text(Some(["Pod", "Storage", "GPU"][row.line.data_source as usize])),
    "usage_start": Date = |row| Value::Date(row.summary.day),
    "usage_end": Date = |row| Value::Date(row.summary.day),
    "namespace": Text = |row| Value::text(Some(&row.line.namespace)),
    "node": Text = |row| Value::text(row.line.node.as_deref()),
    "resource_id": Text = |row| Value::text(row.line.resource_id.as_deref()),
    "cost_category_id": Integer = |row| row.line.category.map_or(Value::Null, Value::Integer),
    "pod_labels": Text = |row| row.labels_of(DataSource::Pod),
    "volume_labels": Text = |row| row.labels_of(DataSource::Storage),
    "all_labels": Text = |row| Value::text(Some(row.line.labels.as_ref().map_or("{}", |labels| labels.json()))),
    "pod_usage_cpu_core_hours": Double = |row| row.pod(|cpu, _| Some(cpu.usage)),
    "pod_request_cpu_core_hours": Double = |row| row.pod(|cpu, _| Some(cpu.request)),
    "pod_effective_usage_cpu_core_hours": Double = |row| row.pod(|cpu, _| Some(cpu.effective)),
    "pod_limit_cpu_core_hours": Double = |row| row.pod(|cpu, _| cpu.limit),
    "pod_usage_memory_gigabyte_hours": Double = |row| row.pod(|_, memory| Some(memory.usage)),
    "pod_request_memory_gigabyte_hours": Double = |row| row.pod(|_, memory| Some(memory.request)),
    "pod_effective_usage_memory_gigabyte_hours": Double = |row| row.pod(|_, memory| Some(memory.effective)),
    "pod_limit_memory_gigabyte_hours": Double = |row| row.pod(|_, memory| memory.limit),
    "node_capacity_cpu_cores": Double = |row| row.capacity(|node, _| node.cores),
    "node_capacity_cpu_core_hours": Double = |row| row.capacity(|node, _| node.core_hours),
    "node_capacity_memory_gigabytes": Double = |row| row.capacity(|node, _| node.gibibytes),
    "node_capacity_memory_gigabyte_hours": Double = |row| row.capacity(|node, _| node.gibibyte_hours),
    "cluster_capacity_cpu_core_hours": Double = |row| row.capacity(|_, cluster| cluster.core_hours),
    "cluster_capacity_memory_gigabyte_hours": Double = |row| row.capacity(|_, cluster| cluster.gibibyte_hours),
    "persistentvolumeclaim": Text = |row| row.volume(|volume| Some(&volume.claim)),
    "persistentvolume": Text = |row| row.volume(|volume| Some(&volume.name)),
    "storageclass": Text = |row| row.volume(|volume| Some(&volume.storage_class)),
    "persistentvolumeclaim_capacity_gigabyte": Double = |row| row.storage(|storage| storage.gibibytes),
    "persistentvolumeclaim_capacity_gigabyte_months": Double = |row| row.storage(|storage| storage.capacity_months),
    "volume_request_storage_gigabyte_months": Double = |row| row.storage(|storage| storage.request_months),
    "persistentvolumeclaim_usage_gigabyte_months": Double = |row| row.storage(|storage| storage.usage_months),
    "infrastructure_raw_cost": Money = |row| row.cloud(|cloud| Some(Value::Money(cloud.raw))),
    "infrastructure_project_raw_cost": Money = |row| row.cloud(|cloud| Some(Value::Money(cloud.raw))),
    "infrastructure_markup_cost": Money = |row| row.cloud(|cloud| Some(Value::Money(cloud.markup))),
    "infrastructure_project_markup_cost": Money = |row| row.cloud(|cloud| Some(Value::Money(cloud.markup))),
    "infrastructure_data_in_gigabytes": Double = |row| row.cloud(|cloud| cloud.gigabytes_in.map(Value::Double)),
    "infrastructure_data_out_gigabytes": Double = |row| row.cloud(|cloud| cloud.gigabytes_out.map(Value::Double)),
    "cost_model_cpu_cost": Money = |row| row.cost(|charge| charge.cpu),
    "cost_model_memory_cost": Money = |row| row.cost(|charge| charge.memory),
    "cost_model_volume_cost": Money = |row| row.cost(|charge| charge.volume),
    "cost_model_gpu_cost": Money = |row| row.cost(|charge| charge.gpu),
    "distributed_cost": Money = |row| row.cost(|charge| charge.distributed),
    "cost_model_rate_type": Text = |row| Value::text(row.charge.and_then(|charge| charge.rate_type)),
    "monthly_cost_type": Text = |row| Value::text(row.charge.and_then(|charge| charge.monthly_type)),
    "raw_currency": Text = |row| Value::text(row.charge.map(|charge| &*charge.currency)),
    // Not in Koku's PostgreSQL table.
    "csi_volume_handle": Text = |row| row.volume(|volume| volume.csi_handle.as_deref()),
    "vm_name": Text = |row| Value::text(row.line.vm.as_deref()),
    "node_role": Text = |row| Value::text(row.line.machine.as_ref().map(|(role, _)| *role)),
    "node_architecture": Text = |row| Value::text(row.line.machine.as_ref().and_then(|(_, architecture)| architecture.as_deref())),
    // The bill's line that a cloud cost is a share of.
    "cloud_provider": Text = |row| row.billed(|it| Value::text(Some(it.item.account.provider.name()))),
    "cloud_account": Text = |row| row.billed(|it| Value::text(Some(it.item.account.id()))),
    "cloud_source_uuid": Text = |row| row.billed(|it| Value::Text(it.source_uuid.to_string().into())),
    "cloud_billing_month": Date = |row| row.billed(|it| Value::Date(it.month.first_day())),
    "cloud_matched_by": Text = |row| row.billed(|it| Value::text(Some(it.rule.name()))),
    "cloud_sub_account": Text = |row| row.billed(|it| it.text(|item| &item.sub_account)),
    "cloud_sub_account_name": Text = |row| row.billed(|it| it.text(|item| &item.sub_account_name)),
    "cloud_resource_id": Text = |row| row.billed(|it| it.text(|item| &item.resource_id)),
    "cloud_resource_name": Text = |row| row.billed(|it| it.text(|item| &item.resource_name)),
    "cloud_service": Text = |row| row.billed(|it| it.text(|item| &item.service)),
    "cloud_service_id": Text = |row| row.billed(|it| it.text(|item| &item.service_id)),
    "cloud_product_family": Text = |row| row.billed(|it| it.text(|item| &item.product_family)),
    "cloud_sku": Text = |row| row.billed(|it| it.text(|item| &item.sku)),
    "cloud_sku_id": Text = |row| row.billed(|it| it.text(|item| &item.sku_id)),
    "cloud_region": Text = |row| row.billed(|it| it.text(|item| &item.region)),
    "cloud_availability_zone": Text = |row| row.billed(|it| it.text(|item| &item.zone)),
    "cloud_instance_type": Text = |row| row.billed(|it| it.text(|item| &item.instance_type)),
    "cloud_unit": Text = |row| row.billed(|it| it.text(|item| &item.unit)),
    "cloud_cost_categories": Text = |row| row.billed(Billed::cost_categories),
    "cloud_usage_amount": Money = |row| row.billed(|it| Value::Money(it.amounts.quantity)),
    "cloud_unblended_cost": Money = |row| row.billed(|it| Value::Money(it.amounts.unblended)),
    "cloud_blended_cost": Money = |row| row.billed(|it| Value::Money(it.amounts.blended)),
    "cloud_savings_plan_cost": Money = |row| row.billed(|it| Value::Money(it.amounts.savings_plan)),
    "cloud_reservation_cost": Money = |row| row.billed(|it| Value::Money(it.amounts.reservation)),
    "cloud_amortised_cost": Money = |row| row.billed(|it| Value::Money(it.amounts.amortised)),
    "cloud_credit_amount": Money = |row| row.billed(|it| Value::Money(it.amounts.credit)),
    "cloud_markup_percent": Money = |row| row.billed(|it| Value::Money(it.markup_percent)),
}

impl<'a> Row<'a> {
    fn billed(&self, of: fn(&'a Billed) -> Value<'a>) -> Value<'a> {
        self.charge
            .and_then(|charge| charge.cloud.as_ref()?.billed.as_ref())
            .map_or(Value::Null, of)
    }

    fn uuid(&self) -> Uuid {
        let parts = [
            Digest::of(&self.owner.source_uuid).0,
            self.summary.day.since_epoch() as u128,
            self.number as u128,
        ];
        uuid::Builder::from_custom_bytes(
            Digest::of(parts.map(u128::to_le_bytes).as_flattened())
                .0
                .to_le_bytes(),
        )
        .into_uuid()
    }

    fn labels_of(&self, data_source: DataSource) -> Value<'a> {
        Value::text(
            self.line
                .labels
                .as_ref()
                .filter(|_| self.line.data_source == data_source)
                .map(|labels| labels.json()),
        )
    }

    /// Only the usage row has usage, so that any column can be summed over all rows.
    fn usage(&self) -> Option<&'a Usage> {
        self.line.usage.as_ref().filter(|_| self.charge.is_none())
    }

    fn pod(&self, of: fn(&Quantities, &Quantities) -> Option<f64>) -> Value<'a> {
        let Some(Usage::Pod { cpu, memory }) = self.usage() else {
            return Value::Null;
        };
        of(cpu, memory).map_or(Value::Null, Value::Double)
    }

    fn storage(&self, of: fn(&StorageUsage) -> f64) -> Value<'a> {
        if let Some(Usage::Storage(storage)) = self.usage() {
            Value::Double(of(storage))
        } else {
            Value::Null
        }
    }

    fn capacity(&self, of: fn(&Capacity, &Capacity) -> f64) -> Value<'a> {
        self.line.capacity.as_ref().map_or(Value::Null, |node| {
            Value::Double(of(node, &self.summary.cluster_capacity))
        })
    }

    fn volume(&self, of: fn(&'a Volume) -> Option<&'a str>) -> Value<'a> {
        Value::text(self.line.volume.as_ref().and_then(of))
    }

    fn cost(&self, of: fn(&Charge) -> Money) -> Value<'a> {
        self.charge.map(of).map_or(Value::Null, Value::Money)
    }

    fn cloud(&self, of: fn(&CloudCost) -> Option<Value<'a>>) -> Value<'a> {
        self.charge
            .and_then(|charge| charge.cloud.as_deref())
            .and_then(of)
            .unwrap_or(Value::Null)
    }
}
