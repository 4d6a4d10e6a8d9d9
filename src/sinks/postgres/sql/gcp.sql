-- The cluster's part of the Google Cloud bills, for each project and then in all.
-- A row takes the id of the first of the summary's rows that it sums. $2 is the day.

DELETE FROM reporting_ocpgcpcostlineitem_project_daily_summary_p
WHERE usage_start = $2 AND report_period_id = (TABLE period);
INSERT INTO reporting_ocpgcpcostlineitem_project_daily_summary_p (
    uuid, report_period_id,
    source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    cost_category_id, data_source, namespace, node, persistentvolumeclaim, persistentvolume, storageclass,
    pod_labels, tags, instance_type, data_transfer_direction,
    account_id, project_id, project_name, service_id, service_alias, region, invoice_month, currency,
    resource_id, sku_id, sku_alias, unit,
    infrastructure_data_in_gigabytes, infrastructure_data_out_gigabytes, unblended_cost, markup_cost,
    credit_amount, usage_amount)
SELECT
    min(uuid::text COLLATE "C")::uuid, (TABLE period),
    cloud_source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    cost_category_id, data_source, namespace, node, persistentvolumeclaim, persistentvolume, storageclass,
    coalesce(pod_labels, volume_labels), coalesce(pod_labels, volume_labels), cloud_instance_type, direction,
    cloud_account, cloud_sub_account, cloud_sub_account_name, cloud_service_id, cloud_service, cloud_region,
    to_char(cloud_billing_month, 'YYYYMM'), raw_currency,
    resource_id, cloud_sku_id, cloud_sku, cloud_unit,
    sum(infrastructure_data_in_gigabytes), sum(infrastructure_data_out_gigabytes), sum(cloud_amortised_cost),
    sum(markup), sum(cloud_credit_amount), sum(cloud_usage_amount)
FROM billed
WHERE cloud_provider = 'gcp'
GROUP BY
    cloud_source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    cost_category_id, data_source, namespace, node, persistentvolumeclaim, persistentvolume, storageclass,
    coalesce(pod_labels, volume_labels), cloud_instance_type, direction,
    cloud_account, cloud_sub_account, cloud_sub_account_name, cloud_service_id, cloud_service, cloud_region,
    to_char(cloud_billing_month, 'YYYYMM'), raw_currency,
    resource_id, cloud_sku_id, cloud_sku, cloud_unit;

DELETE FROM reporting_ocpgcp_daily_summary_p
WHERE usage_start = $2 AND report_period_id = (TABLE period);
INSERT INTO reporting_ocpgcp_daily_summary_p (
    uuid, report_period_id,
    source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    account_id, project_id, project_name, service_id, service_alias, region, invoice_month, currency,
    unblended_cost, markup_cost, credit_amount)
SELECT
    min(uuid::text COLLATE "C")::uuid, (TABLE period),
    cloud_source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    cloud_account, cloud_sub_account, cloud_sub_account_name, cloud_service_id, cloud_service, cloud_region,
    to_char(cloud_billing_month, 'YYYYMM'), raw_currency,
    sum(cloud_amortised_cost), sum(markup), sum(cloud_credit_amount)
FROM billed
WHERE cloud_provider = 'gcp'
GROUP BY
    cloud_source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    cloud_account, cloud_sub_account, cloud_sub_account_name, cloud_service_id, cloud_service, cloud_region,
    to_char(cloud_billing_month, 'YYYYMM'), raw_currency;
