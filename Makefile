PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e

.PHONY: demo test lint bench-setup browser

demo: .venv/dense.installed
	$(BIN)/buscador index corpus/ --dense
	$(BIN)/buscador query "compra de máquinas" -k 5
	$(BIN)/buscador run qrels/topics.tsv --rank bm25 -o indexes/bm25.run
	$(BIN)/buscador run qrels/topics.tsv --rank hybrid -o indexes/hybrid.run
	$(BIN)/buscador eval qrels/qrels.txt indexes/bm25.run indexes/hybrid.run

test: lint browser
	$(BIN)/pytest

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench-setup: .venv/dev.installed .venv/bench.installed

# The page's tests use the system's Chromium, or else Playwright's own.
browser: .venv/dev.installed
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium > /dev/null; } \
		|| $(BIN)/playwright install chromium

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[$*]"
	$(BIN)/python -m compileall -q src
	touch $@
