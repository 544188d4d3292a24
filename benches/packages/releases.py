"""Fetch source releases and build virtual environments, once each."""

import hashlib
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent.parent
CACHE = REPOSITORY / "target" / "packages-bench"


def pip(venv: Path, *arguments: str | Path) -> None:
    subprocess.run([venv / "bin/python", "-m", "pip", "--quiet", *arguments], check=True)


def environment(needs: Sequence[str] = ()) -> Path:
    """Return a virtual environment that holds the pinned tools and `needs`, and nothing unpinned."""
    pins = sorted([*(HERE / "tools.txt").read_text().split(), *needs])
    venv = CACHE / "venvs" / hashlib.sha256(repr((sys.version, pins)).encode()).hexdigest()[:12]
    # An environment cannot be moved into place when it is complete, so a marker tells it from an interrupted one.
    if not (venv / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
        pip(venv, "install", "--no-deps", *pins)
        (venv / "ready").touch()
    return venv


def sources(package: str, version: str) -> Path:
    """Return the folder that holds a source release, unpacked."""
    folder = CACHE / "sources" / f"{package}-{version}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as name:
            scratch = Path(name)
            pip(environment(), "download", "--no-deps", "--no-binary", package, "-d", scratch, f"{package}=={version}")
            with tarfile.open(next(scratch.iterdir())) as archive:
                archive.extractall(scratch / "unpacked", filter="data")
            next((scratch / "unpacked").iterdir()).rename(folder)
    return folder
