PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test quick lint bench

run:
	@$(PYTHON) scripts/set_up.py
	@$(BIN)/python scripts/first_run.py $(FILE)

test:
	@$(PYTHON) scripts/set_up.py test
	$(BIN)/pytest -n auto $(ARGS)

quick:
	@$(PYTHON) scripts/set_up.py test
	$(BIN)/pytest -n auto -m "not slow" $(ARGS)

lint:
	@$(PYTHON) scripts/set_up.py test lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench:
	@$(PYTHON) scripts/set_up.py bench
	@$(BIN)/python -m benchmarks $(ARGS)
