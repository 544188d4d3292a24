"""Keeps pytest imported, and forks for each run.

Each line of input is a JSON list of arguments. A run's output ends with MARKER and its exit
status. The project's code is imported only in the fork, so no run sees an earlier one's.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import sys
from types import FrameType
from typing import Any

import pytest
from _pytest.config import default_plugins

MARKER = "kinglet-run-ended"
COVERAGE = "--kinglet-coverage="


class Tracer:
    """A plugin that appends each test's id, and the project's lines that it ran, to a file."""

    def __init__(self, report: str) -> None:
        self.report = report
        self.root = os.getcwd() + os.sep
        self.lines: dict[str, set[int]] = {}

    def trace(self, frame: FrameType, _event: str, _argument: object) -> Any:
        file = frame.f_code.co_filename
        if not file.startswith(self.root) or "site-packages" in file:
            return None
        self.lines.setdefault(file[len(self.root) :], set()).add(frame.f_lineno)
        return self.trace

    def pytest_runtest_logstart(self) -> None:
        self.lines = {}
        sys.settrace(self.trace)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        sys.settrace(None)
        with open(self.report, "a", encoding="utf-8") as report:
            print(json.dumps([nodeid, self.lines], default=list), file=report)


def run(arguments: list[str]) -> None:
    status = 3
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        plugins = [Tracer(word[len(COVERAGE) :]) for word in arguments if word.startswith(COVERAGE)]
        arguments = [word for word in arguments if not word.startswith(COVERAGE)]
        sys.argv = ["pytest", *arguments]
        status = int(pytest.main(arguments, list(plugins)))
        sys.stdout.flush()
    finally:
        os._exit(status)


def serve() -> None:
    for name in [f"_pytest.{plugin}" for plugin in default_plugins] + ["pdb", "unittest"]:
        importlib.import_module(name)
    sys.path[0] = os.getcwd()
    gc.freeze()
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            run(json.loads(line))
        status = os.waitpid(child, 0)[1]
        code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
        os.write(1, f"\n{MARKER} {code}\n".encode())


serve()
