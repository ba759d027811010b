"""What `check_padding` reads, reports and leaves. test_padding_zoo.py has verdicts."""

import copy
import random
from dataclasses import make_dataclass
from functools import cache, partial
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
import torch
from padding_zoo import (
    LARGE,
    SIMILAR,
    ZOO,
    D,
    Parts,
    frames,
    ids,
    mean,
    plain_mean,
    tiny,
    total,
    with_heads,
)
from torch import nn
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pack_padded_sequence

from padwise import check_padding, masked_mean

AMOUNT, VALUE, OTHERS = "amount of padding", "pad value", "other samples"
pytestmark = pytest.mark.filterwarnings("ignore:.*(nested tensors|torch.jit)")


def check(name, dtype=torch.float32, scale=1, **options):
    fn = partial(ZOO[name].fn, ZOO[name].build(dtype))
    samples = [sample.to(dtype) for sample in ZOO[name].samples]
    return check_padding(lambda x, m: fn(x, m).double() * scale, samples, **options)


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [
        (torch.float32, 1e-12),
        (torch.float32, 1e12),
        (torch.float64, 1),
        (torch.float16, 1),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("buggy", "follows", "advice", "fixed"),
    [
        ("plain_mean", (AMOUNT, VALUE), "with the mask", "mean"),
        ("last_column", (VALUE,), "with the mask", "last"),
        ("convolutions_unmasked", (VALUE,), "with the mask", "convolutions"),
        ("divided_by_width", (AMOUNT,), "a mean over the width", "mean"),
        ("centred_on_batch", (OTHERS,), "mixes rows", "mean"),
    ],
)
def test_the_cause_is_named_and_its_fix_passes(
    buggy, follows, advice, fixed, dtype, scale
):
    report = check(buggy, dtype, scale)
    assert not report and report.follows == follows and advice in report.message
    assert check(fixed, dtype, scale)


def test_shifted_positions_are_named_and_their_fix_passes():
    assert "shifted positions" in check("column_positions", side="left").message
    assert check("positions", side="left")


@pytest.mark.parametrize("lengths", [(6, 6), (60, 61)])
@pytest.mark.parametrize("side", ["left", "right"])
def test_similar_lengths(lengths, side):
    assert check_padding(partial(mean, Parts()), frames(lengths), side=side)
    assert not check_padding(partial(plain_mean, Parts()), frames(lengths), side=side)


def test_one_long_length_gets_enough_pads_to_show_a_leak():
    waves = [wave[:, 0] + 1 for wave in frames((50_000, 50_000))]
    assert VALUE in check_padding(lambda x, m: x.mean(1), waves).follows


def test_the_rounding_of_float64_is_not_called_a_leak():
    report = check("residual", torch.float64)
    assert report.ok or report.could_not_tell


def test_a_fixed_width():
    def first_twenty(x, m):  # right until the batch is wider than that
        return total(x, m) / (m.sum(1, keepdim=True) + (m.shape[1] > 20))

    assert check_padding(first_twenty, frames(), length=20)
    assert check_padding(first_twenty, frames(), length=32).follows == (AMOUNT,)
    with pytest.raises(ValueError, match="sample 2"):
        check_padding(first_twenty, frames(), length=10)


def test_a_pass_names_its_side_and_says_what_the_other_gives():
    assert str(check("mean")) == (
        "OK: each sample gives the same answer alone and batched, with pads on the "
        "right.\nWith pads on the left, no answer moves either."
    )
    moved = check("one_way_rnn", side="left").difference
    assert f"on the left, one moves by {moved:.2g}." in check("one_way_rnn").message
    assert "But with pads on the right" in check("last_column", side="left").message
    assert "left, it could not tell" in check("rotary_table", torch.bfloat16).message

    def right_only(x, m):
        assert m[:, 0].all()
        return x

    report = check_padding(right_only, frames())
    assert report.ok and "left, fn raises AssertionError" in report.message


def test_the_first_layer_that_differs_is_named():
    assert (
        "in the layer 'model.second'"
        in check_padding(
            partial(ZOO["convolutions_unmasked"].fn, Parts()), frames()
        ).message
    )
    bert = tiny("bert", torch.float32)
    report = check_padding(lambda x, m: bert(x), ids())
    assert "the layer 'bert.encoder.layer.0.attention.self'" in report.message
    assert "differs" not in check("plain_maximum").message


