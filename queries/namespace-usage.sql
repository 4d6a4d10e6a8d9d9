-- Core-hours and GiB-hours of each namespace, by month.
SELECT year, month, namespace,
       sum(pod_usage_cpu_core_seconds) / 3600 AS used_core_hours,
       sum(pod_request_cpu_core_seconds) / 3600 AS requested_core_hours,
       sum(pod_usage_memory_byte_seconds) / 3600 / power(2, 30) AS used_gib_hours
FROM openshift_pod_usage_line_items_daily
GROUP BY year, month, namespace
ORDER BY year, month, used_core_hours DESC, namespace
