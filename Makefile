# `make demo` and `make test` set everything up on first use. PYTHON is the interpreter that .venv is made from.
PYTHON ?= python3
BIN := "$(CURDIR)/.venv/bin"

.PHONY: demo test lint ros setup

demo: setup
	$(BIN)/rate demo

test: setup
	$(BIN)/python -m pytest --numprocesses=2 --dist=loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The nodes get the interpreter that runs colcon, and only .venv's has their libraries.
ros: setup
	$(if $(word 2,$(CURDIR)),$(error colcon cannot install scripts for a path with a space; move this checkout))
	cd ros2_ws && $(BIN)/python -m colcon build
	@echo 'Now: source ros2_ws/install/setup.bash'

setup:
	@PYTHON='$(PYTHON)' bash scripts/setup.sh
