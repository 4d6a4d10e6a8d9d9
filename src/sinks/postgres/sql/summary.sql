-- The daily summary, in the columns that Koku's table has. A GPU without a price is in its own table only.
-- $1 is the source and $2 the day.

DELETE FROM reporting_ocpusagelineitem_daily_summary WHERE usage_start = $2 AND source_uuid = $1;
INSERT INTO reporting_ocpusagelineitem_daily_summary (
    report_period_id,
    uuid, source_uuid, cluster_id, cluster_alias, data_source, usage_start, usage_end, namespace, node,
    resource_id, cost_category_id, pod_labels, volume_labels, all_labels, pod_usage_cpu_core_hours,
    pod_request_cpu_core_hours, pod_effective_usage_cpu_core_hours, pod_limit_cpu_core_hours,
    pod_usage_memory_gigabyte_hours, pod_request_memory_gigabyte_hours,
    pod_effective_usage_memory_gigabyte_hours, pod_limit_memory_gigabyte_hours, node_capacity_cpu_cores,
    node_capacity_cpu_core_hours, node_capacity_memory_gigabytes, node_capacity_memory_gigabyte_hours,
    cluster_capacity_cpu_core_hours, cluster_capacity_memory_gigabyte_hours, persistentvolumeclaim,
    persistentvolume, storageclass, persistentvolumeclaim_capacity_gigabyte,
    persistentvolumeclaim_capacity_gigabyte_months, volume_request_storage_gigabyte_months,
    persistentvolumeclaim_usage_gigabyte_months, infrastructure_raw_cost, infrastructure_project_raw_cost,
    infrastructure_markup_cost, infrastructure_project_markup_cost, infrastructure_data_in_gigabytes,
    infrastructure_data_out_gigabytes, cost_model_cpu_cost, cost_model_memory_cost, cost_model_volume_cost,
    cost_model_gpu_cost, distributed_cost, cost_model_rate_type, monthly_cost_type, raw_currency)
SELECT
    (TABLE period),
    uuid, source_uuid, cluster_id, cluster_alias, data_source, usage_start, usage_end, namespace, node,
    resource_id, cost_category_id, pod_labels, volume_labels, all_labels, pod_usage_cpu_core_hours,
    pod_request_cpu_core_hours, pod_effective_usage_cpu_core_hours, pod_limit_cpu_core_hours,
    pod_usage_memory_gigabyte_hours, pod_request_memory_gigabyte_hours,
    pod_effective_usage_memory_gigabyte_hours, pod_limit_memory_gigabyte_hours, node_capacity_cpu_cores,
    node_capacity_cpu_core_hours, node_capacity_memory_gigabytes, node_capacity_memory_gigabyte_hours,
    cluster_capacity_cpu_core_hours, cluster_capacity_memory_gigabyte_hours, persistentvolumeclaim,
    persistentvolume, storageclass, persistentvolumeclaim_capacity_gigabyte,
    persistentvolumeclaim_capacity_gigabyte_months, volume_request_storage_gigabyte_months,
    persistentvolumeclaim_usage_gigabyte_months, infrastructure_raw_cost, infrastructure_project_raw_cost,
    infrastructure_markup_cost, infrastructure_project_markup_cost, infrastructure_data_in_gigabytes,
    infrastructure_data_out_gigabytes, cost_model_cpu_cost, cost_model_memory_cost, cost_model_volume_cost,
    cost_model_gpu_cost, distributed_cost, cost_model_rate_type, monthly_cost_type, raw_currency
FROM staged
WHERE data_source <> 'GPU' OR raw_currency IS NOT NULL;
