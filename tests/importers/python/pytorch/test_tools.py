"""The job's own tools work under `whygrad run`, and its data and secrets stay out of what is saved."""

import gzip
import json
import os
import socket
import subprocess
import sys
import sysconfig

import pytest
import torch

from forking import program, run
from harness.command import ROOT, whygrad

STEP = """
    w = torch.ones(2, requires_grad=True)
    loss = (w * 3).sum()
    loss.backward()
    """


def record(folder, source, *command, options=(), **keywords):
    (folder / "model.py").write_text(program(source))
    done = whygrad(
        "run", "-o", "report.json", *options, "--", sys.executable, *command, cwd=folder, **keywords
    )
    return done, json.loads((folder / "report.json").read_text())


def test_coverage_reports_the_job_and_nothing_of_the_recorder(tmp_path):
    pytest.importorskip("coverage")
    source = STEP + "import signal; signal.set_wakeup_fd(-1)"
    assert record(tmp_path, source, "-m", "coverage", "run", "--branch", "model.py")[0].returncode == 0
    subprocess.run([sys.executable, "-m", "coverage", "json"], cwd=tmp_path, check=True)
    files = json.loads((tmp_path / "coverage.json").read_text())["files"]
    assert {name: file["summary"]["percent_covered"] for name, file in files.items()} == {"model.py": 100}


def test_a_debugger_stops_once_at_a_breakpoint(tmp_path):
    commands = "break 3\ncontinue\np w.tolist()\ncontinue\nquit\n"
    done, report = record(tmp_path, STEP, "-m", "pdb", "model.py", input=commands)
    assert done.stdout.count("-> loss = (w * 3).sum()") == 1
    assert "[1.0, 1.0]" in done.stdout
    assert len(report["queries"]) == 1


@pytest.mark.parametrize("on_device", [False, True])
def test_profilers_and_flop_counters_see_the_jobs_ops_alone(on_device, tmp_path):
    source = program("""
        import cProfile
        from torch.utils.flop_counter import FlopCounterMode
        model, x = nn.Sequential(nn.Linear(64, 64), nn.Tanh()), torch.randn(64, 64)
        with torch.profiler.profile() as profile, cProfile.Profile():
            model(x).sum().backward()
        print(sorted((each.key, each.count) for each in profile.key_averages() if "aten::" in each.key))
        with FlopCounterMode(display=False) as counter:
            model(x).sum().backward()
        print(counter.get_total_flops())
        """)
    plain = run(source, tmp_path / "plain", recorded=False, on_device=on_device)
    assert run(source, tmp_path, on_device=on_device).stdout == plain.stdout


@pytest.mark.parametrize("start", ["fork", "spawn", "forkserver"])
def test_data_loader_workers_leave_no_trace_however_they_start(start, tmp_path):
    source = f"""
        model = nn.Linear(2, 1)
        if __name__ == "__main__":
            options = dict(num_workers=1, multiprocessing_context="{start}")
            for x in torch.utils.data.DataLoader(torch.ones(2, 2), **options):
                model(x).sum().backward()
        """
    done, report = record(tmp_path, source, "model.py")
    assert (done.returncode, len(report["inputs"]), len(report["queries"])) == (0, 1, 2), done.stderr
    assert "warning" not in done.stderr


def test_all_of_site_packages_as_user_code_changes_no_finding(tmp_path, monkeypatch):
    monkeypatch.setenv("WHYGRAD_USER_CODE", os.pathsep.join(["/", sysconfig.get_path("purelib")]))
    source = program("""
        model = nn.TransformerEncoderLayer(8, 2, 8)
        opt = torch.optim.Adam(model.parameters())
        (model(torch.randn(3, 8)).detach() * model.norm2.bias).sum().backward()
        opt.step()
        """)
    outcome = run(source, tmp_path)
    assert outcome.check().alarms() == {("stop-gradient", 4)}
    unwanted = (os.path.dirname(torch.__file__), str(ROOT / "importers"))
    assert not any(frame["file"].startswith(unwanted) for frame in outcome.records("frame"))


def test_a_job_that_ends_by_os_exit_leaves_a_whole_trace(tmp_path):
    done, report = record(tmp_path, STEP + "import os; os._exit(0)", "model.py")
    assert (done.returncode, report["inputs"][0]["truncated"]) == (0, False)


def test_a_trace_holds_no_data_secret_or_host_name(tmp_path):
    source = """
        import os, sys
        def train(token):
            pin, salaries = torch.tensor(float(os.environ["PIN"])), torch.tensor(eval(os.environ["SALARIES"]))
            (torch.ones(1, requires_grad=True) * pin).sum().backward()
            (torch.ones(3, requires_grad=True) * salaries).sum().backward()
            raise ValueError(f"refused {token} {sys.argv[2]} {os.environ['KEY']} {salaries}")
        train(token="SECRET_IN_SOURCE")
        """
    environment = os.environ | {
        "PIN": "471193",
        "SALARIES": "[73912.0, 81234.0, 64587.0]",
        "KEY": "SECRET_KEY",
    }
    options = ["--save", "run.wgtrace"]
    _, report = record(
        tmp_path, source, "model.py", "--token", "SECRET_ARGUMENT", options=options, env=environment
    )
    assert report["inputs"][0]["failure"]["message"].startswith("refused ***")
    for text in (gzip.decompress((tmp_path / "run.wgtrace").read_bytes()).decode(), json.dumps(report)):
        for private in ("SECRET", "471193", "73912", "81234", "64587", f'"{socket.gethostname()}"'):
            assert private not in text
