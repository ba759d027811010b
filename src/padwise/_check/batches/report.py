"""What `check_batches` returns, and the text that it prints."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from padwise._check.dataset.report import wrapped
from padwise._check.errors.index import entries


class Finding(NamedTuple):
    kind: Literal["fault", "doubt", "note"]
    text: str
    entry: str = ""  # the key of its fix in the error index

    def __str__(self) -> str:
        lines = [wrapped(self.text, "- ")]
        if self.entry:
            lines.append(f"  See errors.html#{self.entry} in the book.")
        if self.entry and self.kind == "fault":
            lines.append(f"  Or run padwise.explain({entries()[self.entry].title!r})")
        return "\n".join(lines)


@dataclass(frozen=True, repr=False)
class BatchReport:
    """What `check_batches` found. It is truthy when `ok`."""

    _findings: tuple[Finding, ...]
    _passed: str  # what was shown, if nothing was found

    @property
    def ok(self) -> bool:
        return not (self._of("fault") or self._of("doubt"))

    @property
    def could_not_tell(self) -> bool:
        return not (self.ok or self._of("fault"))

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        faults, doubts = self._of("fault"), self._of("doubt")
        if faults:
            lines = [f"FAILED: {len(faults)} fault{'s' * (len(faults) > 1)}.", *faults]
            lines += ["Could not tell:", *doubts] if doubts else []
        elif doubts:
            lines = ["COULD NOT TELL: it found no fault, but", *doubts]
        else:
            lines = [f"OK: {self._passed}"]
        notes = self._of("note")
        return "\n".join([*lines, "Also:", *notes] if notes else lines)

    def _of(self, kind: str) -> list[str]:
        return [str(finding) for finding in self._findings if finding.kind == kind]
