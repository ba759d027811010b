"""One of two ranks, for the quiz question on ranks with unequal numbers of batches."""

import json
import os
import time

import torch
import torch.distributed as dist


def train(store, rank, batches, result):
    """Write how it ended into the file `result`, and exit."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))

    steps, failed = 0, False
    try:
        for _ in range(batches):
            start = time.perf_counter()
            model(torch.ones(1)).sum().backward()
            steps += 1
    except RuntimeError:
        failed = True
    seconds = time.perf_counter() - start

    outcome = {"steps": steps, "failed": failed, "last step's seconds": seconds}
    result.write_text(json.dumps(outcome))
    if not failed:
        time.sleep(1)  # the other rank fails as soon as this one exits
    os._exit(0)  # a broken process group cannot shut down cleanly
