"""use_packed_attention on real architectures, against their samples alone."""

import copy
import io
import pickle

import pytest
import torch
import transformers as hf
from torch.utils._python_dispatch import TorchDispatchMode

from padwise import PackCollator, PadCollator, check_batches, pad, unpack
from padwise.integrations._by_sample import attend
from padwise.integrations.attention import use_packed_attention

SAMPLES = [[11, *range(22, 45)], [12], [13, 30, 31], [14, *range(49, 35, -1)]]
SIZES = {"vocab_size": 50, "hidden_size": 16, "intermediate_size": 16}
SIZES |= {"num_attention_heads": 4, "num_hidden_layers": 2, "initializer_range": 0.2}
GROUPED = {"num_key_value_heads": 2, "head_dim": 4}
SPECIAL = dict.fromkeys(["cls_token_id", "sep_token_id", "pad_token_id"], 1)
BOTH_LAYERS = {"layer_types": ["sliding_attention", "full_attention"]}
MODELS = {
    "llama": (hf.AutoModelForCausalLM, GROUPED),
    "gpt2": (hf.AutoModelForCausalLM, {}),
    "mistral": (hf.AutoModelForCausalLM, GROUPED | {"sliding_window": 4}),
    "gemma3_text": (
        hf.AutoModelForCausalLM,
        GROUPED | BOTH_LAYERS | {"sliding_window": 4},
    ),
    "bert": (hf.AutoModelForTokenClassification, {"num_labels": 50}),
    "roberta": (hf.AutoModelForMaskedLM, {}),
    "modernbert": (hf.AutoModelForMaskedLM, SPECIAL | {"local_attention": 6}),
}


def build(name, kind=None, **options):
    usual_kind, usual = MODELS.get(name, (hf.AutoModelForCausalLM, GROUPED))
    ends = {"bos_token_id": 2, "eos_token_id": 2}
    torch.manual_seed(0)
    config = hf.AutoConfig.for_model(name, **SIZES | ends | usual | options)
    return (kind or usual_kind).from_config(config).eval()


def packed(name, *arguments, **options):
    """The model as it came, and a copy with packed attention."""
    plain = build(name, *arguments, **options)
    model = copy.deepcopy(plain)
    use_packed_attention(model)
    return plain, model


def labelled(samples):
    return [
        {"input_ids": x, "attention_mask": [1] * len(x), "labels": x} for x in samples
    ]


def padded(samples):
    return PadCollator(value={"input_ids": 1})(labelled(samples))


def gradient(model, batch):
    model.zero_grad()
    model(**batch).loss.backward()
    return torch.cat([w.grad.flatten() for w in model.parameters()])


def assert_near(got, wanted):
    assert (got - wanted).norm() < 1e-5 * wanted.norm()


@pytest.mark.parametrize("name", MODELS)
def test_it_equals_the_samples_alone_and_the_padded_step(name):
    plain, model = packed(name)
    wanted = gradient(plain, padded(SAMPLES))
    assert_near(gradient(model, padded(SAMPLES)), wanted)
    for shape in ({}, {"capacity": 27, "rows": 3}):
        batch = PackCollator(model, **shape)(labelled(SAMPLES))
        assert not torch.is_tensor(batch.get("attention_mask"))
        assert_near(gradient(model, batch), wanted)
        parts = unpack(model(**batch).logits, batch)
        for part, ids in zip(parts, SAMPLES, strict=True):
            assert_near(part, plain(torch.tensor([ids])).logits[0])


class Largest(TorchDispatchMode):
    cells = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.cells = max(self.cells, result.numel() if torch.is_tensor(result) else 0)
        return result


@pytest.mark.parametrize("name", ["mistral", "modernbert"])
def test_no_tensor_grows_with_the_square_of_the_row(name):
    _, model = packed(name)
    batch = PackCollator(model)(labelled(SAMPLES * 10))
    with Largest() as largest:
        gradient(model, batch)
    assert largest.cells <= batch["input_ids"].numel() * SIZES["vocab_size"]


