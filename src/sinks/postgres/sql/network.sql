-- Data transfer for the cluster, each node and each project, with a row for each direction.
-- $1 is the source and $2 the day.

DELETE FROM reporting_ocp_network_summary_p WHERE usage_start = $2 AND source_uuid = $1;
INSERT INTO reporting_ocp_network_summary_p (
    id,
    source_uuid, usage_start, usage_end, cluster_id, cluster_alias,
    cost_model_rate_type, raw_currency,
    infrastructure_data_in_gigabytes, infrastructure_data_out_gigabytes,
    resource_ids, resource_count, data_source,
    infrastructure_raw_cost, infrastructure_markup_cost, cost_model_cpu_cost, cost_model_memory_cost,
    cost_model_volume_cost, cost_model_gpu_cost, distributed_cost)
SELECT
    ocp_usage_id(ROW($1, $2, cost_model_rate_type, raw_currency,
        infrastructure_data_in_gigabytes IS NULL)::text),
    $1, $2, $2, max(cluster_id), max(cluster_alias),
    cost_model_rate_type, raw_currency,
    coalesce(sum(infrastructure_data_in_gigabytes), 0), coalesce(sum(infrastructure_data_out_gigabytes), 0),
    array_agg(DISTINCT resource_id), count(DISTINCT resource_id), max(data_source),
    sum(infrastructure_raw_cost), sum(infrastructure_markup_cost), sum(cost_model_cpu_cost),
    sum(cost_model_memory_cost), sum(cost_model_volume_cost), sum(cost_model_gpu_cost), sum(distributed_cost)
FROM staged
WHERE data_source = 'Pod' AND namespace = 'Network unattributed'
    AND coalesce(infrastructure_data_in_gigabytes, infrastructure_data_out_gigabytes) IS NOT NULL
GROUP BY cost_model_rate_type, raw_currency, infrastructure_data_in_gigabytes IS NULL;

DELETE FROM reporting_ocp_network_summary_by_node_p WHERE usage_start = $2 AND source_uuid = $1;
INSERT INTO reporting_ocp_network_summary_by_node_p (
    id,
    source_uuid, usage_start, usage_end, cluster_id, cluster_alias,
    cost_model_rate_type, raw_currency, node,
    infrastructure_data_in_gigabytes, infrastructure_data_out_gigabytes,
    resource_ids, resource_count, data_source,
    infrastructure_raw_cost, infrastructure_markup_cost, cost_model_cpu_cost, cost_model_memory_cost,
    cost_model_volume_cost, cost_model_gpu_cost, distributed_cost)
SELECT
    ocp_usage_id(ROW($1, $2, cost_model_rate_type, raw_currency, infrastructure_data_in_gigabytes IS NULL,
        node)::text),
    $1, $2, $2, max(cluster_id), max(cluster_alias),
    cost_model_rate_type, raw_currency, node,
    coalesce(sum(infrastructure_data_in_gigabytes), 0), coalesce(sum(infrastructure_data_out_gigabytes), 0),
    array_agg(DISTINCT resource_id), count(DISTINCT resource_id), max(data_source),
    sum(infrastructure_raw_cost), sum(infrastructure_markup_cost), sum(cost_model_cpu_cost),
    sum(cost_model_memory_cost), sum(cost_model_volume_cost), sum(cost_model_gpu_cost), sum(distributed_cost)
FROM staged
WHERE data_source = 'Pod' AND namespace = 'Network unattributed'
    AND coalesce(infrastructure_data_in_gigabytes, infrastructure_data_out_gigabytes) IS NOT NULL
GROUP BY cost_model_rate_type, raw_currency, infrastructure_data_in_gigabytes IS NULL, node;

-- A category belongs to a namespace, so only this table has it.
DELETE FROM reporting_ocp_network_summary_by_project_p WHERE usage_start = $2 AND source_uuid = $1;
INSERT INTO reporting_ocp_network_summary_by_project_p (
    id,
    source_uuid, usage_start, usage_end, cluster_id, cluster_alias,
    cost_model_rate_type, raw_currency, namespace,
    infrastructure_data_in_gigabytes, infrastructure_data_out_gigabytes,
    resource_ids, resource_count, data_source,
    infrastructure_raw_cost, infrastructure_markup_cost, cost_model_cpu_cost, cost_model_memory_cost,
    cost_model_volume_cost, cost_model_gpu_cost, distributed_cost,
    cost_category_id)
SELECT
    ocp_usage_id(ROW($1, $2, cost_model_rate_type, raw_currency, infrastructure_data_in_gigabytes IS NULL,
        namespace)::text),
    $1, $2, $2, max(cluster_id), max(cluster_alias),
    cost_model_rate_type, raw_currency, namespace,
    coalesce(sum(infrastructure_data_in_gigabytes), 0), coalesce(sum(infrastructure_data_out_gigabytes), 0),
    array_agg(DISTINCT resource_id), count(DISTINCT resource_id), max(data_source),
    sum(infrastructure_raw_cost), sum(infrastructure_markup_cost), sum(cost_model_cpu_cost),
    sum(cost_model_memory_cost), sum(cost_model_volume_cost), sum(cost_model_gpu_cost), sum(distributed_cost),
    max(cost_category_id)
FROM staged
WHERE data_source = 'Pod' AND namespace = 'Network unattributed'
    AND coalesce(infrastructure_data_in_gigabytes, infrastructure_data_out_gigabytes) IS NOT NULL
GROUP BY cost_model_rate_type, raw_currency, infrastructure_data_in_gigabytes IS NULL, namespace;
