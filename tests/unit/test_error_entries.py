"""Each cause in the error index fails as it says, and its fix is right."""

import copy
import re
import subprocess
import sys
from functools import cache

import nbformat
import pytest
import torch
from examples import run
from transformers import AutoTokenizer

from padwise import explain
from padwise._check.errors.index import entries

CAUSES = {
    f"{key}-{number}": (entry, cause)
    for key, entry in entries().items()
    for number, cause in enumerate(entry.causes)
}


# How Python 3.12 and 3.13 word what the entries give as 3.11 does.
LATER_WORDINGS = {
    "'BufferedReader' instances": "'_io.BufferedReader' object",
    "Can't get local object": "Can't pickle local object",
}


def plain(text):
    """Less what changes from run to run: addresses, process ids and line breaks."""
    for later, earlier in LATER_WORDINGS.items():
        text = text.replace(later, earlier)
    return " ".join(re.sub(r"0x[0-9a-fA-F]+|\(pid.*?\d+\)", "", text).split())


read_once = cache(AutoTokenizer.from_pretrained)


@pytest.fixture
def shared_vocabularies(cause, monkeypatch):
    """Each example gets a tokenizer of its own, whose vocabulary was read only once."""

    def load(name, **options):
        original = read_once(name, **options)
        backend = original.backend_tokenizer
        return copy.deepcopy(original, {id(backend): backend})

    code = "".join([cause.given, *cause.fails, cause.fixed, cause.check])
    if not re.search("add_|backend_tokenizer", code):  # which could change the backend
        monkeypatch.setattr(AutoTokenizer, "from_pretrained", load)


@pytest.mark.usefixtures("shared_vocabularies")
@pytest.mark.parametrize(("entry", "cause"), CAUSES.values(), ids=CAUSES)
def test_it_fails_and_the_fix_works(entry, cause, tmp_path_factory):
    if "tensorflow" in cause.given or "keras" in cause.given:
        pytest.importorskip("tensorflow")
    if cause.run_as == "script" and sys.platform != "linux":
        pytest.skip("the wording is Linux's")

    def outcome(*parts):
        torch.manual_seed(0)
        folder = tmp_path_factory.mktemp("example")
        return run("\n".join([cause.given, *parts]), cause.run_as, folder)

    assert "assert " in cause.check
    if cause.messages:
        for code, message in zip(cause.fails, cause.messages, strict=True):
            failed = outcome(code)
            assert plain(message) in plain(failed.error + failed.warnings)
            seen = failed.error if plain(message) in plain(failed.error) else message
            assert explain(seen).title == entry.title
    else:
        (code,) = cause.fails
        assert re.search("^AssertionError", outcome(code, cause.check).error, re.M)

    fixed = outcome(cause.fixed, cause.check)
    assert fixed.error == ""
    assert not any(plain(m) in plain(fixed.warnings) for m in cause.messages)


@pytest.mark.parametrize("key", entries())
def test_its_messages_match_it_and_only_context_lets_others_share_them(key):
    entry = entries()[key]
    for message in entry.messages:
        text = " ".join(message.lower().split())
        matching = {
            name: other
            for name, other in entries().items()
            if other.match and all(re.search(p, text) for p in other.match)
        }
        assert key in matching, message
        without_context = [name for name in matching if not matching[name].context]
        assert len(without_context) <= 1, message


def ruff_problems(programs, rules, root, folder):
    for name, code in programs.items():
        (folder / f"{name}.py").write_text(code, "utf-8")
    ruff = [sys.executable, "-m", "ruff", "check", "--output-format=concise", "--quiet"]
    options = [f"--config={root / 'pyproject.toml'}", "--no-cache", rules, folder]
    result = subprocess.run([*ruff, *options], capture_output=True, text=True)
    return result.stdout + result.stderr


def test_ruff_passes_each_fix_as_a_reader_copies_it(root, tmp_path):
    programs = {name: f"{cause.code}\n" for name, (_, cause) in CAUSES.items()}
    # As in a notebook. isort would add blank lines, which a phone has no room for.
    as_in_a_notebook = "--extend-ignore=ANN,E402,B905,I"
    assert ruff_problems(programs, as_in_a_notebook, root, tmp_path) == ""


def test_ruff_finds_no_unknown_name_in_the_code_that_only_tests_run(root, tmp_path):
    programs = {
        f"{name}-{number}": f"{cause.given}\n{code}"
        for name, (_, cause) in CAUSES.items()
        for number, code in enumerate([*cause.fails, f"{cause.fixed}\n{cause.check}"])
    }
    assert ruff_problems(programs, "--select=E9,F63,F7,F82", root, tmp_path) == ""


@pytest.mark.parametrize("key", entries())
def test_its_heading_is_in_its_chapter(key, root):
    entry = entries()[key]
    (path,) = (root / "book").glob(f"{entry.chapter:02}-*.ipynb")
    text = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
    assert entry.heading in re.findall(r"^##+ (.*)$", text, re.M)


def test_a_loop_over_a_loader_is_not_blamed_for_what_its_data_set_unpacks(tmp_path):
    code = """
from torch.utils.data import DataLoader

class Lines(list):
    def __getitem__(self, index):
        text, label = "a,b,c".split(",")

for x, y in DataLoader(Lines([0])):
    pass
"""
    error = run(code, "cell", tmp_path).error
    assert "too many values to unpack" in error
    assert str(explain(error)).startswith("These may fit")
