import torch

from answers import Answers
from padwise import pad

frame_counts = Answers("frame_counts")
pixel_mask = Answers("pixel_mask")


@frame_counts.right
def counts_the_starts(lengths, window, hop):
    return torch.tensor([len(range(0, n - window + 1, hop)) for n in lengths.tolist()])


@frame_counts.right
def with_where(lengths, window, hop):
    return torch.where(lengths < window, 0, 1 + (lengths - window) // hop)


@frame_counts.right
def floors_floats(lengths, window, hop):
    return torch.floor((lengths - window + hop) / hop).relu().long()


@frame_counts.right
def whole_floats(lengths, window, hop):
    return torch.floor((lengths - window) / hop + 1).clamp(min=0)


def grids(sizes):
    heights, widths = torch.tensor(sizes).T[:, :, None, None]
    rows = torch.arange(int(heights.max()))[:, None]
    return rows, torch.arange(int(widths.max())), heights, widths


@pixel_mask.right
def broadcasts(sizes):
    rows, columns, heights, widths = grids(sizes)
    return (rows < heights) & (columns < widths)


@pixel_mask.right
def pads_ones(sizes):
    return pad([torch.ones(size) for size in sizes]).values == 1


@pixel_mask.right
def zeros_and_ones(sizes):
    heights, widths = zip(*sizes, strict=True)
    mask = torch.zeros(len(sizes), max(heights), max(widths), dtype=torch.long)
    for i in range(len(sizes)):
        mask[i, : heights[i], : widths[i]] = 1
    return mask


@pixel_mask.right
def as_an_array(sizes):
    return broadcasts(sizes).numpy()


@pixel_mask.right
def as_a_list_of_masks(sizes):
    return list(broadcasts(sizes))
