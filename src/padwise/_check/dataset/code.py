"""Write the call that builds the collator, and a loop that takes its batch apart."""

import dataclasses
import keyword
import re
from collections.abc import Iterator, Mapping
from typing import Any

import torch

_WIDTH = 88
_IN_USE = {"batch", "collate", "dataset", "loader", "print", "torch", *keyword.kwlist}
_STREAM = """\

class Stream(IterableDataset):  # DataLoader takes an iterable only in this form
    def __iter__(self):
        return iter(dataset)


"""


def write_code(keywords: dict[str, Any], batch: Any, row: list[str], wrap: bool) -> str:
    """`batch` is a real one. If it is a tuple or one tensor, `row` names its parts."""
    settings = [f"{name}={setting!r}" for name, setting in keywords.items()]
    call = f"collate = PadCollator({', '.join(settings)})\n"
    if len(call) > _WIDTH:
        lines = "".join(f"    {setting},\n" for setting in settings)
        call = f"collate = PadCollator(\n{lines})\n"
    dataset = "Stream()" if wrap else "dataset"
    return (
        "import torch\n" * ("dtype" in keywords)
        + f"from torch.utils.data import DataLoader{', IterableDataset' * wrap}\n\n"
        + "from padwise import PadCollator\n\n"
        + _STREAM * wrap
        + call
        + f"loader = DataLoader({dataset}, batch_size=8, collate_fn=collate)\n"
        + _loop(batch, row)
    )


def _loop(batch: Any, row: list[str]) -> str:
    taken = set(_IN_USE)

    def variable(wish: str) -> str:
        name = "_".join(re.findall(r"[A-Za-z0-9]+", wish))[:30]
        name = name if name.isidentifier() else "field"
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    if isinstance(batch, tuple) and len(batch) == len(row) > 1:
        targets = dict(zip(map(variable, row), batch, strict=True))
    else:
        targets = {"batch" if _parts(batch) else "values": batch}

    body, tensors = [], []
    for target, part in targets.items():
        for source, wish, item in _leaves(target, target, part):
            name = target if source == target else variable(wish)
            about = "one item per sample"
            if torch.is_tensor(item):
                about = f"a shape like {tuple(item.shape)}"
                tensors.append(f"{name}.shape")
            line = f"# {name}:" if source == target else f"{name} = {source}  #"
            body.append(f"{line} {about}")
    body = [] if batch is None else [*body, f"print({', '.join(tensors[:3])})"]
    body.append("break  # put your training step here instead")
    lines = "".join(f"    {line}\n" for line in body)
    return f"for {', '.join(targets)} in loader:\n{lines}"


def _leaves(source: str, name: str, batch: Any) -> Iterator[tuple[str, str, Any]]:
    """Each field: the code that reaches it, a name for it, and its value."""
    if not (parts := _parts(batch)):
        yield source, name, batch
    for step, key, part in parts:
        own_name = key if isinstance(key, str) else f"{name}_{key}"
        yield from _leaves(source + step, own_name, part)


def _parts(batch: Any) -> list[tuple[str, Any, Any]]:
    if isinstance(batch, Mapping):  # a key such as an Enum would need an import
        return [(f"[{k!r}]", k, x) for k, x in batch.items() if type(k) in (str, int)]
    if dataclasses.is_dataclass(batch):
        keys = [field.name for field in dataclasses.fields(batch)]
        return [(f".{key}", key, getattr(batch, key)) for key in keys]
    if isinstance(batch, tuple):
        return [(f"[{i}]", i, x) for i, x in enumerate(batch)]
    return []
