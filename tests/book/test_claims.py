"""What a chapter says of a library in passing, where no cell shows it."""

import numpy as np
import pytest
import torch
from ranks import on_two_ranks
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments
from transformers.trainer_pt_utils import LengthGroupedSampler

from padwise import BucketBatchSampler, PackCollator, PadCollator


@pytest.fixture
def keras():
    pytest.importorskip("tensorflow")
    return pytest.importorskip("keras")


def test_6_keras_matches_inputs_by_key(keras):
    inputs = {name: keras.Input([1], name=name) for name in "ab"}
    model = keras.Model(inputs, inputs["a"] - inputs["b"])
    assert model({"b": np.ones((1, 1)), "a": np.zeros((1, 1))})[0, 0] == -1


def test_6_a_ragged_batch_is_values_and_offsets():
    tf = pytest.importorskip("tensorflow")
    rows = tf.data.Dataset.range(1, 4).map(tf.range)
    (batch,) = rows.ragged_batch(3)
    assert batch.values.numpy().tolist() == [0, 0, 1, 0, 1, 2]
    assert batch.row_splits.numpy().tolist() == [0, 1, 3, 6]


@pytest.mark.filterwarnings("ignore:.*does not support masking")
@pytest.mark.parametrize("kind", ["LSTM", "GRU", "Bidirectional"])
def test_7_keras_rnns_drop_the_mask(keras, kind):
    keras.utils.set_random_seed(0)
    layers = keras.layers
    embed, pool = (
        layers.Embedding(9, 4, mask_zero=True),
        layers.GlobalAveragePooling1D(),
    )
    rnn = (layers.LSTM if kind == "LSTM" else layers.GRU)(4, return_sequences=True)
    rnn = layers.Bidirectional(rnn) if kind == "Bidirectional" else rnn
    alone, padded = np.array([[3, 1]]), np.array([[3, 1, 0, 0, 0]])

    right = pool(rnn(embed(alone)))
    assert not np.allclose(pool(rnn(embed(padded))), right, atol=1e-4)
    assert np.allclose(pool(rnn(embed(padded)), mask=padded != 0), right, atol=1e-5)


def test_7_true_means_keep_in_keras_attention(keras):
    keras.utils.set_random_seed(0)
    layer = keras.layers.MultiHeadAttention(1, 4)
    x, mask = np.random.rand(1, 3, 4), np.array([[True, True, False]])
    _, weights = layer(
        x, x, attention_mask=mask[:, None, :], return_attention_scores=True
    )
    assert (np.asarray(weights)[0, 0] > 1e-6).tolist() == [[True, True, False]] * 3


def test_7_true_means_hide_in_an_encoder_layer():
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(4, 1, 8, 0.0, batch_first=True)
    x, mask = torch.randn(1, 3, 4), torch.tensor([[True, True, False]])
    alone = layer(x[:, :2])
    assert layer(x, src_key_padding_mask=~mask)[:, :2].allclose(alone, atol=1e-5)
    assert not layer(x, src_key_padding_mask=mask)[:, :2].allclose(alone, atol=1e-2)


def test_7_batch_norm_counts_the_pads_and_layer_norm_does_not():
    torch.manual_seed(0)
    alone = torch.randn(1, 3, 4)
    padded = torch.cat([alone, torch.zeros(1, 2, 4)], dim=1)
    batch_norm, layer_norm = torch.nn.BatchNorm1d(4), torch.nn.LayerNorm(4)
    assert not batch_norm(padded.mT)[..., :3].allclose(batch_norm(alone.mT), atol=1e-2)
    assert layer_norm(padded)[:, :3].allclose(layer_norm(alone))


def test_7_a_float_mask_is_added_to_the_scores():
    x, mask = torch.randn(1, 3, 4), torch.tensor([[0.0, 0.0, 1.0]])
    _, weights = torch.nn.MultiheadAttention(4, 1, batch_first=True)(
        x, x, x, key_padding_mask=mask
    )
    assert (weights[..., 2] > 0).all()


@pytest.fixture
def decoder():
    return GPT2LMHeadModel(GPT2Config(n_layer=1, n_head=1, n_embd=4, vocab_size=20))


def make_trainer(model, folder, data, collator=None, **options):
    quiet = {"use_cpu": True, "save_strategy": "no", "disable_tqdm": True}
    arguments = TrainingArguments(folder, num_train_epochs=1, **quiet, **options)
    return Trainer(model, arguments, collator, data)


