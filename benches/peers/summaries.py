"""Checks a lake's summaries against DuckDB, and all its tables against those of another build."""

import sys
from pathlib import Path

import duckdb

SUMMARY = "reporting_ocpusagelineitem_daily_summary"


def tables_of(lake: Path) -> dict[str, list[str]]:
    tables: dict[str, list[str]] = {}
    # The lake's own state is left out: a running consumer makes and removes folders in it.
    for path in sorted(lake.glob("[!_]*/**/day=*/*.parquet")):
        name = next(part for part in path.relative_to(lake).parts if part == SUMMARY or "_line_items" in part)
        tables.setdefault(name, []).append(str(path))
    return tables


def check_summary(lake: Path) -> None:
    """Merges the labels and sums the hourly rows in SQL. The summary must have the same lines, and move no money."""
    tables = tables_of(lake)
    merged = "'{}'"
    joins = ""
    for owner in ("node", "namespace"):
        if files := tables.get(f"openshift_{owner}_labels_line_items"):
            joins += f" LEFT JOIN read_parquet({files}) AS of_{owner} USING (source, {owner}, interval_start)"
            merged = f"json_merge_patch({merged}, coalesce({owner}_labels, '{{}}'))"
    as_key = "hash(list_sort(map_entries(({})::JSON::MAP(VARCHAR, VARCHAR))))"
    lines, agreeing, moved = duckdb.execute(f"""
        WITH groups AS (
            SELECT source, node, namespace, {merged} AS inherited, pod_labels,
                sum(pod_usage_cpu_core_seconds) / 3600 AS hours
            FROM read_parquet({tables["openshift_pod_usage_line_items"]}) {joins} GROUP BY ALL
        ), expected AS (
            SELECT source, node, namespace, {as_key.format("json_merge_patch(inherited, pod_labels)")} AS labels,
                sum(hours) AS hours
            FROM groups GROUP BY ALL
        ), found AS (
            SELECT source, node, namespace, {as_key.format("pod_labels")} AS labels, pod_usage_cpu_core_hours AS hours
            FROM read_parquet({tables[SUMMARY]}) WHERE pod_limit_cpu_core_hours IS NOT NULL
        )
        SELECT count(*), count_if(abs(expected.hours - found.hours) <= 1e-9 * expected.hours),
            (SELECT sum(distributed_cost) FROM read_parquet({tables[SUMMARY]}))
        FROM expected FULL JOIN found USING (source, node, namespace, labels)
    """).fetchall()[0]
    if lines == 0 or agreeing != lines or moved != 0:
        sys.exit(f"{lake}: {agreeing} of {lines} summary lines match, and distribution sums to {moved}")


def check_same_tables(lake: Path, other: Path) -> None:
    """Every cell must be equal to the last bit. The order of the rows is free."""

    def digests(place: Path) -> dict[str, object]:
        return {
            name: duckdb.execute(f"SELECT count(*), sum(hash(row)) FROM read_parquet({files}) row").fetchall()
            for name, files in tables_of(place).items()
        }

    ours, theirs = digests(lake), digests(other)
    differing = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
    if differing or not ours:
        sys.exit(f"{lake} and {other} differ in {differing}")
