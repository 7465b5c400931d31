#!/usr/bin/env python3
"""Writes a CUDA source as one C string, with the given headers in place of the lines that include them.
Usage: embed.py OUTPUT SOURCE HEADER..."""

import re
import sys
from pathlib import Path

unused = {Path(name).name: Path(name) for name in sys.argv[3:]}


def included(match: re.Match[str]) -> str:
    header = unused.pop(Path(match[1]).name, None)
    return expanded(header) if header else ""


def expanded(path: Path) -> str:
    text = path.read_text().replace("#pragma once\n", "")
    return re.sub(r'^#include "(.*)"$', included, text, flags=re.MULTILINE)


data = ",".join(map(str, expanded(Path(sys.argv[2])).encode("ascii")))
Path(sys.argv[1]).write_text(f"const char pair_operations_source[] = {{{data}, 0}};\n")