Output = make_dataclass("Output", ["hidden", "absent"])
WRAPS = {
    "array": lambda y, m: y.numpy(),
    "lists": lambda y, m: y.tolist(),
    "complex": lambda y, m: torch.complex(y, y),
    "dict": lambda y, m: {
        "large": y.new_full((len(y),), 1e9),
        "small": (None, y / 1e9),
    },
    "dataclass": lambda y, m: Output(y, None),
    "padded rows": lambda y, m: list(y),
    "real rows": lambda y, m: [row[keep] for row, keep in zip(y, m, strict=True)],
    "real rows, in a tuple": lambda y, m: y[m].split(m.sum(1).tolist()),
    "a dict each": lambda y, m: [{"y": y[i][m[i]], "i": [0]} for i in range(len(y))],
    "a number each": lambda y, m: masked_mean(y, m)[:, 0].tolist(),
    "one layer": lambda y, m: [y],
    "two layers": lambda y, m: [torch.zeros(len(y)), y],
    "a layer for each sample": lambda y, m: [y * 0, y * 0, y],
}


@pytest.mark.parametrize("kind", WRAPS)
def test_kinds_of_output(kind):
    wrap = WRAPS[kind]
    report = check_padding(
        lambda x, m: wrap(x + masked_mean(x, m)[:, None], m), frames()
    )
    assert report.ok and "no answer moves either" in report.message
    report = check_padding(lambda x, m: wrap(x + x.mean(1, True), m), frames())
    assert report.follows == (AMOUNT, VALUE)


@pytest.mark.parametrize("return_dict", [True, False])
def test_a_whole_model_output(return_dict):
    model = partial(
        tiny("bert", torch.float32), output_hidden_states=True, return_dict=return_dict
    )
    assert check_padding(model, ids((3, 12, 5)))
    assert not check_padding(lambda x, m: model(x), ids((3, 12, 5)))


def test_a_pretrained_classifier(bert, classifier):
    rows = bert(["Thank you.", "The harvest was good, and trade grew all year."])
    assert check_padding(classifier, rows["input_ids"]).ok
    report = check_padding(lambda values, mask: classifier(values), rows["input_ids"])
    assert report.sample == 0 and VALUE in report.follows

    report = check_padding(classifier.train(), rows["input_ids"])
    assert report.follows == ("randomness",) and "model.eval()" in report.message
    assert check_padding(classifier.eval(), rows["input_ids"]).ok


def test_autocast_hides_no_leak():
    parts = Parts()

    @torch.autocast("cpu")
    def pooled(x, m, divisor):
        return total(parts.linear(x), m) / divisor(m)

    right = partial(pooled, divisor=lambda m: m.sum(1, keepdim=True))
    assert check_padding(right, frames(SIMILAR))
    assert not check_padding(
        partial(pooled, divisor=lambda m: len(m.T)), frames(SIMILAR)
    )


def test_a_prediction_that_rounding_changes_is_not_accused():
    def fn(x, m):  # 1 + 3/1024 is 1 in bfloat16, but 3/1024 added to 0 is not lost
        pads = (~m).any(1).to(x.dtype)
        return (x.new_full((len(x),), 3 / 1024) + pads - pads > 0).long()

    assert check_padding(fn, frames(dtype=torch.bfloat16)).could_not_tell


def test_an_overflow_in_half_precision_alone_fails():
    def fn(x, m):
        return total(x + (~m[..., None]).to(x.dtype) * 300 * 300, m)

    assert check_padding(fn, frames())
    assert check_padding(fn, frames(dtype=torch.float16)).difference == float("inf")


@pytest.mark.parametrize("change", [lambda y: y, LARGE["one_banned"]])
def test_half_precision_that_cannot_run_in_float64_is_settled_in_float32(change):
    def check_script(dtype, share):
        linear = torch.jit.script(Parts(dtype).linear)

        def fn(x, m):
            y = masked_mean(linear(x), m)
            return change(y * (1 - share + share * m.to(dtype).mean(1, keepdim=True)))

        return check_padding(fn, frames(SIMILAR, dtype))

    report = check_script(torch.bfloat16, share=0.05)
    assert not report.ok and report.could_not_tell and "float32 copy" in report.message
    assert str(report).startswith("COULD NOT TELL: rounding in torch.bfloat16")
    assert not check_script(torch.float32, share=0.05)
    assert check_script(torch.float32, share=0)


