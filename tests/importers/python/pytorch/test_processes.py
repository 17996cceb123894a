"""Whole processes under `whygrad run`."""

import json
import os
import subprocess
import sys

import pytest

from forking import program, run
from harness.command import whygrad

STEP = """
    model = nn.Linear(2, 1)
    workers = {"num_workers": 2, "multiprocessing_context": "fork"}  # no longer the default in Python 3.14
    for x in torch.utils.data.DataLoader(torch.ones(4, 2), batch_size=2, **workers):
        model(x).sum().backward()
    """


def record(folder, source, *command, **options):
    (folder / "model.py").write_text(program(source))
    command = [sys.executable, *command, "model.py"]
    done = whygrad("run", "--output", "report.json", "--", *command, cwd=folder, **options)
    return done, json.loads((folder / "report.json").read_text())


def test_data_loader_workers_write_nothing(tmp_path):
    outcome = run(program(STEP), tmp_path)
    assert len(outcome.traces) == 1
    assert len(outcome.records("query")) == 2


def test_a_forked_process_that_trains_writes_a_whole_trace_of_its_own(tmp_path):
    source = program("""
        import multiprocessing
        w = torch.ones(2, requires_grad=True)
        w.sum().backward()
        child = multiprocessing.get_context("fork").Process(target=lambda: w.prod().backward())
        child.start()
        child.join()
        w.mean().backward()
        """)
    report = run(source, tmp_path).check().report
    assert [each["truncated"] for each in report["inputs"]] == [False, False]
    assert sorted(query["location"]["line"] for query in report["queries"]) == [4, 4, 5, 8]


def test_two_ranks_are_merged_and_the_one_without_a_gradient_is_named(tmp_path):
    source = """
        torch.distributed.init_process_group("gloo")
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.body, self.head = nn.Linear(2, 2), nn.Linear(2, 2, bias=False)
            def forward(self, x):
                h = self.body(x)
                return self.head(h) if torch.distributed.get_rank() == 0 else h
        model = nn.parallel.DistributedDataParallel(Net())
        opt = torch.optim.SGD(model.parameters(), lr=0.1)
        for step in range(2):
            opt.zero_grad()
            model(torch.ones(2)).sum().backward()
            opt.step()
        """
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    loopback = ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    done, report = record(
        tmp_path, source, *launcher, *loopback, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    )
    assert "Expected to have finished reduction" in done.stderr
    assert [each["rank"] for each in report["inputs"]] == [0, 1]
    (finding,) = report["findings"]
    assert (finding["sources"], finding["ranks"]) == (["head.weight"], [1])


def test_output_and_traceback_are_unchanged_and_another_sitecustomize_still_runs(tmp_path):
    source = """
        w = torch.ones(2, requires_grad=True)
        w.sum().backward()
        nn.Sequential(nn.LayerNorm(3))(w)
        """
    (tmp_path / "sitecustomize.py").write_text("print('customised')")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done, report = record(tmp_path, source, env=environment)
    command = [sys.executable, "model.py"]
    plain = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
    )
    assert done.stdout.startswith("customised\n")
    assert "Traceback" in plain.stderr
    assert done.stderr.startswith(plain.stderr)
    assert report["inputs"][0]["failure"]["type"] == "RuntimeError"


@pytest.mark.parametrize(
    ("loss", "status", "failure"), [("model(x)", 0, None), ("model(x).detach()", 1, "RuntimeError")]
)
def test_a_launcher_that_only_builds_the_model_does_not_count(loss, status, failure, tmp_path):
    source = f"""
        model, x = nn.Linear(2, 1), torch.ones(2)
        def train(rank):
            {loss}.sum().backward()
        if __name__ == "__main__":
            torch.multiprocessing.spawn(train)
        """
    done, report = record(tmp_path, source)
    (worker,) = report["inputs"]
    assert (done.returncode, worker["failure"] and worker["failure"]["type"]) == (status, failure)
