-- The workloads' CPU and memory for the cluster, each node and each project.
-- $1 is the source and $2 the day.

DELETE FROM reporting_ocp_pod_summary_p WHERE usage_start = $2 AND source_uuid = $1;
INSERT INTO reporting_ocp_pod_summary_p (
    id,
    source_uuid, usage_start, usage_end, cluster_id, cluster_alias,
    cost_model_rate_type, raw_currency,
    pod_usage_cpu_core_hours, pod_request_cpu_core_hours, pod_effective_usage_cpu_core_hours,
    pod_limit_cpu_core_hours, pod_usage_memory_gigabyte_hours, pod_request_memory_gigabyte_hours,
    pod_effective_usage_memory_gigabyte_hours, pod_limit_memory_gigabyte_hours,
    cluster_capacity_cpu_core_hours, cluster_capacity_memory_gigabyte_hours,
    resource_ids, resource_count, data_source,
    infrastructure_raw_cost, infrastructure_markup_cost, cost_model_cpu_cost, cost_model_memory_cost,
    cost_model_volume_cost, cost_model_gpu_cost, distributed_cost)
SELECT
    ocp_usage_id(ROW($1, $2, cost_model_rate_type, raw_currency)::text),
    $1, $2, $2, max(cluster_id), max(cluster_alias),
    cost_model_rate_type, raw_currency,
    sum(pod_usage_cpu_core_hours), sum(pod_request_cpu_core_hours), sum(pod_effective_usage_cpu_core_hours),
    sum(pod_limit_cpu_core_hours), sum(pod_usage_memory_gigabyte_hours),
    sum(pod_request_memory_gigabyte_hours), sum(pod_effective_usage_memory_gigabyte_hours),
    sum(pod_limit_memory_gigabyte_hours),
    max(cluster_capacity_cpu_core_hours), max(cluster_capacity_memory_gigabyte_hours),
    array_agg(DISTINCT resource_id), count(DISTINCT resource_id), 'Pod',
    sum(infrastructure_raw_cost), sum(infrastructure_markup_cost), sum(cost_model_cpu_cost),
    sum(cost_model_memory_cost), sum(cost_model_volume_cost), sum(cost_model_gpu_cost), sum(distributed_cost)
FROM node_totals WHERE is_workload
GROUP BY cost_model_rate_type, raw_currency;

DELETE FROM reporting_ocp_pod_summary_by_node_p WHERE usage_start = $2 AND source_uuid = $1;
INSERT INTO reporting_ocp_pod_summary_by_node_p (
    id,
    source_uuid, usage_start, usage_end, cluster_id, cluster_alias,
    cost_model_rate_type, raw_currency, node,
    pod_usage_cpu_core_hours, pod_request_cpu_core_hours, pod_effective_usage_cpu_core_hours,
    pod_limit_cpu_core_hours, pod_usage_memory_gigabyte_hours, pod_request_memory_gigabyte_hours,
    pod_effective_usage_memory_gigabyte_hours, pod_limit_memory_gigabyte_hours,
    cluster_capacity_cpu_core_hours, cluster_capacity_memory_gigabyte_hours,
    resource_ids, resource_count, data_source,
    infrastructure_raw_cost, infrastructure_markup_cost, cost_model_cpu_cost, cost_model_memory_cost,
    cost_model_volume_cost, cost_model_gpu_cost, distributed_cost,
    node_capacity_cpu_cores, node_capacity_cpu_core_hours, node_capacity_memory_gigabytes,
    node_capacity_memory_gigabyte_hours)
SELECT
    ocp_usage_id(ROW($1, $2, cost_model_rate_type, raw_currency, node)::text),
    $1, $2, $2, max(cluster_id), max(cluster_alias),
    cost_model_rate_type, raw_currency, node,
    sum(pod_usage_cpu_core_hours), sum(pod_request_cpu_core_hours), sum(pod_effective_usage_cpu_core_hours),
    sum(pod_limit_cpu_core_hours), sum(pod_usage_memory_gigabyte_hours),
    sum(pod_request_memory_gigabyte_hours), sum(pod_effective_usage_memory_gigabyte_hours),
    sum(pod_limit_memory_gigabyte_hours),
    max(cluster_capacity_cpu_core_hours), max(cluster_capacity_memory_gigabyte_hours),
    array_agg(DISTINCT resource_id), count(DISTINCT resource_id), 'Pod',
    sum(infrastructure_raw_cost), sum(infrastructure_markup_cost), sum(cost_model_cpu_cost),
    sum(cost_model_memory_cost), sum(cost_model_volume_cost), sum(cost_model_gpu_cost), sum(distributed_cost),
    max(node_capacity_cpu_cores), max(node_capacity_cpu_core_hours), max(node_capacity_memory_gigabytes),
    max(node_capacity_memory_gigabyte_hours)
FROM node_totals WHERE is_workload
GROUP BY cost_model_rate_type, raw_currency, node;

-- A category belongs to a namespace, so only this table has it.
DELETE FROM reporting_ocp_pod_summary_by_project_p WHERE usage_start = $2 AND source_uuid = $1;
INSERT INTO reporting_ocp_pod_summary_by_project_p (
    id,
    source_uuid, usage_start, usage_end, cluster_id, cluster_alias,
    cost_model_rate_type, raw_currency, namespace,
    pod_usage_cpu_core_hours, pod_request_cpu_core_hours, pod_effective_usage_cpu_core_hours,
    pod_limit_cpu_core_hours, pod_usage_memory_gigabyte_hours, pod_request_memory_gigabyte_hours,
    pod_effective_usage_memory_gigabyte_hours, pod_limit_memory_gigabyte_hours,
    cluster_capacity_cpu_core_hours, cluster_capacity_memory_gigabyte_hours,
    resource_ids, resource_count, data_source,
    infrastructure_raw_cost, infrastructure_markup_cost, cost_model_cpu_cost, cost_model_memory_cost,
    cost_model_volume_cost, cost_model_gpu_cost, distributed_cost,
    cost_category_id)
SELECT
    ocp_usage_id(ROW($1, $2, cost_model_rate_type, raw_currency, namespace)::text),
    $1, $2, $2, cluster_id, cluster_alias,
    cost_model_rate_type, raw_currency, namespace,
    pod_usage_cpu_core_hours, pod_request_cpu_core_hours, pod_effective_usage_cpu_core_hours,
    pod_limit_cpu_core_hours, pod_usage_memory_gigabyte_hours, pod_request_memory_gigabyte_hours,
    pod_effective_usage_memory_gigabyte_hours, pod_limit_memory_gigabyte_hours,
    cluster_capacity_cpu_core_hours, cluster_capacity_memory_gigabyte_hours,
    resource_ids, resource_count, 'Pod',
    infrastructure_raw_cost, infrastructure_markup_cost, cost_model_cpu_cost, cost_model_memory_cost,
    cost_model_volume_cost, cost_model_gpu_cost, distributed_cost,
    cost_category_id
FROM project_totals, LATERAL (
    SELECT array_agg(DISTINCT id) AS resource_ids, count(DISTINCT id) AS resource_count FROM unnest(repeated_resource_ids) id
) resources
WHERE is_workload;
