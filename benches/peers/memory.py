"""Measures the priced default job on large and oddly shaped days, and checks what it writes."""

import argparse
import functools
import http.server
import shutil
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

from compare import MODEL, Bench
from measure import SPAWN, race
from shapes import SHAPES
from summaries import SUMMARY, check_same_tables, check_summary, tables_of

DAYS = {
    "workloads": "400,000 workloads, each with its own labels",
    "pod-keys": "40,000 workloads with 200 label keys",
    "node-keys": "40,000 workloads, and 100 labels on each node",
}
JOBS = ["rows", "pods", *DAYS, "long-label", "consumer"]
IDLE_SECONDS = 15
BUDGETS: list[list[str]] = [[], ["--memory", "256MiB"]]


def shaped(bench: Bench, name: str) -> Path:
    """Written once, and kept for later runs."""
    path = bench.folder / f"{name}.tar.gz"
    if not path.exists():
        partial = path.with_suffix(".partial")
        SHAPES[name].write(partial)
        partial.rename(path)
    return path


def measure_days(bench: Bench, baseline: Bench | None, title: str, days: dict[str, list[Path]]) -> None:
    ours = [bench.default_job(name, payloads) for name, payloads in days.items()]
    theirs = [baseline.default_job(f"baseline, {name}", days[name]) for name in days] if baseline else []
    race(title, ours + theirs, bench.runs)
    for each in ours:
        check_summary(each.output)
    for each, other in zip(ours, theirs, strict=False):
        check_same_tables(each.output, other.output)
    for each in ours + theirs:
        shutil.rmtree(each.output)
    print("\nAll outputs agree.")


def measure_refusal(bench: Bench) -> None:
    """The payload is refused, and the commands that meet its marker go on."""
    lake = bench.folder / "out" / "long-label"
    shutil.rmtree(lake, ignore_errors=True)
    payload = shaped(bench, "long-label")
    print(f"\nA 900 KB namespace label and 5,000 pods, in {payload.stat().st_size // 1000} KB\n")
    print("| | Exit code | Wall s | Peak MiB |\n|---|--:|--:|--:|")
    for command, expected in ((["replay", payload], 1), (["status"], 0), (["labels", "set", "pod_0"], 0)):
        arguments = [sys.executable, "-S", "-c", SPAWN, bench.binary, *command, "--lake", lake]
        ran = subprocess.run(list(map(str, arguments)), capture_output=True, text=True)
        if ran.returncode != expected:
            sys.exit(f"{command} exited with {ran.returncode}: {ran.stderr}")
        wall, _, peak = map(float, ran.stdout.split())
        print(f"| {command[0]} | {ran.returncode} | {wall:.2f} | {peak:.0f} |")
    if SUMMARY not in tables_of(lake):
        sys.exit("the day has no summary, although the long label is no longer kept")


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def mebibytes(process: subprocess.Popen[bytes], field: str) -> int:
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return int(fields[field].split()[0]) // 1024


def consume(bench: Bench, name: str, brokers: str, urls: list[str], options: list[str]) -> Path:
    lake = bench.folder / "out" / name
    shutil.rmtree(lake, ignore_errors=True)
    topic = f"memory-{uuid.uuid4()}"
    kafka = ["--brokers", brokers, "--topic", topic]
    for command in (["cost-model", "set", str(MODEL), "--lake", str(lake)], ["announce", *urls, *kafka]):
        subprocess.run([str(bench.binary), *command], check=True, stdout=subprocess.DEVNULL)
    start = time.perf_counter()
    consumer = subprocess.Popen(
        [str(bench.binary), "consume", "--lake", str(lake), "--no-replies", "--group", topic, *kafka, *options],
        stderr=subprocess.DEVNULL,
    )
    try:
        while len(tables_of(lake).get(SUMMARY, [])) < len(urls):
            if consumer.poll() is not None or time.perf_counter() - start > 600:
                sys.exit("the consumer did not publish all the payloads")
            time.sleep(0.2)
        seconds = time.perf_counter() - start
        time.sleep(IDLE_SECONDS)
        peak, idle = mebibytes(consumer, "VmHWM"), mebibytes(consumer, "VmRSS")
        print(f"| {' '.join([name, *options])} | {seconds:.1f} | {peak} | {idle} |", flush=True)
    finally:
        consumer.terminate()
        consumer.wait()
    return lake


def measure_consumer(bench: Bench, baseline: Bench | None, brokers: str) -> None:
    payloads = [bench.payloads(100_000, 1, "--seed", str(seed), hours=6)[0] for seed in range(4)]
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietFiles, directory=bench.folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    urls = [f"http://127.0.0.1:{server.server_port}/{path.relative_to(bench.folder)}" for path in payloads]
    print("\nThe consumer on four payloads of 100,000 workloads\n")
    print(f"| | Wall s | Peak MiB | MiB {IDLE_SECONDS} s later |\n|---|--:|--:|--:|")
    lakes = [consume(bench, f"consumer-{number}", brokers, urls, options) for number, options in enumerate(BUDGETS)]
    if baseline:
        lakes.append(consume(baseline, "baseline", brokers, urls, []))
    server.shutdown()
    check_summary(lakes[0])
    for lake in lakes[1:]:
        check_same_tables(lakes[0], lake)
    for lake in lakes:
        shutil.rmtree(lake)
    print("\nAll outputs agree.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/memory", description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--baseline", type=Path, help="another build, to measure too and to compare the tables with")
    parser.add_argument("--brokers", help="a Kafka broker, for the consumer")
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--folder", type=Path, required=True, help="for payloads and output; it needs 15 GB")
    options = parser.parse_args()
    if "consumer" in options.jobs and not options.brokers:
        parser.error("the consumer needs --brokers")
    options.folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.binary.resolve(), options.folder, options.runs)
    baseline = Bench(options.baseline.resolve(), options.folder, options.runs) if options.baseline else None
    if "rows" in options.jobs:
        days = {"1 million rows": bench.payloads(41_667, 1), "10 million rows": bench.payloads(416_667, 1)}
        measure_days(bench, baseline, "Rows in one day", days)
    if "pods" in options.jobs:
        days = {"400,000 generated workloads": bench.payloads(400_000, 1, hours=1)}
        measure_days(bench, baseline, "Workloads that share labels", days)
    if days := {title: [shaped(bench, name)] for name, title in DAYS.items() if name in options.jobs}:
        measure_days(bench, baseline, "Workloads and labels", days)
    if "long-label" in options.jobs:
        measure_refusal(bench)
    if "consumer" in options.jobs:
        measure_consumer(bench, baseline, options.brokers)


if __name__ == "__main__":
    main()
