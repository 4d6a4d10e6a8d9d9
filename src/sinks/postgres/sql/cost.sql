-- Cost for the cluster, each node and each project.
-- $1 is the source and $2 the day.

DELETE FROM reporting_ocp_cost_summary_p WHERE usage_start = $2 AND source_uuid = $1;
INSERT INTO reporting_ocp_cost_summary_p (
    id,
    source_uuid, usage_start, usage_end, cluster_id, cluster_alias,
    cost_model_rate_type, raw_currency,
    infrastructure_raw_cost, infrastructure_markup_cost, cost_model_cpu_cost, cost_model_memory_cost,
    cost_model_volume_cost, cost_model_gpu_cost, distributed_cost)
SELECT
    ocp_usage_id(ROW($1, $2, cost_model_rate_type, raw_currency)::text),
    $1, $2, $2, max(cluster_id), max(cluster_alias),
    cost_model_rate_type, raw_currency,
    sum(infrastructure_raw_cost), sum(infrastructure_markup_cost), sum(cost_model_cpu_cost),
    sum(cost_model_memory_cost), sum(cost_model_volume_cost), sum(cost_model_gpu_cost), sum(distributed_cost)
FROM node_totals
GROUP BY cost_model_rate_type, raw_currency;

DELETE FROM reporting_ocp_cost_summary_by_node_p WHERE usage_start = $2 AND source_uuid = $1;
INSERT INTO reporting_ocp_cost_summary_by_node_p (
    id,
    source_uuid, usage_start, usage_end, cluster_id, cluster_alias,
    cost_model_rate_type, raw_currency, node,
    infrastructure_raw_cost, infrastructure_markup_cost, cost_model_cpu_cost, cost_model_memory_cost,
    cost_model_volume_cost, cost_model_gpu_cost, distributed_cost)
SELECT
    ocp_usage_id(ROW($1, $2, cost_model_rate_type, raw_currency, node)::text),
    $1, $2, $2, max(cluster_id), max(cluster_alias),
    cost_model_rate_type, raw_currency, node,
    sum(infrastructure_raw_cost), sum(infrastructure_markup_cost), sum(cost_model_cpu_cost),
    sum(cost_model_memory_cost), sum(cost_model_volume_cost), sum(cost_model_gpu_cost), sum(distributed_cost)
FROM node_totals
GROUP BY cost_model_rate_type, raw_currency, node;

-- A category belongs to a namespace, so only this table has it.
DELETE FROM reporting_ocp_cost_summary_by_project_p WHERE usage_start = $2 AND source_uuid = $1;
INSERT INTO reporting_ocp_cost_summary_by_project_p (
    id,
    source_uuid, usage_start, usage_end, cluster_id, cluster_alias,
    cost_model_rate_type, raw_currency, namespace,
    infrastructure_raw_cost, infrastructure_markup_cost, cost_model_cpu_cost, cost_model_memory_cost,
    cost_model_volume_cost, cost_model_gpu_cost, distributed_cost,
    cost_category_id)
SELECT
    ocp_usage_id(ROW($1, $2, cost_model_rate_type, raw_currency, namespace)::text),
    $1, $2, $2, max(cluster_id), max(cluster_alias),
    cost_model_rate_type, raw_currency, namespace,
    sum(infrastructure_raw_cost), sum(infrastructure_markup_cost), sum(cost_model_cpu_cost),
    sum(cost_model_memory_cost), sum(cost_model_volume_cost), sum(cost_model_gpu_cost), sum(distributed_cost),
    max(cost_category_id)
FROM project_totals
GROUP BY cost_model_rate_type, raw_currency, namespace;
