"""tools/setup.sh in a workspace. A stand-in for Python records what it asks of pip and colcon."""

import os
import shutil
import subprocess

import pytest

from test.released import ROOT

RECORDER = """#!/bin/bash
line="${0#"$WORKSPACE"/} $*"
echo "$line" >>"$WORKSPACE/calls"
[[ $FAIL && $line == *"$FAIL"* ]] && exit 1
case $* in
  '-m venv'*)
    mkdir -p "${!#}/bin"
    for name in python axvlm; do cp "$0" "${!#}/bin/$name"; done
    echo "PATH=${!#}/bin:\\$PATH" >"${!#}/bin/activate" ;;
  '-m colcon list'*) ls src/*/CMakeLists.txt ;;
  '-m colcon build'*) mkdir -p install && echo 'SOURCED=yes$UNSET' >install/setup.bash ;;
esac
exit 0
"""


class Workspace:
    def __init__(self, path):
        self.path, self.repository = path, path / 'src' / 'my clone'
        for folder in ('tools', 'interfaces'):
            shutil.copytree(ROOT / folder, self.repository / folder)
        shutil.copy(ROOT / 'constraints.txt', self.repository)
        (python := path / 'system' / 'python3').parent.mkdir()
        python.write_text(RECORDER)
        python.chmod(0o755)
        self.variables = {'PATH': f'{python.parent}:{os.defpath}', 'ROS_DISTRO': 'humble'}

    def set_up(self, *options, fail='', cwd=None):
        (calls := self.path / 'calls').write_text('')
        command = [self.repository / 'tools/setup.sh', *options]
        variables = self.variables | {'WORKSPACE': str(self.path), 'FAIL': fail}
        result = subprocess.run(
            command, cwd=cwd or self.path, env=variables, capture_output=True, text=True
        )
        self.calls = calls.read_text().splitlines()
        return result

    def call(self, words):
        [line] = [line for line in self.calls if words in line]
        return line


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path.resolve() / 'ws')


def test_pip_and_colcon_run_only_on_the_venvs_python_and_pip_builds_nothing_fetched(workspace):
    assert workspace.set_up().returncode == 0
    assert '--system-site-packages' in workspace.call('-m venv')
    assert workspace.call('colcon build').startswith('axvlm_venv/bin/python ')
    assert workspace.call('--editable').endswith(f'{workspace.repository}[cpu,bags,video,console]')
    constraints = workspace.path / 'axvlm_venv/constraints.txt'
    assert constraints.read_text() == (ROOT / 'constraints.txt').read_text()
    start = f'axvlm_venv/bin/python -m pip install --only-binary :all: --constraint {constraints} '
    assert [line.startswith(start) for line in workspace.calls if ' pip ' in line] == [True] * 2
    assert workspace.calls[-1].endswith('axvlm doctor --model HuggingFaceTB/SmolVLM-256M-Instruct')


def test_the_venv_hides_the_packages_of_ubuntu_22_04_that_break_a_build_or_a_test(workspace):
    workspace.set_up()
    assert workspace.call('--upgrade').endswith(' pytest>=7,<8 packaging>=24.2')


def test_an_npu_gets_axengine_no_extra_and_a_first_test_with_smolvlm_256m(workspace):
    assert workspace.set_up('--npu').returncode == 0
    assert workspace.call('--editable').endswith(str(workspace.repository))
    assert workspace.call('pyaxengine/releases').endswith('/axengine-0.1.3-py3-none-any.whl')
    assert workspace.calls[-1].endswith('doctor --model AXERA-TECH/SmolVLM-256M-Instruct')


def test_options_replace_the_defaults(workspace):
    options = ('--axengine', 'my $wheel.whl', '--extras', 'cpu', '--model', '', '--npu')
    assert workspace.set_up(*options).returncode == 0
    assert workspace.call('.whl').endswith(' my $wheel.whl')
    assert workspace.call('--editable').endswith('[cpu]')
    assert workspace.calls[-1].endswith('axvlm doctor')


def test_a_second_run_keeps_the_venv_and_the_link_to_the_interfaces(workspace):
    assert [workspace.set_up().returncode for _ in range(2)] == [0, 0]
    assert not [line for line in workspace.calls if '-m venv' in line]
    link = workspace.path / 'src/axvlm_interfaces'
    assert link.resolve() == workspace.repository / 'interfaces'
    assert (workspace.path / 'axvlm_venv/COLCON_IGNORE').exists()


def test_one_file_gives_the_workspace_and_the_venvs_colcon(workspace):
    file = workspace.set_up().stdout.split()[-1]
    script = f'source {file} && echo $SOURCED && command -v colcon'
    shown = subprocess.check_output(['bash', '-c', script], env=workspace.variables, text=True)
    assert shown.split() == ['yes', f'{workspace.path}/axvlm_venv/bin/colcon']


@pytest.mark.parametrize(
    ('step', 'remedy'),
    [
        ('import rclpy', 'Leave any conda'),
        ('prerequisites.py', 'add --system'),
        ('-m venv', 'Cannot create'),
        ('pytest>=7', 'Check the network'),
        ('--editable', 'Check the network'),
        ('axengine-', 'name it with --axengine'),
        ('colcon build', 'delete build/axvlm_*'),
        ('doctor', 'All is installed'),
    ],
)
def test_it_stops_at_the_first_failure_with_a_remedy(workspace, step, remedy):
    result = workspace.set_up('--npu', fail=step)
    assert (result.returncode, workspace.calls[-1]) == (1, workspace.call(step))
    assert remedy in result.stderr
    assert 'Done' not in result.stdout


@pytest.mark.parametrize(
    ('folder', 'options', 'below', 'message'),
    [
        ('ws', ['--gpu'], '', 'There is no option --gpu. Usage'),
        ('ws', ['--model'], '', '--model needs a value'),
        ('ws', [], 'src', 'run this in the workspace'),
        ('my ws', [], '', 'a path with a space'),
    ],
)
def test_a_mistake_is_refused_before_anything_is_done(tmp_path, folder, options, below, message):
    workspace = Workspace(tmp_path.resolve() / folder)
    result = workspace.set_up(*options, cwd=workspace.path / below)
    assert (result.returncode, workspace.calls) == (1, [])
    assert message in result.stderr
