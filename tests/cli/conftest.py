"""Fixtures for the command-line tests. $FPCOMPARE names the program."""

import json
import os
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.path.abspath(os.environ.get("FPCOMPARE", ROOT / "build" / "fpcompare"))
SANITISED = b"__asan_init" in Path(PROGRAM).read_bytes()
# Tests run side by side, so a thread that waits must leave its core to the others.
ENVIRONMENT = {"LC_ALL": "C.UTF-8", "COLUMNS": "120", "OMP_WAIT_POLICY": "passive"}
# Sanitisers exit 1 by default, which would pass for "different".
ENVIRONMENT |= {name: os.environ.get(name, "") + ":halt_on_error=1:exitcode=99"
                for name in ["ASAN_OPTIONS", "UBSAN_OPTIONS"]}


def pytest_configure(config):
    config.addinivalue_line("markers", "long(every=4): takes seconds on code that shorter tests also reach")
    config.addinivalue_line("markers", "very_long: likewise, and so long that no case runs under the sanitisers")
    # A shell's background job ignores SIGINT, and the programs that tests stop with it would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since a test often waits."""
    return len(os.sched_getaffinity(0)) + 1


def pytest_collection_modifyitems(items):
    """Under the sanitisers, a long test runs for its second case, and for every fourth from there on."""
    if not SANITISED or os.environ.get("FPCOMPARE_TEST_LONG"):
        return
    seen = Counter()
    for item in items:
        seen[item.function] += 1
        long = item.get_closest_marker("long")
        is_passed_over = long and seen[item.function] % long.kwargs.get("every", 4) != 2
        if is_passed_over or item.get_closest_marker("very_long"):
            item.add_marker(pytest.mark.skip("long, so run on the optimised build only"))


def reject_constant(name):
    raise AssertionError(f"{name} is not JSON")


class Program:
    """Runs fpcompare in a folder of the test's own."""

    path = PROGRAM

    def __init__(self, folder):
        self.folder = folder

    def environment(self, changes=None):
        """The tests' environment. A change to None removes a variable."""
        merged = {**os.environ, **ENVIRONMENT, **(changes or {})}
        return {name: str(value) for name, value in merged.items() if value is not None}

    def __call__(self, *arguments, status=None, env=None, **options):
        """Returns the finished process. It must exit with `status`, or by default with 0, 1 or 2."""
        options = {"cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 600,
                   "encoding": "utf-8", **options}
        words = [word if isinstance(word, bytes) else str(word) for word in arguments]
        result = subprocess.run([self.path, *words], env=self.environment(env), **options)
        wanted = (0, 1, 2) if status is None else (status,)
        assert result.returncode in wanted, f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
        return result

    def json(self, *arguments, **options):
        """Runs with --json and returns what it printed, which must be strict JSON."""
        result = self(*arguments, "--json", **options)
        assert result.stdout, result.stderr
        return json.loads(result.stdout, parse_constant=reject_constant)

    def own_case(self, source, script):
        """Writes own.cu and a case for it, and returns the case's name."""
        (self.folder / "own.cu").write_text(source)
        (self.folder / "own.lua").write_text(f'source "own.cu"\n{script}')
        return "own.lua"

    def error(self, *arguments, **options):
        """Returns the message of a run that must exit 2 with one line on stderr."""
        message = self(*arguments, status=2, **options).stderr
        assert message.startswith("fpcompare: ") and message.count("\n") == 1, message
        return message


@pytest.fixture
def fpcompare(tmp_path):
    return Program(tmp_path)


@pytest.fixture(scope="module")
def module_fpcompare(tmp_path_factory):
    """For slow runs whose results several tests share."""
    return Program(tmp_path_factory.mktemp("module"))


@pytest.fixture(scope="session")
def root():
    """The top folder of the project."""
    return ROOT


@pytest.fixture(scope="session")
def nvcc():
    """The nvcc that fpcompare uses."""
    roots = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda", ROOT / ".cuda" / "toolkit"]
    names = [os.environ.get("FPCOMPARE_NVCC", "nvcc"), *(f"{folder}/bin/nvcc" for folder in roots if folder)]
    return os.path.realpath(next(filter(None, map(shutil.which, names))))
