"""`padwise workshop DIR`: a folder that needs no network, and can be copied."""

from pathlib import Path

from padwise._workshop import checks, commands, models
from padwise._workshop.folder import require_writable, run


def prepare(folder: Path) -> None:
    require_writable(folder)
    checks.require(*checks.FOR_THE_PAGES, "transformers")
    from padwise._workshop.update import update

    done = update(folder)
    print(f"Notebooks and slides: {len(done) or 'none'} written or brought up to date.")
    kept = [change for change in done if change.place != change.name]
    for change in kept:
        print(f"  Kept your {change.name}. Today's is beside it: {change.place}")
    if kept:
        print("  Those were edited or damaged. Links still lead to yours, not to -new.")
    models.download(folder)
    print("Ready. Now check this computer.", run(commands.padwise("doctor", folder)))
