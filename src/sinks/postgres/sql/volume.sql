-- Each claim's storage for the cluster and each project.
-- $1 is the source and $2 the day.

DELETE FROM reporting_ocp_volume_summary_p WHERE usage_start = $2 AND source_uuid = $1;
INSERT INTO reporting_ocp_volume_summary_p (
    id,
    source_uuid, usage_start, usage_end, cluster_id, cluster_alias,
    cost_model_rate_type, raw_currency, persistentvolumeclaim, storageclass,
    persistentvolumeclaim_capacity_gigabyte_months, volume_request_storage_gigabyte_months,
    persistentvolumeclaim_usage_gigabyte_months,
    resource_ids, resource_count, data_source,
    infrastructure_raw_cost, infrastructure_markup_cost, cost_model_cpu_cost, cost_model_memory_cost,
    cost_model_volume_cost, cost_model_gpu_cost, distributed_cost)
SELECT
    ocp_usage_id(ROW($1, $2, cost_model_rate_type, raw_currency, persistentvolumeclaim, storageclass)::text),
    $1, $2, $2, max(cluster_id), max(cluster_alias),
    cost_model_rate_type, raw_currency, persistentvolumeclaim, storageclass,
    sum(persistentvolumeclaim_capacity_gigabyte_months), sum(volume_request_storage_gigabyte_months),
    sum(persistentvolumeclaim_usage_gigabyte_months),
    array_agg(DISTINCT resource_id), count(DISTINCT resource_id), max(data_source),
    sum(infrastructure_raw_cost), sum(infrastructure_markup_cost), sum(cost_model_cpu_cost),
    sum(cost_model_memory_cost), sum(cost_model_volume_cost), sum(cost_model_gpu_cost), sum(distributed_cost)
FROM staged
WHERE data_source = 'Storage' AND persistentvolumeclaim IS NOT NULL
GROUP BY cost_model_rate_type, raw_currency, persistentvolumeclaim, storageclass;

-- A category belongs to a namespace, so only this table has it.
DELETE FROM reporting_ocp_volume_summary_by_project_p WHERE usage_start = $2 AND source_uuid = $1;
INSERT INTO reporting_ocp_volume_summary_by_project_p (
    id,
    source_uuid, usage_start, usage_end, cluster_id, cluster_alias,
    cost_model_rate_type, raw_currency, persistentvolumeclaim, storageclass, namespace,
    persistentvolumeclaim_capacity_gigabyte_months, volume_request_storage_gigabyte_months,
    persistentvolumeclaim_usage_gigabyte_months,
    resource_ids, resource_count, data_source,
    infrastructure_raw_cost, infrastructure_markup_cost, cost_model_cpu_cost, cost_model_memory_cost,
    cost_model_volume_cost, cost_model_gpu_cost, distributed_cost,
    cost_category_id)
SELECT
    ocp_usage_id(ROW($1, $2, cost_model_rate_type, raw_currency, persistentvolumeclaim, storageclass,
        namespace)::text),
    $1, $2, $2, max(cluster_id), max(cluster_alias),
    cost_model_rate_type, raw_currency, persistentvolumeclaim, storageclass, namespace,
    sum(persistentvolumeclaim_capacity_gigabyte_months), sum(volume_request_storage_gigabyte_months),
    sum(persistentvolumeclaim_usage_gigabyte_months),
    array_agg(DISTINCT resource_id), count(DISTINCT resource_id), max(data_source),
    sum(infrastructure_raw_cost), sum(infrastructure_markup_cost), sum(cost_model_cpu_cost),
    sum(cost_model_memory_cost), sum(cost_model_volume_cost), sum(cost_model_gpu_cost), sum(distributed_cost),
    max(cost_category_id)
FROM staged
WHERE data_source = 'Storage' AND persistentvolumeclaim IS NOT NULL
GROUP BY cost_model_rate_type, raw_currency, persistentvolumeclaim, storageclass, namespace;
