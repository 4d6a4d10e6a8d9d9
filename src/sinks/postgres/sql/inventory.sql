-- The clusters, nodes, claims and projects, each as on the last day that had it.
-- $1 is the source and $2 the day.

CREATE TEMP TABLE touched_entries (id uuid) ON COMMIT DROP;

WITH old AS (DELETE FROM ocp_usage_inventory_days WHERE source_uuid = $1 AND day = $2 RETURNING id)
INSERT INTO touched_entries SELECT id FROM old;

WITH entries (kind, name, facts) AS (
    (SELECT 'cluster', '', ARRAY[cluster_id, cluster_alias] FROM staged LIMIT 1)
    UNION ALL
    SELECT 'node', ROW(node, resource_id)::text, ARRAY[node, resource_id, node_role, node_architecture, node_capacity_cpu_cores::text]
    FROM staged WHERE node_role IS NOT NULL AND raw_currency IS NULL
    UNION ALL
    SELECT 'pvc', ROW(persistentvolumeclaim, persistentvolume)::text, ARRAY[persistentvolumeclaim, persistentvolume, max(csi_volume_handle)]
    FROM staged WHERE data_source = 'Storage' AND raw_currency IS NULL GROUP BY persistentvolumeclaim, persistentvolume
    UNION ALL
    SELECT 'project', namespace, ARRAY[namespace]
    FROM staged WHERE node_role IS NULL AND raw_currency IS NULL AND namespace <> '' GROUP BY namespace
), new AS (
    INSERT INTO ocp_usage_inventory_days
    SELECT ocp_usage_id($1::text || kind || name), $2, $1, kind, facts FROM entries
    -- Two nodes have one name here if one has a NUL where the other has its replacement.
    ON CONFLICT DO NOTHING RETURNING id
)
INSERT INTO touched_entries SELECT id FROM new;

CREATE TEMP TABLE latest_entries ON COMMIT DROP AS
SELECT latest.*, ocp_usage_id($1::text || 'cluster') AS cluster
FROM (SELECT DISTINCT id FROM touched_entries) touched,
    LATERAL (SELECT * FROM ocp_usage_inventory_days WHERE id = touched.id ORDER BY day DESC LIMIT 1) latest;

DELETE FROM reporting_ocp_clusters WHERE uuid IN (TABLE touched_entries);
DELETE FROM reporting_ocp_nodes WHERE uuid IN (TABLE touched_entries);
DELETE FROM reporting_ocp_pvcs WHERE uuid IN (TABLE touched_entries);
DELETE FROM reporting_ocp_projects WHERE uuid IN (TABLE touched_entries);

INSERT INTO reporting_ocp_clusters SELECT id, facts[1], facts[2], source_uuid FROM latest_entries WHERE kind = 'cluster';
INSERT INTO reporting_ocp_nodes
SELECT id, facts[1], facts[2], facts[3], facts[4], facts[5]::numeric, cluster FROM latest_entries WHERE kind = 'node';
INSERT INTO reporting_ocp_pvcs SELECT id, facts[1], facts[2], facts[3], cluster FROM latest_entries WHERE kind = 'pvc';
INSERT INTO reporting_ocp_projects SELECT id, facts[1], cluster FROM latest_entries WHERE kind = 'project';
