"""Serves the probes in one file of a trial copy, and appends what they see to LOG as JSON lines.

Invariant: a probe never raises, and never calls the project's own __repr__, which may be the faulty code.
"""

from __future__ import annotations

import copy
import dis
import functools
import hashlib
import itertools
import json
import os
import signal
import sys
import threading
import types
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

# Whoever runs this text provides it.
LOG: str = globals().get("LOG", os.devnull)
MOST_HITS = 60
MOST_CALLS = 12
MOST_ITEMS = 24
MOST_EXPLORED = 30
LONGEST_VALUE = 160
NEARBY_SECONDS = 0.05
PLAIN_MODULES = {"datetime", "decimal", "fractions", "pathlib", "re", "uuid"}

hits: Counter[object] = Counter()
explored: set[str] = set()
state = threading.local()


class TooSlow(BaseException):
    """Ends a call with a made-up input that may never return."""


def write(**fields: object) -> None:
    with suppress(OSError):
        log = os.open(LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(log, json.dumps(fields).encode() + b"\n")
        os.close(log)


def describe(value: Any, depth: int = 4) -> str:
    """The value's contents, without addresses, so that two runs can be compared."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str, bytes, range) or kind.__module__ in PLAIN_MODULES:
        return repr(value)[:2000]
    if isinstance(value, (type, types.FunctionType, types.ModuleType)):
        return value.__name__
    if depth == 0:
        return "..."
    if isinstance(value, dict):
        pairs = itertools.islice(dict.items(value), MOST_ITEMS)
        return "{" + ", ".join(f"{describe(k, depth - 1)}: {describe(v, depth - 1)}" for k, v in pairs) + "}"
    for base, brackets in ((list, "[]"), (tuple, "()"), (set, "{}"), (frozenset, "{}")):
        if isinstance(value, base):
            items = [describe(item, depth - 1) for item in itertools.islice(value, MOST_ITEMS)]
            return brackets[0] + ", ".join(sorted(items) if brackets == "{}" else items) + brackets[1]
    if isinstance(value, str):
        return f"{kind.__name__}({str.__repr__(value)})"
    fields = itertools.islice(getattr(value, "__dict__", {}).items(), MOST_ITEMS)
    return f"{kind.__name__}(" + ", ".join(f"{name}={describe(field, depth - 1)}" for name, field in fields) + ")"


def is_wanted(probe: int, most: int) -> bool:
    """Counts a hit. Each test gets the same share, and what a probe itself runs is not watched."""
    if getattr(state, "is_busy", False):
        return False
    key = (probe, os.environ.get("PYTEST_CURRENT_TEST"))
    hits[key] += 1
    return hits[key] <= (most if key[1] else most * 8)


def reach(probe: int) -> None:
    """Reports whenever the count doubles, so that nothing is left to write when the process ends."""
    hits[probe] += 1
    count = hits[probe]
    if count & (count - 1) == 0:
        write(probe=probe, count=max(1, count // 2))


@functools.lru_cache(maxsize=None)
def compiled(expressions: str) -> list[list[types.CodeType | None]]:
    def compile_one(text: str) -> types.CodeType | None:
        with suppress(SyntaxError, ValueError):
            return compile(text, "<probe>", "eval")
        return None

    return [[compile_one(text) for text in group] for group in json.loads(expressions)]


def record(probe: int, expressions: str) -> None:
    if not is_wanted(probe, MOST_HITS):
        return
    frame = sys._getframe(1)
    scope = {**frame.f_globals, **frame.f_locals}

    def evaluate(code: Any, show: Callable[[Any], str]) -> str | None:
        try:
            return show(eval(code, scope))
        except Exception:
            return None

    values, predicates = compiled(expressions)
    state.is_busy = True
    shown = [evaluate(code, lambda value: describe(value, 2)[:LONGEST_VALUE]) for code in values]
    truths = [evaluate(code, lambda value: "1" if value else "0") or "-" for code in predicates]
    state.is_busy = False
    write(probe=probe, values=shown, truths="".join(truths))


def neighbours(value: Any) -> list[Any]:
    """Values of the same type, so that a crash on one of them means something."""
    kind = type(value)
    if kind is bool:
        return [not value]
    if kind in (int, float):
        return [value + 1, value - 1, value * 2]
    if kind in (str, bytes):
        return [value[:-1], value[1:], value.swapcase(), value + value[-1:]]
    if kind in (list, tuple):
        return [value[:-1], value[1:], value[::-1], value + value[:1]]
    return []


def nearby_inputs(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
    for index, value in enumerate(args):
        for other in neighbours(value):
            yield (*args[:index], other, *args[index + 1 :]), kwargs
    for name, value in kwargs.items():
        for other in neighbours(value):
            yield args, {**kwargs, name: other}


def digest(*values: object) -> str:
    try:
        text = describe(values, 6)
    except Exception:
        text = ""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def is_crash(error: BaseException) -> bool:
    """Whether the interpreter raised the error, and not a `raise` statement."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    return last is not None and last.tb_frame.f_code.co_code[last.tb_lasti] != dis.opmap["RAISE_VARARGS"]


def give_up(*_: object) -> None:
    raise TooSlow


def call_copy(probe: int, function: Callable[..., Any], given: Any, origin: str) -> None:
    """Calls the function on a copy of a made-up input, and reports what came of it."""
    try:
        args, kwargs = copy.deepcopy(given)
    except Exception:
        return
    key, crashed = digest(args, kwargs), False
    signal.setitimer(signal.ITIMER_VIRTUAL, NEARBY_SECONDS)
    try:
        result = function(*args, **kwargs)
        if isinstance(result, types.GeneratorType):
            result = list(itertools.islice(result, MOST_ITEMS))
        outcome = digest(result, args, kwargs)
    except BaseException as error:
        outcome, crashed = type(error).__name__, isinstance(error, TooSlow) or is_crash(error)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    write(probe=probe, call={"input": key, "outcome": outcome, "crashed": crashed, "near": origin})


def explore(probe: int, function: Callable[..., Any], args: Any, kwargs: Any, key: str) -> None:
    can_time = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    if not can_time or key in explored or len(explored) >= MOST_EXPLORED:
        return
    explored.add(key)
    previous = signal.signal(signal.SIGVTALRM, give_up)
    state.is_busy = True
    try:
        for given in itertools.islice(nearby_inputs(args, kwargs), MOST_ITEMS):
            with suppress(TooSlow):
                call_copy(probe, function, given, key)
    finally:
        state.is_busy = False
        signal.signal(signal.SIGVTALRM, previous)


def calls(probe: int, nearby: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            if not is_wanted(probe, MOST_CALLS):
                return function(*args, **kwargs)
            key = digest(args, kwargs)
            if nearby:
                explore(probe, function, args, kwargs, key)
            try:
                result = function(*args, **kwargs)
            except Exception as error:
                write(probe=probe, call={"input": key, "outcome": type(error).__name__, "crashed": is_crash(error)})
                raise
            write(probe=probe, call={"input": key, "outcome": digest(result, args, kwargs)})
            return result

        return watched

    return decorate
