-- How many hours of each day have pod rows. Fewer than 24 on a past day is a gap.
SELECT source, CAST(interval_start AS date) AS usage_date, count(DISTINCT interval_start) AS hours
FROM openshift_pod_usage_line_items
GROUP BY 1, 2
ORDER BY 1, 2
