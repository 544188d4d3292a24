"""Runs pytest again and again without its start-up.

The server has pytest and the project's libraries imported. Its child, the stage, has read the
configuration and waits where pytest would collect tests. Each run is a fork of the stage, so no
run sees an earlier one, and a stage that has loaded a file which then changes is replaced.

A held stage has also collected some tests, and swaps changed functions into each fork.

Each line of input is a JSON list of arguments, null to get a stage ready, or an object that has
arguments to "hold" or to "swap". Each is answered with MARKER and an exit status. The first
argument is the text of hot_swap.py. With --fresh, nothing but pytest itself is kept between runs.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any, TextIO

import pytest
from _pytest import nodes
from _pytest.assertion import util
from _pytest.config import default_plugins

MARKER = "kinglet-run-ended"
TRACE = "--kinglet-trace="
OPTIONS = ["-q", "--show-capture=no", "--disable-warnings", "--junitxml="]
# Plugins are imported ahead of pytest, which warns of that. Many projects make every warning an error.
OPTIONS += ["-W", "ignore::pytest.PytestAssertRewriteWarning"]
LONGEST_VALUE = 4000
DEEPEST_TRACEBACK = 30
# Plugins that would cost more than the tests.
SWITCHES = {"pytest_cov": "--no-cov", "xdist": "-n0"}
INTERNAL_ERROR = 3
DECLINED, NOT_HELD = -1, -2
MOST_HELD = 3
ROOT = os.getcwd() + os.sep
IS_FRESH = "--fresh" in sys.argv
LIBRARIES = Path(os.environ["TMPDIR"], f"libraries-{os.getpid()}")
PYTEST_EXPLANATION = nodes.Node._repr_failure_py
hot_swap = ModuleType("kinglet_hot_swap")
exec(sys.argv[1], vars(hot_swap))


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


def brief(value: object) -> str:
    with suppress(Exception):
        return repr(value)[:LONGEST_VALUE].replace("\n", " ")
    return "?"


def explain_comparison(*_: object, op: str, left: object, right: object, **__: object) -> list[str]:
    """Stands in for pytest's own explanation, whose diff can take longer than the test."""
    return [f"left {op} right", f"left: {brief(left)}", f"right: {brief(right)}"]


def explain_failure(node: nodes.Node, caught: Any, *arguments: Any, **options: Any) -> object:
    """Stands in for pytest's own traceback, which parses each file that it passes through."""
    error = caught.value
    # pytest reads the reason for a skip from its own kind of traceback.
    if isinstance(error, pytest.skip.Exception):
        return PYTEST_EXPLANATION(node, caught, *arguments, **options)
    frames = list(traceback.walk_tb(error.__traceback__))
    places = [(frame.f_code.co_filename, line) for frame, line in frames]
    lines = [f"{file}:{line}: in" for file, line in places if not is_installed(file)][-DEEPEST_TRACEBACK:]
    message = "".join(traceback.format_exception_only(type(error), error))[: 3 * LONGEST_VALUE]
    lines += [f"E   {line}" for line in message.splitlines()]
    # unittest, and helpers that pytest does not rewrite, have the two sides as their first arguments.
    for frame, _line in frames if isinstance(error, AssertionError) else []:
        names = [name for name in frame.f_code.co_varnames[: frame.f_code.co_argcount] if name != "self"]
        if "equal" in frame.f_code.co_name.lower() and len(names) > 1:
            lines += [f"E   {side}: {brief(frame.f_locals.get(name))}" for side, name in zip(("left", "right"), names)]
            break
    return "\n".join(lines)


class Tracer:
    """A plugin that appends each test's id, and the project's lines that it ran, to a file.

    Each line has the number of the step at which it last ran.
    """

    def __init__(self, report: str) -> None:
        self.report = report
        self.lines: dict[str, dict[int, int]] = {}
        self.steps = 0

    def trace(self, frame: FrameType, _event: str, _argument: object) -> Any:
        file = frame.f_code.co_filename
        if not file.startswith(ROOT) or is_installed(file):
            return None
        lines = self.lines.setdefault(file[len(ROOT) :], {})

        def trace_line(frame: FrameType, event: str, _argument: object) -> Any:
            if event == "line":
                self.steps += 1
                lines[frame.f_lineno] = self.steps
            return trace_line

        return trace_line

    def pytest_runtest_logstart(self) -> None:
        self.lines = {}
        sys.settrace(self.trace)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        sys.settrace(None)
        with open(self.report, "a", encoding="utf-8") as report:
            print(json.dumps([nodeid, self.lines]), file=report)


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
        if arguments and arguments[0].startswith(TRACE):
            config.pluginmanager.register(Tracer(arguments.pop(0)[len(TRACE) :]))
        if arguments[:1] == ["-k"]:
            config.option.keyword = arguments[1]
        elif arguments:
            config.args = arguments

    def pytest_sessionfinish(self) -> None:
        if not LIBRARIES.exists():
            names = [name for name, file in module_files() if name not in self.kept and is_installed(file)]
            LIBRARIES.write_text("\n".join(names), encoding="utf-8")