@pytest.mark.parametrize("cache", ["dynamic", "static"])
@pytest.mark.parametrize("name", ["llama", "mistral", "gemma3_text"])
def test_generate_is_as_before(name, cache):
    plain, model = packed(name)
    ids, mask, _ = pad(SAMPLES, side="left")
    options = {"max_new_tokens": 3, "cache_implementation": cache, "pad_token_id": 0}
    for prompts in ({"inputs": ids, "attention_mask": mask}, {"inputs": ids[:1]}):
        wanted = plain.generate(**prompts, **options)
        assert model.generate(**prompts, **options).equal(wanted)


@pytest.mark.parametrize("offsets", [False, True])
def test_a_row_from_another_collator_is_refused(offsets):
    """Its positions start at 0, and RoBERTa's do not."""
    _, model = packed("roberta")
    collate = hf.DataCollatorWithFlattening(return_flash_attn_kwargs=offsets)
    with pytest.raises(ValueError, match="Make the batches with a PackCollator"):
        model(**collate(labelled(SAMPLES)))


@pytest.mark.parametrize("name", ["llama", "modernbert"])
def test_the_positions_without_the_offsets_are_refused(name):
    _, model = packed(name)
    batch = PackCollator(model, capacity=27)(SAMPLES)
    ids, positions = batch["input_ids"], batch["position_ids"]
    for mask in None, torch.ones_like(ids):
        with pytest.raises(ValueError, match="pass the whole batch"):
            model(ids, position_ids=positions, attention_mask=mask)


@pytest.mark.parametrize(
    ("name", "options", "token"),
    [
        ("roberta", {}, "pad_token_id"),
        ("esm", SPECIAL | {"token_dropout": True, "mask_token_id": 3}, "mask_token_id"),
    ],
)
def test_a_special_token_that_changes_the_results_is_refused(name, options, token):
    _, model = packed(name, hf.AutoModelForMaskedLM, **options)
    collate = PackCollator(model)
    assert collate([[5, 2], [6]])["input_ids"].tolist() == [[5, 2, 6]]
    with pytest.raises(ValueError, match=f"sample 1 holds ., this model's {token}"):
        collate([[5, 2], [6, getattr(model.config, token), 7]])


def test_a_prefix_that_is_read_both_ways_keeps_its_mask():
    from transformers.masking_utils import create_causal_mask

    _, model = packed("llama", num_hidden_layers=1)
    batch = PackCollator(model)(SAMPLES)
    blocks = torch.full_like(batch["input_ids"], -1)
    blocks[0, 3:7] = 0  # as the tokens of an image
    embedded = model.model.embed_tokens(batch["input_ids"])
    arguments = (model.config, embedded, None, None, batch["position_ids"])
    mask = create_causal_mask(*arguments, block_sequence_ids=blocks)
    usual, wanted = model(**batch), model(**batch, attention_mask=mask.whole())
    model.model.layers[0].register_forward_pre_hook(
        lambda _, args, kwargs: (args, kwargs | {"attention_mask": mask}),
        with_kwargs=True,
    )
    assert_near(model(**batch).logits, wanted.logits)
    assert not usual.logits.allclose(wanted.logits, atol=1e-3)


@pytest.mark.filterwarnings("ignore:`gradient_checkpointing_enable`")
@pytest.mark.parametrize("reentrant", [False, True])
def test_gradient_checkpointing(reentrant):
    plain, model = packed("mistral")
    model.gradient_checkpointing_enable({"use_reentrant": reentrant})
    batch = PackCollator(model.train())(SAMPLES)
    assert_near(gradient(model, batch), gradient(plain, padded(SAMPLES)))


def test_a_saved_model_is_an_ordinary_one_and_a_pickle_imports_the_attention(tmp_path):
    plain, model = packed("llama")
    model.save_pretrained(tmp_path)
    assert "padwise" not in (tmp_path / "config.json").read_text()
    loaded = hf.AutoModelForCausalLM.from_pretrained(tmp_path)
    wanted = gradient(plain, padded(SAMPLES))
    assert_near(gradient(loaded, PackCollator(model)(SAMPLES)), wanted)

    torch.save(model, file := io.BytesIO(), _use_new_zipfile_serialization=False)
    assert b"padwise.integrations._row_guards\n" in file.getvalue()


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("name", ["bert", "modernbert"])
def test_an_encoder_with_no_packed_attention_refuses_the_batch(
    name, attention, tmp_path
):
    plain, model = packed(name)
    batch = pickle.loads(pickle.dumps(PackCollator(model)(labelled(SAMPLES))))
    model.save_pretrained(tmp_path)
    loaded = type(model).from_pretrained(tmp_path, attn_implementation=attention)
    model.set_attn_implementation(attention)
    for other in (loaded, model):
        with pytest.raises(AttributeError, match="Call use_packed_attention"):
            other(**batch)
        use_packed_attention(other)
        assert_near(gradient(other, batch), gradient(plain, padded(SAMPLES)))


