"""Runs a model over a dataset on two Ray nodes on this machine, and has a worker killed on the way.

It leaves results.npz, and in the folder log a file per worker with the node and then a line per batch.
"""

import os
import signal
from pathlib import Path

import numpy as np
import ray
from ray.cluster_utils import Cluster

import nnferry

LOG = Path("log").resolve()


class Doomed(nnferry.ray.Predictor):
    """The worker that first gets row 1000 dies, with that batch computed and not handed in."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        with (LOG / str(os.getpid())).open("x") as log:  # fails if a worker loads the model twice
            print(ray.get_runtime_context().get_node_id(), file=log)

    def __call__(self, batch):
        results = super().__call__(batch)
        with (LOG / str(os.getpid())).open("a") as log:
            print(len(batch["id"]), file=log)
        if 1000 in batch["id"] and not (LOG.parent / "killed").exists():
            (LOG.parent / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return results


LOG.mkdir()
model = nnferry.Model("model.onnx")
Path("model.onnx").unlink()  # other machines would not have it
rows = np.load("rows.npy")
settings = {"num_cpus": 2, "resources": {"predictor": 1}, "node_ip_address": "127.0.0.1"}
cluster = Cluster(initialize_head=True, head_node_args=settings | {"include_dashboard": False})
try:
    cluster.add_node(**settings)
    ray.init(address=cluster.address, _node_ip_address="127.0.0.1")
    dataset = ray.data.from_items([{"id": i, "features": row} for i, row in enumerate(rows)], override_num_blocks=20)
    results = dataset.map_batches(
        Doomed,
        fn_constructor_args=[model],
        fn_constructor_kwargs={"columns": {"x": "features"}},
        batch_size=25,
        compute=ray.data.ActorPoolStrategy(size=2),
        resources={"predictor": 1},
    ).take_all()
    np.savez("results.npz", **{column: [row[column] for row in results] for column in results[0]})
finally:
    ray.shutdown()
    cluster.shutdown()
