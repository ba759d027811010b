import math

import numpy as np
import torch

from answers import Answers

count_widths = Answers("count_widths")
throughput = Answers("throughput")


@count_widths.right
def with_ceil(widths, multiple):
    return len({math.ceil(w / multiple) for w in widths})


@count_widths.right
def with_a_list(widths, multiple):
    seen = []
    for w in widths:
        if w % multiple:
            w += multiple - w % multiple
        if w not in seen:
            seen.append(w)
    return len(seen)


@count_widths.right
def with_numpy(widths, multiple):
    return np.unique((np.array(widths) - 1) // multiple).size


@throughput.right
def returns_a_tensor(masks, seconds):
    return sum(m.sum() for m in masks[1:]) / sum(seconds[1:])


@throughput.right
def subtracts_the_warm_up(masks, seconds):
    tokens = [torch.count_nonzero(m).item() for m in masks]
    return (sum(tokens) - tokens[0]) / (sum(seconds) - seconds[0])


@throughput.right
def divides_two_means(masks, seconds):
    return np.mean([m.numpy().sum() for m in masks[1:]]) / np.mean(seconds[1:])
