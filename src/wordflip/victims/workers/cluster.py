"""Workers on a Ray cluster, one actor each. Ray ends them when the driver ends."""

import logging
import math
import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from wordflip.errors import InputError, describe_error, import_extra
from wordflip.victims.workers.host import Host, WorkerDiedError, get_thread_limits

PLACEMENT_TIMEOUT_SECONDS = 120


class RayBackend:
    def __init__(self, address: str, size: int | None, gpu: bool) -> None:
        self._ray = ray = import_extra("ray", "ray")
        self._owns_connection = not ray.is_initialized()
        if self._owns_connection:
            _connect(ray, address)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        cores = [
            int(node["CPU"]) for node in nodes if node.get("CPU") and (node.get("GPU") or not gpu)
        ]
        self.size = size or len(cores) or 1
        workers_per_node = math.ceil(self.size / len(cores)) if cores else 1
        self._threads = max(1, min(cores, default=1) // workers_per_node)
        self._actor = ray.remote(
            num_cpus=self._threads, num_gpus=int(gpu), scheduling_strategy="SPREAD"
        )(_Actor)

    def start(self) -> ActorWorker:
        limits = {"env_vars": get_thread_limits(self._threads)}
        return ActorWorker(self._ray, self._actor.options(runtime_env=limits).remote(Path.cwd()))

    def close(self) -> None:
        if self._owns_connection:
            self._ray.shutdown()


class _Actor(Host):
    def __init__(self, directory: Path) -> None:
        # Relative paths in the spec then work on nodes that share the driver's files.
        with suppress(OSError):
            os.chdir(directory)


class ActorWorker:
    def __init__(self, ray: Any, actor: Any) -> None:
        self._ray, self._actor = ray, actor
        self._is_scheduled = False

    def call(self, method: str, *arguments: object) -> Any:
        ray = self._ray
        try:
            if not self._is_scheduled:
                ray.get(self._actor.__ray_ready__.remote(), timeout=PLACEMENT_TIMEOUT_SECONDS)
                self._is_scheduled = True
            return ray.get(self._actor.call.remote(method, *arguments))
        except ray.exceptions.GetTimeoutError:
            raise WorkerDiedError(f"not scheduled in {PLACEMENT_TIMEOUT_SECONDS} s") from None
        except ray.exceptions.RayError as error:
            raise WorkerDiedError(f"{describe_error(error)}; every node needs wordflip") from None

    def kill(self) -> None:
        self._ray.kill(self._actor)


def _connect(ray: Any, address: str) -> None:
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        if url.port:  # Ray itself would keep trying a wrong address for minutes.
            socket.create_connection((url.hostname, url.port), timeout=10).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(
            f"Cannot join the Ray cluster at {address} ({describe_error(error)}). Give --ray the "
            "HOST:PORT that `ray start --head` printed, and use the cluster's version of Ray."
        ) from error
