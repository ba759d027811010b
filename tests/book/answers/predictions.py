from itertools import groupby

import torch

from answers import Answers

join_windows = Answers("join_windows")
word_tags = Answers("word_tags")


def by_text(windows, owners):
    pairs = list(zip(windows, owners, strict=True))
    return [[w for w, owner in pairs if owner == i] for i in range(max(owners) + 1)]


@join_windows.right
def grouped_first(windows, owners, overlap):
    return [
        first + [tag for tags in rest for tag in tags[overlap:]]
        for first, *rest in by_text(windows, owners)
    ]


@join_windows.right
def with_a_dict(windows, owners, overlap):
    texts = {}
    for tags, owner in zip(windows, owners, strict=True):
        texts[owner] = texts[owner] + tags[overlap:] if owner in texts else tags
    return list(texts.values())


@join_windows.right
def as_tensors(windows, owners, overlap):
    return [
        torch.cat([torch.tensor(w[overlap if i else 0 :]) for i, w in enumerate(its)])
        for its in by_text(windows, owners)
    ]


@join_windows.wrong
def extends_the_first_window(windows, owners, overlap):
    texts = []
    for first, *rest in by_text(windows, owners):
        for tags in rest:
            first += tags[overlap:]
        texts.append(first)
    return texts


def words_of(word_ids):
    return sorted(set(word_ids) - {None})


@word_tags.right
def fixes_the_test(tags, word_ids):
    result, previous = [], None
    for tag, word in zip(tags, word_ids, strict=True):
        if word is not None and word != previous:
            result.append(tag)
        previous = word
    return result


@word_tags.right
def with_index(tags, word_ids):
    return [tags[word_ids.index(word)] for word in words_of(word_ids)]


@word_tags.right
def with_groupby(tags, word_ids):
    groups = groupby(zip(word_ids, tags, strict=True), key=lambda pair: pair[0])
    return [next(pairs)[1] for word, pairs in groups if word is not None]


@word_tags.wrong
def looks_before_the_first_token(tags, word_ids):
    return [tags[i] for i, w in enumerate(word_ids) if w not in (None, word_ids[i - 1])]


@word_tags.wrong
def expects_the_next_number(tags, word_ids):
    result = []
    for tag, word in zip(tags, word_ids, strict=True):
        if word == len(result):
            result.append(tag)
    return result


@word_tags.wrong
def starts_a_word_where_the_tag_changes(tags, word_ids):
    firsts = with_index(tags, word_ids)
    return [tag for tag, _ in groupby(firsts)]


@word_tags.wrong
def takes_the_tag_0_for_no_tag(tags, word_ids):
    return [tag for tag in with_index(tags, word_ids) if tag]
