"""A folder with a faulty job in it, and a way for its processes to speak that a trial does not discard."""

import json
import os
import select
import sys
import textwrap
from ast import literal_eval
from pathlib import Path

from harness.command import whygrad

LIBRARY = Path(__file__).parent / "library"
CUT, MENDED = "w.detach() * v", "w * v"

PRELUDE = """\
import os, sys
IS_TRIAL = bool(os.environ["WHYGRAD_TRIAL"])
def say(*words):
    with open(os.environ["LISTENER"], "w") as listener:
        print((IS_TRIAL, " ".join(map(str, words))), file=listener)
"""


def job(before="", each_step="pass", after="", steps=5, loss=CUT):
    loop = f"""\
import toy
w, v = toy.variable("w", 2.0), toy.variable("v", 3.0)
for step in range({steps}):
    {each_step}
    loss = {loss}
    toy.step(loss, w, v)
"""
    return PRELUDE + textwrap.dedent(before) + "\n" + loop + textwrap.dedent(after)


class Project:
    def __init__(self, tmp_path):
        self.folder, self.temporary = tmp_path / "project", tmp_path / "tmp"
        self.folder.mkdir()
        self.temporary.mkdir()
        self._pipe = f"/dev/shm/whygrad-test-{os.getpid()}-{id(self)}"  # where Landlock lets a trial write
        os.mkfifo(self._pipe)
        self._listener = open(os.open(self._pipe, os.O_RDWR), "rb", buffering=0)  # noqa: SIM115
        self.environment = os.environ | {
            "LISTENER": self._pipe,
            "TMPDIR": str(self.temporary),
            "PYTHONPATH": str(LIBRARY),
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHON": sys.executable,
        }

    def close(self):
        self._listener.close()
        os.remove(self._pipe)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return path

    def read(self, name):
        return (self.folder / name).read_text("utf-8")

    def whygrad(self, *arguments):
        done = whygrad(*arguments, cwd=self.folder, env=self.environment)
        assert not list(self.temporary.glob("whygrad-*"))
        return done

    def run(self, *options, command=(sys.executable, "train.py")):
        return self.whygrad("run", *options, "--", *command)

    def fixes(self, *arguments):
        """The first fix of each finding, from a command that gives a report."""
        verb, *rest = arguments
        report = self.temporary / "report.json"
        self.whygrad(verb, "--output", report, *rest)
        return [finding["fix"] for finding in json.loads(report.read_text("utf-8"))["findings"]]

    def hear(self, patience=120):
        """Whether a trial said it, and what. None if nothing was said."""
        if not select.select([self._listener], [], [], patience)[0]:
            return None
        return literal_eval(self._listener.readline().decode())

    def said_in_trials(self):
        return [words for is_trial, words in iter(lambda: self.hear(0), None) if is_trial]

    def files(self):
        found = self.folder.rglob("*")
        return {str(path.relative_to(self.folder)): path.is_file() and path.read_bytes() for path in found}

    def attributes(self):
        """Any change to a file's contents, mode, owner, names or times moves its `ctime`."""
        return {path: path.lstat().st_ctime_ns for path in self.folder.rglob("*")}