def test_a_tolerance_settles_what_float64_cannot():
    linear = torch.jit.script(Parts().linear)
    loose = partial(check_padding, lambda x, m: linear(x).mean(1) / 10 + 1e5, frames())
    assert loose().could_not_tell and "Pass tolerance=" in loose().message
    assert loose(tolerance=0.01).follows and loose(tolerance=1)


@pytest.mark.filterwarnings("error:.*global hooks")
def test_a_compiled_model_is_checked_without_compiling():
    graphs = []
    linear = torch.compile(Parts().linear, backend=lambda g, _: graphs.append(g) or g)
    assert check_padding(lambda x, m: masked_mean(linear(x), m), frames())
    assert not check_padding(lambda x, m: linear(x).mean(1), frames())
    assert not graphs
    linear(frames()[0])
    assert graphs


@pytest.mark.parametrize(
    ("lengths", "index"),
    [((3, 1, 2), np.s_[:]), ((5, 2), np.s_[:, None])],
    ids=["as many samples as positions", "as many samples as heads"],
)
def test_7_a_mask_without_its_axes_can_be_wrong_with_no_error(lengths, index):
    wrong = check_padding(lambda x, m: with_heads(x, m[index]), frames(lengths))
    assert not wrong and "moved by" in wrong.message
    assert check_padding(
        lambda x, m: with_heads(x, m[:, None, None, :]), frames(lengths)
    )


def test_a_model_outside_pytorch():
    weights = np.random.default_rng(0).normal(size=(50, D)).astype(np.float16)

    def right(x, m):
        return weights[x].mean(1, where=m.numpy()[..., None])

    report = check_padding(right, ids())
    assert report.could_not_tell
    assert check_padding(lambda x, m: weights[x].mean(1), ids()).follows
    weights = weights.astype(np.float32)
    assert check_padding(right, ids())


def test_a_cache_is_never_filled_in_float64():
    table = cache(lambda width: torch.ones(width, width) / 3)
    assert not check_padding(lambda x, m: table(x.shape[1]) @ x + x.mean(), frames())
    assert {table(width).dtype for width in range(1, 14)} == {torch.float32}


def test_an_inverted_mask_that_raises_is_suspected():
    parts = Parts()

    def encode(x, m):
        return parts.encoder(x, src_key_padding_mask=m)

    def pack(x, m):
        steps = pack_padded_sequence(x, (~m).sum(1), True, enforce_sorted=False)
        return parts.gru(steps)[1].transpose(0, 1)

    for fn in (encode, pack):
        report = check_padding(fn, frames())
        assert not report and "inverted" in report.message
        assert check_padding(lambda x, m, fn=fn: fn(x, ~m), frames())


def test_a_mask_of_the_wrong_shape_is_suspected():
    report = check_padding(with_heads, frames())
    assert not report and "RuntimeError: " in report.message
    assert "mask[:, None, None, :]" in report.message
    assert check_padding(
        lambda x, mask: with_heads(x, mask[:, None, None, :]), frames()
    )


def test_an_error_that_only_pads_cause():
    embed = nn.Embedding(50, D)
    report = check_padding(lambda x, m: embed(x), ids(), value=-100)
    assert not report and "IndexError" in report.message
    assert "takes this pad value" in report.message
    assert check_padding(lambda x, m: embed(x), ids(), value=0)


@pytest.mark.parametrize("rows", [[[1, 2], [3, 4, 99]], [[1, 99], [3, 4, 5]]])
def test_an_error_that_padding_does_not_cause_is_raised(rows):
    embed = nn.Embedding(50, D)
    with pytest.raises(IndexError, match="had given fn sample"):
        check_padding(lambda x, m: embed(x), rows)


def test_samples_that_all_fill_the_model_need_a_shorter_one():
    model = tiny("gpt2", torch.float32)
    report = check_padding(lambda x, m: model(x, attention_mask=m), ids((12, 12)))
    assert report.could_not_tell and "add a shorter sample" in report.message
    assert check_padding(lambda x, m: model(x, attention_mask=m), ids((12, 12, 5)))


