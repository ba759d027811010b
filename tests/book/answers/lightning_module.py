import math

from answers import Answers

mark_two = Answers("mark_two")
cut_windows = Answers("cut_windows")


def mark(text, start, end):
    return f"{text[:start]}[E] {text[start:end]} [/E]{text[end:]}"


@mark_two.right
def later_one_first(text, first, second):
    return mark(mark(text, *max(first, second)), *min(first, second))


@mark_two.right
def shifts_the_later_one(text, first, second):
    if first[0] > second[0]:
        first, second = second, first
    shift = len("[E]  [/E]")
    return mark(mark(text, *first), second[0] + shift, second[1] + shift)


@mark_two.right
def joins_five_pieces(text, first, second):
    a, b, c, d = sorted([*first, *second])
    return f"{text[:a]}[E] {text[a:b]} [/E]{text[b:c]}[E] {text[c:d]} [/E]{text[d:]}"


@cut_windows.right
def limits_the_starts(ids, size, overlap):
    starts = range(0, max(len(ids) - overlap, 1), size - overlap)
    return [tuple(ids[start : start + size]) for start in starts]


@cut_windows.right
def recurses(ids, size, overlap):
    if len(ids) <= size:
        return [ids]
    return [ids[:size], *recurses(ids[size - overlap :], size, overlap)]


@cut_windows.right
def counts_the_windows(ids, size, overlap):
    step = size - overlap
    count = 1 + max(0, math.ceil((len(ids) - size) / step))
    return [ids[i * step :][:size] for i in range(count)]
