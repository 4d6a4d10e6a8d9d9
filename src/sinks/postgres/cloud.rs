//! The SQL that replaces one source's day in the tables of each cloud.

use crate::bills::Provider;

/// Each column with the expression that fills it. One that starts with `sum(` is not part of the grain.
type Columns = &'static [(&'static str, &'static str)];

const COMMON: Columns = &[
    ("source_uuid", "cloud_source_uuid"),
    ("cluster_id", "cluster_id"),
    ("cluster_alias", "cluster_alias"),
    ("usage_start", "usage_start"),
    ("usage_end", "usage_end"),
];

const PROJECT: Columns = &[
    ("cost_category_id", "cost_category_id"),
    ("data_source", "data_source"),
    ("namespace", "namespace"),
    ("node", "node"),
    ("persistentvolumeclaim", "persistentvolumeclaim"),
    ("persistentvolume", "persistentvolume"),
    ("storageclass", "storageclass"),
    ("pod_labels", "coalesce(pod_labels, volume_labels)"),
    ("tags", "coalesce(pod_labels, volume_labels)"),
    ("instance_type", "cloud_instance_type"),
    ("data_transfer_direction", "direction"),
    (
        "infrastructure_data_in_gigabytes",
        "sum(infrastructure_data_in_gigabytes)",
    ),
    (
        "infrastructure_data_out_gigabytes",
        "sum(infrastructure_data_out_gigabytes)",
    ),
];

/// What both of a cloud's tables have, and what only the projects' has.
fn columns_of(provider: Provider) -> (Columns, Columns) {
    match provider {
        Provider::Aws => (
            &[
                ("usage_account_id", "coalesce(cloud_sub_account, cloud_account)"),
                ("product_code", "cloud_service"),
                ("region", "cloud_region"),
                ("currency_code", "raw_currency"),
                ("unblended_cost", "sum(cloud_unblended_cost)"),
                (
                    "markup_cost",
                    "sum(cloud_unblended_cost * cloud_markup_percent / 100)",
                ),
                ("blended_cost", "sum(cloud_blended_cost)"),
                (
                    "markup_cost_blended",
                    "sum(cloud_blended_cost * cloud_markup_percent / 100)",
                ),
                ("savingsplan_effective_cost", "sum(cloud_savings_plan_cost)"),
                (
                    "markup_cost_savingsplan",
                    "sum(cloud_savings_plan_cost * cloud_markup_percent / 100)",
                ),
                ("reservation_effective_cost", "sum(cloud_reservation_cost)"),
                ("calculated_amortized_cost", "sum(cloud_amortised_cost)"),
                ("markup_cost_amortized", "sum(markup)"),
            ],
            &[
                ("resource_id", "cloud_resource_id"),
                ("product_family", "cloud_product_family"),
                ("availability_zone", "cloud_availability_zone"),
                ("aws_cost_category", "cloud_cost_categories::jsonb"),
                ("unit", "cloud_unit"),
                ("usage_amount", "sum(cloud_usage_amount)"),
            ],
        ),
        Provider::Azure => (
            &[
                ("subscription_guid", "cloud_account"),
                ("subscription_name", "cloud_sub_account_name"),
                ("service_name", "cloud_service"),
                ("resource_location", "cloud_region"),
                ("currency", "raw_currency"),
                ("pretax_cost", "sum(cloud_amortised_cost)"),
                ("markup_cost", "sum(markup)"),
            ],
            &[
                ("resource_id", "cloud_resource_name"),
                ("unit_of_measure", "cloud_unit"),
                ("usage_quantity", "sum(cloud_usage_amount)"),
            ],
        ),
        Provider::Gcp => (
            &[
                ("account_id", "cloud_account"),
                ("project_id", "cloud_sub_account"),
                ("project_name", "cloud_sub_account_name"),
                ("service_id", "cloud_service_id"),
                ("service_alias", "cloud_service"),
                ("region", "cloud_region"),
                ("invoice_month", "to_char(cloud_billing_month, 'YYYYMM')"),
                ("currency", "raw_currency"),
                ("unblended_cost", "sum(cloud_amortised_cost)"),
                ("markup_cost", "sum(markup)"),
                ("credit_amount", "sum(cloud_credit_amount)"),
            ],
            &[
                ("resource_id", "resource_id"),
                ("sku_id", "cloud_sku_id"),
                ("sku_alias", "cloud_sku"),
                ("unit", "cloud_unit"),
                ("usage_amount", "sum(cloud_usage_amount)"),
            ],
        ),
    }
}

pub fn replace() -> String {
    let mut statements = include_str!("sql/billed.sql").to_owned();
    for provider in Provider::ALL {
        let (cloud, (summed, detail)) = (provider.name(), columns_of(provider));
        let projects = format!("reporting_ocp{cloud}costlineitem_project_daily_summary_p");
        statements += &replace_in(&projects, cloud, &[COMMON, PROJECT, summed, detail].concat());
        statements += &replace_in(
            &format!("reporting_ocp{cloud}_daily_summary_p"),
            cloud,
            &[COMMON, summed].concat(),
        );
    }
    statements
}

/// A row takes the id of the first of the summary's rows that it sums.
fn replace_in(table: &str, cloud: &str, columns: &[(&str, &str)]) -> String {
    let (names, values): (Vec<&str>, Vec<&str>) = columns.iter().copied().unzip();
    let grain: Vec<&str> = values
        .iter()
        .copied()
        .filter(|value| !value.starts_with("sum("))
        .collect();
    format!(
        "DELETE FROM {table} WHERE usage_start = {{day}} AND report_period_id = (TABLE period);
         INSERT INTO {table} (uuid, report_period_id, {})
         SELECT min(uuid::text COLLATE \"C\")::uuid, (TABLE period), {}
         FROM billed WHERE cloud_provider = '{cloud}' GROUP BY {};",
        names.join(", "),
        values.join(", "),
        grain.join(", "),
    )
}
