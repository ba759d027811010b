"""Print which forked loaders give a batch. Usage: python THIS tokenizer.json"""

import json
import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from tokenizers import Tokenizer
from torch.utils.data import DataLoader

TEXTS = ["Padding adds up."] * 16
tokenizer = Tokenizer.from_file(sys.argv[1])


def collate(texts):
    return [encoding.ids for encoding in tokenizer.encode_batch(texts)]


class Collator:
    def __call__(self, texts):
        return collate(texts)


def start(setting, collate_fn=collate, workers=1):
    os.environ.pop("TOKENIZERS_PARALLELISM", None)
    if setting:
        os.environ["TOKENIZERS_PARALLELISM"] = setting
    loader = DataLoader(
        TEXTS,
        batch_size=8,
        collate_fn=collate_fn,
        num_workers=workers,
        multiprocessing_context="fork",
        # A batch takes milliseconds. Allow far longer only where that costs nothing.
        timeout=1 if setting == "true" else 60,
    )
    return iter(loader)


def works(batches):
    try:
        return len(next(batches)) == 8
    except RuntimeError as error:
        assert "timed out" in str(error)
        return False


os.environ["TOKENIZERS_PARALLELISM"] = "true"
collate(TEXTS)  # starts the thread pool
try:
    loaders = {  # they stay open: closing one would wait five seconds for each worker
        "as asked": start("true"),
        "more workers": start("true", workers=2),
        "a class": start("true", Collator()),
        "false": start("false"),
        "unset": start(None),
    }
    with ThreadPoolExecutor(len(loaders)) as pool:  # so that they time out together
        results = dict(zip(loaders, pool.map(works, loaders.values()), strict=True))
    print(json.dumps(results), flush=True)
finally:
    for worker in multiprocessing.active_children():
        worker.terminate()
