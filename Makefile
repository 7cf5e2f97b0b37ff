# Every target sets up what it needs, in .venv. Python 3.14 or later is the only prerequisite.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-versions lint benchmark claims pins

demo: .venv/product  ## Compare three teams on the needle table
	$(BIN)/unspoken run

test: .venv/tools  ## The quick tests
	$(BIN)/pytest -n 2 -m "not slow"

test-slow: .venv/tools  ## Regret targets, containers, network namespaces, installs
	$(BIN)/pytest -n 2 -m slow

test-versions: .venv/tools  ## A short test on the lowest declared versions, and on the newest Python
	.ci/versions lowest
	.ci/versions newest

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/tools  ## Our speed beside the peers'. `python -m benchmarks` lists the rest
	$(BIN)/python -m benchmarks peers $(ARGS)

claims: .venv/tools  ## Test the paper's claims, and draw the figures
	$(BIN)/python -m benchmarks claims

pins: .venv/tools  ## Move constraints.txt to the newest versions
	$(BIN)/pip install --quiet --upgrade --upgrade-strategy eager --editable ".[cluster,gym,dev]"
	{ head -n 1 constraints.txt; $(BIN)/pip freeze --exclude-editable; } > constraints.new
	mv constraints.new constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/tools: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[cluster,gym,dev]"
	touch $@ .venv/product
