use crate::base::money::Money;
use crate::bills::{BillLine, Direction, lines_from_rows};

/// Each row continues `fixed`, under the columns that continue `header`.
fn read_after(header: &str, fixed: &str, columns: &str, rows: &[&str]) -> Vec<BillLine> {
    let rows: Vec<String> = rows.iter().map(|row| format!("{fixed}|{row}")).collect();
    lines_from_rows(
        &format!("{header}|{columns}"),
        &Vec::from_iter(rows.iter().map(String::as_str)),
    )
    .unwrap()
}

/// Rows of resource, cost, line type and more.
fn aws(more: &str, rows: &[&str]) -> Vec<BillLine> {
    let header = "bill/PayerAccountId|lineItem/CurrencyCode|lineItem/UsageStartDate";
    let columns = format!("lineItem/ResourceId|lineItem/UnblendedCost|lineItem/LineItemType|{more}");
    read_after(header, "111|USD|2026-06-01T00:00:00Z", &columns, rows)
}

/// Rows of resource, cost and more. `~/` stands for the start of a resource's id.
fn azure(more: &str, rows: &[&str]) -> Vec<BillLine> {
    let start = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/";
    let rows: Vec<String> = rows.iter().map(|row| row.replace("~/", start)).collect();
    let columns = format!("ResourceId|CostInBillingCurrency|{more}");
    let rows = Vec::from_iter(rows.iter().map(String::as_str));
    read_after(
        "SubscriptionId|BillingCurrency|Date",
        "s|USD|06/01/2026",
        &columns,
        &rows,
    )
}

/// Rows of resource name, cost and more.
fn gcp(more: &str, rows: &[&str]) -> Vec<BillLine> {
    let header = "billing_account_id|currency|usage_start_time|service.description";
    let fixed = "b|USD|2026-06-01 00:00:00 UTC|Compute Engine";
    read_after(header, fixed, &format!("resource.name|cost|{more}"), rows)
}

fn money(text: &str) -> Money {
    text.parse().unwrap()
}

#[test]
fn commitments_are_amortised_without_being_counted_twice() {
    let columns = "savingsPlan/SavingsPlanEffectiveCost|savingsPlan/TotalCommitmentToDate|savingsPlan/UsedCommitment|\
        reservation/EffectiveCost|reservation/UnusedRecurringFee|reservation/ReservationARN";
    let rows = [
        "i-1|12|SavingsPlanCoveredUsage|7",
        "|-12|SavingsPlanNegation",
        "|10|SavingsPlanRecurringFee||10|7",
        "|900|SavingsPlanUpfrontFee",
        "i-2|0|DiscountedUsage||||4||arn",
        "|5|RIFee|||||1|arn",
        "|500|Fee||||||arn",
        "|3|Fee",
    ];
    let lines = aws(columns, &rows);
    let sum = |amount: fn(&BillLine) -> Money| lines.iter().map(amount).sum::<Money>();
    assert_eq!(sum(|line| line.amounts.unblended), money("1418"));
    assert_eq!(sum(|line| line.amounts.amortised), money("18"));
}

#[test]
fn a_cur_2_row_is_the_same_line_as_its_legacy_row() {
    let legacy = aws(
        "bill/BillingEntity|product/ProductName|product/region|resourceTags/user:app|resourceTags/aws:createdBy|costCategory/team",
        &["i-1|1.5|Usage|AWS Marketplace|Some Linux|eu-west-1|web|root|red"],
    );
    let header = "bill_payer_account_id|line_item_currency_code|line_item_usage_start_date|line_item_resource_id|\
        line_item_unblended_cost|line_item_line_item_type|bill_billing_entity|product|product_region_code|resource_tags|cost_category";
    let row = r#"000000000111|USD|2026-06-01T00:00:00.000Z|i-1|15E-1|Usage|AWS Marketplace|{"product_name": "Some Linux"}|eu-west-1|{"user_app": "web", "aws_created_by": "root"}|{"team": "red"}"#;
    assert_eq!(lines_from_rows(header, &[row]).unwrap(), legacy);
    assert_eq!(legacy[0].item.service, "Some Linux");
    assert_eq!(legacy[0].item.tags, [("app".to_owned(), "web".to_owned())]);
}

