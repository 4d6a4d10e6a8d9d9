"""Runs ocp-usage and its peers on the same generated payloads, and checks that their tables agree."""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from convert import EFFECTIVE, GREATEST, KEYS, PEERS, SUMMED
from measure import Contender, race
from summaries import check_summary

JOBS = ["day", "month", "forms", "scale", "priced"]
CONVERSION_ONLY = ("--no-summary", "--no-csv-archive")
MODEL = Path(__file__).parents[2] / "src/cli/commands/demo/cost-model.json"


@dataclass
class Bench:
    binary: Path
    folder: Path
    runs: int

    def payloads(self, pods: int, days: int, *options: str, hours: int = 24) -> list[Path]:
        """Generated once, and kept for later runs."""
        place = self.folder / "-".join([f"{pods}x{days * hours}h", *options])
        if not (place / "done").exists():
            recipe = ["--pods", str(pods), "--hours", str(days * hours), *options]
            recipe += [] if "--nodes" in options else ["--nodes", str(pods // 100)]
            command = [self.binary, "generate", "--out", place / "usage.tar.gz", "--reports", "pod_usage", *recipe]
            subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
            (place / "done").touch()
        return sorted(place.glob("*.tar.gz"))

    def ours(self, name: str, *replays: list[Path], options: Sequence[str] = CONVERSION_ONLY) -> Contender:
        lake = self.folder / "out" / name.replace(" ", "-").replace(",", "")
        return Contender(name, [[self.binary, "replay", *each, "--lake", lake, *options] for each in replays], lake)

    def default_job(self, name: str, *replays: list[Path]) -> Contender:
        """With the CSV archive and the summary, at the demo's prices."""
        job = self.ours(name, *replays, options=[])
        job.commands.insert(0, [self.binary, "cost-model", "set", MODEL, "--lake", job.output])
        return job

    def peer(self, name: str, payload: Path) -> Contender:
        output = self.folder / "out" / name
        output.parent.mkdir(exist_ok=True)
        script = Path(__file__).with_name("convert.py")
        return Contender(name, [[sys.executable, script, name, payload, output]], output)

    def against_peers(self, title: str, pods: int, days: int) -> list[Contender]:
        payloads = self.payloads(pods, days)
        ours, peers = self.ours("ocp-usage", payloads), [self.peer(name, payloads[0]) for name in PEERS]
        race(title, [*peers, ours], self.runs)
        for peer in peers:
            check_agreement(ours, peer, pods * days * 24)
        print("\nAll outputs agree.")
        return [*peers, ours]

    def forms(self) -> None:
        whole, parts = self.payloads(41_667, 1), self.payloads(41_667, 1, "--split", "5")
        forms = [
            self.ours("one payload", whole),
            self.ours("with the CSV archive", whole, options=["--no-summary"]),
            self.ours("one payload, already inflated", [inflated(whole[0])]),
            self.ours("five parts, one command", parts),
            self.ours("five parts, each published", *([part] for part in parts)),
        ]
        race("Forms of the same day", forms, self.runs)
        for split in forms[2:]:
            check_agreement(forms[0], split, 41_667 * 24)

    def priced(self) -> None:
        day = self.payloads(41_667, 1)
        polars = self.peer("polars", day[0])
        default = self.default_job("the default job, priced", day)
        unarchived = self.default_job("the same without the CSV archive", day)
        unarchived.commands[-1] = [*unarchived.commands[-1], "--no-csv-archive"]
        parts = self.payloads(41_667, 1, "--split", "5")
        in_parts = self.default_job("the same in five parts, each published", *([part] for part in parts))
        race("From payload to cost", [polars, default, unarchived, in_parts], self.runs)
        for each in (default, unarchived, in_parts):
            check_agreement(each, polars, 41_667 * 24)
            check_summary(each.output)
        print("\nAll outputs agree.")

        lake = self.folder / "out" / "month"
        shutil.rmtree(lake, ignore_errors=True)
        for command in (
            ["cost-model", "set", MODEL],
            ["replay", "--no-csv-archive", *self.payloads(6_000, 30, "--nodes", "200")],
        ):
            subprocess.run([self.binary, *map(str, command), "--lake", lake], check=True, stdout=subprocess.DEVNULL)
        reports = [
            Contender(f"by {group}", [[self.binary, "report", "--group-by", group, "--lake", lake]], lake / "nothing")
            for group in ("project", "label:team")
        ]
        race("A report of 30 days, 200 nodes and 6,000 pods", reports, self.runs)

    def scale(self) -> None:
        sizes = [
            self.ours("1 million rows, 1 day", self.payloads(41_667, 1)),
            self.ours("10 million rows, 10 days", self.payloads(41_667, 10)),
            self.ours("1 million rows, 90 days", self.payloads(463, 90)),
        ]
        race("Scale", sizes, self.runs)


def inflated(payload: Path) -> Path:
    """The payload as a folder, which shows what a faster inflater could save at most."""
    folder = payload.parent / "inflated"
    if not (folder / "manifest.json").exists():
        shutil.unpack_archive(payload, folder, filter="data")
    return folder


def check_agreement(ours: Contender, other: Contender, hourly_rows: int) -> None:
    """Pairs the rows of both tables in DuckDB, which also reads our day from its Hive partition."""
    for table, exact in (("hourly", [*GREATEST, "interval_end"]), ("daily", GREATEST)):
        left, right = ([str(path) for path in each.files(table)] for each in (ours, other))
        same = [f"l.{name} = r.{name}" for name in exact]
        same += [f"abs(l.{name} - r.{name}) <= 1e-9 * l.{name}" for name in SUMMED + EFFECTIVE]
        same += ["make_date(l.year::int, l.month::int, l.day::int) = r.interval_start::date"]
        labelled = "SELECT * REPLACE (json(pod_labels) AS pod_labels) FROM read_parquet({}, hive_partitioning = true)"
        paired, agreeing = duckdb.execute(f"""
            SELECT count(*), count_if({" AND ".join(same)})
            FROM ({labelled.format(left)}) l FULL JOIN ({labelled.format(right)}) r
            USING ({", ".join(KEYS)}, interval_start)
        """).fetchall()[0]
        if agreeing != paired or (table == "hourly" and paired != hourly_rows):
            sys.exit(f"{other.name} disagrees with {ours.name}: {agreeing} of {paired} {table} rows match")


def draw(contenders: list[Contender], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 2.2), layout="constrained")
    ranked = sorted(contenders, key=lambda each: -each.wall)
    colours = ["#c9190b" if each.name == "ocp-usage" else "#8a8d90" for each in ranked]
    panels = [
        ("Wall time, seconds", [each.wall for each in ranked], "%.2f"),
        ("Peak memory, MiB", [each.peak_mib for each in ranked], "%.0f"),
    ]
    for axes, (title, values, label) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        axes.bar_label(axes.barh([each.name for each in ranked], values, color=colours), fmt=label, padding=3)
        axes.set(title=title, xticks=[], xlim=(0, max(values) * 1.18))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=110, metadata={"Software": None})


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/compare", description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--chart", type=Path, help="draw the first job as a PNG")
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--folder", type=Path, required=True, help="for payloads and output; it needs 4 GB")
    options = parser.parse_args()
    bench = Bench(options.binary.resolve(), options.folder, options.runs)
    if "day" in options.jobs:
        contenders = bench.against_peers("One million rows in one day", 41_667, 1)
        if options.chart:
            draw(contenders, options.chart)
    if "month" in options.jobs:
        bench.against_peers("One million rows over 30 days", 1_389, 30)
    if "forms" in options.jobs:
        bench.forms()
    if "scale" in options.jobs:
        bench.scale()
    if "priced" in options.jobs:
        bench.priced()


if __name__ == "__main__":
    main()
