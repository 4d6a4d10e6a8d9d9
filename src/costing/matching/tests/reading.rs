use super::*;
use crate::bills::Direction;
use crate::costing::matching::Markups;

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
    assert_eq!(try_read(header, &[row]).unwrap(), legacy);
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
    let lines = try_read(header, &rows).unwrap();
    assert_eq!(lines[2].item.account.to_string(), "azure:s");
    assert_eq!(
        lines.iter().map(|line| line.amounts.savings_plan).sum::<Money>(),
        money("4")
    );
    let clusters = [
        cluster("a", &[pod("shop", "i-1", 1.0)]),
        cluster("b", &[pod("shop", "n", 1.0)]),
    ];
    assert_eq!(
        costs(&lines, &clusters),
        "a/Network unattributed 2, a/shop 4, b/shop 8"
    );
    let other = try_read(header, &["1|2|USD|2026-06-01|Oracle|x|1|1"]).unwrap_err();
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
fn a_stated_link_replaces_the_found_one() {
    let lines = aws(
        "resourceTags/user:openshift_project",
        &["i-1|1|Usage", "db|2|Usage|shop"],
    );
    let on = |node, link| {
        costs(
            &lines,
            &[ClusterDay {
                link,
                ..cluster("a", &[pod("shop", node, 1.0)])
            }],
        )
    };
    assert_eq!(on("i-1", Link::Found), "a/shop 3");
    assert_eq!(on("i-2", Link::Found), "unmatched 3");
    assert_eq!(
        on("i-2", Link::Stated(["aws:111".parse().unwrap()].into())),
        "a/shop 2, unmatched 1"
    );
    assert_eq!(on("i-1", Link::Stated([].into())), "unmatched 3");
}

#[test]
fn a_new_markup_leaves_earlier_months_alone() {
    let (mut markups, month) = (Markups::default(), |text: &str| text.parse().unwrap());
    markups.set(money("10"), None);
    markups.set(money("30"), Some(month("2026-08")));
    markups.set(money("20"), Some(month("2026-06")));
    assert_eq!(
        ["2026-05", "2026-06", "2026-09"].map(|each| markups.of(month(each))),
        ["10", "20", "20"].map(money)
    );
}

#[test]
fn a_nul_in_the_name_of_a_tags_column_is_refused() {
    let header = "bill/PayerAccountId|lineItem/CurrencyCode|lineItem/UsageStartDate|lineItem/UnblendedCost";
    let refusal = try_read(
        &format!("{header}|lineItem/LineItemType|resourceTags/user:a\0b"),
        &[],
    );
    assert!(refusal.unwrap_err().contains("NUL character in its name"));
}
