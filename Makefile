PYTHON ?= python3
PORT ?= 8000
BIN := $(CURDIR)/.venv/bin
READY := .venv/ready
export PATH := $(BIN):$(PATH)

.PHONY: serve book lab test lint refresh bench colab

serve: book
	"$(BIN)/python" -m http.server $(PORT) --bind 127.0.0.1 --directory _build/html

book: $(READY)
	"$(BIN)/jupyter-book" build . --all -W --keep-going

lab: $(READY)
	"$(BIN)/jupyter" lab book/index.ipynb

test: $(READY)
	"$(BIN)/python" -m pytest -n 2 --dist loadfile

lint: $(READY)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

# `make refresh CHAPTER=03` runs one chapter; without CHAPTER it runs them all.
refresh: $(READY)
	"$(BIN)/python" tools/refresh.py book/$(CHAPTER)*.ipynb

bench: $(READY)
	"$(BIN)/python" benchmarks/collate.py

colab: $(READY)
	"$(BIN)/python" tools/check_colab.py

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install -r requirements.txt -e .
	touch $@
