"""The figures that Python draws in every state, against the package and real runs."""

import itertools
import re
import sys

import pytest
import torch
from bs4 import BeautifulSoup
from torch.utils.data import DataLoader, IterableDataset, get_worker_info
from transformers import AutoConfig, AutoModelForCTC, AutoTokenizer

from padwise import BucketBatchSampler
from padwise.teaching import CHAT, SPEECH
from padwise.teaching.figures import (
    ChatLabels,
    PackedRow,
    SortPredictRestore,
    SpeechFrames,
    StreamRestart,
    StreamShares,
    opening,
)
from padwise.teaching.figures._chat_labels import _TURNS
from padwise.teaching.figures._sort_predict_restore import _LENGTHS


def scenes(figure):
    """What the page shows, under the words of the options that are chosen."""
    states = itertools.product(*(options for _, options, _ in figure.controls))
    return {
        state: BeautifulSoup("".join(figure.parts[i] for i in parts), "html.parser")
        for state, parts in zip(states, figure.scenes, strict=True)
    }


def row(scene, name):
    (head,) = scene("td", class_="pw-head-cell", string=name)
    return [cell.text for cell in head.find_next_siblings()]


def good(all_scenes):
    return {state for state, scene in all_scenes.items() if scene.select(".pw-good")}


def test_only_a_block_mask_with_new_positions_leaves_gpt2_unchanged():
    found = scenes(PackedRow())
    unchanged = {s for s, scene in found.items() if set(row(scene, "change")) == {"0"}}
    assert unchanged == good(found) == {("block mask", "restart")}
    for (mask, positions), scene in found.items():
        assert len(scene("td", string="leak")) == (4 * 3 if mask != "block mask" else 0)
        restarts = row(scene, "position") == list("0123012")
        assert restarts == (positions == "restart")


class Numbers(IterableDataset):
    def __init__(self, takes, rank, ranks):
        self.takes, self.rank, self.ranks = takes, rank, ranks

    def __iter__(self):
        worker, samples = get_worker_info(), range(12)
        if self.takes == "ranks and workers":
            samples = samples[self.rank :: self.ranks]
        if self.takes != "nobody":
            samples = samples[worker.id :: worker.num_workers]
        return ((worker.id, sample) for sample in samples)


@pytest.mark.skipif(sys.platform != "linux", reason="only fork starts workers quickly")
@pytest.mark.parametrize("takes", ["nobody", "workers", "ranks and workers"])
def test_the_shares_are_those_of_real_workers(takes):
    scene = scenes(StreamShares())["2", "2", takes]
    times = [0] * 12
    for rank in (0, 1):
        workers = {"num_workers": 2, "multiprocessing_context": "fork"}
        came = list(DataLoader(Numbers(takes, rank, 2), batch_size=None, **workers))
        for worker in (0, 1):
            drawn = [int(x) for x in row(scene, f"R{rank} W{worker}") if x]
            assert drawn == [sample for reader, sample in came if reader == worker]
        for _, sample in came:
            times[sample] += 1
    assert row(scene, "times") == [f"{n}×" for n in times]
    assert bool(scene.select(".pw-good")) == (takes == "ranks and workers")


def test_a_restart_loses_the_buffer_unless_the_streams_state_is_saved():
    found = scenes(StreamRestart())
    for (stop, saved), scene in found.items():
        done, times = 2 * int(stop[-1]), row(scene, "times")
        waiting = int(re.search(r"had given (\d+)", scene.text)[1]) - done
        assert waiting > 0
        assert times.count("0×") == (waiting if saved == "source's place" else 0)
        assert times.count("2×") == (done if saved == "nothing" else 0)
    assert good(found) == {state for state in found if state[1] == "stream's state"}


def test_the_right_labels_are_those_of_a_marked_template():
    marked = (
        "{% for turn in messages %}<|im_start|>{{ turn.role }}\n"
        "{% if turn.role == 'assistant' %}{% generation %}{{ turn.content }}<|im_end|>"
        "{% endgeneration %}{% else %}{{ turn.content }}<|im_end|>{% endif %}"
        "{{ '\n' }}{% endfor %}"
    )
    chat = [{"role": role, "content": text} for role, text in _TURNS]
    mask = AutoTokenizer.from_pretrained(CHAT).apply_chat_template(
        chat, chat_template=marked, return_assistant_tokens_mask=True
    )["assistant_masks"]
    found = scenes(ChatLabels())
    assert good(found) == {("answers + <end>", f"{len(mask)} tokens")}
    for (trained, length), scene in found.items():
        if trained == "answers + <end>":
            kept = mask[: int(length.split()[0])]
            filled = [int(not cell.has_attr("class")) for cell in scene("td")]
            assert filled == kept + [0] * (len(mask) - len(kept))


def test_the_frames_and_losses_are_those_of_a_wav2vec2_that_has_learned_nothing():
    small = {"conv_dim": [4] * 7, "hidden_size": 48, "num_hidden_layers": 1}
    config = AutoConfig.from_pretrained(SPEECH, **small)
    model = AutoModelForCTC.from_config(config).eval()
    torch.nn.init.zeros_(model.lm_head.weight)
    hello = torch.tensor([[5, 6, 7, 7, 8]])
    found = scenes(SpeechFrames())
    for (seconds, given), scene in found.items():
        clip = torch.randn(1, round(16_000 * float(seconds.split()[0])))
        alone = model(clip, labels=hello)
        assert f"Frames: {alone.logits.shape[1]} of 12 are real" in scene.text
        assert f"is {alone.loss:.1f}" in scene.text
        is_right = alone.loss.isfinite() and (given != "the width" or "0.26" in seconds)
        assert ((seconds, given) in good(found)) == is_right


def test_the_texts_are_sorted_as_the_sampler_sorts_them_and_come_back():
    batches = list(BucketBatchSampler(_LENGTHS, batch_size=2, shuffle=False))
    by_length = "".join("ABCDEF"[i] for batch in batches for i in batch)
    orders = ["ABCDEF", by_length, by_length, "ABCDEF"]
    pads = [11, 3, 3, 0]
    found = scenes(SortPredictRestore()).values()
    for scene, order, count in zip(found, orders, pads, strict=True):
        assert "".join(re.findall(r"text ([A-F])</td>", str(scene))) == order
        assert len(scene.select(".pw-pad")) == count


def test_an_unknown_opening_is_refused():
    with pytest.raises(ValueError, match="Choose from .*zero-pad"):
        opening("zeros")
