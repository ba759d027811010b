"""An experiment for each quiz question that shows no code of its own.

Each one runs what the question describes, and says of every choice whether it came
true. Its arguments are pytest fixtures.
"""

import json
import multiprocessing
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from quiz_uneven_ranks import train
from ranks import SECONDS_UNTIL_HUNG
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

from padwise import check_workers, pad
from padwise.teaching import DECODER, load_corpus

EXPERIMENTS = {}
HERE = Path(__file__).parent


def experiment(question_starts_with):
    def register(function):
        EXPERIMENTS[question_starts_with] = function
        return function

    return register


def close(a, b):
    return torch.allclose(a, b, atol=1e-4)


def need_linux():
    if sys.platform != "linux":
        pytest.skip("the experiment needs Linux")


@experiment("The error says: got [3, 40, 60]")
def stack_error():
    dataset = [torch.ones(3, 40, 60) for _ in range(12)]
    dataset[11] = torch.ones(3, 40, 52)  # entry 5 of the second batch of 6

    def error(batch_size):
        try:
            list(DataLoader(dataset, batch_size))
        except RuntimeError as raised:
            return str(raised)

    assert "got [3, 40, 60] at entry 0 and [3, 40, 52] at entry 5" in error(6)
    first, second = map(json.loads, re.findall(r"\[.*?\]", error(6)))
    return {
        "Two samples in one batch differ on their last axis": (
            first[:-1] == second[:-1] and first[-1] != second[-1]
        ),
        "dataset[5] is corrupt": not torch.equal(dataset[5], dataset[0]),
        "The batch size is too large": error(2) is None,
    }


@experiment("A collator class is defined in a notebook cell")
def class_from_a_cell(monkeypatch):
    cell = {"__name__": "__main__"}
    exec("class Collator:\n    def __call__(self, samples): return samples", cell)
    monkeypatch.setattr("__main__.Collator", cell["Collator"], raising=False)
    collator = cell["Collator"]()
    assert pickle.loads(pickle.dumps(collator))([1]) == [1]
    report = check_workers([1, 2], collator, start_method="spawn")
    return {
        "It works, since it pickles": report.ok,
        "Pickling fails in the main process": "PicklingError" in report.error,
        "The worker cannot find the class": "Can't get attribute" in report.error,
    }


@experiment("On Linux, your loader hangs")
def forked_tokenizer(bert, tmp_path):
    need_linux()
    path = tmp_path / "tokenizer.json"
    bert.backend_tokenizer.save(str(path))
    command = [sys.executable, HERE / "quiz_forked_tokenizer.py", path]
    works = json.loads(subprocess.check_output(command, timeout=180))
    assert not works["as asked"]
    return {
        "More workers": works["more workers"],
        "Unset the variable, or set it to false": works["unset"] and works["false"],
        "Make the collator an importable class": works["a class"],
    }


@experiment("With dynamic padding and shuffled data")
def larger_batches(bert):
    ids = bert([row["text"] for row in load_corpus("train", 1024)])["input_ids"]

    def real_share(batch_size):
        masks = [batch.mask for batch in DataLoader(ids, batch_size, collate_fn=pad)]
        return sum(int(m.sum()) for m in masks) / sum(m.numel() for m in masks)

    change = real_share(64) - real_share(8)
    return {
        "It falls": change < -0.01,
        "It stays the same": abs(change) <= 0.01,
        "It rises": change > 0.01,
    }


@experiment("Your mask is True on real data")
def key_padding_mask():
    attention = torch.nn.MultiheadAttention(4, 1, batch_first=True)
    sample = torch.randn(1, 2, 4)
    alone, _ = attention(sample, sample, sample)
    x, mask = pad([sample[0]], length=5).values, pad([sample[0]], length=5).mask

    def is_right(given):
        return close(attention(x, x, x, key_padding_mask=given)[0][:, :2], alone)

    return {
        "mask": is_right(mask),
        "mask.float()": is_right(mask.float()),
        "~mask": is_right(~mask),
    }


@experiment("You run a one-way LSTM")
def lstm_over_pads():
    lstm = torch.nn.LSTM(4, 4, batch_first=True)
    sample = torch.randn(2, 4)
    outputs, (state, _) = lstm(sample[None])
    batch = pad_sequence([sample, torch.randn(6, 4)], batch_first=True)
    batch_outputs, (batch_state, _) = lstm(batch)
    right_outputs = close(batch_outputs[0, :2], outputs[0])
    right_state = close(batch_state[0, 0], state[0, 0])
    return {
        "Only the final state": right_outputs and not right_state,
        "Every output": not right_outputs,
        "Nothing, if the pads are zero": right_outputs and right_state,
    }


