"""Runs programs under the recorder, each in a fork of this process, so a framework is imported only once."""

import faulthandler
import importlib
import json
import os
import runpy
import sys
import traceback
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path

from harness.cases import MODEL, Result
from harness.command import BINARY, ROOT, whygrad

sys.path.insert(0, str(ROOT / "importers" / "python"))

from whygrad._core.settings import Settings
from whygrad._startup import Recorders


@dataclass
class Outcome:
    folder: Path
    stdout: str
    stderr: str

    @property
    def traces(self):
        return sorted(self.folder.glob("*.wgtrace"))

    def records(self, kind):
        (path,) = self.traces
        text = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(path.read_bytes())
        return [record for record in map(json.loads, text.splitlines()) if record.get("record") == kind]

    def check(self, worst_status=1):
        done = whygrad("check", "--format", "json", *self.traces, cwd=self.folder)
        assert 0 <= done.returncode <= worst_status, done.stdout + done.stderr
        return Result(done.returncode, done.stderr, json.loads(done.stdout))


def run(source, folder, recorded=True, on_device=False, **settings):
    """`on_device` has the suite's `device` module imported before the program."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MODEL).write_text(source, "utf-8")
    child = os.fork()
    if child == 0:
        try:
            _run_in_child(folder, Settings(str(folder), **settings) if recorded else None, on_device)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    outcome = Outcome(folder, (folder / "stdout").read_text(), (folder / "stderr").read_text())
    assert not recorded or "whygrad: warning" not in outcome.stderr, outcome.stderr
    return outcome


def _run_in_child(folder, settings, on_device):
    os.chdir(folder)
    os.environ.update(WHYGRAD_DEBUG="1", WHYGRAD_BINARY=str(BINARY))
    os.environ.setdefault("WHYGRAD_LIBRARY_CODE", str(ROOT / "tests"))
    sys.stdout, sys.stderr = (open(name, "w", buffering=1) for name in ("stdout", "stderr"))  # noqa: SIM115
    warnings.resetwarnings()
    warnings.showwarning = lambda *warning: sys.stderr.write(warnings.formatwarning(*warning[:4]))
    faulthandler.dump_traceback_later(120, exit=True, file=sys.stderr)  # a hang fails its test
    recorders = Recorders(settings) if settings else None
    if on_device:
        importlib.import_module("device")
    failure = None
    try:
        runpy.run_path(MODEL, run_name="__main__")
    except Exception as error:
        failure = error
        print(*traceback.format_exception_only(error), file=sys.stderr)
    except SystemExit:
        pass
    if recorders:
        recorders.close(failure)
