"""Imports a generated CUR with ocp-usage, aggregates it with DuckDB, and checks that the two agree."""

import argparse
import sys
from pathlib import Path

import duckdb

from measure import Contender, race

# A form's file name, and the hours that one of its lines covers. No two lines of a daily CUR can be summed.
FORMS = {
    "gzip": ("hourly.csv.gz", 1),
    "csv": ("hourly.csv", 1),
    "parquet": ("hourly.parquet", 1),
    "daily": ("daily.csv.gz", 24),
}
TIME = "strftime(TIMESTAMP '2026-06-01' + to_hours(hour + {}), '%Y-%m-%dT%H:%M:%SZ')"
# Column, and its value for the item `n` of kind 0 to 3 in `hour`.
DESCRIPTIVE = {
    "bill/PayerAccountId": "'111122223333'",
    "bill/BillingEntity": "'AWS'",
    "bill/BillingPeriodStartDate": "'2026-06-01T00:00:00Z'",
    "lineItem/UsageAccountId": "(444455550000 + n // 4 % 12)::VARCHAR",
    "lineItem/LineItemType": "if(n % 12 = 0, 'SavingsPlanCoveredUsage', 'Usage')",
    "lineItem/ProductCode": "if(kind = 3, 'AmazonRDS', 'AmazonEC2')",
    "lineItem/UsageType": "['BoxUsage:m6i.2xlarge', 'DataTransfer-Out-Bytes', 'EBS:VolumeUsage.gp3', 'RDS'][kind + 1]",
    "lineItem/Operation": "['RunInstances', 'RunInstances', 'CreateVolume-Gp3', 'CreateDBInstance'][kind + 1]",
    "lineItem/AvailabilityZone": "'eu-west-1' || chr(97 + (n // 4 % 3)::INT)",
    "lineItem/ResourceId": "['i-', 'i-', 'vol-', 'arn:aws:rds:eu-west-1:db:'][kind + 1] || md5((n // 4)::VARCHAR)[:17]",
    "lineItem/CurrencyCode": "'USD'",
    "product/ProductName": "if(kind = 3, 'Amazon Relational Database Service', 'Amazon Elastic Compute Cloud')",
    "product/productFamily": "['Compute Instance', 'Data Transfer', 'Storage', 'Database Instance'][kind + 1]",
    "product/instanceType": "if(kind = 0, 'm6i.2xlarge', NULL)",
    "product/region": "'eu-west-1'",
    "pricing/unit": "['Hrs', 'GB', 'GB-Mo', 'Hrs'][kind + 1]",
    "resourceTags/user:app": "'app-' || n // 4 % 300",
    "resourceTags/user:environment": "if(n % 5 = 0, NULL, 'production')",
}
AMOUNTS = {
    "lineItem/UsageAmount": "quantity",
    "lineItem/UnblendedCost": "(quantity * 0.428)::DECIMAL(18, 10)",
    "lineItem/BlendedCost": "(quantity * 0.42)::DECIMAL(18, 10)",
    "savingsPlan/SavingsPlanEffectiveCost": "if(n % 12 = 0, (quantity * 0.3)::DECIMAL(18, 10), NULL)",
}
OTHERS = {
    "identity/LineItemId": "md5(n || '/' || hour)",
    "identity/TimeInterval": "start || '/' || stop",
    "bill/BillType": "'Anniversary'",
    "bill/BillingPeriodEndDate": "'2026-07-01T00:00:00Z'",
    "lineItem/UsageStartDate": "start",
    "lineItem/UsageEndDate": "stop",
    "lineItem/UnblendedRate": "'0.4280000000'",
    "lineItem/LegalEntity": "'Amazon Web Services, Inc.'",
    "lineItem/LineItemDescription": "'$0.428 per unit of usage in EU (Ireland)'",
    "product/location": "'EU (Ireland)'",
    "product/operatingSystem": "if(kind = 0, 'Linux', NULL)",
    "product/vcpu": "if(kind = 0, 8, NULL)",
    "pricing/term": "'OnDemand'",
    "reservation/EffectiveCost": "NULL::VARCHAR",
}


def generate(path: Path, lines: int, hours: int) -> None:
    items = -(-lines * hours // 720)
    columns = ", ".join(f'{value} AS "{name}"' for name, value in sorted((DESCRIPTIVE | AMOUNTS | OTHERS).items()))
    unfinished = path.with_name("unfinished-" + path.name)
    duckdb.execute(f"""
        COPY (SELECT {columns} FROM (
            SELECT range % {items} AS n, n % 4 AS kind, range // {items} * {hours} AS hour,
                {TIME.format(0)} AS start, {TIME.format(hours)} AS stop,
                (hash(range) % 1000000 / 1000000)::DECIMAL(18, 9) AS quantity
            FROM range({lines})
        )) TO '{unfinished}'
    """)
    unfinished.rename(path)


def aggregate(cur: str, output: str) -> None:
    """The peer's job: the daily sums, as Parquet. It is told the types, and parses no tags."""
    keys = ", ".join(f'"{name}"' for name in DESCRIPTIVE)
    sums = ", ".join(f'sum("{name}") AS "{name}"' for name in AMOUNTS)
    types = dict.fromkeys(DESCRIPTIVE, "VARCHAR") | dict.fromkeys(AMOUNTS, "DECIMAL(18, 10)")
    source = f"'{cur}'" if cur.endswith(".parquet") else f"read_csv('{cur}', types = {types})"
    Path(output).mkdir(parents=True)
    duckdb.execute(f"""
        COPY (SELECT "lineItem/UsageStartDate"::DATE AS day, {keys}, {sums} FROM {source} GROUP BY ALL)
        TO '{output}/cloud_line_items_daily.parquet'
    """)


def check_agreement(ours: Contender, peer: Contender) -> None:
    totals = "SELECT {}, count(*), sum({}), sum({}) FROM '{}' GROUP BY 1 ORDER BY 1"
    amortised = 'coalesce("savingsPlan/SavingsPlanEffectiveCost", "lineItem/UnblendedCost")'
    left = totals.format("usage_start", "usage_amount", "amortised_cost", ours.output / "org1/**/*.parquet")
    right = totals.format("day", '"lineItem/UsageAmount"', amortised, peer.output / "*.parquet")
    days = duckdb.execute(left).fetchall()
    if not days or days != duckdb.execute(right).fetchall():
        sys.exit("the daily totals disagree")
    print(f"\nBoth have {sum(day[1] for day in days)} lines, and the same totals on each of {len(days)} days.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/bills", description=__doc__)
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    parser.add_argument("--lines", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--folder", type=Path, required=True, help="for the files and output; it needs 5 GB")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for form in options.forms:
        name, hours = FORMS[form]
        cur, lake, output = (options.folder / each for each in (f"cur-{options.lines}-{name}", "bills", "bills-peer"))
        if not cur.exists():
            generate(cur, options.lines, hours)
        peer = Contender("DuckDB", [[sys.executable, __file__, "aggregate", cur, output]], output)
        ours = Contender("ocp-usage", [[options.binary.resolve(), "bill", "import", cur, "--lake", lake]], lake)
        race(f"{cur.name}, {cur.stat().st_size / 1e6:.0f} MB", [peer, ours], options.runs)
        check_agreement(ours, peer)


if __name__ == "__main__":
    if sys.argv[1:2] == ["aggregate"]:
        aggregate(*sys.argv[2:])
    else:
        main()
