"""The PyTorch programs that `whygrad explain` prints do what it says of them."""

import re
import textwrap

import pytest

import forking
from harness.command import whygrad
from harness.fixes import with_edits

EXAMPLE = re.compile(
    r"^(?P<title>Broken|Repaired|For example)(?P<framework>, in \w+)?:\n\n(?P<code>(?: {4}.*\n|\n)+)", re.M
)
EXEMPTION = re.compile(r"^Only a note, as ([\w-]+):", re.M)
IMPORTS = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n\ntorch.manual_seed(0)\n"
TWO_RANKS = """import os, socket
with socket.socket() as free:
    free.bind(("127.0.0.1", 0))
    port = str(free.getsockname()[1])
os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=port, GLOO_SOCKET_IFNAME="lo")
def work(rank):
    os.environ.update(RANK=str(rank), WORLD_SIZE="2")
{}
    torch.distributed.barrier()
torch.multiprocessing.start_processes(work, nprocs=2, start_method="fork")
"""


def examples():
    seen = set()
    for rule in re.findall(r"^[a-z-]+", whygrad("explain").stdout, re.M):
        page = whygrad("explain", rule).stdout
        exemptions = iter(EXEMPTION.findall(page))
        framework = None
        for example in EXAMPLE.finditer(page):
            kind = next(exemptions) if example["title"] == "For example" else example["title"]
            framework = framework if kind == "Repaired" else example["framework"]
            if framework == ", in PyTorch" and example["code"] not in seen:
                seen.add(example["code"])  # rules share exemptions
                yield pytest.param(rule, kind, textwrap.dedent(example["code"]), id=f"{rule}-{kind}")


@pytest.mark.parametrize(("rule", "kind", "code"), list(examples()))
def test_example(rule, kind, code, tmp_path):
    if "init_process_group" in code:  # it is written for torchrun
        code = TWO_RANKS.format(textwrap.indent(code, "    "))
    result = forking.run(IMPORTS + code, tmp_path).check()
    findings = result.report["findings"]
    alarms = [finding for finding in findings if finding["severity"] != "note"]
    assert [alarm["rule"] for alarm in alarms] == ([rule] if kind == "Broken" else [])
    assert all(alarm["reason"] and alarm["help"] for alarm in alarms)
    if kind == "Broken" and alarms[0]["fix"]:
        fixed = with_edits(IMPORTS + code, alarms[0]["fix"]["edits"])
        assert not forking.run(fixed, tmp_path / "fixed").check().alarms(), fixed
    if kind not in ("Broken", "Repaired"):
        assert kind in [note["exemption"]["name"] for note in findings if note["exemption"]]
