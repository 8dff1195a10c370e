# `make demo` and `make test` set everything up on first use. PYTHON names another interpreter to make .venv from.
BIN := "$(CURDIR)/.venv/bin"

.PHONY: demo test lint ros setup venv

demo: venv
	$(BIN)/rate demo

test: venv
	$(BIN)/python -m pytest --numprocesses=3 --dist=loadfile --no-loadscope-reorder

lint: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

ros: venv
	$(if $(word 2,$(CURDIR)),$(error colcon cannot install scripts for a path with a space; move this checkout))
	cd ros2_ws && $(BIN)/python -m colcon build --base-paths src
	@echo 'Now: source ros2_ws/install/setup.bash'

setup:
	@PYTHON='$(PYTHON)' bash scripts/setup.sh

venv:
	@PYTHON='$(PYTHON)' bash scripts/setup.sh --if-outdated
