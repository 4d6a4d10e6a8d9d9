-- Records what the database now holds of the day, and removes the month's period if it has no day left.
-- $1 is the source, $2 the day, $3 the start of the month, and $7 the summary's fingerprint if it has one.

DELETE FROM ocp_usage_published_days WHERE source_uuid = $1 AND day = $2;
INSERT INTO ocp_usage_published_days SELECT $1, $2, $7 WHERE $7 IS NOT NULL;

DELETE FROM reporting_ocpusagereportperiod
WHERE id = (TABLE period)
    AND NOT EXISTS (SELECT FROM ocp_usage_published_days WHERE source_uuid = $1 AND date_trunc('month', day) = $3);
