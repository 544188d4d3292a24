"""A release laid out as a developer's checkout, and the commands that are run in it."""

import contextlib
import os
import re
import shutil
import signal
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, Popen, TimeoutExpired, check_output

UNTRACKED = ["/.venv", "__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".coverage"]
# The caller's git settings, such as hooks and signing, must not reach the runner's own commits.
PLAIN_GIT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}


@dataclass(frozen=True)
class Outcome:
    status: int = 0
    stdout: str = ""
    stderr: str = ""
    seconds: float = 0.0


class Project:
    def __init__(self, root: Path, release: Path, venv: Path) -> None:
        self.root = root
        shutil.copytree(release, root, ignore=shutil.ignore_patterns("PKG-INFO", "*.egg-info", "*.pyc"))
        (root / ".venv").symlink_to(venv)
        # pytest puts this file's folder on the import path, so any copy of the project tests its own sources.
        (root / "conftest.py").touch()

    def take(self, path: str, source: Path) -> None:
        """Replace a file or a folder with the one at the same path in `source`."""
        if (source / path).is_dir():
            shutil.rmtree(self.root / path, ignore_errors=True)
            shutil.copytree(source / path, self.root / path)
        else:
            shutil.copy(source / path, self.root / path)

    def git(self, *arguments: str) -> str:
        command = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", *arguments]
        return check_output(command, cwd=self.root, env=PLAIN_GIT, text=True, errors="replace")

    def commit(self) -> None:
        self.git("init", "--quiet", "--initial-branch=main")
        (self.root / ".git/info/exclude").write_text("\n".join(UNTRACKED) + "\n")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message=Import the release")
        self.base = self.git("rev-parse", "HEAD").strip()

    def diff(self, *options: str) -> str:
        """Return what has changed since the project was laid out, new and committed files included."""
        self.git("add", "--all")
        return self.git("diff", "--cached", "--no-renames", *options, self.base)

    def changed(self) -> list[str]:
        return self.diff("--name-only").splitlines()

    def forget_bytecode(self) -> None:
        """Python reuses bytecode when an edit keeps a file's size and falls within the same second."""
        for folder in list(self.root.rglob("__pycache__")):
            shutil.rmtree(folder)

    def run(self, *command: str, limit: float = 120, **variables: str) -> Outcome:
        """Run a command with the environment activated, and leave none of its process group running."""
        venv = self.root / ".venv"
        env = os.environ | {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{os.environ['PATH']}"} | variables
        # Files, unlike pipes, cannot be held open by a child that outlives the command.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            started = time.monotonic()
            process = Popen(
                command, cwd=self.root, env=env, stdin=DEVNULL, stdout=out, stderr=err, start_new_session=True
            )
            try:
                with contextlib.suppress(TimeoutExpired):
                    process.wait(limit)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            seconds = round(time.monotonic() - started, 2)
            out.seek(0)
            err.seek(0)
            stdout, stderr = (file.read().decode(errors="replace") for file in (out, err))
        return Outcome(process.wait(), stdout, stderr, seconds)

    def passing_tests(self) -> set[str]:
        report = self.run("pytest", "-q", "-rp", "--tb=no", "--color=no", "--continue-on-collection-errors")
        return set(re.findall(r"^PASSED (.+)", report.stdout, re.MULTILINE))
