"""Runs the program under test, which ctest names in WHYGRAD_BINARY."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("WHYGRAD_BINARY", ROOT / "build" / "whygrad")).resolve()


def interpreter(environment):
    """The Python of one of the environments that `./dev test` installs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    return Path(os.environ.get("WHYGRAD_ENVIRONMENTS", cache / "whygrad"), environment, "bin", "python")


def whygrad(*arguments, **options):
    """Runs it to its end. `options` go to `subprocess.run`."""
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    defaults = {**piped, "cwd": ROOT, "encoding": "utf-8", "timeout": 300}
    return subprocess.run([BINARY, *map(str, arguments)], check=False, **defaults | options)


def json_report(*arguments, **options):
    """The report of `whygrad check ARGUMENTS`."""
    done = whygrad("check", "--format", "json", *arguments, **options)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)