def load_decoder():
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(DECODER)


@experiment("Which side do you pad for generate")
def generation_side(gpt2):
    model = load_decoder()
    texts = ["The capital of France is", "Once upon a time, there was a very old king"]

    def continue_first(texts, side):
        batch = gpt2(texts, padding=True, padding_side=side, return_tensors="pt")
        options = {"max_new_tokens": 3, "pad_token_id": gpt2.pad_token_id}
        return model.generate(**batch, do_sample=False, **options)[0, -3:].tolist()

    alone = continue_first(texts[:1], "right")
    left, right = (continue_first(texts, side) == alone for side in ("left", "right"))
    return {
        "Either, as long as you pass the mask": left and right,
        "The left": left,
        "The right, as in training": right,
    }


@experiment("On two GPUs, one rank has 100 batches")
def uneven_ranks(tmp_path):
    """Two real ranks under DistributedDataParallel, on the CPU."""
    need_linux()
    context = multiprocessing.get_context("forkserver")
    results = [tmp_path / f"{rank}.json" for rank in range(2)]
    ranks = [
        context.Process(target=train, args=(tmp_path / "store", rank, n, result))
        for rank, (n, result) in enumerate(zip([100, 98], results, strict=True))
    ]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join(SECONDS_UNTIL_HUNG)
        rank.kill()
    first, second = (json.loads(result.read_text()) for result in results)
    assert (second["steps"], second["failed"]) == (98, False)
    return {
        "The second rank stops early, and the epoch ends": first["steps"] == 100,
        "The two extra batches are dropped": (
            first["steps"] == 98 and not first["failed"]
        ),
        "The first rank waits, and then fails": (
            first["failed"] and first["last step's seconds"] > 0.2
        ),
    }


@experiment("You put an EOS token between packed samples")
def eos_between_samples(gpt2):
    model = load_decoder()

    def last_logits(first_sample):
        ids = [*gpt2.encode(first_sample), gpt2.eos_token_id, *gpt2.encode("It grew")]
        assert len(ids) == 5  # so the positions are the same for both first samples
        return model(torch.tensor([ids])).logits[0, -1]

    reads = not close(last_logits("The harvest"), last_logits("The war"))
    return {"Yes": reads, "No, attention stops at EOS": not reads}


@experiment("On a GPU you time one training step")
def timing_without_synchronizing():
    """Whether the step is still unfinished when Python could read the clock."""
    if not torch.cuda.is_available():
        pytest.skip("only a GPU has such a queue")
    x = torch.ones(8192, 8192, device="cuda")
    for _ in range(20):
        x = x @ x
    queued = not torch.cuda.current_stream().query()
    return {
        "The time that the step took": not queued,
        "The step, plus the copy to the GPU": not queued,
        "Mostly the time to queue the work": queued,
    }


@experiment("A stream of 12 samples from datasets has one shard")
def more_workers_than_shards():
    from datasets import Dataset

    need_linux()
    stream = Dataset.from_dict({"n": range(12)}).to_iterable_dataset(num_shards=1)
    loader = DataLoader(stream, None, num_workers=2, multiprocessing_context="fork")
    count = sum(1 for _ in loader)
    return {str(choice): count == choice for choice in (12, 24, 6)}


@experiment("A chat template has no generation marks")
def template_without_marks(gpt2):
    chat = [{"role": role, "content": "Hi"} for role in ("user", "assistant")]
    template = "{% for m in messages %}{{ m.role }}: {{ m.content }} {% endfor %}"
    try:
        mask = gpt2.apply_chat_template(
            chat, chat_template=template, return_assistant_tokens_mask=True
        )["assistant_masks"]
    except Exception:
        mask = []
    return {
        "1 on the assistant's turns": set(mask) == {0, 1},
        "0 on every token of the chat": set(mask) == {0},
        "1 on every token": set(mask) == {1},
        "An error": not mask,
    }


@experiment("You bucket a stream, save the source's position")
def resume_from_the_source():
    from datasets import Dataset

    from padwise import BucketStream

    source = Dataset.from_dict({"n": range(12)}).to_iterable_dataset()
    stream = BucketStream(source, lambda sample: 1, batch_size=2, buffer_size=6)
    first = next(iter(stream))
    source.load_state_dict(source.state_dict())
    seen = [sample["n"] for batch in [first, *stream] for sample in batch]
    return {
        "Some samples come twice": len(set(seen)) < len(seen),
        "Each sample comes once": sorted(seen) == list(range(12)),
        "Some samples never come": len(set(seen)) < 12,
    }
