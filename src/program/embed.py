#!/usr/bin/env python3
"""Prints a C string with the text of some files. Usage: embed.py NAME FILE..."""

import sys
from pathlib import Path

text = "".join(f"\\{byte:03o}" for name in sys.argv[2:] for byte in Path(name).read_bytes())
print(f'const char {sys.argv[1]}[] = "{text}";')
