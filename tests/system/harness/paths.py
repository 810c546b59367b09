"""Where the programs under test, their peers and optional test data are."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]


def program(name):
    """One of Tidemark's programs, from $TIDEMARK_BIN or build/bin."""
    path = Path(os.environ.get("TIDEMARK_BIN", ROOT / "build" / "bin")).resolve() / name
    if not path.exists():
        pytest.fail(f"{path} is not built: run ./dev build", pytrace=False)
    return path


def require(name):
    """Another project's program. A missing one fails the test, since ./dev test installs it."""
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    if path is None:
        pytest.fail(f"{name} is not installed: run ./dev test", pytrace=False)
    return path


def shared(relative):
    """A path in ../shared, which holds other people's test cases. Skips when it is absent."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is absent", allow_module_level=True)
    return path
