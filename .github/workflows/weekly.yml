name: Weekly

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  colab:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      # The check drives Colab's environment from outside, and needs little itself.
      - run: python -m pip install --no-cache-dir -e . nbclient
      - run: python tools/check_colab.py
        env:
          PIP_NO_CACHE_DIR: "1"

  newest:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install -e ".[workshop,tf]" nbval
      # Wording may drift between releases, so only errors and asserts count here.
      - run: python -m pytest -o addopts="" --nbval-lax --nbval-current-env book

  oldest:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install uv
      - name: Pin each lower bound of pyproject.toml, or the higher of two
        run: |
          grep -oP '(?<=")[a-z]+>=[\d.]+' pyproject.toml |
            sed 's/>=/==/' | grep -v hatchling | sort -rV | sort -su -t= -k1,1 | tee oldest.txt
      - run: uv pip install --system --no-cache -c oldest.txt -e ".[workshop,tf]" nbval
      - run: python -m pytest -o addopts="" --nbval-lax --nbval-current-env book

  models:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make models MODELS=--check

  pythons:
    strategy:
      fail-fast: false
      matrix:
        python: ["3.12", "3.13"]
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/run
