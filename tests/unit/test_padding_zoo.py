"""`check_padding` gives no model of the zoo a wrong verdict."""

from functools import partial

import pytest
import torch
from padding_zoo import ZOO
from torch.nn.utils.rnn import pad_sequence

from padwise import check_padding


def samples_of(case, dtype):
    return [s.to(dtype) if s.is_floating_point() else s for s in case.samples]


@torch.no_grad()
def true_gap(case, side):
    """Measured on a float64 model, with PyTorch's own padding."""
    fn = partial(case.fn, case.build(torch.float64))
    samples = samples_of(case, torch.float64)
    keeps = [torch.ones(len(sample), dtype=torch.bool) for sample in samples]
    values = pad_sequence(samples, True, case.value, side)
    mask = pad_sequence(keeps, True, False, side)
    gaps = []
    for i, row in enumerate(fn(values, mask)):
        (alone,) = fn(samples[i][None], keeps[i][None])
        real = row if row.shape == alone.shape else row[mask[i]]
        gaps.append((real - alone).where(real != alone, 0).abs().max())
    return max(gaps)


NO_SCORES = ("prediction", "residual_zero_alone")  # so that no leak could show
LOST_IN_BFLOAT16 = ("rotary", "encoder_summed", "offset", "gptj", "mixtral")


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("name", ZOO)
def test_the_verdict_is_the_truth(name, side, monkeypatch):
    # The other side has a test of its own, so it need not be tried twice.
    monkeypatch.setattr(f"{check_padding.__module__}._other_side", lambda *_: "")
    case = ZOO[name]
    moves, gap = side in case.moves_on, true_gap(case, side)
    assert gap > 2e-4 if moves else gap < 2e-5  # some models keep steps in float32

    unsure = {torch.float32: NO_SCORES, torch.bfloat16: NO_SCORES + LOST_IN_BFLOAT16}
    if name.startswith("trained_gpt2"):  # it takes seconds
        del unsure[torch.bfloat16]
    for dtype, may_be_unsure in unsure.items():
        fn, samples = partial(case.fn, case.build(dtype)), samples_of(case, dtype)
        report = check_padding(fn, samples, side=side, value=case.value)
        if report.could_not_tell:
            assert not report.ok and name.startswith(may_be_unsure), (
                f"{dtype}: {report}"
            )
        else:
            assert report.ok != moves, f"{dtype}: {report}"