class Restless(nn.Module):
    """Its forward pass changes all that it can."""

    def __init__(self):
        super().__init__()
        self.norm, self.embed = nn.BatchNorm1d(D), nn.Embedding(2, D, max_norm=0.1)
        self.register_buffer("steps", torch.zeros(()))
        self.widths = []

    def forward(self, x, mask):
        self.steps, self.last = self.steps + 1, x
        self.widths.append(x.shape[1])
        self.embed.eval()
        random.random(), np.random.rand(), torch.rand(1)
        with torch.enable_grad():
            y = self.norm((x + self.embed(mask.long())).mT)
            y.sum().backward()
        return y


def held_in_a_module(model):
    module = ModuleType("models")
    module.model = model
    return lambda x, m: module.model(x, m)


@pytest.mark.parametrize(
    "hold",
    [
        lambda model: model,
        lambda model: model.forward,
        lambda model: lambda x, m: model(x, m),
        lambda model: partial(Restless.forward, model),
        lambda model: partial(lambda d, x, m: d["a"][0].forward(x, m), {"a": [model]}),
        lambda model: lambda x, m, o=SimpleNamespace(a=model): o.a.forward(x, m),  # noqa: B008
        lambda model: eval("lambda x, m: model.forward(x, m)", {"model": model}),
        held_in_a_module,
    ],
)
def test_the_model_is_left_as_it_was(hold):
    def next_numbers():
        return random.random(), np.random.rand(), torch.rand(1).item()

    def seed():
        random.seed(0), np.random.seed(0), torch.manual_seed(0)

    model = Restless()
    model.norm.bias.grad = torch.ones(D)
    before = copy.deepcopy(model.state_dict())
    seed()
    expected = next_numbers()
    seed()

    assert not check_padding(hold(model), frames())
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert model.embed.training and model.widths == [] and not hasattr(model, "last")
    assert model.norm.weight.grad is None and model.norm.bias.grad.equal(torch.ones(D))
    assert next_numbers() == expected
    assert not nn.modules.module._global_forward_pre_hooks


def test_the_model_is_left_as_it_was_after_an_error():
    model = Restless()
    with pytest.raises(ZeroDivisionError):
        check_padding(lambda x, m: (model(x, m), 1 / 0), frames())
    assert model.steps == 0 and not model.norm.running_mean.any()


def test_a_backward_pass_can_follow_the_check():
    parts = Parts().train()
    loss = parts.norm(parts.linear(frames()[0])).square().sum()
    check_padding(lambda x, m: parts.norm(parts.linear(x).mT), frames())
    loss.backward()
    assert parts.linear.weight.grad.any()


def test_a_lazy_layer_stays_built():
    layer = nn.LazyLinear(2)
    assert check_padding(lambda x, m: layer(x), frames())
    assert layer.in_features == D and layer(frames()[0]).shape == (D, 2)


def test_tf32_is_off_during_the_check_and_on_after_it():
    def switches():
        backends = torch.backends
        return backends.cuda.matmul.allow_tf32, backends.cudnn.allow_tf32

    during, before = set(), torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high")
    try:
        assert check_padding(lambda x, m: during.add(switches()) or x, frames())
        assert during == {(False, False)} and switches() == (True, True)
        assert torch.get_float32_matmul_precision() == "high"
    finally:
        torch.set_float32_matmul_precision(before)


def test_tf32_set_by_the_newer_switch():
    matmul, during = torch.backends.cuda.matmul, set()
    if not hasattr(torch.backends, "fp32_precision"):
        pytest.skip("this PyTorch has only the older switches")
    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    try:
        assert check_padding(
            lambda x, m: during.add(matmul.fp32_precision) or x, frames()
        )
        assert during == {"ieee"} and matmul.fp32_precision == "tf32"
    finally:
        matmul.fp32_precision = before


@pytest.mark.parametrize("tolerance", [-1, float("nan")])
def test_a_bad_tolerance(tolerance):
    with pytest.raises(ValueError, match="tolerance must be"):
        check_padding(lambda x, m: x, frames(), tolerance=tolerance)


