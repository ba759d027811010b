"""The Python side of the figures and quizzes. tests/site/ moves their controls."""

import inspect
import io
import re
from contextlib import redirect_stdout

import ipywidgets
import pytest
import torch
from bs4 import BeautifulSoup
from quiz_experiments import EXPERIMENTS
from transformers import GPT2Config, GPT2LMHeadModel

from padwise import BucketBatchSampler
from padwise.teaching import DECODER, ENCODER, MULTILINGUAL, load_corpus
from padwise.teaching.figures import BatchBuilder, OwnText, PaddingExplorer, Quiz
from padwise.teaching.figures._quiz import quizzes

QUESTIONS = [question for quiz in quizzes().values() for question in quiz]
PRELUDE = """
import keras, tensorflow as tf, torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, default_collate
from transformers import DataCollatorWithPadding
from padwise import *
"""


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda q: q["ask"][:30])
def test_the_right_choice_is_what_the_code_does(question, request):
    choices = {c["text"]: c.get("right", False) for c in question["choices"]}
    assert sum(choices.values()) == 1
    assert all(choice["why"] for choice in question["choices"])
    if "code" in question:
        printed = run_code(question["code"], request)
        assert {text: text == printed for text in choices} == choices
    else:
        assert run_experiment(question["ask"], request) == choices


def run_code(code, request):
    """What the code prints, or the name of the error that it raises."""
    names = {"tokenizer": request.getfixturevalue("bert")}
    exec(PRELUDE, names)
    if "PackCollator(model)" in code:
        names["model"] = GPT2LMHeadModel(GPT2Config(n_layer=1, n_embd=12))
    try:
        with redirect_stdout(io.StringIO()) as printed:
            exec(code, names)
    except Exception as error:
        return type(error).__name__
    return printed.getvalue().strip()


def run_experiment(ask, request):
    found = [run for start, run in EXPERIMENTS.items() if ask.startswith(start)]
    assert len(found) == 1, "give this question one experiment in quiz_experiments.py"
    torch.manual_seed(0)
    fixtures = inspect.signature(found[0]).parameters
    return found[0](*map(request.getfixturevalue, fixtures))


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (BatchBuilder, "10 of 15 cells real"),
        (lambda: PaddingExplorer([8, 24], max_length=16), "8 tokens (25%)"),
        (lambda: Quiz("stack"), "Lists are taken apart"),
        (OwnText, "[PAD]"),
    ],
)
def test_a_figure_is_a_widget_and_shows_something_without_scripts(make, text):
    figure = make()
    bundle = figure._repr_mimebundle_()
    bundle = bundle[0] if isinstance(bundle, tuple) else bundle
    assert isinstance(figure, ipywidgets.DOMWidget)
    assert "application/vnd.jupyter.widget-view+json" in bundle
    assert text in BeautifulSoup(bundle["text/html"], "html.parser").text


def test_own_text_gives_its_advice_above_the_tokens():
    figure = OwnText()
    figure.text.value = "猫\n" * 30
    html = figure.children[-1].value
    assert html.index("Multilingual BERT") < html.index("<table>")


def test_own_text_reacts_to_its_controls():
    figure = OwnText()
    view = figure.children[-1]
    figure.tokenizer.value = DECODER
    figure.text.value = "<script></div>\nHi"
    page = BeautifulSoup(view.value, "html.parser")
    first, second = ([td.text for td in row("td")] for row in page("tr"))
    assert "".join(first) == "<script></div>" and not page("script")
    assert second[:2] == ["Hi", "<|endoftext|>"]
    figure.text.value = ""
    assert "one sample per line" in view.value


@pytest.mark.parametrize("text", ["猫が眠っています", "고양이가 자고 있어요"])
def test_own_text_says_why_a_language_looks_odd_and_its_advice_works(text):
    figure = OwnText()

    def shown(tokenizer, text):
        figure.tokenizer.value, figure.text.value = tokenizer, text
        page = BeautifulSoup(figure.children[-1].value, "html.parser")
        tokens = "".join(td.text.removeprefix("##") for td in page("td"))
        return tokens, "".join(note.text for note in page.select(".pw-block"))

    letters = text.replace(" ", "")
    for tokenizer, cause in [(ENCODER, "[UNK]"), (DECODER, "bytes")]:
        tokens, note = shown(tokenizer, text)
        assert letters not in tokens
        assert cause in note and "such as Multilingual BERT" in note
        assert shown(tokenizer, "Plain English.\nHi")[1] == ""
    assert shown(MULTILINGUAL, text) == (f"[CLS]{letters}[SEP]", "")
    tokens, note = shown(MULTILINGUAL, "🙂")
    assert "[UNK]" in tokens and "emoji" in note


@pytest.mark.parametrize("lengths", [[], [3, 0], [3, 2.5], [[1, 2]]])
def test_the_explorer_names_a_bad_length(lengths):
    with pytest.raises(ValueError, match="lengths: sample"):
        PaddingExplorer(lengths)


@pytest.mark.parametrize("size", [1, 16, 128])
def test_the_explorer_buckets_as_the_sampler_does(size):
    lengths = [1 + i * i % 499 for i in range(500)]
    batches = [
        [lengths[i] for i in batch]
        for batch in BucketBatchSampler(lengths, batch_size=size)
    ]
    figure = PaddingExplorer(lengths, strategies=["Bucketed"], batch_size=size)
    text = figure._static_picture().text
    assert f"of {sum(len(b) * max(b) for b in batches):,} cells real" in text
    assert f"lengths {batches[len(batches) // 2][:32]}" in text


def test_a_larger_batch_pads_both_sides_more_as_chapter_10_says(bert):
    ids = bert([row["text"] for row in load_corpus("train", 2000)])["input_ids"]
    figure = PaddingExplorer(map(len, ids), strategies=["Dynamic", "Bucketed"])

    def real_shares():
        found = re.findall(r"real \((\d+)%", figure._static_picture().text)
        return torch.tensor(list(map(int, found)))

    before = real_shares()
    figure.batch_size = 128
    dynamic, bucketed = after = real_shares()
    assert (after < before).all() and bucketed > 3 * dynamic
