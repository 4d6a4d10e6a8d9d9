-- The report period of the staged day, which the rest reads from the table `period`.
-- $1 is the source and $3 the start of the month.

INSERT INTO reporting_ocpusagereportperiod
    (cluster_id, provider_id, report_period_start, report_period_end, summary_data_creation_datetime)
SELECT cluster_id, source_uuid, $3, $3 + interval '1 month', now()
FROM (SELECT * FROM staged LIMIT 1) any_row
WHERE NOT EXISTS (SELECT FROM reporting_ocpusagereportperiod WHERE provider_id = $1 AND report_period_start = $3);

UPDATE reporting_ocpusagereportperiod SET
    cluster_alias = coalesce((SELECT cluster_alias FROM staged LIMIT 1), cluster_alias),
    summary_data_updated_datetime = now(),
    derived_cost_datetime = coalesce((SELECT now() FROM staged WHERE cost_model_rate_type IS NOT NULL LIMIT 1), derived_cost_datetime)
WHERE provider_id = $1 AND report_period_start = $3;

CREATE TEMP TABLE period ON COMMIT DROP AS
SELECT id FROM reporting_ocpusagereportperiod WHERE provider_id = $1 AND report_period_start = $3;
