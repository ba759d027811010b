"""Work out the project's public address, and write the files that need it."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from padwise._reference.copies import notebooks, reader_copy

COLAB_BRANCH = "colab"  # Colab opens notebooks from a GitHub branch, not from a site
_NAME = r"([\w-]+/[\w.-]+?)(?:\.git)?/?"
_REMOTE = rf"(?:\w+://)?(?:[^@/]+@)?(?:ssh\.|www\.)?github\.com(?::\d+)?[:/]{_NAME}"


@dataclass(frozen=True)
class Address:
    repository: str  # owner/name
    branch: str
    revision: str

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}"

    @property
    def source(self) -> str:
        return f"git+{self.url}@{self.revision}"

    @property
    def site(self) -> str:
        owner, name = self.repository.split("/")
        host = f"{owner.lower()}.github.io"
        return f"https://{host}" if name.lower() == host else f"https://{host}/{name}"

    def link(self, page: str) -> str:
        """Where a reader in Colab goes for another page, or for a source file."""
        if page.endswith(".py"):
            return f"{self.url}/blob/{self.revision}/{page.removeprefix('../')}"
        if page.endswith(".ipynb"):
            colab = "https://colab.research.google.com/github"
            return f"{colab}/{self.repository}/blob/{COLAB_BRANCH}/{page}"
        return f"{self.site}/book/{Path(page).stem}.html"


def git(root: Path, *arguments: str) -> str:
    """A command's output, or "" where there is no git or no repository."""
    try:
        run = subprocess.run(
            ["git", *arguments],
            cwd=root,
            capture_output=True,
            encoding="utf-8",  # git's own, whatever the system's is
            errors="replace",
        )
    except FileNotFoundError:
        return ""
    return "" if run.returncode else run.stdout.strip()


def find_address(root: Path) -> Address | None:
    setting = os.environ.get("PADWISE_REPOSITORY") or os.environ.get(
        "GITHUB_REPOSITORY"
    )
    if setting == "none":
        return None
    if setting:
        match = re.fullmatch(_REMOTE, setting) or re.fullmatch(_NAME, setting)
        if not match:
            raise ValueError(
                "PADWISE_REPOSITORY must be OWNER/NAME on GitHub, or none."
            )
    else:
        match = re.fullmatch(_REMOTE, git(root, "remote", "get-url", "origin"))
    if not match:
        return None
    branch = git(root, "branch", "--show-current") or "main"
    return Address(match[1], branch, git(root, "rev-parse", "HEAD") or branch)


ADDRESS = find_address(Path(__file__).parent.parent)


def write_notebooks(folder: Path, address: Address, source: str) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    for path in notebooks():
        (folder / path.name).write_text(
            reader_copy(path, address.link, source), "utf-8", newline="\n"
        )
    return [folder / path.name for path in notebooks()]


def write_sitemap(site: Path, address: Address) -> None:
    pages = sorted(path.relative_to(site) for path in site.glob("book/**/*.html"))
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">',
        *(f"<url><loc>{address.site}/{page.as_posix()}</loc></url>" for page in pages),
        "</urlset>\n",
    ]
    (site / "sitemap.xml").write_text("\n".join(lines), "utf-8")
