"""An installed tree works wherever it is moved to, and so does the manual's way round a Makefile that spells out nvcc."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def moved(fpcompare, tmp_path, root, monkeypatch):
    """Copies the program and its libraries to where Meson would install them, under another prefix."""
    plan = Path(fpcompare.path).parent / "meson-info/intro-installed.json"
    if not plan.exists():
        pytest.skip("the program is not in a build folder")
    places = {built: place for built, place in json.loads(plan.read_text()).items()
              if built.endswith((".so", "/fpcompare"))}
    prefix = tmp_path / "moved here"
    for built, place in places.items():
        copy = prefix / place.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(built, copy)
    if (root / ".cuda/toolkit").exists():  # As the README says, an installed program must be told of this one.
        monkeypatch.setenv("CUDA_HOME", str(root / ".cuda/toolkit"))
    fpcompare.path = str(next(prefix.glob("**/bin/fpcompare")))
    return prefix


def test_a_moved_tree_builds_and_runs_a_program(fpcompare, moved, root, tmp_path):
    script = next(block for block in re.findall(r"```sh\n(.*?)```", (root / "docs/programs.md").read_text(), re.S)
                  if "wrapped/nvcc" in block)
    shutil.copy(root / "data/heat.cu", tmp_path)
    (tmp_path / "Makefile").write_text("heat: heat.cu\n\tnvcc heat.cu -o heat\n")
    path = f"{Path(fpcompare.path).parent}:{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=fpcompare.environment({"PATH": path}), check=True)
    assert "100 launches" in fpcompare("run", "--device", "emulated", "--", "./heat", 32, status=0).stdout


def test_a_missing_library_is_named(fpcompare, moved):
    next(moved.glob("**/cudart.so")).unlink()
    complaint = fpcompare("exec", "--device", "emulated", "--", "true", status=125).stderr
    assert re.search(rf"without {re.escape(str(moved))}/.*/fpcompare/cudart.so: No such file", complaint)
