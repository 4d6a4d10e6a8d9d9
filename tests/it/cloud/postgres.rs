use super::*;
use crate::support::database::Database;

fn projects(cloud: &str) -> String {
    format!("reporting_ocp{cloud}costlineitem_project_daily_summary_p")
}

#[test]
#[ignore = "needs postgres"]
fn each_clouds_tables_follow_its_bill() {
    let lake = Lake::new();
    let database = Database::new();
    let run = |arguments: &[&str]| {
        lake.run(&[arguments, &["--postgres", &database.url]].concat())
            .exits(0)
    };
    let query = |sql: &str| database.query(sql);
    run(&["replay", &lake.file(example_cluster())]);
    run(&[
        "bill",
        "import",
        &sample("aws.csv"),
        &sample("azure.csv"),
        &sample("gcp.csv"),
    ]);
    run(&["bill", "markup", AWS_ACCOUNT, "10"]);

    let amounts =
        "trim_scale(calculated_amortized_cost), trim_scale(markup_cost_amortized), trim_scale(markup_cost)";
    assert_eq!(
        query(&format!(
            "SELECT namespace, data_transfer_direction, tags, {amounts} FROM {} WHERE resource_id = 'i-aaa1' ORDER BY 1",
            projects("aws")
        )),
        [
            "Network unattributed|OUT|{}|0.24|0.024|0.024",
            "Worker unallocated|||3.6|0.36|0.36",
            r#"shop||{"app": "shop"}|1.2|0.12|0.12"#
        ]
    );
    assert_eq!(
        query(&format!(
            "SELECT usage_account_id, product_code, region, {amounts} FROM reporting_ocpaws_daily_summary_p ORDER BY 2"
        )),
        [
            "012345678901|AmazonEC2|eu-west-1|9.99|0.999|0.999",
            "012345678901|AmazonRDS|eu-west-1|2.4|0.24|0.24"
        ]
    );
    assert_eq!(
        query(&format!(
            "SELECT resource_id, persistentvolumeclaim, instance_type, trim_scale(pretax_cost) FROM {} WHERE namespace = 'shop' ORDER BY 1",
            projects("azure")
        )),
        ["NODE-A||Standard_D4s_v5|1.2", "pvc-d1|data||0.1"]
    );
    assert_eq!(
        query(&format!(
            "SELECT resource_id, invoice_month, trim_scale(unblended_cost), trim_scale(credit_amount) FROM {} WHERE namespace = 'batch'",
            projects("gcp")
        )),
        ["i-bbb2|202606|2.4|-0.4"]
    );
    assert_eq!(
        query(
            "SELECT service_name, trim_scale(pretax_cost) FROM reporting_ocpazure_daily_summary_p ORDER BY 1"
        ),
        ["Storage|0.64", "Virtual Machines|9.6"]
    );
    assert_eq!(
        query(
            "SELECT project_id, trim_scale(unblended_cost + credit_amount) FROM reporting_ocpgcp_daily_summary_p"
        ),
        ["shop-prod|8.95"]
    );
    for table in ["", "_by_node", "_by_project"] {
        let moved = "trim_scale(infrastructure_data_out_gigabytes), trim_scale(infrastructure_raw_cost)";
        assert_eq!(
            query(&format!(
                "SELECT {moved} FROM reporting_ocp_network_summary{table}_p"
            )),
            ["24|0.264"]
        );
    }
    let total = format!("SELECT trim_scale(sum(infrastructure_raw_cost)) FROM {SUMMARY}");
    assert_eq!(query(&total), ["32.819"]);

    let refilled = Database::new();
    lake.run(&["summarize", "--postgres", &refilled.url]).exits(0);
    assert_eq!(refilled.contents(), database.contents());

    run(&["bill", "forget", AWS_ACCOUNT, "2026-06"]);
    for table in [
        &projects("aws"),
        "reporting_ocpaws_daily_summary_p",
        "reporting_ocp_network_summary_p",
    ] {
        assert_eq!(query(&format!("SELECT count(*) FROM {table}")), ["0"]);
    }
    assert_eq!(query(&total), ["19.19"]);
}

#[test]
#[ignore = "needs postgres"]
fn a_second_cluster_takes_its_part_of_a_tagged_line_from_the_first() {
    let lake = Lake::new();
    let database = Database::new();
    import(&lake, bill_of_both()).exits(0);
    for cluster in [example_cluster(), second_cluster()] {
        lake.replay(&cluster, &["--postgres", &database.url]).exits(0);
    }
    let shared = "SELECT cluster_id, trim_scale(unblended_cost) FROM reporting_ocpaws_daily_summary_p WHERE product_code = 'AmazonRDS' ORDER BY 1";
    assert_eq!(database.query(shared), ["cluster-a|1.2", "cluster-b|1.2"]);
}
