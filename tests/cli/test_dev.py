"""The toolkit that ./dev chooses for a machine."""

import os
import subprocess

import pytest


@pytest.mark.parametrize("gpus, version", [
    ("580.65.06, 9.0", "13.0"), ("590.44.01, 12.0", "13.0"), ("575.57.08, 9.0", "12.9"), ("580.65.06, 7.0", "12.9"),
    ("580.65.06, 8.6\n580.65.06, 6.1", "12.9"), ("470.256.02, 3.5", "13.0"), ("No devices were found", "13.0"),
])
def test_the_toolkit_suits_the_driver_and_the_oldest_card(root, tmp_path, gpus, version):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{gpus}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert subprocess.check_output([root / "dev", "toolkit"], env=environment, text=True) == version + "\n"
