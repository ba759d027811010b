import copy
from pathlib import Path

import pytest
import torch
from hub import go_offline_if_the_models_are_cached
from hypothesis import settings
from mps import hide_mps

from padwise.teaching import DECODER, ENCODER

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
hide_mps()
go_offline_if_the_models_are_cached()
# A loader whose worker raised an error waits this long for each worker, whenever the
# garbage collector finds it. The default is 5 seconds.
torch.utils.data._utils.MP_STATUS_CHECK_INTERVAL = 0.5


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


def load_tokenizer(name):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)


@pytest.fixture(scope="session")
def bert():
    return load_tokenizer(ENCODER)


@pytest.fixture(scope="session")
def gpt2():
    tokenizer = load_tokenizer(DECODER)
    tokenizer.pad_token = tokenizer.eos_token
    return tokenizer


@pytest.fixture(
    scope="module",
    params=[(name, side) for name in ("bert", "gpt2") for side in ("right", "left")],
    ids=str,
)
def tokenizer(request):
    """Each of the two tokenizers, padding on each side."""
    tokenizer = copy.deepcopy(request.getfixturevalue(request.param[0]))
    tokenizer.padding_side = request.param[1]
    return tokenizer


@pytest.fixture
def classifier():
    from transformers import AutoModelForSequenceClassification

    return AutoModelForSequenceClassification.from_pretrained(ENCODER, num_labels=3)
