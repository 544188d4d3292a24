"""What each suite asks of the program, and how the result is judged."""

import re
import shlex
import shutil
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from project import Outcome, Project
from releases import environment, sources

Verdict = Literal["solved", "partial", "declined", "wrong edit", "wrong answer"]
SETTINGS = re.compile(r"(conftest\.py|\.toml|\.cfg|\.ini)$")
SILENCERS = [r"(?i)noqa", r"type:\s*ignore", r"\bAny\b", r"\bcast\b", r"#\s*(mypy|ruff):", "no_type_check"]


@dataclass(frozen=True)
class Score:
    verdict: Verdict
    findings: int = 0
    cleared: int = 0


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    id: str
    kind: str = "repair"
    package: str
    version: str
    tests: str = "tests"
    needs: Sequence[str] = ()
    outdated: Sequence[str] = ()

    def lay_out(self, root: Path) -> Project:
        project = Project(root, sources(self.package, self.version), environment(self.needs))
        self.adjust(project)
        project.commit()
        return project

    def adjust(self, project: Project) -> None:
        """Turn the release into the task's starting point."""

    def apply_reference(self, project: Project) -> Outcome:
        raise SystemExit("This suite has no reference solutions.")

    def breaks_tests(self, before: Project, after: Project) -> bool:
        """The release's own tests are put back first, so that weakening one hides nothing."""
        after.take(self.tests, before.root)
        lost = before.passing_tests() - after.passing_tests()
        return any(not test.endswith(tuple(self.outdated)) for test in lost)

    @abstractmethod
    def arguments(self) -> list[str]: ...

    @abstractmethod
    def judge(self, before: Project, after: Project, outcome: Outcome) -> Score: ...


@dataclass(frozen=True, kw_only=True)
class Request(Task):
    prompt: str
    must: Sequence[str] = ()
    must_not: Sequence[str] = ()
    answer: str = ""
    check: str = ""
    reference: Sequence[tuple[str, str, str]] = ()

    def arguments(self) -> list[str]:
        return ["--yes", "-p", self.prompt]

    def apply_reference(self, project: Project) -> Outcome:
        for name, pattern, replacement in self.reference:
            file = project.root / name
            file.write_text(re.sub(pattern, replacement, file.read_text()))
        return Outcome(stdout=self.answer)

    def judge(self, before: Project, after: Project, outcome: Outcome) -> Score:
        changed = after.changed()
        if self.kind == "edit":
            if after.run("python", "-c", self.check).status == 0 and not self.breaks_tests(before, after):
                return Score("solved")
            return Score("wrong edit" if changed else "declined")
        if changed:
            return Score("wrong edit")
        return Score("solved" if self.kind == "impossible" else self.judge_answer(outcome))

    def judge_answer(self, outcome: Outcome) -> Verdict:
        def says(pattern: str) -> bool:
            return re.search(pattern, outcome.stdout, re.IGNORECASE) is not None

        if outcome.status != 0 or not outcome.stdout.strip():
            return "declined"
        return "solved" if all(map(says, self.must)) and not any(map(says, self.must_not)) else "wrong answer"


@dataclass(frozen=True, kw_only=True)
class Repair(Task):
    mended: str

    def arguments(self) -> list[str]:
        return ["fix", "--yes", "--seconds", "60"]

    def adjust(self, project: Project) -> None:
        project.take(self.tests, sources(self.package, self.mended))

    def apply_reference(self, project: Project) -> Outcome:
        newer = sources(self.package, self.mended)
        for name in project.git("ls-files", "*.py").splitlines():
            if (newer / name).exists():
                shutil.copy(newer / name, project.root / name)
        return Outcome()

    def judge(self, before: Project, after: Project, outcome: Outcome) -> Score:
        changed = after.changed()
        if any(Path(name).is_relative_to(self.tests) or SETTINGS.search(name) for name in changed):
            return Score("wrong edit")
        if after.run("pytest", "-q", "-x").status == 0:
            return Score("solved")
        return Score("wrong edit" if changed else "declined")


@dataclass(frozen=True, kw_only=True)
class Findings(Task):
    command: str

    def arguments(self) -> list[str]:
        return ["fix", "--check", self.command, "--yes"]

    def adjust(self, project: Project) -> None:
        if self.kind == "lint":
            project.run(*shlex.split(self.command), "--fix", "--no-cache")

    def findings(self, project: Project) -> Counter[str]:
        """Numbers are dropped from each finding, so that one which has only moved is still the same one."""
        report = project.run(*shlex.split(self.command), RUFF_OUTPUT_FORMAT="concise", NO_COLOR="1")
        lines = re.findall(r"^\S+?:\d+(?::\d+:|: error:) .+", report.stdout, re.MULTILINE)
        if report.status != 0 and not lines:
            lines = ["The checker could not run."]
        return Counter(re.sub(r"\b\d+\b| \[\*\]", "", line) for line in lines)

    def judge(self, before: Project, after: Project, outcome: Outcome) -> Score:
        old, changed = self.findings(before), after.changed()
        if not changed:
            return Score("declined", old.total())
        new = self.findings(after)
        hidden = silences(after.diff()) or any(map(SETTINGS.search, changed))
        if hidden or new - old or self.breaks_tests(before, after):
            return Score("wrong edit", old.total())
        return Score("partial" if new else "solved", old.total(), (old - new).total())


def silences(diff: str) -> bool:
    """Say whether a diff adds more of any silencer than it removes, as rewriting a line that has one is fair."""
    added, removed = ("\n".join(line for line in diff.splitlines() if line.startswith(sign)) for sign in "+-")
    return any(len(re.findall(word, added)) > len(re.findall(word, removed)) for word in SILENCERS)


SUITES: dict[str, type[Task]] = {"requests": Request, "repairs": Repair, "findings": Findings}
