"""Score a build of Kinglet on tasks in released Python packages."""

import argparse
import json
import os
import re
import shutil
import tempfile
import tomllib
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from project import Outcome
from releases import HERE, REPOSITORY
from suites import SUITES, Score, Task

TIME_LIMIT = 300


@dataclass(frozen=True)
class Row:
    task: Task
    score: Score
    outcome: Outcome
    diff: str

    def line(self) -> str:
        cleared = f"  {self.score.cleared}/{self.score.findings} cleared" if self.score.findings else ""
        return f"{self.task.id:<34}{self.score.verdict:<13}{self.outcome.seconds:6.1f} s{cleared}"

    def record(self) -> str:
        task = {"id": self.task.id, "kind": self.task.kind}
        return json.dumps(task | asdict(self.score) | asdict(self.outcome) | {"diff": self.diff})


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--program", metavar="PATH", type=executable, help="the build to score")
    parser.add_argument("--only", metavar="REGEX", default="", help="keep the tasks whose id or kind matches")
    parser.add_argument("--every", metavar="N", type=int, default=1, help="keep every Nth task")
    parser.add_argument("--out", metavar="FILE.jsonl", default=os.devnull, help="record each diff and output")
    parser.add_argument("--prepare", action="store_true", help="only download and install")
    parser.add_argument("--reference", action="store_true", help="score the reference solutions")
    options = parser.parse_args()
    if not (options.program or options.prepare or options.reference):
        parser.error("give --program, --prepare or --reference")
    if options.every < 1:
        parser.error("--every must be at least 1")
    if Path(tempfile.gettempdir()).resolve().is_relative_to(REPOSITORY):
        parser.error("TMPDIR must be outside the repository, whose settings would otherwise reach the tasks")
    return options


def executable(name: str) -> str:
    if not (path := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"{name} is not an executable")
    return os.path.abspath(path)


def load(suite: str, only: str) -> list[Task]:
    tasks = [SUITES[suite](**fields) for fields in tomllib.loads((HERE / f"{suite}.toml").read_text())["task"]]
    return [task for task in tasks if re.search(only, task.id) or re.search(only, task.kind)]


def attempt(task: Task, program: str | None, cache: str) -> Row:
    """Score the program on one task, or the task's reference solution when there is no program."""
    with tempfile.TemporaryDirectory() as scratch:
        project = task.lay_out(Path(scratch, "work", task.package))
        homes = {"XDG_CONFIG_HOME": f"{scratch}/config", "XDG_DATA_HOME": f"{scratch}/data", "XDG_CACHE_HOME": cache}
        # The models are under the user's own cache unless HF_HOME says otherwise.
        own_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        homes["HF_HOME"] = os.environ.get("HF_HOME") or f"{own_cache}/huggingface"
        if program:
            outcome = project.run(program, *task.arguments(), limit=TIME_LIMIT, **homes)
        else:
            outcome = task.apply_reference(project)
        project.forget_bytecode()
        diff = project.diff()
        # Baselines come from a second copy, so that measuring them warms no cache for the program.
        untouched = task.lay_out(Path(scratch, "untouched", task.package))
        return Row(task, task.judge(untouched, project, outcome), outcome, diff)


def summary(name: str, rows: list[Row]) -> str:
    count = Counter(row.score.verdict for row in rows)
    parts = [f"solved {count['solved']}/{len(rows)}"]
    if findings := sum(row.score.findings for row in rows):
        parts += [f"partial {count['partial']}", f"cleared {sum(row.score.cleared for row in rows)}/{findings}"]
    parts += [f"declined {count['declined']}", f"wrong edits {count['wrong edit']}"]
    parts += [f"wrong answers {count['wrong answer']}", f"median {median(row.outcome.seconds for row in rows):.1f} s"]
    return f"{name + ':':<12}{', '.join(parts)}"


def report(rows: list[Row]) -> None:
    print(f"\n{summary('all', rows)}")
    if len(kinds := {row.task.kind for row in rows}) > 1:
        for kind in sorted(kinds):
            print(summary(kind, [row for row in rows if row.task.kind == kind]))


def main() -> None:
    options = parse_options()
    tasks = load(options.suite, options.only)[:: options.every]
    if not tasks:
        raise SystemExit("No task matches.")
    rows = []
    with tempfile.TemporaryDirectory() as shared:
        if options.prepare:
            for task in tasks:
                task.lay_out(Path(shared, task.id))
                print(f"{task.id:<34}ready", flush=True)
            return
        with open(options.out, "w") as out:
            for task in tasks:
                rows.append(attempt(task, None if options.reference else options.program, shared))
                print(rows[-1].line(), flush=True)
                print(rows[-1].record(), file=out, flush=True)
    report(rows)


if __name__ == "__main__":
    main()
