"""What `check_padding` returns."""

from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class PaddingReport:
    """What `check_padding` found. It is truthy when `ok`."""

    ok: bool
    message: str
    sample: int | None = None
    difference: float = 0.0
    follows: tuple[str, ...] = ()
    could_not_tell: bool = False

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        not_ok = "COULD NOT TELL" if self.could_not_tell else "FAILED"
        return f"{'OK' if self.ok else not_ok}: {self.message}"


def could_not_tell(message: str) -> PaddingReport:
    return PaddingReport(False, message, could_not_tell=True)
