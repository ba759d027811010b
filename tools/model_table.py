"""Write the tables of book/models.md, from a tiny model of each architecture.

python tools/model_table.py                    # every row, in a few minutes
python tools/model_table.py gpt2 llama         # only these rows
python tools/model_table.py --column Packing   # only this column
python tools/model_table.py --check            # write nothing, and fail on a change
"""

import argparse
import re
import sys
import warnings
from pathlib import Path

import transformers
from model_cells import COLUMNS, RIGHT
from tiny_models import NAMES, TooLarge, tiny_model

PAGE = Path(__file__).parent.parent / "book" / "models.md"
GENERATED = "<!-- `make models` writes the rest of this page. -->"
# By model type: a cell for each column, or one that says why there is no model.
Rows = dict[str, list[str]]


def row(name: str, kept: dict[str, str] | None = None) -> list[str]:
    """`kept` has the cells that need not be made again, by column."""
    try:
        model = tiny_model(name)
    except TooLarge:
        return ["It stays too large"]
    except ImportError:
        return ["It needs another package"]
    except Exception:
        return ["Its tiny config does not build, or needs more than token ids"]
    return [(kept or {}).get(title) or cell(model) for title, cell in COLUMNS.items()]


def read_rows(page: str) -> Rows:
    lines = re.findall(r"^\| `(.+?)` \| (.+) \|$", page.partition(GENERATED)[2], re.M)
    return {name: cells.split(" | ") for name, cells in lines}


def with_rows(page: str, rows: Rows) -> str:
    built = {name: cells for name, cells in rows.items() if len(cells) > 1}
    others = {name: cells for name, cells in rows.items() if name not in built}
    counts = [
        sum(cells[i] == RIGHT for cells in built.values()) for i in range(len(COLUMNS))
    ]
    parts = [
        page.partition(GENERATED)[0] + GENERATED,
        f"{version_line()} Of its {len(rows)} causal architectures, {len(built)} could "
        "be built. Right padding is OK for {}, left padding for {}, left padding "
        "with positions for {}, and packing for {}.".format(*counts),
        _table(["Model type", *COLUMNS], built),
        "## Not tested",
        "No tiny model of these could be built, so this page says nothing about them.",
        _table(["Model type", "Why not"], others),
    ]
    return "\n\n".join(parts) + "\n"


def version_line() -> str:
    return f"These results are for transformers {transformers.__version__}."


def _table(titles: list[str], rows: Rows) -> str:
    lines = [titles, ["---"] * len(titles)]
    lines += [[f"`{name}`", *rows[name]] for name in sorted(rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="model_type")
    parser.add_argument("--column", choices=COLUMNS)
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args(arguments)
    page = PAGE.read_text("utf-8")
    if unknown := sorted(set(options.names) - set(NAMES)):
        parser.error(f"{unknown} is not the config.model_type of a causal model")
    if (options.names or options.column) and version_line() not in page:
        parser.error("the page is for another transformers. Make all of it again")

    stored = read_rows(page)
    rows = dict(stored) if options.names else {}
    for name in options.names or NAMES:
        kept = {}
        if options.column and len(stored.get(name, [])) == len(COLUMNS):
            kept = dict(zip(COLUMNS, stored[name], strict=True))
            del kept[options.column]
        rows[name] = row(name, kept)
        if rows[name] != stored.get(name):
            print(f"{name}\n  was {stored.get(name)}\n  now {rows[name]}", flush=True)

    new_page = with_rows(page, rows)
    if not options.check:
        PAGE.write_text(new_page, "utf-8", newline="\n")
    elif new_page != page:
        print("book/models.md is out of date. Run `make models`.")
        return 1
    return 0


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # most are about kernels that a CPU does not use
    transformers.logging.set_verbosity_error()
    sys.exit(main(sys.argv[1:]))
