#!/usr/bin/env bash
# shellcheck disable=SC1091
set -e
source /opt/ros/jazzy/setup.bash
source /opt/rate/ros2_ws/install/setup.bash
exec "$@"
