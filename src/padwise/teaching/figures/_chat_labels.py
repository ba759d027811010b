"""Which tokens of a chat are trained on."""

from padwise import PadCollator
from padwise.teaching._drawing.picture import (
    Cell,
    Picture,
    block,
    cells,
    outcome,
    wrapped,
)
from padwise.teaching._models import CHAT
from padwise.teaching.figures._scenes import Control, Scenes

_TURNS = [
    ("system", "Be brief"),
    ("user", "Say hi"),
    ("assistant", "Hi"),
    ("user", "Once more"),
    ("assistant", "Hello"),
]
_SHORT = {"<|im_start|>": "<start>", "<|im_end|>": "<end>", "\n": "↵"}


class ChatLabels(Scenes):
    """The ids are those of the model's template, and `PadCollator` makes the labels."""

    def __init__(self) -> None:
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(CHAT)
        self._collator = PadCollator.from_tokenizer(tokenizer)
        self._turns: list[range] = []
        self._ids: list[int] = []
        answers: set[int] = set()
        ends: set[int] = set()
        chat = [{"role": role, "content": text} for role, text in _TURNS]
        for count, (role, text) in enumerate(_TURNS, 1):
            start = len(self._ids)
            self._ids = tokenizer.apply_chat_template(chat[:count])["input_ids"]
            self._turns.append(range(start, len(self._ids)))
            if role == "assistant":
                end = self._ids.index(tokenizer.eos_token_id, start)
                answers.update(range(end - len(tokenizer.encode(text)), end))
                ends.add(end)
        self._answers, self._ends = answers, ends
        words = map(tokenizer.decode, self._ids)
        self._words = [_SHORT.get(word, word.strip()) for word in words]

        everything = set(range(len(self._ids)))
        marks = {"all tokens": everything, "answers": answers}
        cuts = [14, *sorted(ends), 28, len(self._ids)]
        lengths = {f"{n} tokens": n for n in sorted(cuts)}
        super().__init__(
            "Which tokens of a chat are trained on",
            Control("Train on", marks | {"answers + <end>": answers | ends}),
            Control("Truncate at", lengths, start=len(lengths) - 1, is_slider=True),
        )

    def draw(self, marked: set[int], length: int) -> list[Picture]:
        sample = {
            "input_ids": self._ids[:length],
            "assistant_masks": [int(i in marked) for i in range(length)],
        }
        trained = set()
        if any(sample["assistant_masks"]):
            labels = self._collator([sample])["labels"][0].tolist()
            trained = {i for i, label in enumerate(labels) if label != -100}

        def cell(i: int) -> Cell:
            if i >= length:
                return self._words[i], False
            if i not in trained:
                return self._words[i], "plain"
            return self._words[i], i in self._answers | self._ends or "wrong"

        grid = cells([[cell(i) for i in turn] for turn in self._turns])
        key = (
            "Blue: trained on, and rightly. Red: trained on by mistake. Outlined: "
            "only read. Hatched: cut off."
        )
        return [wrapped(grid), block(key, "pw-note"), self._verdict(trained)]

    def _verdict(self, trained: set[int]) -> Picture:
        count = "1 label" if len(trained) == 1 else f"{len(trained)} labels"
        if not trained:
            return outcome("No label is left, so this chat teaches nothing.", False)
        if trained - self._answers - self._ends:
            words = "it learns to write the whole chat, not only its answers"
        elif not trained & self._ends:
            words = "no <end> has one, so it does not learn to stop"
        elif self._answers - trained:
            words = "the second answer is lost"
        elif self._ends - trained:
            words = "the second answer has lost its <end>"
        else:
            return outcome(f"{count}: it learns each answer, and to stop.", True)
        return outcome(f"{count}: {words}.", False)
