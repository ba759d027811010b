"""Packed samples get their own answers from real architectures, in every attention."""

import copy
import pickle
from functools import cache
from itertools import product

import flash_on_cpu
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from padwise import PackCollator, token_loss
from padwise.teaching import DECODER

FLASH = "flash_attention_2"
BATCHES = [  # each sample's first id is found nowhere else
    [[11, 12, 13, 14], [21], [], [31, 0, 33, 34, 35, 36], [41, 42]],
    [[11, 12, 13], [21, 22, 23], [31, 32, 33], [41, 42, 43]],  # no pads
    [[11], [21], [31], [41], [1], [2], [3], [4, 5]],
    [[], [11, 12]],
]
# Of the weights and the mask. PyTorch misreads one pair.
DTYPES = list(product(["float16", "bfloat16", "float32", "float64"], repeat=2))
DTYPES.remove(("float64", "float32"))
SIZES = {
    "vocab_size": 50,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "num_hidden_layers": 2,
    "initializer_range": 0.3,
}


@pytest.fixture(autouse=True)
def flash_kernels_and_no_gradients(monkeypatch):
    flash_on_cpu.install(monkeypatch)
    with torch.no_grad():
        yield


@cache
def build(name, attention, dtype=torch.float32):
    if attention == FLASH:
        dtype = torch.float64  # the dispatch does not take GPT-2 in float32
    options = {"layer_types": ["conv", "full_attention"]} if name == "lfm2" else {}
    torch.manual_seed(0)
    config = AutoConfig.for_model(name, **SIZES, **options)
    model = AutoModelForCausalLM.from_config(config).to(dtype).eval()
    model.config._attn_implementation = attention  # the public way asks for a GPU
    return model


def largest_change(model, batch, samples):
    """How far any logit, or the loss, is from that of the samples run alone."""
    output = model(**batch)
    changes, loss = [], 0
    count = sum(len(sample[1:]) for sample in samples)
    for ids in map(torch.tensor, filter(None, samples)):
        alone = model(ids[None]).logits
        ((row, start),) = (batch["input_ids"] == ids[0]).nonzero()
        changes.append(
            (output.logits[row, start : start + len(ids)] - alone).abs().max()
        )
        loss += token_loss(alone[:, :-1].float(), ids[None, 1:], count=count)
    return torch.tensor([*changes, abs(output.loss - loss)]).max()


@pytest.mark.parametrize("name", ["gpt2", "llama"])
@pytest.mark.parametrize("capacity", [None, 6, 7, 99])
@pytest.mark.parametrize(
    ("attention", "block_mask"),
    [
        ("eager", True),
        ("eager", False),
        ("sdpa", True),
        ("sdpa", False),
        (FLASH, False),
    ],
)
def test_packed_equals_alone(name, capacity, attention, block_mask):
    collator = PackCollator(capacity=capacity, block_mask=block_mask)
    for samples in BATCHES:
        assert largest_change(build(name, attention), collator(samples), samples) < 1e-4


def test_a_pretrained_model_too():
    model = AutoModelForCausalLM.from_pretrained(DECODER)
    for attention in ("eager", "sdpa", FLASH):
        model.config._attn_implementation = attention
        model.to(torch.float64 if attention == FLASH else torch.float32)
        batch = PackCollator(capacity=7, block_mask=attention != FLASH)(BATCHES[0])
        assert largest_change(model, batch, BATCHES[0]) < 1e-3


@pytest.mark.parametrize("name", ["gpt2", "llama"])
def test_flash_attention_leaks_in_several_rows_without_the_offsets(name):
    batch = PackCollator(capacity=7, block_mask=False)(BATCHES[0])
    bare = {key: x for key, x in batch.items() if not key.endswith(("_q", "_k"))}
    assert largest_change(build(name, FLASH), bare, BATCHES[0]) > 0.1


@pytest.mark.parametrize("name", ["gpt2", "llama"])
@pytest.mark.parametrize("capacity", [None, 6])
@pytest.mark.parametrize("samples", [*BATCHES, [[11]], [[11], [21]]])
def test_flash_attention_fails_on_a_block_mask(name, capacity, samples):
    with pytest.raises((IndexError, RuntimeError), match="out of bounds|cu_seqlens"):
        build(name, FLASH)(**PackCollator(capacity=capacity, block_mask=True)(samples))


@pytest.mark.parametrize("name", ["gpt2", "llama"])
@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize(("weights", "mask"), DTYPES)
def test_no_mask_dtype_lets_a_neighbour_in(name, attention, weights, mask):
    model = build(name, attention, getattr(torch, weights))
    collator = PackCollator(
        capacity=40, block_mask=True, mask_dtype=getattr(torch, mask)
    )

    def second_sample(neighbour):
        batch = collator([[neighbour] * 21, list(range(19)), [9] * 20])
        ((row, start),) = (batch["input_ids"] == 1).nonzero()
        return model(**batch).logits[row, start - 1 : start + 18]

    try:
        one, other = second_sample(30), second_sample(31)
    except RuntimeError as error:
        assert mask != weights and "dtype" in str(error)
    else:
        assert one.equal(other)