def test_an_encoder_refuses_the_ids_and_the_mask_without_the_rest():
    _, model = packed("modernbert")
    batch = PackCollator(model)(SAMPLES)
    with pytest.raises(AttributeError, match="pass the whole batch"):
        model(batch["input_ids"], attention_mask=batch["attention_mask"])


def test_compiling_does_not_start_again_for_each_list_of_lengths():
    def layer(x, offsets):
        return attend(torch.nn.Identity(), x + 1, x, x, None, cu_seq_lens_q=offsets)[0]

    graphs, x = [], torch.randn(1, 2, 12, 4)
    compiled = torch.compile(
        layer, dynamic=True, backend=lambda graph, _: graphs.append(graph) or graph
    )
    for offsets in map(torch.tensor, ([0, 5, 12], [0, 2, 12], [0, 1, 3, 12])):
        assert_near(compiled(x, offsets), layer(x, offsets))
    assert len(graphs) == 1


@pytest.mark.parametrize("name", ["llama", "bert"])
def test_check_batches_passes_a_packed_script(name):
    _, model = packed(name)
    loader = torch.utils.data.DataLoader(
        labelled(SAMPLES[::2]), 4, collate_fn=PackCollator(model)
    )
    report = check_batches(loader, model)
    assert report.ok, str(report)


def test_a_classifier_gets_advice_that_works():
    plain, model = packed("bert", hf.AutoModelForSequenceClassification, num_labels=3)
    with pytest.raises(ValueError, match="Pack for model.base_model"):
        PackCollator(model)
    samples = [
        {"input_ids": x, "token_type_ids": [i % 2 for i in x], "labels": len(x) % 3}
        for x in SAMPLES
    ]
    batch = PackCollator(model.base_model)(samples)
    assert batch["labels"].tolist() == [0, 1, 0, 0]
    use_packed_attention(model)  # again, as when a cell is run twice
    with pytest.raises(ValueError, match="one result for a whole row"):
        model(**batch)
    output = model.base_model(**batch)
    assert output.pooler_output is None and len(output) == 1
    parts = unpack(output.last_hidden_state, batch)
    for part, sample in zip(parts, samples, strict=True):
        alone = plain(**{k: torch.tensor([x]) for k, x in sample.items()})
        assert_near(model.classifier(model.bert.pooler(part[None])), alone.logits)


def test_an_encoder_is_given_no_labels_that_it_could_copy():
    _, model = packed("roberta")
    assert "labels" not in PackCollator(model)(SAMPLES)


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("gemma2", {}, "soft cap"),
        ("gpt_oss", {"num_local_experts": 4}, "sinks"),
        ("bloom", {}, "do not hand the offsets"),
        ("bart", {"kind": hf.AutoModel, "decoder_layers": 1}, "encoder-decoder"),
        ("t5", {"kind": hf.AutoModelForTextEncoding, "d_ff": 8}, "position bias"),
    ],
)
def test_what_it_does_not_implement_is_refused_and_left_as_it_was(
    name, options, reason
):
    model = build(name, **options)
    before = model.config._attn_implementation
    with pytest.raises(ValueError, match=f"{reason}.*split_batch"):
        use_packed_attention(model)
    assert model.config._attn_implementation == before


def test_a_batch_that_was_cut_is_refused():
    _, model = packed("llama")
    batch = PackCollator(model)(SAMPLES)
    for name in ("input_ids", "labels", "position_ids"):
        batch[name] = batch[name][:, :30]
    with pytest.raises(ValueError, match="end at 43, and do not fit 1 row"):
        model(**batch)


def test_it_needs_a_transformers_model():
    with pytest.raises(TypeError, match="must be a transformers model"):
        use_packed_attention(torch.nn.Linear(2, 2))
