"""Hold the package and the book to `promised.txt`."""

from surface import surface


def test_what_was_promised_is_what_the_docs_show(root):
    promised = set((root / "tests" / "promised.txt").read_text("utf-8").splitlines())
    today = set(surface())
    assert promised - today == set(), (
        "these were promised. Put them back, or write the upgrade step in CHANGELOG.md "
        "and then remove their lines from tests/promised.txt"
    )
    assert today - promised == set(), (
        "these are new. To promise them: "
        "python tests/install/surface.py > tests/promised.txt"
    )