def test_the_report_gives_the_sample_and_the_distance():
    report = check_padding(lambda x, m: x.mean(1), [[1.0] * 4, [2.0] * 3])
    assert (report.sample, report.difference) == (1, 0.5)
    assert str(report).startswith("FAILED: sample 1 moved by 0.5")
    assert check_padding(lambda x, m: x.mean(1), [[1.0] * 4, [2.5] * 3], tolerance=1)


def test_nan_never_passes():
    assert not check_padding(lambda x, m: x * torch.nan, frames())
    report = check_padding(lambda x, m: (x / m[..., None]).sum(1), frames())
    assert report.difference == float("inf")


def test_an_inverted_mask_that_hides_everything_does_not_pass():
    report = check_padding(
        lambda x, m: scaled_dot_product_attention(x, x, x, ~m[:, None]), frames()
    )
    assert not report.ok and "inverted" in str(report)
    layer = Parts().layer
    report = check_padding(lambda x, m: layer(x, src_key_padding_mask=m), frames())
    assert not report.ok and "inverted" in str(report)


def test_relying_on_the_pad_value_passes_with_a_note():
    report = check_padding(lambda x, m: x.sum(1), frames())
    assert report.ok and "relies on padding with 0" in str(report)
    assert not check_padding(lambda x, m: x.sum(1), frames(), value=1)


def test_batch_norm_is_caught_and_left_as_it_was():
    norm = Parts().norm.train()
    before = copy.deepcopy(norm.state_dict())
    assert OTHERS in check_padding(lambda x, m: norm(x.mT), frames()).follows
    torch.testing.assert_close(norm.state_dict(), before)


def test_images():
    images = [torch.rand(3, 4, 9), torch.rand(3, 5, 2)]
    assert check_padding(lambda x, m: x.sum((2, 3)), images, axes=(1, 2))
    report = check_padding(lambda x, m: x.mean((2, 3)), images, axes=(1, 2))
    assert not report and report.follows == (AMOUNT, VALUE)


def test_the_batch_goes_to_the_models_device():
    model, seen = nn.Linear(D, 1, device="meta"), set()

    def fn(x, mask):
        seen.add((model(x).device.type, x.device.type, mask.device.type))
        return torch.zeros(len(x))

    check_padding(fn, frames())
    assert seen == {("meta",) * 3}


@pytest.mark.parametrize(
    ("fn", "samples", "message"),
    [
        (lambda x, m: x.sum(), frames(), "one row per sample.*check_batches"),
        (lambda x, m: None, frames(), "no tensor"),
        (lambda x, m: x, frames([3]), "at least two"),
        (lambda x, m: x, frames([3, 0]), "sample 1 is empty"),
    ],
)
def test_bad_input(fn, samples, message):
    with pytest.raises(ValueError, match=message):
        check_padding(fn, samples)


def test_a_second_input_is_pointed_to_check_batches():
    with pytest.raises(TypeError, match="check_batches"):
        check_padding(lambda x, m, labels: x, frames())


def test_batch_norm_that_cannot_run_on_one_sample():
    norm = torch.nn.BatchNorm1d(2)
    samples = [sample[:, :2] for sample in frames((3, 1, 2))]

    def fn(values, mask):
        return norm(values[:, 0])

    report = check_padding(fn, samples)
    assert not report.ok and "call model.eval()" in report.message
    norm.eval()
    assert check_padding(fn, samples).ok


def test_nan_from_a_pad_that_attends_to_nothing():
    def attend(values, mask, fill):
        allowed = mask[:, None].expand(-1, mask.shape[1], -1).tril()
        for _ in range(2):
            scores = (values @ values.mT).masked_fill(~allowed, fill)
            values = scores.softmax(-1) @ values
        return values

    samples = [torch.linspace(-1, 1, 2 * n).view(n, 2) for n in (3, 1, 2)]
    report = check_padding(partial(attend, fill=-torch.inf), samples, side="left")
    assert not report.ok and "torch.finfo(scores.dtype).min" in report.message
    as_advised = partial(attend, fill=torch.finfo(torch.float32).min)
    assert check_padding(as_advised, samples, side="left").ok


def test_text_is_not_compared():
    with pytest.raises(ValueError, match="token ids: not text"):
        check_padding(lambda values, mask: ["yes"] * len(values), [[1, 2], [3]])


def word_vectors():
    torch.manual_seed(0)
    return nn.Embedding(30, D, padding_idx=0)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("lengths", [(20, 25, 30, 40), (25, 25, 25)])