class HeldStage:
    """A plugin that holds pytest after collection, and lets a fork run the tests for each request."""

    def __init__(self, requests: TextIO, replies: TextIO) -> None:
        self.requests, self.replies = requests, replies
        self.session: pytest.Session | None = None
        self.have_run: set[CodeType] = set()
        sys.setprofile(lambda frame, _event, _argument: self.have_run.add(frame.f_code))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        sys.setprofile(None)
        swapper = hot_swap.HotSwap([file for _, file in module_files() if not is_installed(file)], self.have_run)
        # A fork has no other threads, and a module that failed to load has no functions to swap.
        is_fit = threading.active_count() == 1 and not session.testsfailed
        sys.stdout.flush()
        print(0, file=self.replies, flush=True)
        for _ in self.requests:
            swaps = swapper.plan() if is_fit else None
            if swaps is None:
                status = DECLINED
            elif child := os.fork():
                status = wait_for(child)
            else:
                self.replies.close()
                for function, code in swaps:
                    function.__code__ = code
                self.session = session
                return
            print(status, file=self.replies, flush=True)
        os._exit(0)

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        """What the plugins have set up belongs to the stage, so a fork leaves it alone."""
        if self.session:
            sys.stdout.flush()
            os._exit(int(self.session.exitstatus))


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

    # A stage ends when its pipe closes, so no later one may keep that open.
    open_pipes: set[int] = set()

    def __init__(self, options: list[str], plugin: Callable[[TextIO, TextIO], object]) -> None:
        (request_in, request_out), (reply_in, reply_out) = os.pipe(), os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            status = INTERNAL_ERROR
            try:
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                for pipe in [request_out, *self.open_pipes]:
                    os.close(pipe)
                sys.argv = ["pytest", *options]
                status = int(pytest.main(options, [plugin(os.fdopen(request_in), os.fdopen(reply_out, "w"))]))
                sys.stdout.flush()
            finally:
                os._exit(status)
        os.close(request_in)
        os.close(reply_out)
        self.requests, self.replies = request_out, os.fdopen(reply_in)
        self.open_pipes.add(request_out)

    def ask(self, request: str) -> int | None:
        """None if the stage has ended."""
        with suppress(BrokenPipeError):
            os.write(self.requests, request.encode())
        reply = self.replies.readline()
        return int(reply) if reply else None

    def close(self) -> int:
        self.open_pipes.remove(self.requests)
        os.close(self.requests)
        self.replies.close()
        return wait_for(self.pid) or INTERNAL_ERROR


class Shelf:
    """The held stages, by their arguments."""

    def __init__(self, options: list[str]) -> None:
        self.options = options
        self.held: dict[tuple[str, ...], StageProcess | None] = {}

    def hold(self, arguments: list[str]) -> int:
        """Tests that cannot be held are remembered too, so that they are declined at once."""
        if len(self.held) >= MOST_HELD and (oldest := self.held.pop(next(iter(self.held)))):
            oldest.close()
        stage = StageProcess(self.options + arguments, HeldStage)
        self.held[tuple(arguments)] = None
        if stage.ask("") is None:
            return stage.close()
        self.held[tuple(arguments)] = stage
        return 0

    def swap(self, arguments: list[str]) -> int:
        key = tuple(arguments)
        stage = self.held.get(key)
        if not stage:
            return DECLINED if key in self.held else NOT_HELD
        status = stage.ask("swap\n")
        if status is None:
            del self.held[key]
            stage.close()
        return NOT_HELD if status is None else status


def serve() -> None:
    for name in [f"_pytest.{plugin}" for plugin in default_plugins] + ["pdb", "unittest"]:
        importlib.import_module(name)
    setattr(nodes.Node, "_repr_failure_py", explain_failure)
    setattr(util, "assertrepr_compare", explain_comparison)
    sys.path[0] = os.getcwd()
    options = OPTIONS + [switch for plugin, switch in SWITCHES.items() if find_spec(plugin)]
    gc.freeze()
    stage: StageProcess | None = None
    lacks_libraries = not IS_FRESH
    shelf = Shelf(options)
    for line in sys.stdin:
        request = json.loads(line)
        is_run, status = request is not None, None
        if isinstance(request, dict):
            status = shelf.hold(request["hold"]) if "hold" in request else shelf.swap(request["swap"])
        elif lacks_libraries and not is_run and LIBRARIES.exists():
            import_libraries()
            lacks_libraries = False
        elif stage:
            status = stage.ask(line)
        if status is None and not is_run:
            if stage:
                stage.close()
            stage = StageProcess(options, Stage)
            status = stage.ask("")
        if status is None and stage:
            status = stage.close()
            stage = None
        os.write(1, f"\n{MARKER} {status}\n".encode())


serve()
