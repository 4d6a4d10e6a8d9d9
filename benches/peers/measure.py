"""Runs commands in turn and reports their medians."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

Command = Sequence[str | Path]

# A child's peak memory starts at its parent's, so a small process stands between this one and the command.
SPAWN = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass
class Contender:
    name: str
    commands: list[Command]
    output: Path
    samples: list[tuple[float, float, float]] = field(default_factory=list)

    def run(self) -> None:
        shutil.rmtree(self.output, ignore_errors=True)
        # So that nobody pays for writing out the previous run's files.
        os.sync()
        steps = []
        for command in self.commands:
            printed = subprocess.check_output([sys.executable, "-S", "-c", SPAWN, *map(str, command)])
            steps.append([float(number) for number in printed.split()])
        walls, cpus, peaks = zip(*steps, strict=True)
        self.samples.append((sum(walls), sum(cpus), max(peaks)))

    @property
    def wall(self) -> float:
        return statistics.median(sample[0] for sample in self.samples)

    @property
    def cpu(self) -> float:
        return statistics.median(sample[1] for sample in self.samples)

    @property
    def peak_mib(self) -> float:
        return statistics.median(sample[2] for sample in self.samples)

    def files(self, table: str) -> list[Path]:
        ours = {"hourly": "openshift_pod_usage_line_items", "daily": "openshift_pod_usage_line_items_daily"}[table]
        return [path for path in self.output.rglob("*.parquet") if {table, ours} & set(path.parts)]

    @property
    def output_mb(self) -> float:
        bills = [path for path in self.output.rglob("*.parquet") if "cloud_line_items_daily" in str(path)]
        return sum(path.stat().st_size for path in self.files("hourly") + self.files("daily") + bills) / 1e6


def race(title: str, contenders: list[Contender], runs: int) -> None:
    """Takes turns, so that a change in the machine's load meets everyone. Ratios are to the first row."""
    start = time.perf_counter()
    for _ in range(runs):
        for contender in contenders:
            contender.run()
    print(f"\n{title} (median of {runs}, {time.perf_counter() - start:.0f} s in all)\n")
    print(f"| | Wall s | Range | CPU s | Peak MiB | Tables MB | Wall ÷ {contenders[0].name} |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for each in contenders:
        walls = [sample[0] for sample in each.samples]
        print(
            f"| {each.name} | {each.wall:.2f} | {min(walls):.2f}-{max(walls):.2f} | {each.cpu:.2f} "
            f"| {each.peak_mib:.0f} | {each.output_mb:.1f} | {each.wall / contenders[0].wall:.2f} |",
            flush=True,
        )