@pytest.mark.parametrize("least", [1, 5])
def test_a_maximum_that_no_pad_wins_in_long_samples(least, lengths, side):
    embed, samples = word_vectors(), ids(lengths, 1, 30)

    def pooled(x, m, hide):
        assert x.shape[1] >= least
        vectors = embed(x) - 0.5 * m[..., None]
        return vectors.masked_fill(hide & ~m[..., None], -torch.inf).amax(1)

    report = check_padding(partial(pooled, hide=False), samples, side=side)
    assert not report and VALUE in report.follows and report.sample < len(lengths)
    assert f"cut to length {2 if least == 1 else 8}," in report.message
    fixed = check_padding(partial(pooled, hide=True), samples, side=side)
    assert fixed and "But" not in fixed.message


def test_a_maximum_over_an_image():
    torch.manual_seed(0)
    images = [torch.randn(6, 7, 9), torch.randn(6, 8, 5)]
    report = check_padding(
        lambda x, m: (x - m[:, None] * 1.0).amax((2, 3)), images, axes=(1, 2)
    )
    assert not report and "cut to length 2" in report.message


def test_a_model_that_needs_a_least_length_is_not_accused():
    def first_five(x, m):
        return x[:, :5].mean(1)

    assert check_padding(first_five, frames((6, 9)))
    assert not check_padding(first_five, frames((6, 9, 2)))

    def third_differences(x, m):  # NaN for a short sample
        return masked_mean(x.diff(3, 1), m[:, 3:]) / (m.sum(1, keepdim=True) > 3)

    assert check_padding(third_differences, frames((6, 9)))


def test_a_cut_keeps_the_tokens_at_both_ends():
    embed = word_vectors()

    def at_the_end_token(x, m):
        return embed(x).cumsum(1)[torch.arange(len(x)), (x == 2).int().argmax(1)]

    samples = [[1, *row.tolist(), 2] for row in ids((9, 14), 3, 30)]
    report = check_padding(at_the_end_token, samples, side="left")
    assert report.ok


@pytest.mark.parametrize(
    ("head", "note"),
    [
        (lambda y: y.argmax(-1), "whole numbers"),
        (lambda y: y.argmax(-1).float(), "whole numbers"),
        (lambda y: y * 0 + 0.5, "last layer is not all zeros"),
        (lambda y: (y * 0, y[:, :0]), "last layer is not all zeros"),
        (lambda y: y[:, :0], "the same values"),
    ],
)
def test_an_output_that_cannot_show_a_leak_says_so(head, note):
    report = check_padding(lambda x, m: head(x.mean(1)), frames())
    assert not report.ok and report.could_not_tell and note in report.message
    assert check_padding(lambda x, m: (head(x.mean(1)), x.mean(1)), frames()).follows
    right = check_padding(lambda x, m: (head(y := masked_mean(x, m)), y), frames())
    assert right.ok and not right.could_not_tell


def test_an_rnn_without_batch_first():
    rnn = nn.GRU(D, D)
    assert "batch_first=True" in check_padding(lambda x, m: rnn(x)[0], frames()).message
    rnn = nn.GRU(D, D, batch_first=True)
    assert check_padding(lambda x, m: rnn(x)[0], frames())


@pytest.mark.parametrize(
    "samples",
    [
        [{"input_ids": [1, 2]}, {"input_ids": [3]}],
        {"input_ids": [[1, 2], [3]]},
        [([1, 2], 0), ([3], 1)],
        ["some text", "more"],
    ],
)
def test_whole_samples_get_advice_that_suits_the_check(samples):
    with pytest.raises(TypeError, match=r'\[s\["input_ids"\] for s in') as error:
        check_padding(lambda x, m: x, samples)
    assert "keep=" not in str(error.value)


def test_an_inverted_mask_on_a_new_encoder_layer_does_not_pass():
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(4, 1, 8, batch_first=True).eval()
    frames = [torch.randn(n, 4) for n in (3, 7)]
    report = check_padding(lambda x, m: layer(x, src_key_padding_mask=m), frames)
    assert not report.ok and "inverted" in str(report)
    assert check_padding(lambda x, m: layer(x, src_key_padding_mask=~m), frames).ok
