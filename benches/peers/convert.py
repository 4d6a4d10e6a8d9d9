"""The peers' side of the job: one tar.gz of pod usage to hourly and daily Parquet, by day.

usage: convert.py polars|duckdb|pandas PAYLOAD OUTPUT_FOLDER

Each peer gets its fastest form: ISA-L inflates, labels are converted once per distinct value, and
nothing is validated, hashed or synced to disk. Engines are imported late, so that each pays for itself only.
"""

import json
import os
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path

from isal import isal_zlib

TIMES = ["report_period_start", "report_period_end", "interval_start", "interval_end"]
KEYS = ["node", "namespace", "pod", "pod_labels"]
UNITS = ["cpu_core_seconds", "memory_byte_seconds"]
SUMMED = [f"pod_{kind}_{unit}" for unit in UNITS for kind in ("usage", "request", "limit")]
SUMMED += [f"node_capacity_{unit}" for unit in UNITS]
SIZES = ["node_capacity_cpu_cores", "node_capacity_memory_bytes"]
EFFECTIVE = [f"pod_effective_usage_{unit}" for unit in UNITS]
GREATEST = ["report_period_start", "report_period_end", "node_role", "resource_id", *SIZES]
NUMBERS = SUMMED + SIZES
TEXTS = [*KEYS, "node_role", "resource_id"]
TIME_FORMAT = "%Y-%m-%d %H:%M:%S +0000 UTC"


def inflate(payload: Path) -> str:
    """Inflates the first member into a file in memory, which engines read in parallel, and returns its path."""
    descriptor = os.memfd_create("report.csv")
    inflater = isal_zlib.decompressobj(wbits=31)
    size = None
    with payload.open("rb") as compressed:
        while chunk := compressed.read(1 << 16):
            data = memoryview(inflater.decompress(chunk))
            if size is None:
                size = tarfile.TarInfo.frombuf(bytes(data[:512]), "utf-8", "strict").size
                data = data[512:]
            os.write(descriptor, data)
    os.ftruncate(descriptor, size or 0)
    return f"/proc/self/fd/{descriptor}"


def labels_as_json(cell: str) -> str:
    pairs = (pair.partition(":") for pair in cell.split("|") if pair)
    return json.dumps({key.removeprefix("label_"): value for key, _, value in pairs}, sort_keys=True)


def target(output: Path, table: str, day: object) -> Path:
    folder = output / table / f"date={str(day)[:10]}"
    folder.mkdir(parents=True)
    return folder / "part.parquet"


def with_polars(report: str, output: Path) -> None:
    import polars as pl

    types = {name: pl.Float64 for name in NUMBERS} | {name: pl.String for name in TIMES + TEXTS}
    rows = pl.read_csv(report, schema_overrides=types)
    distinct = rows["pod_labels"].unique().drop_nulls()
    rows = (
        rows.lazy()
        .with_columns(
            pl.col(TIMES).str.to_datetime(TIME_FORMAT, time_unit="ms"),
            pl.col(NUMBERS).fill_null(0.0),
            pl.col("pod_labels").replace_strict(distinct, [labels_as_json(cell) for cell in distinct], default="{}"),
        )
        .with_columns(
            *(
                pl.min_horizontal(f"pod_usage_{unit}", f"pod_request_{unit}").alias(f"pod_effective_usage_{unit}")
                for unit in UNITS
            ),
            day=pl.col("interval_start").dt.truncate("1d"),
        )
        .collect()
    )
    one_day = rows["day"].n_unique() == 1
    days = {(rows["day"][0],): rows} if one_day else rows.partition_by("day", as_dict=True)
    for (day,), hourly in days.items():
        hourly.drop("day").write_parquet(target(output, "hourly", day), compression="snappy")
        daily = hourly.group_by(KEYS).agg(
            pl.col(SUMMED + EFFECTIVE).sum(), pl.col(GREATEST).max(), interval_start=pl.col("day").first()
        )
        daily.write_parquet(target(output, "daily", day), compression="snappy")


def with_duckdb(report: str, output: Path) -> None:
    import duckdb

    types = {name: "double" for name in NUMBERS} | {name: "timestamp" for name in TIMES}
    types |= {name: "varchar" for name in TEXTS}
    numbers = ", ".join(f"coalesce({name}, 0) AS {name}" for name in NUMBERS)
    effective = ", ".join(
        f"least(pod_usage_{unit}, pod_request_{unit}) AS pod_effective_usage_{unit}" for unit in UNITS
    )
    aggregates = [f"sum({name}) AS {name}" for name in SUMMED + EFFECTIVE]
    aggregates += [f"max({name}) AS {name}" for name in GREATEST]
    options = "(FORMAT parquet, COMPRESSION snappy, PARTITION_BY date)"
    output.mkdir()
    duckdb.execute(f"""
        SET preserve_insertion_order = false;
        CREATE TABLE sent AS SELECT * REPLACE ({numbers})
            FROM read_csv('{report}', header = true, types = {types}, timestampformat = '{TIME_FORMAT}');
        CREATE TABLE labels AS SELECT pod_labels, to_json(map_from_entries([
                (regexp_extract(pair, '^label_([^:]*)', 1), pair[strpos(pair, ':') + 1:])
                FOR pair IN list_sort(string_split(pod_labels, '|'))
            ]))::varchar AS object FROM (SELECT DISTINCT pod_labels FROM sent);
        CREATE VIEW hourly AS SELECT sent.* REPLACE (coalesce(object, '{{}}') AS pod_labels), {effective},
            interval_start::date AS date FROM sent LEFT JOIN labels USING (pod_labels);
        COPY hourly TO '{output}/hourly' {options};
        COPY (SELECT {", ".join(KEYS + aggregates)}, date, date::timestamp AS interval_start FROM hourly GROUP BY ALL)
            TO '{output}/daily' {options};
    """)


def with_pandas(report: str, output: Path) -> None:
    import pandas as pd

    rows = pd.read_csv(report, dtype={name: "category" for name in [*TIMES, "pod_labels"]})
    for name in TIMES:
        times = pd.to_datetime(rows[name].cat.categories, format=TIME_FORMAT).as_unit("ms")
        rows[name] = times.take(rows[name].cat.codes)
    rows[NUMBERS] = rows[NUMBERS].fillna(0.0)
    rows["pod_labels"] = rows["pod_labels"].map(labels_as_json, na_action="ignore").astype("str").fillna("{}")
    for unit in UNITS:
        rows[f"pod_effective_usage_{unit}"] = rows[f"pod_usage_{unit}"].clip(upper=rows[f"pod_request_{unit}"])
    aggregates = {name: "sum" for name in SUMMED + EFFECTIVE} | {name: "max" for name in GREATEST}
    for day, hourly in rows.groupby(rows["interval_start"].dt.floor("D")):
        hourly.to_parquet(target(output, "hourly", day), compression="snappy", index=False)
        # pandas takes the greatest of text one group at a time, but of ordered categories at once.
        ordered = {name: hourly[name].astype("category").cat.as_ordered() for name in ("node_role", "resource_id")}
        daily = hourly.assign(**ordered).groupby(KEYS, as_index=False, sort=False).agg(aggregates)
        daily.assign(interval_start=day).to_parquet(target(output, "daily", day), compression="snappy", index=False)


PEERS: dict[str, Callable[[str, Path], None]] = {"polars": with_polars, "duckdb": with_duckdb, "pandas": with_pandas}

if __name__ == "__main__":
    PEERS[sys.argv[1]](inflate(Path(sys.argv[2])), Path(sys.argv[3]))
