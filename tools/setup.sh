#!/usr/bin/env bash
# Sets up the colcon workspace that has this repository under src/. It may be run again.
set -euo pipefail

usage="Usage, in the workspace: src/axvlm_ros/tools/setup.sh [OPTION...]
  --npu             For an AX650 board or card, rather than the CPU.
  --system          First run tools/setup_system.sh as root, which installs ROS 2 with apt.
  --extras LIST     pip's extras. The default is cpu,bags,video,console, and none with --npu.
  --model NAME      The model to test. The default is SmolVLM-256M; '' tests none.
  --axengine WHEEL  A file or URL to use instead of the vendor's release on GitHub."

fail() {
  echo "setup.sh: $*" >&2
  exit 1
}

source_ros() {
  set +eu # ROS's scripts read unset variables.
  # shellcheck source=/dev/null
  source "$1"
  set -eu
}

npu=false system=false
unset extras model
axengine=https://github.com/AXERA-TECH/pyaxengine/releases/download/0.1.3.rc3/axengine-0.1.3-py3-none-any.whl
while (($#)); do
  case $1 in
    --npu) npu=true ;;
    --system) system=true ;;
    --extras | --model | --axengine)
      (($# > 1)) || fail "$1 needs a value."
      printf -v "${1#--}" %s "$2"
      shift
      ;;
    -h | --help) echo "$usage" && exit ;;
    *) fail "There is no option $1. $usage" ;;
  esac
  shift
done
if $npu; then
  : "${extras=}" "${model=AXERA-TECH/SmolVLM-256M-Instruct}"
else
  : "${extras=cpu,bags,video,console}" "${model=HuggingFaceTB/SmolVLM-256M-Instruct}"
fi

repository=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
venv=$PWD/axvlm_venv
[[ $repository == "$PWD"/src/* ]] ||
  fail "$repository is not in $PWD/src. Put it in a workspace's src folder, and run this in the workspace."
[[ $PWD != *[[:space:]]* ]] ||
  fail "colcon's setup.bash cannot be sourced from a path with a space, such as $PWD. Move the workspace."

if $system; then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" "$repository/tools/setup_system.sh" || fail 'Preparing the system failed; see above.'
fi

if [[ -z ${ROS_DISTRO-} ]]; then
  installed=(/opt/ros/*/setup.bash)
  [[ -e ${installed[0]} ]] || fail 'There is no ROS 2. Source yours, or add --system to install it with apt.'
  ((${#installed[@]} == 1)) || fail "Source the ROS 2 that you want, one of: ${installed[*]}"
  source_ros "${installed[0]}"
fi
python3 -c 'from rclpy.impl.implementation_singleton import rclpy_implementation' ||
  fail "$(command -v python3) cannot import ROS 2 $ROS_DISTRO. Leave any conda or other venv, and source ROS 2."
python3 "$repository/tools/prerequisites.py" || fail 'Install what is named above, or add --system.'

echo "Installing the Python packages into $venv."
if [[ ! -e $venv/bin/activate ]]; then
  python3 -m venv --system-site-packages "$venv" || fail "Cannot create $venv; see above."
fi
touch "$venv/COLCON_IGNORE"
# shellcheck source=/dev/null
source "$venv/bin/activate"

# Through pip.conf, the constraints also hold for whatever is installed there later.
cp "$repository/constraints.txt" "$venv"
printf '[install]\nconstraint = %s\n' "$venv/constraints.txt" >"$venv/pip.conf"
pip_install() { python -m pip install --only-binary :all: --constraint "$venv/constraints.txt" "$@"; }
pip_failed="pip failed; see above. Check the network and the clock, or delete $venv, and run this again."
# anyio's pytest plugin breaks Ubuntu 22.04's pytest 6, and the newest pytest breaks ROS's launch_testing.
# A setuptools from 71 on fails in colcon with Ubuntu 22.04's packaging 21.
pip_install --upgrade pip 'pytest>=7,<8' 'packaging>=24.2' || fail "$pip_failed"
pip_install --editable "$repository${extras:+[$extras]}" || fail "$pip_failed"
if $npu; then
  pip_install "$axengine" ||
    fail "Cannot install $axengine. Copy that wheel here, and name it with --axengine."
fi

# A node runs on the Python that ran colcon, so every later `colcon` must be the venv's too.
cat >"$venv/bin/colcon" <<'END'
#!/bin/sh
exec "$(dirname "$0")/python" -m colcon "$@"
END
chmod +x "$venv/bin/colcon"

# Neither colcon nor rosdep looks inside a package.
if [[ -z $(colcon list --base-paths src --packages-select-regex '^axvlm_interfaces$' 2>/dev/null) ]]; then
  ln -sT "${repository#"$PWD"/src/}/interfaces" src/axvlm_interfaces ||
    fail 'src/axvlm_interfaces is in the way. Remove it, and run this again.'
fi
colcon build --base-paths src --packages-select axvlm_interfaces axvlm_ros ||
  fail 'colcon failed; see above. After a change of ROS or Python, delete build/axvlm_* and install/axvlm_*.'

# In this order, as activating a venv takes PATH back to before the last one.
printf 'source %q\n' "$venv/bin/activate" "$PWD/install/setup.bash" >axvlm_env.bash
source_ros ./axvlm_env.bash
axvlm doctor ${model:+--model "$model"} ||
  fail 'All is installed, but the doctor failed; see above. Mend that, and run this again.'
printf '\nDone. In each terminal, run: source %q\n' "$PWD/axvlm_env.bash"
