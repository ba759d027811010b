#!/usr/bin/env bash
# Replace origin's `colab` branch with one commit that holds the notebooks in $1.
set -euo pipefail

tree=$(
  for notebook in "$1"/*.ipynb; do
    printf '100644 blob %s\t%s\n' "$(git hash-object -w "$notebook")" "${notebook##*/}"
  done | git mktree
)
commit=$(
  git -c user.name="$(git log -1 --format=%cn)" -c user.email="$(git log -1 --format=%ce)" \
    commit-tree "$tree" -m "Notebooks for Colab, built from $(git rev-parse HEAD)"
)
git push --force origin "$commit:refs/heads/colab"
