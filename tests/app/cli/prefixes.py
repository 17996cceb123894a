"""Shows `whygrad run` every state in which a recorded program's trace could have been seen while it ran."""

import json
import re
import shutil
import subprocess
import zlib

from jobs import HEADER, MODEL, lines, python, query

from harness.command import ROOT, interpreter, whygrad

RECORD = """
import json, pathlib, sys, forking
for name, source in json.load(sys.stdin).items():
    outcome = forking.run(source, pathlib.Path(name).resolve())
    assert "Error" not in outcome.stderr, (name, outcome.stderr)
"""


def record(programs, folder):
    """Runs each under the PyTorch recorder, in a folder of its name."""
    path = f"{ROOT}/tests:{ROOT}/tests/importers/python/pytorch"
    subprocess.run(
        [interpreter("torch"), "-c", RECORD],
        input=json.dumps(programs),
        text=True,
        cwd=folder,
        env={"PYTHONPATH": path},
        check=True,
    )


def prefixes(folder):
    """Pairs of a step and the text up to one of its queries or optimizer steps."""
    (path,) = folder.glob("*.wgtrace")
    text = ""
    for line in zlib.decompress(path.read_bytes(), 31).decode().splitlines(keepends=True):
        text += line
        if (event := json.loads(line)).get("record") in ("query", "optimizer_step"):
            yield event.get("step", 0), text


def announced(folder, texts):
    """The rules that are announced for these traces, which pose as the processes of one running job.

    A NaN appears along with them, so the job knows from the stop file that all have been looked at.
    """
    posed = folder / "posed"
    shutil.rmtree(posed, ignore_errors=True)
    posed.mkdir()
    for number, text in enumerate(texts):
        (posed / f"{number}.wgtrace").write_text(text)
    (posed / "last.wgtrace").write_text(lines([HEADER, *MODEL, query(nan=True)]).replace('"w"', '"sentinel"'))
    program = """
        import shutil
        traces = os.environ["WHYGRAD_TRACE_DIR"]
        os.rename(shutil.copytree("posed", traces + ".new"), traces)
        wait_for_stop()
        for name in os.listdir(traces):
            os.remove(os.path.join(traces, name))
    """
    done = whygrad("run", "--fail-fast", "--", *python(program), cwd=folder)
    return re.findall(r"whygrad: error\[(.*?)\]: (?!`sentinel`)", done.stderr)
