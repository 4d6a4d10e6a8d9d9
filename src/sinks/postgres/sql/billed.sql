-- The staged rows that are shares of a cloud bill.
CREATE TEMP TABLE billed ON COMMIT DROP AS
SELECT *, infrastructure_raw_cost - cloud_amortised_cost - cloud_credit_amount AS markup,
    CASE WHEN infrastructure_data_in_gigabytes IS NOT NULL THEN 'IN'
        WHEN infrastructure_data_out_gigabytes IS NOT NULL THEN 'OUT' END AS direction
FROM staged WHERE cloud_provider IS NOT NULL;

UPDATE reporting_ocpusagereportperiod SET ocp_on_cloud_updated_datetime = now()
WHERE id = (TABLE period) AND EXISTS (SELECT FROM billed);
