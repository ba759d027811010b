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
