import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy

from padwise import last_token, masked_mean, pad, position_ids, token_loss

LENGTHS = st.lists(st.integers(0, 5), min_size=1, max_size=4)
SIDES = st.sampled_from(["right", "left"])


@given(LENGTHS, SIDES, st.sampled_from([torch.bool, torch.int64, torch.float32]))
def test_against_each_sample_alone(lengths, side, mask_dtype):
    samples = [torch.arange(n * 2.0).view(n, 2) + n for n in lengths]
    values, real, _ = pad(samples, value=float("nan"), side=side)
    mask, zeros = real.to(mask_dtype), torch.zeros(2)
    means = torch.stack([x.mean(0) if len(x) else zeros for x in samples])
    lasts = torch.stack([x[-1] if len(x) else zeros for x in samples])
    assert torch.equal(masked_mean(values, mask), means)
    assert torch.equal(last_token(values, mask), lasts)
    positions = pad([range(n) for n in lengths], side=side).values
    assert torch.equal(position_ids(mask), positions)


def test_dtypes_are_kept_and_half_does_not_overflow():
    mask = torch.ones(1, 1000)
    mean = masked_mean(torch.full((1, 1000), 100.0).half(), mask)
    assert (mean.item(), mean.dtype) == (100, torch.half)
    assert last_token(torch.arange(1000).int()[None], mask).dtype == torch.int32


def test_token_loss_accumulates_to_the_whole_batch():
    logits = torch.randn(2, 3, 5, generator=torch.Generator().manual_seed(0))
    labels = torch.tensor([[1, 0, 2], [4, -100, -100]])
    whole = cross_entropy(logits.flatten(0, 1), labels.flatten())
    parts = [token_loss(logits[[i]], labels[[i]].int(), count=4) for i in range(2)]
    torch.testing.assert_close([token_loss(logits, labels), sum(parts)], [whole, whole])


def test_a_row_of_padding_gives_zero_gradients():
    values = torch.full((1, 2, 3), float("nan"), requires_grad=True)
    mask, labels = torch.zeros(1, 2), torch.full((1, 2), -100)
    total = (
        masked_mean(values, mask)
        + last_token(values, mask)
        + token_loss(values, labels)
    )
    total.sum().backward()
    assert not total.any() and not values.grad.any()


def compiled(function):
    # This backend is quick, and removes unused steps as the default one does.
    return torch.compile(function, fullgraph=True, backend="aot_eager")


@pytest.mark.parametrize("dtype", [torch.int64, torch.float32])
def test_the_helpers_compile_and_still_refuse_a_bad_mask(dtype):
    def helpers(values, mask):
        return masked_mean(values, mask), last_token(values, mask), position_ids(mask)

    values = torch.tensor([[1.0, 3, 9], [9, 9, 5]])
    mask = torch.tensor([[1, 1, 0], [0, 0, 1]], dtype=dtype)
    found = [result.tolist() for result in compiled(helpers)(values, mask)]
    assert found == [[2, 5], [3, 5], [[0, 1, 0], [0, 0, 0]]]
    with pytest.raises(RuntimeError, match="Pass 1 on real data"):
        compiled(helpers)(values, (1 - mask) * -10_000)


def test_token_loss_compiles():
    logits = torch.arange(6.0).view(1, 2, 3).requires_grad_()
    for labels in torch.tensor([[[1, 2]], [[1, -100]], [[-100, -100]]]):
        losses = [f(logits, labels) for f in (token_loss, compiled(token_loss))]
        torch.testing.assert_close(*losses)
        torch.testing.assert_close(*[torch.autograd.grad(x, logits) for x in losses])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: masked_mean(torch.ones(2, 3), torch.ones(3, 2)), "mask has shape"),
        (
            lambda: masked_mean(torch.ones(1, 1).long(), torch.ones(1, 1)),
            "needs floats",
        ),
        (lambda: position_ids(torch.tensor([[0, -1e9]])), "mask: sample 0 holds"),
        (lambda: token_loss(torch.ones(1, 3, 5), torch.ones(1, 2)), "same width"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
