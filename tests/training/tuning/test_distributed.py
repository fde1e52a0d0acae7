"""Real workers, each in a process of its own, because TensorFlow fixes its devices when it starts."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

from concealnet.nn.folder import open_folder
from concealnet_cli.main import main

pytestmark = pytest.mark.slow

TWO_DEVICES = """
import sys, tensorflow as tf
from concealnet_cli.main import main
from concealnet_training.replicas import Replicas
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
Replicas.available = lambda: Replicas(tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]))
sys.exit(main(sys.argv[1:]))
"""


def run_workers(commands):
    with ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in commands]
    cluster = {"worker": [f"127.0.0.1:{port}" for port in ports]}
    workers = [
        subprocess.Popen(
            [sys.executable, "-m", "concealnet_cli", *command],
            env=os.environ
            | {"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for index, command in enumerate(commands)
    ]
    try:
        return [(worker.communicate(timeout=400)[0], worker.returncode) for worker in workers]
    finally:
        for worker in workers:
            worker.kill()


def test_two_workers_learn_what_two_devices_do(recipe, speech, tmp_path):
    command = ["train", str(recipe), "--data", str(speech), "-o"]
    results = run_workers([[*command, str(tmp_path / "workers")]] * 2)
    assert [code for _, code in results] == [0, 0], results
    assert ["Wrote" in output for output, _ in results] == [True, False]
    subprocess.run([sys.executable, "-c", TWO_DEVICES, *command, tmp_path / "devices"], check=True)
    assert main([*command, str(tmp_path / "alone")]) == 0

    workers, devices, alone = (open_folder(tmp_path / name) for name in ("workers", "devices", "alone"))
    assert workers.manifest["training"]["replicas"] == 2
    kernels = [folder.weights()["forward.output.kernel"] for folder in (workers, devices, alone)]
    np.testing.assert_allclose(kernels[0], kernels[1], atol=2e-4)
    assert np.abs(kernels[0] - kernels[2]).max() > 0.01


def test_workers_that_disagree_stop(recipe, speech, tmp_path):
    command = ["train", str(recipe), "--data", str(speech), "-o", str(tmp_path / "model"), "--steps"]
    results = run_workers([[*command, "2"], [*command, "3"]])
    assert all(code and "the workers differ" in output for output, code in results), results
    assert not (tmp_path / "model").exists()
