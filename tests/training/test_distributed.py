import json
import socket
import subprocess
import sys

import pytest
import safetensors.torch
import torch

from rate_training.train import train
from support.samples import TINY, tiny_settings, write_episodes


@pytest.mark.parametrize("method", ["rate", "rate-plain"])
def test_two_processes_learn_what_one_does(task, tmp_path, method):
    # Dropout's masks are each process's own. The odd batches do not split evenly.
    overrides = [
        "network.transformer.dropout=0",
        *(f"{stage}.batch=7" for stage in ("static", "act", "risk", "adapter")),
    ]
    episodes = write_episodes(tmp_path / "data", task)
    one = train(task, [episodes], tmp_path / "one", method, tiny_settings(*overrides))
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    words = ["train", task.name, episodes, "--out", tmp_path / "two", "--method", method, "--steps=3", "--json"]
    words += [f"--set={each}" for each in (*TINY, *overrides)]
    two = json.loads(subprocess.check_output([*launcher, "-m", "--", "rate_bringup.cli", *words], timeout=600))

    torch.testing.assert_close(two["validation"], one.validation, rtol=1e-3, atol=1e-5)
    first, second = (
        safetensors.torch.load_file(f"{policy}/weights.safetensors") for policy in (one.policy, two["policy"])
    )
    apart = torch.cat([(first[name] - second[name]).nan_to_num().flatten() for name in first]).abs()
    # Adam moves a weight by about 1e-3 a step, and gives one whose true gradient is zero a step of random sign.
    assert (apart < 1e-5).float().mean() > 0.98
    assert not list(tmp_path.glob("two/preprocessed/*/*tokens.rows"))
