-- The cluster's part of the Azure bills, for each project and then in all.
-- A row takes the id of the first of the summary's rows that it sums. $2 is the day.

DELETE FROM reporting_ocpazurecostlineitem_project_daily_summary_p
WHERE usage_start = $2 AND report_period_id = (TABLE period);
INSERT INTO reporting_ocpazurecostlineitem_project_daily_summary_p (
    uuid, report_period_id,
    source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    cost_category_id, data_source, namespace, node, persistentvolumeclaim, persistentvolume, storageclass,
    pod_labels, tags, instance_type, data_transfer_direction,
    subscription_guid, subscription_name, service_name, resource_location, currency,
    resource_id, unit_of_measure,
    infrastructure_data_in_gigabytes, infrastructure_data_out_gigabytes, pretax_cost, markup_cost,
    usage_quantity)
SELECT
    min(uuid::text COLLATE "C")::uuid, (TABLE period),
    cloud_source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    cost_category_id, data_source, namespace, node, persistentvolumeclaim, persistentvolume, storageclass,
    coalesce(pod_labels, volume_labels), coalesce(pod_labels, volume_labels), cloud_instance_type, direction,
    cloud_account, cloud_sub_account_name, cloud_service, cloud_region, raw_currency,
    cloud_resource_name, cloud_unit,
    sum(infrastructure_data_in_gigabytes), sum(infrastructure_data_out_gigabytes), sum(cloud_amortised_cost),
    sum(markup), sum(cloud_usage_amount)
FROM billed
WHERE cloud_provider = 'azure'
GROUP BY
    cloud_source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    cost_category_id, data_source, namespace, node, persistentvolumeclaim, persistentvolume, storageclass,
    coalesce(pod_labels, volume_labels), cloud_instance_type, direction,
    cloud_account, cloud_sub_account_name, cloud_service, cloud_region, raw_currency,
    cloud_resource_name, cloud_unit;

DELETE FROM reporting_ocpazure_daily_summary_p
WHERE usage_start = $2 AND report_period_id = (TABLE period);
INSERT INTO reporting_ocpazure_daily_summary_p (
    uuid, report_period_id,
    source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    subscription_guid, subscription_name, service_name, resource_location, currency,
    pretax_cost, markup_cost)
SELECT
    min(uuid::text COLLATE "C")::uuid, (TABLE period),
    cloud_source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    cloud_account, cloud_sub_account_name, cloud_service, cloud_region, raw_currency,
    sum(cloud_amortised_cost), sum(markup)
FROM billed
WHERE cloud_provider = 'azure'
GROUP BY
    cloud_source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    cloud_account, cloud_sub_account_name, cloud_service, cloud_region, raw_currency;
