-- Writes the Parquet forms of aws.csv (as CUR 2.0) and gcp.csv (nested, as BigQuery exports it).
-- Run it with DuckDB in this folder.
COPY (
  SELECT "bill/PayerAccountId" AS bill_payer_account_id,
    "bill/BillingPeriodStartDate"::TIMESTAMP_MS AS bill_billing_period_start_date,
    "lineItem/UsageAccountId" AS line_item_usage_account_id,
    "lineItem/LineItemType" AS line_item_line_item_type,
    "lineItem/UsageStartDate"::TIMESTAMP_NS AS line_item_usage_start_date,
    "lineItem/UsageEndDate"::TIMESTAMP AS line_item_usage_end_date,
    "lineItem/ProductCode" AS line_item_product_code,
    "product/productFamily" AS product_product_family,
    "product/region" AS product_region_code,
    MAP {'product_name': 'Amazon', 'vcpu': '4'} AS product,
    "lineItem/UsageType" AS line_item_usage_type,
    "lineItem/ResourceId" AS line_item_resource_id,
    "lineItem/UsageAmount"::DECIMAL(38, 9) AS line_item_usage_amount,
    "pricing/unit" AS pricing_unit,
    "lineItem/CurrencyCode" AS line_item_currency_code,
    "lineItem/UnblendedRate" AS line_item_unblended_rate,
    "lineItem/UnblendedCost"::DOUBLE AS line_item_unblended_cost,
    if("resourceTags/user:openshift_project" IS NULL, MAP {},
      MAP {'aws_created_by': 'root', 'user_openshift_project': "resourceTags/user:openshift_project"}) AS resource_tags
  FROM read_csv('aws.csv', all_varchar = true)
) TO 'aws.parquet';
COPY (
  SELECT billing_account_id, {id: "project.id"} AS project, {month: "invoice.month"} AS invoice,
    {description: "service.description"} AS service, {region: "location.region"} AS location,
    usage_start_time::TIMESTAMP AS usage_start_time, usage_end_time::TIMESTAMP AS usage_end_time,
    {description: "sku.description"} AS sku,
    {name: "resource.name", global_name: "resource.global_name"} AS resource,
    {amount: "usage.amount"::DOUBLE, amount_in_pricing_units: "usage.amount_in_pricing_units"::DOUBLE,
      pricing_unit: "usage.pricing_unit"} AS usage,
    currency, cost::DECIMAL(9, 2) AS cost,
    credits::JSON::STRUCT(name VARCHAR, amount DECIMAL(30, 3))[] AS credits,
    labels::JSON::STRUCT(key VARCHAR, value VARCHAR)[] AS labels
  FROM read_csv('gcp.csv', all_varchar = true)
) TO 'gcp.parquet' (COMPRESSION zstd);
