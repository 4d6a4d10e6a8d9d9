"""Payloads whose labels `ocp-usage generate` does not make. Each has one hour of one cluster."""

import io
import json
import tarfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

TIME_COLUMNS = "report_period_start,report_period_end,interval_start,interval_end"
TIMES = ",".join(
    f"2026-{time} +0000 UTC" for time in ("06-01 00:00:00", "07-01 00:00:00", "06-01 00:00:00", "06-01 00:59:59")
)
POD_COLUMNS = (
    "node,namespace,pod,pod_usage_cpu_core_seconds,pod_request_cpu_core_seconds,pod_limit_cpu_core_seconds,"
    "pod_usage_memory_byte_seconds,pod_request_memory_byte_seconds,pod_limit_memory_byte_seconds,"
    "node_capacity_cpu_cores,node_capacity_cpu_core_seconds,node_capacity_memory_bytes,"
    "node_capacity_memory_byte_seconds,node_role,resource_id,pod_labels"
)
NODE_BYTES = 256 << 30
PODS_PER_NODE = 100


def labels(prefix: str, count: int, owner: int) -> str:
    """No two owners have a value in common."""
    return "|".join(f"label_{prefix}_{key}:value-{key}-of-{owner}" for key in range(count))


@dataclass
class Shape:
    pods: int
    namespaces: int
    pod_keys: int
    node_keys: int = 3
    namespace_labels: Callable[[int], str] = lambda namespace: labels("namespace", 2, namespace)

    def pod_row(self, pod: int) -> str:
        node = pod // PODS_PER_NODE
        cpu = f"{100 + pod % 977},720,"
        memory = f"{(1 + pod % 499) << 32},{3600 << 30},"
        capacity = f"64,{64 * 3600},{NODE_BYTES},{NODE_BYTES * 3600}"
        names = f"node-{node},project-{pod % self.namespaces},pod-{pod}"
        return f"{names},{cpu},{memory},{capacity},worker,i-{node},{labels('pod', self.pod_keys, pod)}"

    def write(self, path: Path) -> None:
        nodes = range(self.pods // PODS_PER_NODE)
        files = {
            "pods.csv": report(POD_COLUMNS, map(self.pod_row, range(self.pods))),
            "nodes.csv": report("node,node_labels", (f"node-{n},{labels('node', self.node_keys, n)}" for n in nodes)),
            "namespaces.csv": report(
                "namespace,namespace_labels",
                (f"project-{n},{self.namespace_labels(n)}" for n in range(self.namespaces)),
            ),
        }
        manifest = {
            "uuid": "00000000-0000-4000-8000-000000000001",
            "cluster_id": "shaped",
            "date": "2026-06-01T01:00:00Z",
            "files": list(files),
        }
        with tarfile.open(path, "w:gz", compresslevel=6) as archive:
            for name, content in {**files, "manifest.json": json.dumps(manifest).encode()}.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


def report(columns: str, rows: Iterable[str]) -> bytes:
    return (f"{TIME_COLUMNS},{columns}\n" + "".join(f"{TIMES},{row}\n" for row in rows)).encode()


SHAPES = {
    "workloads": Shape(pods=400_000, namespaces=10_000, pod_keys=5),
    "pod-keys": Shape(pods=40_000, namespaces=1_000, pod_keys=200),
    "node-keys": Shape(pods=40_000, namespaces=1_000, pod_keys=5, node_keys=100),
    "long-label": Shape(pods=5_000, namespaces=1, pod_keys=1, namespace_labels=lambda _: "label_note:" + "x" * 900_000),
}
