-- Core-hours by the pods' `app` label. For DuckDB, write json_extract_string.
SELECT coalesce(json_extract_scalar(pod_labels, '$.app'), '(none)') AS app,
       sum(pod_usage_cpu_core_seconds) / 3600 AS used_core_hours
FROM openshift_pod_usage_line_items_daily
GROUP BY 1
ORDER BY used_core_hours DESC, app
