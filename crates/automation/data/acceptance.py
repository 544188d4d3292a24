"""Runs the examples of build_plan.json, each in an empty folder. Change them there."""

import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = Path(__file__).resolve().with_name("program.py")


def run(line: str) -> str:
    """Return what the shell line prints."""
    command = shlex.join([sys.executable, str(PROGRAM)])
    with tempfile.TemporaryDirectory() as folder:
        result = subprocess.run(
            ["sh", "-c", f"alias {PROGRAM.stem}={shlex.quote(command)}\n{line}"],
            cwd=folder,
            input="",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=5,
        )
    return result.stdout.rstrip()


class Examples(unittest.TestCase):
    maxDiff = None
