"""Write each notebook's set-up cell, run it in a fresh kernel, and store its outputs.

Usage: python tools/refresh.py book/01-stack-error.ipynb [more.ipynb ...]
"""

import os
import re
import sys
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from padwise.teaching._assets import strip

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
# Colab opens a notebook with this on a GPU. Switching later discards what is installed.
GPU_METADATA = {"accelerator": "GPU", "colab": {"gpuType": "T4"}}
USES_A_GPU = r"\.to\(device\b|Trainer\(|\.fit\("  # it moves a model, or trains one
STAYS_ON_THE_CPU = r"use_cpu\W+True"
SET_UP_CODE = Path(__file__).with_name("set_up_cell.py")
SET_UP_METADATA = {  # collapses the cell in Colab, in JupyterLab and on the site
    "cellView": "form",
    "jupyter": {"source_hidden": True},
    "tags": ["hide-cell"],
    "mystnb": {
        "code_prompt_show": "Show the set-up",
        "code_prompt_hide": "Hide the set-up",
    },
}
LIVE_WIDGET = "application/vnd.jupyter.widget-view+json"  # dead without its kernel
NOISE = {
    "a local path": r"(?<![\w/.<])/\w+/[\w.]|\b[A-Z]:\\|site-packages",
    "a progress bar": r"\r|\x1b|\d+%\||it/s",
    "a warning": r"\w+Warning:",
    "a timestamp": r"\b\d\d:\d\d:\d\d\b",
    "a memory address": r" at 0x[0-9a-f]+",
}


def is_set_up(cell: Any) -> bool:
    return cell.source.startswith("# @title Set-up")


def set_up_source(old: str) -> str:
    """The shared set-up code, with a chapter's own `needs` and imports kept."""
    needs = re.search(r"needs = \[.*?\]", old, flags=re.S)
    shared = SET_UP_CODE.read_text("utf-8")
    if needs:
        shared = shared.replace("needs = []", needs[0])
    _, start, rest = old.partition("\nfrom padwise")
    return shared + start + rest


def metadata(notebook: Any) -> dict[str, Any]:
    """The notebook's metadata, which asks for a GPU only if the code would use one."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    uses_a_gpu = re.search(USES_A_GPU, code) and not re.search(STAYS_ON_THE_CPU, code)
    return METADATA | GPU_METADATA if uses_a_gpu else METADATA


def noise(notebook: Any) -> list[str]:
    """What the stored outputs must not hold. It is reported, not removed: nbval would
    meet it again, and so would the reader."""
    found = []
    for number, cell in enumerate(notebook.cells):
        for output in cell.get("outputs", []):
            text = output.get("text") or output.get("data", {}).get("text/plain", "")
            kinds = [kind for kind, rule in NOISE.items() if re.search(rule, text)]
            if output.get("name") == "stderr" or output.output_type == "error":
                kinds.append("error output")
            found += [f"cell {number} has {kind}: {text[:600]!r}" for kind in kinds]
    return found


def tidy(notebook: Any) -> None:
    """Drop styles, scripts and what changes between runs. Give the site its labels."""
    notebook.metadata = nbformat.from_dict(metadata(notebook))
    for cell in notebook.cells:
        for key in ("execution", "collapsed", "scrolled", "trusted", "mystnb"):
            cell.metadata.pop(key, None)
        if is_set_up(cell):
            cell.metadata = nbformat.from_dict(SET_UP_METADATA)
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            data.pop(LIVE_WIDGET, None)
            if "text/html" in data:
                data["text/html"] = strip(data["text/html"])
            if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
                cell.metadata["mystnb"] = {"image": {"alt": alt}}


def refresh(path: Path) -> list[str]:
    """Rewrite the notebook, unless its outputs are noisy. Gives the complaints."""
    notebook = nbformat.read(path, as_version=4)
    for cell in filter(is_set_up, notebook.cells):
        cell.source = set_up_source(cell.source)
    NotebookClient(
        notebook,
        timeout=600,
        kernel_name="python3",
        record_timing=False,
        coalesce_streams=True,
        store_widget_state=False,
        resources={"metadata": {"path": path.parent}},
    ).execute()
    tidy(notebook)
    complaints = noise(notebook)
    if not complaints:
        path.write_text(nbformat.writes(notebook) + "\n", "utf-8", newline="\n")
    return complaints


def main(paths: list[str]) -> int:
    if not paths:
        sys.exit(__doc__)
    # The kernel is started as "python": make that this environment's.
    os.environ["PATH"] = (
        str(Path(sys.executable).parent) + os.pathsep + os.environ["PATH"]
    )
    failed = False
    for path in paths:
        complaints = refresh(Path(path))
        print(
            f"{path}: {'NOT stored' if complaints else 'stored'}",
            *complaints,
            sep="\n  ",
        )
        failed |= bool(complaints)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
