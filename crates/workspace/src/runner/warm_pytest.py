"""Keeps pytest imported, and forks for each run.

Each line of input is a JSON list of arguments. A run's output ends with MARKER and its exit
status. The project's code is imported only in the fork, so no run sees an earlier one's.
"""

import gc
import importlib
import json
import os
import sys

import pytest
from _pytest.config import default_plugins

MARKER = "kinglet-run-ended"


def run(arguments: list) -> None:  # type: ignore[type-arg]  # Python 3.8 has no list[str]
    status = 3
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        sys.argv = ["pytest", *arguments]
        status = int(pytest.main(arguments))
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
