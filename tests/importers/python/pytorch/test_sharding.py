"""FSDP and tensor parallelism on two ranks: names, shapes and findings are those of the model as written."""

import pytest
import torch.distributed.fsdp  # noqa: F401  # once, rather than in each fork

from forking import program, run

SHARDED = """
    import os, torch.distributed as dist
    from torch.distributed import fsdp, tensor
    from torch.distributed.tensor import parallel
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.a, self.b = nn.Embedding(8, 4), nn.Linear(4, 8), nn.Linear(8, 1)
        def forward(self, tokens, step):
            h = self.a(self.table(tokens))
            return self.b({hidden})
    def train(rank):
        dist.init_process_group("gloo", f"file://{{os.getcwd()}}/store", rank=rank, world_size=2)
        model, mesh = Net(), dist.device_mesh.init_device_mesh("cpu", (2,))
        {wrapping}
        opt = torch.optim.AdamW(model.parameters())
        for step in range(24):
            tokens = torch.arange(3)  # so that the second rank's rows of the table are never used
            loss = (model(tokens, step) - 1).pow(2).mean()
            opt.zero_grad(); loss.backward(); opt.step()
        dist.barrier()
        dist.destroy_process_group()
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.multiprocessing.start_processes(train, nprocs=2, start_method="fork")
    """
HIDDEN = 11  # its line
FSDP1 = "model = fsdp.FullyShardedDataParallel(model, device_id=torch.device('cpu'), {})"
WRAPPINGS = {
    "fsdp2": "[fsdp.fully_shard(each, mesh=mesh) for each in (model.a, model)]",
    "fsdp1": FSDP1.format("auto_wrap_policy=fsdp.wrap.ModuleWrapPolicy({nn.Linear})"),
    "fsdp1 with its originals": FSDP1.format("use_orig_params=True"),
    "tensor parallel": (
        "parallel.parallelize_module(model, mesh, "
        "{'a': parallel.ColwiseParallel(), 'b': parallel.RowwiseParallel()})"
    ),
}
SHAPES = {"table.weight": [8, 4], "a.weight": [8, 4], "a.bias": [8], "b.weight": [1, 8], "b.bias": [1]}


def train(wrapping, hidden, folder):
    outcome = run(program(SHARDED.format(wrapping=WRAPPINGS[wrapping], hidden=hidden)), folder)
    assert len(outcome.traces) == 2
    return outcome.check(2)


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_healthy_model_is_healthy_under_its_own_names(wrapping, tmp_path):
    report = train(wrapping, "h.tanh()", tmp_path).report
    assert (report["outcome"], report["findings"]) == ("healthy", [])
    for query in report["queries"]:
        assert {source["name"]: source["shape"] for source in query["sources"]} == SHAPES


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize(
    ("hidden", "rule"),
    [("h.detach()", "stop-gradient"), ("h + (h.abs() * (step != 20)).sqrt()", "non-finite-gradient")],
)
def test_a_fault_is_found_at_its_line(hidden, rule, wrapping, tmp_path):
    assert train(wrapping, hidden, tmp_path).alarms() == {(rule, HIDDEN)}


def test_a_frozen_layer_in_a_flat_parameter_is_no_source(tmp_path):
    wrapping = "model.a.requires_grad_(False); " + WRAPPINGS["fsdp1 with its originals"]
    source = SHARDED.format(wrapping=wrapping, hidden="h.tanh()")
    source = source.replace("model.parameters()", "p for p in model.parameters() if p.requires_grad")
    report = run(program(source), tmp_path).check(2).report
    assert (report["outcome"], report["findings"]) == ("healthy", [])
    for query in report["queries"]:
        assert {source["name"] for source in query["sources"]} == {"table.weight", "b.weight", "b.bias"}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_units_that_die_late_are_never_healthy(wrapping, tmp_path):
    result = train(wrapping, "(h + (9 if step < 15 else -9)).relu()", tmp_path)
    assert ("zero-gradient", HIDDEN) in result.alarms()
