"""Gives the functions of loaded modules the bodies that their files now have.

A test run then need not compile, import or collect anything. Only a change inside the body of a function that
has not yet run can be made in this way. For any other, `plan` declines, and the run takes the usual way.
"""

from __future__ import annotations

import __future__
import ast
import difflib
import gc
import os
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import NamedTuple

ANNOTATIONS = __future__.annotations.compiler_flag
Definitions = (ast.FunctionDef, ast.AsyncFunctionDef)


class Function(NamedTuple):
    """Where a function is that no other holds. Lines count from 0, and `end` is past the last."""

    classes: tuple[ast.ClassDef, ...]
    first: int
    heading: int
    body: int
    end: int


def functions_in(body: list[ast.stmt], classes: tuple[ast.ClassDef, ...] = ()) -> Iterator[Function]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from functions_in(node.body, (*classes, node))
        elif isinstance(node, Definitions) and node.body[0].lineno > node.lineno and node.end_lineno:
            first = min(part.lineno for part in [node, *node.decorator_list])
            yield Function(classes, first - 1, node.lineno - 1, node.body[0].lineno - 1, node.end_lineno)


def stamp(file: str) -> object:
    try:
        found = os.stat(file)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns


def changed_ranges(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int, int]]:
    """Each run of old lines that differs, with how many lines longer it has become."""
    start = next((at for at, (a, b) in enumerate(zip(old, new)) if a != b), min(len(old), len(new)))
    pairs = zip(reversed(old[start:]), reversed(new[start:]))
    tail = next((at for at, (a, b) in enumerate(pairs) if a != b), min(len(old), len(new)) - start)
    matcher = difflib.SequenceMatcher(None, old[start : len(old) - tail], new[start : len(new) - tail])
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            yield start + old_start, start + old_end, (new_end - new_start) - (old_end - old_start)


class HotSwap:
    """Knows the project's files as they were when their modules were loaded."""

    def __init__(self, files: list[str], have_run: set[CodeType]) -> None:
        self.stamps = {file: stamp(file) for file in files}
        self.lines = {file: read_lines(file) for file in files}
        self.have_run = {(code.co_filename, code.co_firstlineno - 1) for code in have_run}
        self.outlines: dict[str, list[Function]] = {}
        self.objects: dict[tuple[str, int, str], list[FunctionType]] = {}
        gc.unfreeze()
        for found in gc.get_objects():
            if type(found) is FunctionType and found.__code__.co_filename in self.lines:
                code = found.__code__
                self.objects.setdefault((code.co_filename, code.co_firstlineno - 1, code.co_name), []).append(found)
        gc.freeze()

    def plan(self) -> list[tuple[FunctionType, CodeType]] | None:
        """Each function with its new code, or None if the files have changed in some other way."""
        swaps = []
        try:
            for file in [file for file, held in self.stamps.items() if stamp(file) != held]:
                swaps += self.plan_file(file)
        except (LookupError, SyntaxError, ValueError):
            return None
        return swaps

    def plan_file(self, file: str) -> list[tuple[FunctionType, CodeType]]:
        old, new = self.lines[file], read_lines(file)
        if file not in self.outlines:
            self.outlines[file] = list(functions_in(ast.parse(b"".join(old)).body))
        growth: dict[Function, int] = {}
        for start, end, longer in changed_ranges(old, new):
            function = [it for it in self.outlines[file] if it.body <= start and end <= it.end][0]
            growth[function] = growth.get(function, 0) + longer
        swaps, shift = [], 0
        for function, longer in growth.items():
            if (file, function.first) in self.have_run:
                raise ValueError("what it did as the modules loaded would stay")
            swaps += self.recompile(file, function, new[function.heading + shift : function.end + shift + longer])
            shift += longer
        return swaps

    def recompile(self, file: str, function: Function, lines: list[bytes]) -> list[tuple[FunctionType, CodeType]]:
        # The classes around it give private names and `super()` their meaning.
        indents = [self.lines[file][owner.lineno - 1][: owner.col_offset] for owner in function.classes]
        headings = [indent + f"class {owner.name}:\n".encode() for indent, owner in zip(indents, function.classes)]
        source = b"".join([b"\n" * (function.heading - len(headings)), *headings, *lines])
        node: ast.Module | ast.stmt = ast.parse(source)
        names = []
        while not isinstance(node, Definitions):
            [node] = getattr(node, "body", [])
            names.append(getattr(node, "name", ""))
        objects = self.objects[file, function.first, names[-1]]
        old = objects[0].__code__
        code = compile(source, file, "exec", old.co_flags & ANNOTATIONS, dont_inherit=True)
        for name in names:
            [code] = [inner for inner in code.co_consts if isinstance(inner, CodeType) and inner.co_name == name]
        if (code.co_freevars, code.co_flags) != (old.co_freevars, old.co_flags):
            raise ValueError("it is no longer the same kind of function")
        return [(found, code) for found in objects]


def read_lines(file: str) -> list[bytes]:
    try:
        with open(file, "rb") as opened:
            return opened.readlines()
    except OSError:
        return []
