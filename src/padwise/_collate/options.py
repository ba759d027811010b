"""A collator's arguments, checked and sorted by field when it is built."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from padwise._arguments import plain_number
from padwise._collate.structure import in_field
from padwise._pad.options import PadOptions

T = TypeVar("T")
Name = str | int
PerField: TypeAlias = T | Mapping[Name, T]
Names = bool | Name | Collection[Name]
Groups = Collection[Name] | Collection[Collection[Name]]


@dataclass(frozen=True)
class Selection:
    """The fields that an argument such as `masks=` chooses: all, or some by name."""

    names: tuple[str, ...] = ()
    everything: bool = False
    keys: Mapping[str, str] = field(default_factory=dict)  # field -> key of its extra

    def __contains__(self, name: str) -> bool:
        return self.everything or name in self.names


@dataclass(frozen=True)
class Options:
    usual: PadOptions  # what was given as one setting
    by_field: Mapping[str, Mapping[str, Any]]  # what was given in a dict
    masks: Selection
    lengths: Selection
    keep: Selection
    concatenate: Selection
    same_width: tuple[tuple[str, ...], ...]
    per_token: tuple[str, ...] | None
    choices: bool
    flat: bool
    named_in: Mapping[str, str]  # each field that is named, and by which argument
    tokenizer: Any = None

    def own(self, name: str) -> Mapping[str, Any]:
        return self.by_field.get(name, {})

    def padding(self, name: str) -> PadOptions:
        own = self.own(name)
        return self.usual._replace(**own) if own else self.usual


def read_options(
    *,
    masks: Names = False,
    lengths: Names = False,
    keep: Names = False,
    concatenate: Names = False,
    same_width: Groups = (),
    per_token: Names | None = None,
    choices: bool = False,
    flat: bool = False,
    **padding: PerField[Any],
) -> Options:
    for_all: dict[str, Any] = {}
    by_field: dict[str, dict[str, Any]] = {}
    named_in = {}
    for argument, setting in padding.items():
        if isinstance(setting, Mapping):
            for name, own in setting.items():
                by_field.setdefault(str(name), {})[argument] = own
                named_in[str(name)] = argument
        else:
            for_all[argument] = setting

    usual = PadOptions(**for_all).checked()
    for name, own in by_field.items():
        with in_field(name):
            checked = usual._replace(**own).checked()
        by_field[name] = {argument: getattr(checked, argument) for argument in own}

    if isinstance(per_token, bool):
        raise TypeError(
            f"per_token is {per_token}. Name the fields, as in per_token=['labels'], "
            "or pass per_token=[] for none."
        )
    chosen = {
        "masks": _select(masks),
        "lengths": _select(lengths),
        "keep": _select(keep),
        "concatenate": _select(concatenate),
    }
    for argument, selection in {**chosen, "per_token": _select(per_token)}.items():
        named_in.update(dict.fromkeys(selection.names, argument))
    groups = _read_groups(same_width)
    named_in.update({name: "same_width" for group in groups for name in group})

    options = Options(
        usual,
        by_field,
        same_width=groups,
        per_token=None if per_token is None else _select(per_token).names,
        choices=choices,
        flat=flat,
        named_in=named_in,
        **chosen,
    )
    _check_groups(options)
    return options


def _select(fields: Any) -> Selection:
    """Read True, one name, several names, or a dict from each name to a new key."""
    fields = plain_number(fields)
    if fields is None or isinstance(fields, bool):
        return Selection(everything=bool(fields))
    if _is_one_name(fields):
        return Selection((str(fields),))
    pairs = fields.items() if isinstance(fields, Mapping) else []
    keys = {str(name): key for name, key in pairs if isinstance(key, str)}
    return Selection(tuple(map(str, fields)), keys=keys)


def _is_one_name(item: Any) -> bool:
    return isinstance(item, str) or not isinstance(item, Iterable)


def _read_groups(same_width: Any) -> tuple[tuple[str, ...], ...]:
    groups = [same_width] if _is_one_name(same_width) else list(same_width)
    if groups and all(map(_is_one_name, groups)):
        groups = [groups]
    names = tuple(_select(group).names for group in groups)
    every_name = [name for group in names for name in group]
    if any(len(group) < 2 for group in names) or len(set(every_name)) < len(every_name):
        raise ValueError(
            f"same_width is {same_width!r}. Name two or more fields, each once, as in "
            "same_width=['chosen', 'rejected']."
        )
    return names


def _check_groups(options: Options) -> None:
    """Make sure that nothing else decides the width of a field in `same_width`."""
    for group in options.same_width:
        first = options.padding(group[0])
        for name in group:
            own = options.padding(name)
            with in_field(name):
                if isinstance(own.axes, tuple) and len(own.axes) > 1:
                    raise ValueError(
                        "same_width= is for fields with one ragged axis. Take this "
                        "field out of it, and give each field the same length=."
                    )
                if (own.length, own.multiple_of) != (first.length, first.multiple_of):
                    raise ValueError(
                        f"it cannot share a width with {group[0]!r}. Give both the "
                        "same length= and multiple_of=."
                    )
