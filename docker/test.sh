#!/usr/bin/env bash
# The whole suite. The imports make sure that the launch and cv_bridge tests run, and are not skipped.
set -euo pipefail
python -c 'import launch_ros'
python -m pytest -k 'not cv_bridge'
export PYTHONPATH=/opt/numpy1:$PYTHONPATH
python -c 'import cv_bridge.boost.cv_bridge_boost'
python -m pytest tests/core/test_messages.py -k cv_bridge
