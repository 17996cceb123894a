"""What is measured of a tensor, exactly or as an estimate."""

import pytest

from forking import program, run


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("size", [4, 4000, 600_000])
@pytest.mark.parametrize("scale", [1, 1e-30, 1e25])
def test_statistics_cover_the_finite_elements_at_any_scale(size, scale, on_device, tmp_path):
    source = program(f"""
        w = torch.ones(1, requires_grad=True)
        good = torch.tensor([0.0, -0.0, -3 * {scale}, 4 * {scale}], requires_grad=True).repeat({size // 4})
        bad = torch.cat([good, torch.tensor([torch.nan, torch.inf, -torch.inf])])
        w.backward()
        """)
    nodes = run(source, tmp_path, on_device=on_device).records("node")
    stats = {node["op"]: node["outputs"][0].get("stats") for node in nodes}
    finite = [-3 * scale, 4 * scale, scale / 4, 2.5 * size**0.5 * scale]
    assert stats["repeat"] == pytest.approx([size, size / 2, 0, 0, *finite], rel=1e-4, abs=0)
    assert stats["cat"] == pytest.approx([size + 3, size / 2, 1, 2, *finite], rel=1e-4, abs=0)


LARGE_TENSORS = """
w = torch.ones(400, 300, requires_grad=True)
x = torch.empty(400, 300).uniform_(1, 2)
x[123, 45] = -1
"""


def value_stats(outcome, op):
    """The latest statistics of the first value that this op made."""
    outputs = [(node["op"], value) for node in outcome.records("node") for value in node["outputs"]]
    number = next(n for n, (name, _) in enumerate(outputs) if name == op)
    amended = [each for each in outcome.records("amend_value") if each["id"] == number and "stats" in each]
    return (amended[-1] if amended else outputs[number][1])["stats"]


def test_an_estimated_tensor_has_its_exact_norm(tmp_path):
    source = LARGE_TENSORS + "y = w + x\ny.backward(x)\nprint((x + 1).double().norm().item())"
    outcome = run(program(source), tmp_path)
    size, _, nans, infinities, _, _, mean, norm, estimated = value_stats(outcome, "add")
    assert (size, nans, infinities, estimated) == (120_000, 0, 0, True)
    assert norm == pytest.approx(float(outcome.stdout), rel=1e-4)
    assert mean == pytest.approx(2.5, abs=0.1)


def test_one_zero_in_a_large_tensor_is_counted_where_it_can_do_harm(tmp_path):
    outcome = run(program(LARGE_TENSORS + "(w + x).sqrt().sum().backward()"), tmp_path)
    _, zeros, _, _, smallest, _, _, _ = value_stats(outcome, "add")
    assert (zeros, smallest) == (1, 0)


def test_one_nan_in_a_large_tensor_is_counted(tmp_path):
    outcome = run(program(LARGE_TENSORS + "x[7, 7] = float('nan')\n(w + x).sum().backward()"), tmp_path)
    assert value_stats(outcome, "add")[1:4] == [1, 1, 0]


@pytest.mark.parametrize("position", [0, 1, 60_001, 119_999])
def test_one_nan_anywhere_in_a_large_gradient_is_counted(position, tmp_path):
    source = (
        LARGE_TENSORS + f"torch.optim.SGD([w], 1)\nx.view(-1)[{position}] = torch.nan\nw.relu().backward(x)"
    )
    (query,) = run(program(source), tmp_path).records("query")
    assert query["sources"][0]["gradient"][:4] == [120_000, 0, 1, 0]


def test_a_report_marks_statistics_that_are_estimated(tmp_path):
    source = (
        LARGE_TENSORS
        + "b = torch.ones(300, requires_grad=True)\ntorch.optim.SGD([w, b], 1)\n(w + b).backward(x)"
    )
    (query,) = run(program(source), tmp_path).check().report["queries"]
    statistics = {source["name"]: source["gradient"]["statistics"] for source in query["sources"]}
    assert statistics["w"]["estimated"]
    assert "estimated" not in statistics["b"]


@pytest.mark.parametrize("size", [6, 6000, 120_000])
@pytest.mark.parametrize(
    "making",
    [
        "x",
        "x.double()",
        "x.bfloat16()",
        "x.half()",
        "x[2:]",
        "x[::2]",
        "x.view(3, -1).T",
        "x[:1].expand(n)",
        "torch._neg_view(x)",
        "x * 1e30",
    ],
)
@pytest.mark.parametrize("on_device", [False, True])
def test_a_tensor_is_measured_whatever_its_layout(making, size, on_device, tmp_path):
    source = program(f"""
        n = {size}
        x = torch.rand(n) + 1
        y = {making}
        w = torch.zeros(y.shape, dtype=y.dtype, requires_grad=True)
        torch.optim.SGD([w], 1)
        w.view_as(w).backward(y)
        print(y.numel(), y.double().mean().item(), y.double().norm().item())
        """)
    outcome = run(source, tmp_path, on_device=on_device)
    count, mean, norm = map(float, outcome.stdout.split())
    stats = outcome.records("query")[0]["sources"][0]["gradient"]
    assert stats[:4] == [count, 0, 0, 0]
    assert stats[6:8] == [pytest.approx(mean, rel=0.1), pytest.approx(norm, rel=1e-3)]
    assert outcome.stderr == ""


@pytest.mark.parametrize("start", [0, 5])
@pytest.mark.parametrize("size", [100, 100_000])
def test_a_tensor_whose_storage_was_freed_is_not_read(start, size, tmp_path):
    source = program(f"""
        w = torch.ones(2, requires_grad=True)
        shard = torch.zeros({size})
        with torch._C.DisableTorchFunction():
            part = shard[{start}:]
        shard.untyped_storage().resize_(0)
        (w * torch.ones_like(part).sum()).sum().backward()
        print(w.grad.tolist())
        """)
    assert run(source, tmp_path).stdout == f"{[float(size - start)] * 2}\n"