#[test]
fn a_tag_column_is_found_however_its_name_is_punctuated() {
    for name in [
        "resource_tags_user_openshift_project",
        "RESOURCETAGS/USER:OPENSHIFT_PROJECT",
        "Resource Tags/user:Openshift Project",
    ] {
        assert_eq!(
            aws(name, &["db|1|Usage|shop"])[0].item.tags,
            [("openshift_project".to_owned(), "shop".to_owned())],
            "{name}"
        );
    }
}

#[test]
fn focus_rows_follow_their_providers_rules() {
    let header = "BillingAccountId|SubAccountId|BillingCurrency|ChargePeriodStart|ProviderName|ResourceId|BilledCost|\
        EffectiveCost|CommitmentDiscountCategory|x_UsageType|Tags";
    let rows = [
        "111|222|USD|2026-06-01T00:00:00Z|AWS|arn:aws:ec2:r:222:instance/i-1|0|4|Spend|BoxUsage|NULL",
        "111|222|USD|2026-06-01T00:00:00Z|AWS|i-1|2|2||DataTransfer-Out-Bytes|{}",
        "/providers/Microsoft.Billing/billingAccounts/9|/subscriptions/S|EUR|2026-06-01T00:00Z|Microsoft|/subscriptions/s/resourcegroups/g/providers/microsoft.compute/virtualmachines/N|8|8",
    ];
    let lines = lines_from_rows(header, &rows).unwrap();
    assert_eq!(lines[2].item.account.to_string(), "azure:s");
    assert_eq!(
        lines.iter().map(|line| line.amounts.savings_plan).sum::<Money>(),
        money("4")
    );
    let other = lines_from_rows(header, &["1|2|USD|2026-06-01|Oracle|x|1|1"]).unwrap_err();
    assert_eq!(
        other,
        "ProviderName \"Oracle\" is not AWS, Microsoft or Google Cloud"
    );
}

#[test]
fn azure_units_and_transfer_are_normalised() {
    let rows = [
        "~/virtualMachines/a|1|Virtual Machines|24|100 Hours",
        "~/virtualMachines/b|1|Storage|3|10 GB/Month",
        r#"~/virtualMachines/c|1|Virtual Network|2|1 GB|{"DataTransferDirection": "DataTrIn"}"#,
    ];
    let lines = azure("MeterCategory|Quantity|UnitOfMeasure|AdditionalInfo", &rows);
    let read = lines.iter().map(|line| {
        (
            format!("{} {}", line.amounts.quantity, line.item.unit),
            line.item.direction,
        )
    });
    let expected = [
        ("24 Hrs", None),
        ("30 GB-Mo", None),
        ("2 GB", Some(Direction::In)),
    ];
    assert_eq!(
        Vec::from_iter(read),
        expected.map(|(quantity, direction)| (quantity.to_owned(), direction))
    );
}

#[test]
fn a_line_keeps_its_day_unless_that_is_far_from_its_billing_month() {
    let lines = gcp("invoice.month", &["n|1|202607", "n|2|202609"]);
    let booked = lines
        .iter()
        .map(|line| format!("{} {}", line.billing_month, line.day));
    assert_eq!(
        Vec::from_iter(booked),
        ["2026-07 2026-06-01", "2026-09 2026-09-01"]
    );
}

#[test]
fn nested_values_in_pythons_spelling_are_read() {
    let row = r#"n|5|[{'name': "Bob's", 'amount': -1.5, 'id': None}]|[{'key': 'app', 'value': 'None'}]"#;
    let line = &gcp("credits|labels", &[row])[0];
    assert_eq!(
        (line.amounts.credit, line.item.tags[0].1.as_str()),
        (money("-1.5"), "None")
    );
}

#[test]
fn a_nul_in_the_name_of_a_tags_column_is_refused() {
    let header = "bill/PayerAccountId|lineItem/CurrencyCode|lineItem/UsageStartDate|lineItem/UnblendedCost";
    let refusal = lines_from_rows(
        &format!("{header}|lineItem/LineItemType|resourceTags/user:a\0b"),
        &[],
    );
    assert!(refusal.unwrap_err().contains("NUL character in its name"));
}
