-- The labels of the month, by namespace and node, and their values for the organisation.
-- $1 is the source, $3 the start of the month, $4 the day's bit and $5 the organisation's lock.

-- Each label whose bit for the day changes, with its new bits. Usage rows are those without a currency.
CREATE TEMP TABLE flipped ON COMMIT DROP AS
SELECT known.ctid AS place, is_volume, namespace, node, key, value, coalesce(known.days, 0) # $4 AS days
FROM (
    SELECT DISTINCT data_source = 'Storage' AS is_volume, namespace COLLATE "C", coalesce(node, '') COLLATE "C" AS node,
        key COLLATE "C", value COLLATE "C", true AS is_seen
    FROM staged, jsonb_each_text(all_labels)
    WHERE raw_currency IS NULL AND data_source <> 'GPU'
) today
FULL JOIN (SELECT ctid, * FROM ocp_usage_label_days WHERE report_period_id = (TABLE period)) known
    USING (is_volume, namespace, node, key, value)
WHERE (today.is_seen IS NOT NULL) <> (coalesce(known.days, 0) & $4 <> 0);
ANALYZE flipped;

DELETE FROM ocp_usage_label_days WHERE ctid IN (SELECT place FROM flipped WHERE days = 0);
UPDATE ocp_usage_label_days known SET days = flipped.days FROM flipped WHERE known.ctid = flipped.place AND flipped.days <> 0;
INSERT INTO ocp_usage_label_days
SELECT (TABLE period), is_volume, namespace, node, key, value, days FROM flipped WHERE place IS NULL;

-- Only a label that is new to the month, or gone from it, changes the summaries.
CREATE TEMP TABLE label_groups ON COMMIT DROP AS
SELECT ocp_usage_id(ROW($1, $3, key, namespace, node)::text) AS uuid, key,
    array_agg(value ORDER BY value) FILTER (WHERE value IS NOT NULL) AS label_values,
    (TABLE period) AS report_period_id, namespace, nullif(node, '') AS node, is_volume
FROM (SELECT DISTINCT is_volume, namespace, node, key FROM flipped WHERE place IS NULL OR days = 0) touched
LEFT JOIN (SELECT * FROM ocp_usage_label_days WHERE report_period_id = (TABLE period)) known USING (is_volume, namespace, node, key)
GROUP BY is_volume, key, namespace, node;

DELETE FROM reporting_ocpusagepodlabel_summary WHERE uuid IN (SELECT uuid FROM label_groups WHERE NOT is_volume);
DELETE FROM reporting_ocpstoragevolumelabel_summary WHERE uuid IN (SELECT uuid FROM label_groups WHERE is_volume);
INSERT INTO reporting_ocpusagepodlabel_summary
SELECT uuid, key, label_values, report_period_id, namespace, node FROM label_groups WHERE NOT is_volume AND label_values IS NOT NULL;
INSERT INTO reporting_ocpstoragevolumelabel_summary
SELECT uuid, key, label_values, report_period_id, namespace, node FROM label_groups WHERE is_volume AND label_values IS NOT NULL;

-- The rest is shared by the organisation's sources.
SELECT pg_advisory_xact_lock($5);

CREATE TEMP TABLE touched_values ON COMMIT DROP AS SELECT DISTINCT key, value FROM flipped WHERE place IS NULL OR days = 0;
ANALYZE touched_values;
DELETE FROM reporting_ocptags_values WHERE uuid IN (SELECT ocp_usage_id(ROW(key, value)::text) FROM touched_values);
INSERT INTO reporting_ocptags_values
SELECT ocp_usage_id(ROW(key, value)::text), key, value, array_agg(DISTINCT cluster_id), array_agg(DISTINCT cluster_alias),
    array_agg(DISTINCT namespace), array_agg(DISTINCT node) FILTER (WHERE node <> '')
FROM touched_values
JOIN ocp_usage_label_days known USING (key, value)
JOIN reporting_ocpusagereportperiod periods ON periods.id = report_period_id
-- The index holds only the start of a label.
WHERE left(known.key, 256) = left(touched_values.key, 256) AND left(known.value, 256) = left(touched_values.value, 256)
GROUP BY key, value;
