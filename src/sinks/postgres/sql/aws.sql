-- The cluster's part of the AWS bills, for each project and then in all.
-- A row takes the id of the first of the summary's rows that it sums. $2 is the day.

DELETE FROM reporting_ocpawscostlineitem_project_daily_summary_p
WHERE usage_start = $2 AND report_period_id = (TABLE period);
INSERT INTO reporting_ocpawscostlineitem_project_daily_summary_p (
    uuid, report_period_id,
    source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    cost_category_id, data_source, namespace, node, persistentvolumeclaim, persistentvolume, storageclass,
    pod_labels, tags, instance_type, data_transfer_direction,
    usage_account_id, product_code, region, currency_code,
    resource_id, product_family, availability_zone, aws_cost_category, unit,
    infrastructure_data_in_gigabytes, infrastructure_data_out_gigabytes, unblended_cost, markup_cost,
    blended_cost, markup_cost_blended, savingsplan_effective_cost, markup_cost_savingsplan,
    reservation_effective_cost, calculated_amortized_cost, markup_cost_amortized, usage_amount)
SELECT
    min(uuid::text COLLATE "C")::uuid, (TABLE period),
    cloud_source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    cost_category_id, data_source, namespace, node, persistentvolumeclaim, persistentvolume, storageclass,
    coalesce(pod_labels, volume_labels), coalesce(pod_labels, volume_labels), cloud_instance_type, direction,
    coalesce(cloud_sub_account, cloud_account), cloud_service, cloud_region, raw_currency,
    cloud_resource_id, cloud_product_family, cloud_availability_zone, cloud_cost_categories,
    cloud_unit,
    sum(infrastructure_data_in_gigabytes), sum(infrastructure_data_out_gigabytes), sum(cloud_unblended_cost),
    sum(cloud_unblended_cost * cloud_markup_percent / 100), sum(cloud_blended_cost),
    sum(cloud_blended_cost * cloud_markup_percent / 100), sum(cloud_savings_plan_cost),
    sum(cloud_savings_plan_cost * cloud_markup_percent / 100), sum(cloud_reservation_cost),
    sum(cloud_amortised_cost), sum(markup), sum(cloud_usage_amount)
FROM billed
WHERE cloud_provider = 'aws'
GROUP BY
    cloud_source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    cost_category_id, data_source, namespace, node, persistentvolumeclaim, persistentvolume, storageclass,
    coalesce(pod_labels, volume_labels), cloud_instance_type, direction,
    coalesce(cloud_sub_account, cloud_account), cloud_service, cloud_region, raw_currency,
    cloud_resource_id, cloud_product_family, cloud_availability_zone, cloud_cost_categories,
    cloud_unit;

DELETE FROM reporting_ocpaws_daily_summary_p
WHERE usage_start = $2 AND report_period_id = (TABLE period);
INSERT INTO reporting_ocpaws_daily_summary_p (
    uuid, report_period_id,
    source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    usage_account_id, product_code, region, currency_code,
    unblended_cost, markup_cost, blended_cost, markup_cost_blended, savingsplan_effective_cost,
    markup_cost_savingsplan, reservation_effective_cost, calculated_amortized_cost, markup_cost_amortized)
SELECT
    min(uuid::text COLLATE "C")::uuid, (TABLE period),
    cloud_source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    coalesce(cloud_sub_account, cloud_account), cloud_service, cloud_region, raw_currency,
    sum(cloud_unblended_cost), sum(cloud_unblended_cost * cloud_markup_percent / 100),
    sum(cloud_blended_cost), sum(cloud_blended_cost * cloud_markup_percent / 100),
    sum(cloud_savings_plan_cost), sum(cloud_savings_plan_cost * cloud_markup_percent / 100),
    sum(cloud_reservation_cost), sum(cloud_amortised_cost), sum(markup)
FROM billed
WHERE cloud_provider = 'aws'
GROUP BY
    cloud_source_uuid, cluster_id, cluster_alias, usage_start, usage_end,
    coalesce(cloud_sub_account, cloud_account), cloud_service, cloud_region, raw_currency;
