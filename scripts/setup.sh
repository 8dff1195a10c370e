#!/usr/bin/env bash
# Creates or updates .venv from the pinned versions, and installs missing system libraries. Run it through `make`.
# With --if-outdated, pip runs only if the list of libraries has changed since it last did.
set -euo pipefail
cd "$(dirname "$0")/.."

# A sourced ROS 2 brings rclpy, which is built for the system's Python and needs its packages. The rclpy wheels must not
# be mixed with it. Otherwise the interpreter is the one in .python-version, where that is installed.
if [ -n "${ROS_DISTRO:-}" ]; then
  export PYENV_VERSION=${PYENV_VERSION:-system}  # or pyenv would follow .python-version
  flavour=$ROS_DISTRO extras=dev,robot options=(--system-site-packages) python=${PYTHON:-python3}
else
  flavour=wheels extras=dev,robot,ros options=()
  python=${PYTHON:-$(command -v "python$(cat .python-version)" || echo python3)}
fi

# Installs Debian packages if that needs no password, or else names the command and returns failure.
install_system() {
  local purpose=$1 as_root=()
  shift
  [ "$(id -u)" = 0 ] || as_root=(sudo -n)
  if command -v apt-get >/dev/null && "${as_root[@]}" true 2>/dev/null; then
    "${as_root[@]}" apt-get update -qq &&
      "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" && return
  fi
  echo "RATE needs $purpose. Install it with: sudo apt-get install -y $*" >&2
  return 2
}

has_library() { "$python" -c "import ctypes; ctypes.CDLL('$1')" 2>/dev/null; }

"$python" -c 'import ensurepip' 2>/dev/null || install_system "Python's venv module" python3-venv
has_library libEGL.so.1 || install_system "EGL for the simulated cameras" libegl1 libegl-mesa0 libgl1-mesa-dri libopengl0
has_library libusb-1.0.so.0 || install_system "libusb for RealSense cameras and their tests" libusb-1.0-0 || true

wanted="$flavour $(cat pyproject.toml constraints.txt | sha256sum)"
installed=$(cat .venv/installed 2>/dev/null || true)
if [ "${1:-}" = --if-outdated ] && [ "$installed" = "$wanted" ]; then exit 0; fi

if [ -n "$installed" ] && [ "${installed%% *}" != "$flavour" ]; then
  echo ".venv was made for ROS 2 from '${installed%% *}', but this shell has '$flavour'." >&2
  echo "Use a shell like the earlier one, or remove .venv to set up again." >&2
  exit 2
fi
if [ ! -x .venv/bin/python ]; then
  if ! "$python" -c 'import sys; sys.exit(not (3, 10) <= sys.version_info < (3, 15))'; then
    echo "RATE needs Python 3.10 to 3.14, and $python is $("$python" --version)." >&2
    echo "Install Python 3.14 (say with 'uv python install 3.14'), or name an interpreter: make PYTHON=..." >&2
    exit 2
  fi
  "$python" -m venv "${options[@]}" .venv
fi
install=(.venv/bin/python -m pip install)
if [ -n "${UV:-}" ]; then install=("$UV" pip install --python .venv); fi  # several times as fast
"${install[@]}" --constraint constraints.txt --editable ".[$extras]"
echo "$wanted" >.venv/installed