# Proven on the model


def fresh(name, dtype=torch.float32, **options):
    """With the usual small first weights, under which a leak is tiny."""
    torch.manual_seed(0)
    config = AutoConfig.for_model(name, **SIZES | {"initializer_range": 0.02} | options)
    return AutoModelForCausalLM.from_config(config).to(dtype).eval()


LONG = [[11, *range(22, 45)], [12, 30, 31], [13, *range(49, 29, -1)]]


@pytest.mark.parametrize(
    ("name", "options", "dtype", "capacity"),
    [
        ("mistral", {"sliding_window": 4}, torch.float32, 30),
        ("llama", {}, torch.float64, None),
        ("mixtral", {"sliding_window": 4}, torch.bfloat16, 30),
    ],
)
def test_the_models_own_masks_come_first(name, options, dtype, capacity):
    model = fresh(name, dtype, **options)
    stored = pickle.dumps(PackCollator(model, capacity=capacity))
    assert len(stored) < 1000 and b"padwise._" not in stored
    batch = {key: x.to("cpu") for key, x in pickle.loads(stored)(LONG).items()}
    assert "attention_mask" not in batch
    assert largest_change(model.float(), batch, LONG) < 1e-5


@pytest.mark.parametrize(
    ("name", "capacity", "has_offsets"),
    [("llama", None, False), ("llama", 7, True), ("gpt_bigcode", None, True)],
)
def test_flash_attention_gets_offsets_where_it_needs_them(name, capacity, has_offsets):
    model = build(name, FLASH)
    collator = pickle.loads(pickle.dumps(PackCollator(model, capacity=capacity)))
    batch = collator(BATCHES[0])
    assert ("cu_seq_lens_q" in batch) == ("seq_idx" in batch) == has_offsets
    assert largest_change(model, batch, BATCHES[0]) < 1e-4


def test_a_block_mask_has_the_models_dtype_and_stays_within_a_long_window():
    model = fresh("mistral", torch.float64, sliding_window=200)
    collator = pickle.loads(pickle.dumps(PackCollator(model, block_mask=True)))
    assert collator([[5] * 200, [6]])["attention_mask"].dtype == torch.float64
    with pytest.raises(ValueError, match="sample 1 has 201 .* sliding_window of 200"):
        collator([[6], [5] * 201])


def test_a_row_stays_within_a_chunk_that_the_proof_did_not_fill():
    options = {"intermediate_size_mlp": 8, "head_dim": 8, "num_local_experts": 2}
    collator = PackCollator(fresh("llama4_text", attention_chunk_size=200, **options))
    with pytest.raises(ValueError, match="attention_chunk_size .* capacity=200"):
        collator([[5] * 150, [6] * 51])


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("lfm2", {"layer_types": ["conv", "full_attention"]}, "layers.0.conv"),
        ("bert", {}, "as in an encoder"),
        ("roberta", {"is_decoder": True}, "embeddings"),
        ("bart", {"decoder_layers": 1, "decoder_ffn_dim": 8}, "does not shift"),
    ],
)
def test_a_model_that_cannot_be_packed_is_refused(name, options, reason):
    with pytest.raises(ValueError, match=f"(?s){reason}.*split_batch"):
        PackCollator(fresh(name, torch.bfloat16, **options))


class Leak(torch.nn.Module):
    """Adds a little of the token before."""

    def __init__(self, size, only_in_training):
        super().__init__()
        self.size = torch.nn.Parameter(torch.tensor(size))
        self.only_in_training = only_in_training

    def forward(self, x):
        if self.only_in_training and not self.training:
            return x
        return x + self.size * torch.nn.functional.pad(x, (0, 0, 1, -1))


@pytest.mark.parametrize(
    ("size", "only_in_training"), [(1e-7, False), (0.0, False), (1.0, True)]
)
def test_a_leak_that_only_training_would_show(size, only_in_training):
    model = fresh("llama", num_hidden_layers=1)
    model.model.norm = Leak(size, only_in_training)
    with pytest.raises(ValueError, match="cannot be packed"):
        PackCollator(model, block_mask=False)
    assert model.model.norm.size == size


def test_the_proof_leaves_a_partly_frozen_model_as_it_was():
    model = fresh("gpt2").train()
    model.gradient_checkpointing_enable({"use_reentrant": True})
    model.transformer.h[0].requires_grad_(False)
    before, state = copy.deepcopy(model), torch.get_rng_state()
    PackCollator(model)
    assert model.training and torch.get_rng_state().equal(state)
    for now, then in zip(model.parameters(), before.parameters(), strict=True):
        assert now.equal(then) and now.grad is None
        assert now.requires_grad == then.requires_grad


@pytest.mark.parametrize("options", [{}, {"capacity": 8}, {"mask_dtype": torch.half}])
def test_with_no_model_the_error_gives_the_upgrade_step(options):
    with pytest.raises(ValueError, match=r"to PackCollator\(model, \.\.\.\)"):
        PackCollator(**options)
