"""The labelled cases of tests/answers. Its README describes their keys."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ANSWERS = Path(__file__).resolve().parents[1] / "answers"
TEXT_KEYS = {"says", "never_says"}
JSON_KEYS = {"cause", "no_cause", "verdict"}
KEYS = {"name", "why", "args", "exit", "env", "setup"} | TEXT_KEYS | JSON_KEYS
CASES = [pytest.param(listing.parent, case, id=f"{listing.parent.name}/{case['name']}")
         for listing in sorted(ANSWERS.glob("*/cases.json")) for case in json.loads(listing.read_text())]


def check_text(case, text):
    assert "says" not in case or re.search(case["says"], text), f"{case['why']}\n{text}"
    assert "never_says" not in case or not re.search(case["never_says"], text), f"{case['why']}\n{text}"


def check_json(case, report):
    result = report["cases"][0] if "cases" in report else report
    causes = [entry["cause"] for entry in result.get("causes", [])]
    assert "cause" not in case or case["cause"] in causes, case["why"]
    assert case.get("no_cause") not in causes, case["why"]
    assert "verdict" not in case or result["verdict"] in case["verdict"], case["why"]


@pytest.mark.long
@pytest.mark.parametrize(("folder", "case"), CASES)
def test_answer(fpcompare, nvcc, folder, case):
    assert case.keys() <= KEYS
    here = shutil.copytree(folder, fpcompare.folder, dirs_exist_ok=True)
    env = {"FPCOMPARE": fpcompare.path, "COLUMNS": 200} | case.get("env", {})
    if "setup" in case:
        tools = fpcompare.environment({"FPCOMPARE_NVCC": nvcc} | env)
        subprocess.run(["sh", "-c", case["setup"]], cwd=here, env=tools, check=True)
    arguments = case["args"]
    if arguments[-1] == "@tolerances":
        explained = json.loads((here / "explained.json").read_text())
        arguments = arguments[:-1] + explained["cases"][0]["tolerance_flags"]
    writes_dump = arguments[0] in ("run", "explain")
    if writes_dump:
        arguments = [*arguments, "--device", "emulated", "-o", "answer.h5"]

    only_json = case.keys() & JSON_KEYS and not case.keys() & TEXT_KEYS
    done = fpcompare(*arguments, *["--json"] * bool(only_json), env=env, errors="replace")
    assert done.returncode in case["exit"], f"{case['why']}\n{done.stdout}\n{done.stderr}"
    check_text(case, done.stdout + done.stderr)
    if done.returncode == 2 or not case.keys() & JSON_KEYS:
        return
    if only_json:
        check_json(case, json.loads(done.stdout))
    else:
        check_json(case, fpcompare.json(*(["report", "answer.h5"] if writes_dump else arguments), env=env))
