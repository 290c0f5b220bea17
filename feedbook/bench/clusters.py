"""Starts real multi-node Ray on this machine. The caller's session owns all that it starts."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from ray.cluster_utils import Cluster

from feedbook import ray_private
from feedbook.bench.plan import Compute, NodeType


def start_cluster(compute: Compute, scratch: Path) -> str:
    """Return the address."""
    return _start_autoscaling(compute, scratch) if compute.autoscales else _start_fixed(compute)


def _node_options(kind: NodeType) -> dict[str, Any]:
    custom = dict(kind.resources)
    names = {"CPU": "num_cpus", "GPU": "num_gpus", "object_store_memory": "object_store_memory"}
    options = {
        option: int(custom.pop(name)) if name in custom else None for name, option in names.items()
    }
    return options | {"resources": custom}


def _start_fixed(compute: Compute) -> str:
    cluster = Cluster(shutdown_at_exit=False)
    # Cluster would give a node one CPU and no GPU, where `ray start` looks at the machine.
    machine = {"CPU": len(os.sched_getaffinity(0)), "GPU": ray_private.local_gpus()}
    cluster.add_node(
        include_dashboard=False, **_node_options(NodeType(machine | compute.head.resources))
    )
    kinds = [kind for kind in compute.workers for _ in range(kind.most)]
    nodes = [cluster.add_node(**_node_options(kind)) for kind in kinds]

    def replace_dead_nodes() -> None:
        while True:
            time.sleep(0.5)
            for index, node in enumerate(nodes):
                if "raylet" in dict(node.dead_processes()):
                    nodes[index] = cluster.add_node(**_node_options(kinds[index]))

    if compute.replace_dead_nodes:
        threading.Thread(target=replace_dead_nodes, daemon=True).start()
    return cluster.address


def _start_autoscaling(compute: Compute, scratch: Path) -> str:
    """Ray's AutoscalingCluster would end every Ray on the machine, so this starts its parts."""
    port = _free_port()
    address, config = f"127.0.0.1:{port}", scratch / "autoscaler.json"
    config.write_text(json.dumps(_autoscaler_config(compute, address)))
    options = _node_options(compute.head) | {
        "resources": json.dumps(_node_options(compute.head)["resources"]),
        "port": port,
        "ray_client_server_port": _free_port(),
        "dashboard_agent_listen_port": 0,
        "min_worker_port": 0,
        "max_worker_port": 0,
        "include_dashboard": False,
        "autoscaling_config": config,
    }
    flags = [f"--{k.replace('_', '-')}={v}" for k, v in options.items() if v is not None]
    settings = {
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "0",
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
    }
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--head", *flags]
    subprocess.run(command, env=os.environ | settings, check=True)
    return address


def _autoscaler_config(compute: Compute, address: str) -> dict[str, Any]:
    def node_type(kind: NodeType) -> dict[str, Any]:
        resources = {name: int(amount) for name, amount in kind.resources.items()}
        return {
            "resources": resources,
            "node_config": {},
            "min_workers": kind.fewest,
            "max_workers": kind.most,
        }

    head = "ray.head.default"  # The provider expects this name.
    types = {f"worker-{number}": node_type(kind) for number, kind in enumerate(compute.workers)}
    types[head] = node_type(NodeType(compute.head.resources, 0, 0))
    switches = ("use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check")
    unused = (
        "initialization",
        "setup",
        "head_setup",
        "worker_setup",
        "head_start_ray",
        "worker_start_ray",
    )
    return {
        "cluster_name": "feedbook",
        "provider": {"type": "fake_multinode", "gcs_address": address}
        | dict.fromkeys(switches, True),
        "available_node_types": types,
        "head_node_type": head,
        "max_workers": sum(kind.most for kind in compute.workers),
        "idle_timeout_minutes": 5,
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
    } | {f"{stage}_commands": [] for stage in unused}


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
