-- The staged rows, summed by node and by project. The tables of cost and of pods are made from these.
-- A GPU without a price is in its own table only.

-- The planner expects far too many groups, and would sort every row. So would DISTINCT in an aggregate.
SET LOCAL enable_sort TO off;

CREATE TEMP TABLE node_totals ON COMMIT DROP AS
SELECT cost_model_rate_type, raw_currency, node, resource_id,
    data_source = 'Pod' AND namespace NOT IN (
        'Worker unallocated', 'Platform unallocated', 'Network unattributed', 'Storage unattributed') AS is_workload,
    max(cluster_id) AS cluster_id,
    max(cluster_alias) AS cluster_alias,
    max(cluster_capacity_cpu_core_hours) AS cluster_capacity_cpu_core_hours,
    max(cluster_capacity_memory_gigabyte_hours) AS cluster_capacity_memory_gigabyte_hours,
    max(node_capacity_cpu_cores) AS node_capacity_cpu_cores,
    max(node_capacity_cpu_core_hours) AS node_capacity_cpu_core_hours,
    max(node_capacity_memory_gigabytes) AS node_capacity_memory_gigabytes,
    max(node_capacity_memory_gigabyte_hours) AS node_capacity_memory_gigabyte_hours,
    sum(pod_usage_cpu_core_hours) AS pod_usage_cpu_core_hours,
    sum(pod_request_cpu_core_hours) AS pod_request_cpu_core_hours,
    sum(pod_effective_usage_cpu_core_hours) AS pod_effective_usage_cpu_core_hours,
    sum(pod_limit_cpu_core_hours) AS pod_limit_cpu_core_hours,
    sum(pod_usage_memory_gigabyte_hours) AS pod_usage_memory_gigabyte_hours,
    sum(pod_request_memory_gigabyte_hours) AS pod_request_memory_gigabyte_hours,
    sum(pod_effective_usage_memory_gigabyte_hours) AS pod_effective_usage_memory_gigabyte_hours,
    sum(pod_limit_memory_gigabyte_hours) AS pod_limit_memory_gigabyte_hours,
    sum(infrastructure_raw_cost) AS infrastructure_raw_cost,
    sum(infrastructure_markup_cost) AS infrastructure_markup_cost,
    sum(cost_model_cpu_cost) AS cost_model_cpu_cost,
    sum(cost_model_memory_cost) AS cost_model_memory_cost,
    sum(cost_model_volume_cost) AS cost_model_volume_cost,
    sum(cost_model_gpu_cost) AS cost_model_gpu_cost,
    sum(distributed_cost) AS distributed_cost
FROM staged
WHERE data_source <> 'GPU' OR raw_currency IS NOT NULL
GROUP BY cost_model_rate_type, raw_currency, is_workload, node, resource_id;

CREATE TEMP TABLE project_totals ON COMMIT DROP AS
SELECT cost_model_rate_type, raw_currency, namespace, array_agg(resource_id) AS repeated_resource_ids,
    data_source = 'Pod' AND namespace NOT IN (
        'Worker unallocated', 'Platform unallocated', 'Network unattributed', 'Storage unattributed') AS is_workload,
    max(cluster_id) AS cluster_id,
    max(cluster_alias) AS cluster_alias,
    max(cluster_capacity_cpu_core_hours) AS cluster_capacity_cpu_core_hours,
    max(cluster_capacity_memory_gigabyte_hours) AS cluster_capacity_memory_gigabyte_hours,
    max(cost_category_id) AS cost_category_id,
    sum(pod_usage_cpu_core_hours) AS pod_usage_cpu_core_hours,
    sum(pod_request_cpu_core_hours) AS pod_request_cpu_core_hours,
    sum(pod_effective_usage_cpu_core_hours) AS pod_effective_usage_cpu_core_hours,
    sum(pod_limit_cpu_core_hours) AS pod_limit_cpu_core_hours,
    sum(pod_usage_memory_gigabyte_hours) AS pod_usage_memory_gigabyte_hours,
    sum(pod_request_memory_gigabyte_hours) AS pod_request_memory_gigabyte_hours,
    sum(pod_effective_usage_memory_gigabyte_hours) AS pod_effective_usage_memory_gigabyte_hours,
    sum(pod_limit_memory_gigabyte_hours) AS pod_limit_memory_gigabyte_hours,
    sum(infrastructure_raw_cost) AS infrastructure_raw_cost,
    sum(infrastructure_markup_cost) AS infrastructure_markup_cost,
    sum(cost_model_cpu_cost) AS cost_model_cpu_cost,
    sum(cost_model_memory_cost) AS cost_model_memory_cost,
    sum(cost_model_volume_cost) AS cost_model_volume_cost,
    sum(cost_model_gpu_cost) AS cost_model_gpu_cost,
    sum(distributed_cost) AS distributed_cost
FROM staged
WHERE data_source <> 'GPU' OR raw_currency IS NOT NULL
GROUP BY cost_model_rate_type, raw_currency, is_workload, namespace;

SET LOCAL enable_sort TO DEFAULT;
