"""Runs pytest again and again without its start-up.

The server has pytest and the project's libraries imported. Its child, the stage, has read the
configuration and waits where pytest would collect tests. Each run is a fork of the stage, so no
run sees an earlier one, and a stage that has loaded a file which then changes is replaced.

Each line of input is a JSON list of arguments, or null to get a stage ready. Each is answered
with MARKER and an exit status. With --fresh, nothing but pytest itself is kept between runs.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import FrameType
from typing import Any, TextIO

import pytest
from _pytest.config import default_plugins

MARKER = "kinglet-run-ended"
COVERAGE = "--kinglet-coverage="
OPTIONS = ["-q", "--tb=no", "--assert=plain", "--disable-warnings"]
# Plugins that would cost more than the tests.
SWITCHES = {"pytest_cov": "--no-cov", "xdist": "-n0"}
INTERNAL_ERROR = 3
ROOT = os.getcwd() + os.sep
IS_FRESH = "--fresh" in sys.argv
LIBRARIES = Path(os.environ["TMPDIR"], f"libraries-{os.getpid()}")


def is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file or file.startswith(os.path.dirname(os.__file__))


def module_files() -> Iterator[tuple[str, str]]:
    for name, module in list(sys.modules.items()):
        # Not getattr, which would wake a lazy module.
        with suppress(AttributeError):
            file = object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(file, str):
                yield name, file


def contents(file: str) -> bytes | None:
    return Path(file).read_bytes() if os.path.isfile(file) else None


def wait_for(child: int) -> int:
    status = os.waitpid(child, 0)[1]
    return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)


class Tracer:
    """A plugin that appends each test's id, and the project's lines that it ran, to a file."""

    def __init__(self, report: str) -> None:
        self.report = report
        self.lines: dict[str, set[int]] = {}

    def trace(self, frame: FrameType, _event: str, _argument: object) -> Any:
        file = frame.f_code.co_filename
        if not file.startswith(ROOT) or is_installed(file):
            return None
        self.lines.setdefault(file[len(ROOT) :], set()).add(frame.f_lineno)
        return self.trace

    def pytest_runtest_logstart(self) -> None:
        self.lines = {}
        sys.settrace(self.trace)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        sys.settrace(None)
        with open(self.report, "a", encoding="utf-8") as report:
            print(json.dumps([nodeid, self.lines], default=list), file=report)


class Stage:
    """A plugin that holds pytest before collection, and lets a fork go on for each request."""

    def __init__(self, requests: TextIO, replies: TextIO) -> None:
        self.requests, self.replies = requests, replies
        self.kept = set(sys.modules)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        config = session.config
        files = [file for _, file in module_files() if not is_installed(file)]
        loaded = {file: contents(file) for file in [*files, str(getattr(config, "inipath", None))]}
        gc.freeze()
        sys.stdout.flush()
        print(0, file=self.replies, flush=True)
        for line in self.requests:
            arguments = json.loads(line)
            if arguments is None:
                if IS_FRESH or any(contents(file) != held for file, held in loaded.items()):
                    break
                status = 0
            elif child := os.fork():
                status = wait_for(child)
            else:
                return self.select(config, arguments)
            print(status, file=self.replies, flush=True)
        os._exit(0)

    def select(self, config: pytest.Config, arguments: list[str]) -> None:
        self.replies.close()
        if arguments and arguments[0].startswith(COVERAGE):
            config.pluginmanager.register(Tracer(arguments.pop(0)[len(COVERAGE) :]))
        if arguments[:1] == ["-k"]:
            config.option.keyword = arguments[1]
        elif arguments:
            config.args = arguments

    def pytest_sessionfinish(self) -> None:
        if not LIBRARIES.exists():
            names = [name for name, file in module_files() if name not in self.kept and is_installed(file)]
            LIBRARIES.write_text("\n".join(names), encoding="utf-8")


class OnlyLibraries:
    """Refuses to import the project, as a library that depends on it would."""

    def find_spec(self, name: str, path: object = None, _target: object = None) -> None:
        for finder in sys.meta_path[1:] if path is None else []:
            spec = finder.find_spec(name, None)
            if spec and spec.has_location and not is_installed(str(spec.origin)):
                raise ImportError(name)
            if spec:
                return


def import_libraries() -> None:
    sys.meta_path.insert(0, guard := OnlyLibraries())
    for name in LIBRARIES.read_text(encoding="utf-8").split():
        with suppress(BaseException):
            importlib.import_module(name)
    sys.meta_path.remove(guard)
    gc.freeze()


class StageProcess:
    """The server's end of a stage."""

    def __init__(self, options: list[str]) -> None:
        (request_in, request_out), (reply_in, reply_out) = os.pipe(), os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            status = INTERNAL_ERROR
            try:
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                os.close(request_out)
                sys.argv = ["pytest", *options]
                status = int(pytest.main(options, [Stage(os.fdopen(request_in), os.fdopen(reply_out, "w"))]))
                sys.stdout.flush()
            finally:
                os._exit(status)
        os.close(request_in)
        os.close(reply_out)
        self.requests, self.replies = request_out, os.fdopen(reply_in)

    def ask(self, request: str) -> int | None:
        """None if the stage has ended."""
        with suppress(BrokenPipeError):
            os.write(self.requests, request.encode())
        reply = self.replies.readline()
        return int(reply) if reply else None

    def close(self) -> int:
        os.close(self.requests)
        self.replies.close()
        return wait_for(self.pid) or INTERNAL_ERROR


def serve() -> None:
    for name in [f"_pytest.{plugin}" for plugin in default_plugins] + ["pdb", "unittest"]:
        importlib.import_module(name)
    sys.path[0] = os.getcwd()
    options = OPTIONS + [switch for plugin, switch in SWITCHES.items() if find_spec(plugin)]
    gc.freeze()
    stage: StageProcess | None = None
    lacks_libraries = not IS_FRESH
    for line in sys.stdin:
        is_run, status = json.loads(line) is not None, None
        if lacks_libraries and not is_run and LIBRARIES.exists():
            import_libraries()
            lacks_libraries = False
        elif stage:
            status = stage.ask(line)
        if status is None and not is_run:
            if stage:
                stage.close()
            stage = StageProcess(options)
            status = stage.ask("")
        if status is None and stage:
            status = stage.close()
            stage = None
        os.write(1, f"\n{MARKER} {status}\n".encode())


serve()
