-- What each namespace costs a day: by the cost model, from cloud bills, and its share of the overhead.
SELECT usage_start, namespace, raw_currency,
       sum(coalesce(cost_model_cpu_cost, 0) + coalesce(cost_model_memory_cost, 0)
           + coalesce(cost_model_volume_cost, 0) + coalesce(cost_model_gpu_cost, 0)) AS model_cost,
       sum(coalesce(infrastructure_raw_cost, 0) + coalesce(infrastructure_markup_cost, 0)) AS cloud_cost,
       sum(coalesce(distributed_cost, 0)) AS distributed_cost
FROM reporting_ocpusagelineitem_daily_summary
WHERE raw_currency IS NOT NULL
GROUP BY usage_start, namespace, raw_currency
ORDER BY usage_start, namespace
