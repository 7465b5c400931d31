"""The job in docs/ci.md passes a sound project and fails one with a race."""

import re
import subprocess
from pathlib import Path

import pytest

MAKEFILE = "NVCC ?= nvcc\nsolver: heat.cu\n\t$(NVCC) -O2 heat.cu -o solver\n"


@pytest.mark.long
@pytest.mark.parametrize("target, status", [("next[i] =", 0), ("next[i / 2] =", 1)])
def test_the_job(fpcompare, root, tmp_path, target, status):
    manual = (root / "docs/ci.md").read_text()
    github, gitlab = re.findall(r"PATH=.*", manual)
    assert github == gitlab
    (tmp_path / "check-cuda.sh").write_text(re.search(r"```sh\n(.*?)```", manual, re.S)[1])
    (tmp_path / "Makefile").write_text(MAKEFILE)
    (tmp_path / "heat.cu").write_text((root / "data/heat.cu").read_text().replace("next[i] =", target))
    (tmp_path / "tools/fpcompare").mkdir(parents=True)
    (tmp_path / "tools/fpcompare/build").symlink_to(Path(fpcompare.path).parent)
    job = subprocess.run(github, shell=True, cwd=tmp_path, env=fpcompare.environment(), capture_output=True, text=True)
    assert job.returncode == status, job.stdout + job.stderr
    assert ("<failure" in (tmp_path / "fpcompare.xml").read_text()) == bool(status)
    assert ("heat.cu:7" in (tmp_path / "fpcompare.html").read_text()) == bool(status)
