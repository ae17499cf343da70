"""Run by test_workers.py, in the environment that keeps Ray on loopback."""

import json
import os
import signal
import sys
from pathlib import Path
from unittest.mock import patch

import ray
from ray._private.node import Node
from ray._private.ray_constants import ENABLE_RAY_CLUSTER
from ray.cluster_utils import Cluster

import wordflip
from wordflip.plugins import load_object

assert not ENABLE_RAY_CLUSTER
texts, spec, settings = json.loads(sys.argv[1])
here = Path.cwd()


def predict(texts):
    (here / f"{ray.get_runtime_context().get_node_id()}.node").write_text(str(os.getpid()))
    return load_object(spec.removeprefix("py:"))(texts)


def attack(model, **more):
    run = wordflip.attack(
        texts, model, similarity=False, ray=cluster.address, batch_size=3, **settings, **more
    )
    return {
        "results": [result.to_json_line() for result in run.results],
        "findings": run.summary.model_dump(mode="json")["findings"],
        "resent": run.summary.usage["resent_texts"],
        "nodes": len(list(here.glob("*.node"))),
    }


def remove_node(progress):
    if progress.stage == "Searching" and cluster.worker_nodes:
        # A machine that fails takes its worker with it, and leaves no room for another.
        os.kill(int((here / f"{second.node_id}.node").read_text()), signal.SIGKILL)
        cluster.remove_node(second, allow_graceful=False)


cluster = Cluster()
try:
    # With no dashboard and statistics off, this server would still ask cloud metadata services
    # where it is and send Ray's makers a report. Actors do not need it.
    with patch.object(Node, "start_api_server"):
        cluster.add_node(include_dashboard=False, no_monitor=True)
    second = cluster.add_node()
    runs = [attack(predict)]
    (here / "die once").touch()
    runs += [attack(spec), attack(predict, progress=remove_node)]
    (here / "runs.json").write_text(json.dumps(runs))
finally:
    cluster.shutdown()
