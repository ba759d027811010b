from answers import Answers

count_pad_labels = Answers("count_pad_labels")
cut_prompt = Answers("cut_prompt")


@count_pad_labels.right
def selects_the_pads(labels, mask):
    return int((labels[mask == 0] != -100).sum())


@count_pad_labels.right
def loops(labels, mask):
    pairs = zip(labels.flatten().tolist(), mask.flatten().tolist(), strict=True)
    return sum(label != -100 and not real for label, real in pairs)


@count_pad_labels.right
def multiplies(labels, mask):
    return ((labels >= 0) * (1 - mask)).sum().item()


@count_pad_labels.wrong("0 is a real class")
def skips_zeros(labels, mask):
    return int((labels[mask == 0] > 0).sum())


@count_pad_labels.wrong("harmless")
def counts_the_skipped(labels, mask):
    return int((labels[mask == 0] == -100).sum())


@count_pad_labels.wrong("real cells")
def inverts_the_mask(labels, mask):
    return int((labels[mask.bool()] != -100).sum())


@count_pad_labels.wrong("either")
def joins_with_or(labels, mask):
    return int(((labels != -100) | (mask == 0)).sum())


@count_pad_labels.wrong("every pad")
def counts_the_pads(labels, mask):
    return int(mask.numel() - mask.sum())


@cut_prompt.right
def in_one_line(prompt, answer, limit):
    return prompt[: limit - len(answer)] + answer


@cut_prompt.right
def drops_one_at_a_time(prompt, answer, limit):
    prompt = list(prompt)
    while len(prompt) + len(answer) > limit:
        prompt.pop()
    return prompt + answer


@cut_prompt.right
def counts_the_excess(prompt, answer, limit):
    excess = max(len(prompt) + len(answer) - limit, 0)
    return [*prompt[: len(prompt) - excess], *answer]


@cut_prompt.wrong("where the answer is")
def cuts_the_whole(prompt, answer, limit):
    return [*prompt, *answer][:limit]


@cut_prompt.wrong("no room")
def cuts_the_prompt_to_the_limit(prompt, answer, limit):
    return prompt[:limit] + answer


@cut_prompt.wrong("keeps its start")
def cuts_from_the_left(prompt, answer, limit):
    return (prompt + answer)[-limit:]


@cut_prompt.wrong("Take the answer's")
def takes_the_wrong_length(prompt, answer, limit):
    return prompt[: limit - len(prompt)] + answer


@cut_prompt.wrong(None)
def forgets_the_answer(prompt, answer, limit):
    return prompt[: limit - len(answer)]
