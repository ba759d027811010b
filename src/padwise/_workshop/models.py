"""Download the model files that a workshop folder lacks, or has only a part of."""

import hashlib
import logging
import shutil
from pathlib import Path

from padwise._workshop import commands
from padwise._workshop.folder import Problem, run
from padwise.teaching._models import FILES, MODELS, model_folder


def faulty_files(folder: Path) -> list[tuple[str, str]]:
    """The model and the name of each file that is missing or damaged."""
    files = [(name, file) for name in FILES for file in FILES[name]]
    return [(name, file) for name, file in files if not _is_whole(folder, name, file)]


def _is_whole(folder: Path, name: str, file: str) -> bool:
    path, (_, checksum) = model_folder(folder, name) / file, MODELS[name]["files"][file]
    if not path.is_file():
        return False
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == checksum


def download(folder: Path) -> None:
    wanted = faulty_files(folder)
    if not wanted:
        print("Models: all here.")
        return
    size = sum(MODELS[name]["files"][file][0] for name, file in wanted)
    print(f"Models: {size / 1e6:.1f} MB to download, in {len(wanted)} files.")
    again = commands.padwise("workshop", folder)
    if (free := shutil.disk_usage(folder).free) < size:
        what = f"this disk has only {free / 1e6:.1f} MB free"
        raise Problem(what, run(again, first="Make room"))

    for number, (name, file) in enumerate(wanted, 1):
        print(f"  {number}/{len(wanted)} {name}: {file}", flush=True)
        if reason := _download(folder, name, file):
            advice = (
                "Check your connection to huggingface.co and that HF_HUB_OFFLINE is "
                f"not set, or copy the folder `models` from someone else into {folder}"
            )
            what = f"could not download {name} ({reason})"
            raise Problem(what, run(again, first=advice))


def _download(folder: Path, name: str, file: str) -> str:
    """Gives the reason for a failure, or "" if the file is now whole."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    target = model_folder(folder, name)
    (target / file).unlink(missing_ok=True)  # or the hub would keep the damaged one
    try:
        # With no network this fails at once, where a download would keep trying.
        get_hf_file_metadata(hf_hub_url(name, file))
        hf_hub_download(name, file, revision=MODELS[name]["revision"], local_dir=target)
    except Exception as error:  # each network fails in its own way
        return getattr(error, "strerror", None) or type(error).__name__
    shutil.rmtree(target / ".cache", ignore_errors=True)  # the hub's notes
    return "" if _is_whole(folder, name, file) else f"{file} arrived damaged"