def test_10_trainer_groups_by_length_from_long_to_short(decoder, tmp_path):
    data = [{"input_ids": [1] * length} for length in range(1, 401)]
    options = {"train_sampling_strategy": "group_by_length"}
    trainer = make_trainer(
        decoder, tmp_path, data, per_device_train_batch_size=2, **options
    )
    sampler = trainer.get_train_dataloader().batch_sampler.sampler
    assert isinstance(sampler, LengthGroupedSampler)
    # Its one exception: the longest sample of all is swapped into the first place.
    pools = np.reshape(list(sampler), (4, 50 * 2))[:, 1:]
    assert (np.diff(pools) < 0).all()


def test_11_trainer_turns_the_cache_off(decoder, tmp_path):
    assert decoder.config.use_cache
    Trainer(decoder, TrainingArguments(tmp_path))
    assert not decoder.config.use_cache


@pytest.mark.parametrize("name", ["assistant_masks", "completion_mask"])
@pytest.mark.parametrize(
    ("options", "labels"),
    [({}, [-100, 6, 7]), ({"remove_unused_columns": False}, [-100, -100, 7])],
)
def test_11_trainer_drops_a_loss_mask(decoder, tmp_path, name, options, labels):
    seen = []
    decoder.register_forward_pre_hook(
        lambda _, __, inputs: seen.append(inputs["labels"].tolist()), with_kwargs=True
    )
    data = [{"input_ids": [5, 6, 7], name: [0, 0, 1]}]
    make_trainer(decoder, tmp_path, data, PackCollator(decoder), **options).train()
    assert seen == [[labels]]


@pytest.mark.parametrize(
    ("setting", "block_mask", "is_true"),
    [("all", True, True), ("all", False, True), ("non_padding", True, False)],
)
def test_11_trainer_counts_tokens(decoder, tmp_path, setting, block_mask, is_true):
    data = [{"input_ids": [0] * length} for length in range(1, 11)]
    collator = PackCollator(decoder, block_mask=block_mask)
    trainer = make_trainer(
        decoder, tmp_path, data, collator, include_num_input_tokens_seen=setting
    )
    trainer.train()
    assert (trainer.state.num_input_tokens_seen == 55) == is_true


def labels_counted(folder):
    data = [{"input_ids": [i] * 7, "labels": [-100] + [i] * 6} for i in range(1, 11)]
    model = GPT2LMHeadModel(GPT2Config(n_layer=1, n_head=1, n_embd=4, vocab_size=20))
    options = {"use_cpu": True, "ddp_backend": "gloo", "disable_tqdm": True}
    trainer = Trainer(model, TrainingArguments(folder, **options))
    counts = []
    for collator in (PackCollator(model), PadCollator(value={"labels": -100})):
        trainer.data_collator = collator
        counts.append(int((trainer.predict(data).label_ids != -100).sum()))
    return counts


def test_11_two_ranks_count_packed_labels_twice_and_padded_ones_once(tmp_path):
    counts, _ = on_two_ranks(labels_counted, tmp_path)
    assert counts == [96, 60]  # ten samples of six labels


def test_12_xla_cannot_leave_the_width_open():
    tf = pytest.importorskip("tensorflow")
    step = tf.function(lambda x: x * 2, jit_compile=True)
    assert "f32[4,9]" in step.experimental_get_compiler_ir(tf.TensorSpec([4, 9]))()
    with pytest.raises(ValueError, match="static input shape"):
        step.experimental_get_compiler_ir(tf.TensorSpec([4, None]))


def test_12_a_budget_on_rounded_lengths_has_few_shapes():
    lengths = np.random.default_rng(0).integers(1, 257, 5000)
    rounded = -(-lengths // 64) * 64

    def shapes(sizes):
        batches = BucketBatchSampler(sizes, max_tokens=1536)
        return {(len(batch), sizes[batch].max()) for batch in batches}

    assert len(shapes(rounded)) <= 8 < len(shapes(lengths)) / 4


def test_12_torch_compile_leaves_the_second_width_open():
    graphs = []

    def count(graph, example_inputs):
        graphs.append(graph)
        return graph

    step = torch.compile(lambda x: x * 2, backend=count)
    for width in range(3, 9):
        step(torch.ones(2, width))
    assert len(graphs) == 2
