"""Kills a worker or its whole node while it works, and keeps the evidence."""

import os
import time
from contextlib import suppress
from typing import Any

import psutil
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy


class Witness:
    """Allows one kill. It lives on the driver's node, which is never the victim."""

    def __init__(self, victim: str) -> None:
        self.victim, self.kill = victim, None
        self.home = ray.get_runtime_context().get_node_id()

    def claim(self, work: str, node: str) -> str | None:
        if self.kill or (self.victim == "node" and node == self.home):
            return None
        self.kill = {"killed": self.victim, "while_running": work, "node": node}
        return self.victim

    def testimony(self) -> dict[str, str] | None:
        return self.kill


def summon(victim: str) -> Any:
    if os.environ["FEEDBOOK_BENCH_CHAOS"] != "1":
        raise SystemExit("Chaos on your own cluster needs --chaos.")
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    return ray.remote(Witness).options(num_cpus=0, scheduling_strategy=here).remote(victim)


def strike(witness: Any, work: str, worker: psutil.Process | None = None) -> None:
    """Kill this worker, or another on this node, unless a kill has already happened."""
    worker = worker or psutil.Process()
    victim = ray.get(witness.claim.remote(work, ray.get_runtime_context().get_node_id()))
    doomed = [worker] if victim else []
    if victim == "node":
        doomed = [_raylet(), *_raylet().children(recursive=True)]
    for process in sorted(doomed, key=lambda process: process.pid == os.getpid()):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def ambush(task_name: str, victim: str) -> Any:
    """Strike at the first of Ray's own tasks with this in its name, on any node with CPUs."""
    witness = summon(victim)

    @ray.remote(num_cpus=0)
    class Hunter:
        def ready(self) -> None:
            self.workers = _raylet().children(recursive=True)

        def hunt(self) -> None:
            while ray.get(witness.testimony.remote()) is None:
                self.ready()
                for worker in self.workers * 100:
                    with suppress(psutil.NoSuchProcess):
                        self.inspect(worker)
                    time.sleep(0.0002)

        def inspect(self, worker: psutil.Process) -> None:
            if task_name in _title(worker).lower():
                worker.suspend()  # So that the task cannot end between the look and the kill.
                if task_name in (title := _title(worker)).lower():
                    strike(witness, title, worker)
                worker.resume()

    nodes = [
        node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")
    ]
    places = [NodeAffinitySchedulingStrategy(node, soft=False) for node in nodes]
    hunters = [Hunter.options(scheduling_strategy=place).remote() for place in places]
    ray.get([hunter.ready.remote() for hunter in hunters])
    for hunter in hunters:
        hunter.hunt.remote()
    return witness


def proof(witness: Any) -> dict[str, Any]:
    """What was killed, and what it was doing. The case fails if that was nothing."""
    if not (kill := ray.get(witness.testimony.remote())):
        raise SystemExit("Nothing was killed.")
    node, deadline = kill.pop("node"), time.monotonic() + 60
    while kill["killed"] == "node" and any(n["Alive"] for n in ray.nodes() if n["NodeID"] == node):
        if time.monotonic() > deadline:
            raise SystemExit("The node that was killed is still alive.")
        time.sleep(0.5)
    return kill | {"nodes_at_end": sum(node["Alive"] for node in ray.nodes())}


def _raylet() -> psutil.Process:
    return next(parent for parent in psutil.Process().parents() if parent.name() == "raylet")


def _title(process: psutil.Process) -> str:
    title = " ".join(process.cmdline()).strip()
    return title if title.startswith("ray::") else ""
