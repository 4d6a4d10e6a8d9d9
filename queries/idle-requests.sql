-- The pods that leave the most requested CPU unused, counted hour by hour.
SELECT namespace, pod,
       sum(greatest(pod_request_cpu_core_seconds - pod_usage_cpu_core_seconds, 0)) / 3600 AS idle_core_hours
FROM openshift_pod_usage_line_items
GROUP BY source, namespace, pod
ORDER BY idle_core_hours DESC, namespace, pod
LIMIT 20
