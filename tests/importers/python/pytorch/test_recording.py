"""What the trace says about the program, apart from any rule."""

import pytest

from forking import program, run

DIGEST = """
import hashlib
state = [*model.state_dict().values(), *(p.grad for p in model.parameters()), torch.get_rng_state()]
print(hashlib.sha256(b"".join(each.numpy().tobytes() for each in state)).hexdigest())
"""


def edges(outcome, op):
    """The flows into the first node of this op. An inferred one ends in a question mark."""
    node = next(node for node in outcome.records("node") if node["op"] == op)
    spelled = [edge if isinstance(edge, dict) else {"flow": "differentiable"} for edge in node["inputs"]]
    return [edge["flow"] + "?" * edge.get("inferred", False) for edge in spelled]


def names(outcome):
    variables = [record.get("name") for record in outcome.records("variable")]
    for amendment in outcome.records("amend_variable"):
        variables[amendment["id"]] = amendment["name"]
    return variables


def test_weights_gradients_and_random_state_stay_the_same_bit_for_bit(tmp_path):
    source = program("""
        from torch.utils.checkpoint import checkpoint
        class Cube(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return x**3 + 0 * torch.rand(())
            @staticmethod
            def backward(ctx, grad):
                return 3 * grad * ctx.saved_tensors[0] ** 2
        layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        model = nn.Sequential(nn.Linear(4, 8), nn.TransformerEncoder(layer, 2), nn.BatchNorm1d(5))
        opt = torch.optim.Adam(model.parameters())
        for step in range(6):
            h = model[0](torch.randn(3, 5, 4))
            h = checkpoint(model[1], h, use_reentrant=step % 2 == 0)
            with torch.autocast("cpu", dtype=torch.bfloat16):
                loss = Cube.apply(model[2](h)).cumprod(1).mean()
            opt.zero_grad()
            loss.backward()
            opt.step()
            with torch.no_grad():  # attention's fast path, which any function mode would turn off
                padding = torch.arange(5) > torch.tensor([[4], [2], [1]])
                print(model[1].eval()(h, src_key_padding_mask=padding).sum().item().hex())
            model.train()
        """)
    recorded = run(source + DIGEST, tmp_path, steps=3)
    plain = run(source + DIGEST, tmp_path / "plain", recorded=False)
    assert len(plain.stdout.split()) == 7
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)


def test_warnings_name_the_users_line(tmp_path):
    source = program("""
        w = torch.ones(3, 1, requires_grad=True)
        for _ in range(2):
            F.mse_loss(w, torch.ones(3)).backward()
            (w * 2).grad
        """)
    recorded, plain = run(source, tmp_path), run(source, tmp_path / "plain", recorded=False)
    assert "model.py:4: UserWarning" in recorded.stderr
    assert recorded.stderr == plain.stderr


def test_tensors_are_freed_as_without_the_recorder(tmp_path):
    source = program("""
        import gc, weakref
        gc.disable()
        def step(w):
            hidden = w.exp()
            alive = weakref.ref(hidden)
            loss = hidden.sum()
            loss.backward()
            del hidden, loss
            print(alive() is None)
        step(torch.ones(3, requires_grad=True))
        """)
    assert run(source, tmp_path).stdout == "True\n"


def test_modules_convert_by_swapping_and_tensors_still_resize_and_pickle(tmp_path):
    source = program("""
        import pickle
        torch.__future__.set_swap_module_params_on_conversion(True)
        model = nn.Linear(2, 2).double()
        model(torch.ones(2).double()).sum().backward()
        print(torch.randn(1000).resize_(5000).shape, pickle.loads(pickle.dumps(torch.from_numpy)).__name__)
        """)
    assert run(source, tmp_path).stdout == "torch.Size([5000]) from_numpy\n"


@pytest.mark.parametrize(
    ("expression", "op", "flows"),
    [
        ("w.detach()", "detach", ["stop_gradient"]),
        ("w.data", "data", ["stop_gradient"]),
        ("w.tolist()", "tolist", ["leaves_framework"]),
        ("torch.tensor([w[0], w[1]])", "tensor", ["leaves_framework"] * 2),
        ("torch.zeros_like(w)", "zeros_like", ["shape_only"]),
        ("torch.ones(1).expand_as(w)", "expand_as", ["differentiable", "shape_only"]),
        ("w.detach().requires_grad_()", "requires_grad_", ["data"]),
        ("nn.Parameter(w * 2)", "Parameter", ["state_write"]),
        ("w.data = w * 2", "set_data", ["state_write"]),
        ("(w * 2).add_(w)", "add_", ["differentiable"] * 2),
        ("torch.ones(2) / w[0].item()", "div", ["differentiable", "data"]),
        ("torch.from_numpy(w.detach().numpy()[1:])", "from_numpy", ["data"]),
        ("torch.ones(2) / (w[0].item() + 1)", "div", ["differentiable", "data?"]),
    ],
)
def test_edges_say_what_happens_to_the_gradient(expression, op, flows, tmp_path):
    source = program(f"\nw = torch.ones(2, requires_grad=True)\n{expression}\nw.sum().backward()")
    assert edges(run(source, tmp_path), op) == flows


def test_a_write_through_a_view_reaches_its_base_and_other_views(tmp_path):
    outcome = run(
        program("""
        w = torch.ones(2, requires_grad=True)
        table = torch.zeros(2, 2)
        column = table[:, 0]
        table[0].copy_(w * 3)
        column.sum().backward()
        """),
        tmp_path,
    )
    (query,) = outcome.records("query")
    nodes = outcome.records("node")
    assert [nodes[step["node"]]["op"] for step in query["steps"]] == ["sum", "view", "copy_", "mul"]
    assert query["sources"][0]["gradient"] == [2, 1, 0, 0, 0, 3, 1.5, 3]


@pytest.mark.parametrize("size", [4, 4000])
@pytest.mark.parametrize("scale", [1, 1e-30, 1e25])
def test_statistics_cover_the_finite_elements_at_any_scale(size, scale, tmp_path):
    source = program(f"""
        w = torch.ones(1, requires_grad=True)
        good = torch.tensor([0.0, -0.0, -3 * {scale}, 4 * {scale}]).repeat({size // 4})
        bad = torch.cat([good, torch.tensor([torch.nan, torch.inf, -torch.inf])])
        w.backward()
        """)
    stats = {node["op"]: node["outputs"][0].get("stats") for node in run(source, tmp_path).records("node")}
    finite = [-3 * scale, 4 * scale, scale / 4, 2.5 * size**0.5 * scale]
    assert stats["repeat"] == pytest.approx([size, size / 2, 0, 0, *finite], rel=1e-4, abs=0)
    assert stats["cat"] == pytest.approx([size + 3, size / 2, 1, 2, *finite], rel=1e-4, abs=0)


def test_parameters_go_by_their_paths_and_by_their_models_where_those_clash(tmp_path):
    source = program("""
        import copy
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.layers = nn.ModuleList([nn.Linear(2, 2, bias=False)])
                self.loose = [nn.Linear(2, 2, bias=False)]
        net = Net()
        net.layers[0].weight.sum().backward()
        """)
    assert names(run(source, tmp_path)) == ["layers.0.weight", "loose[0].weight"]
    copied = source + "target = copy.deepcopy(net)\ntarget.loose[0].weight.sum().backward()"
    assert names(run(copied, tmp_path / "copied"))[::2] == ["net.layers.0.weight", "target.layers.0.weight"]


@pytest.mark.parametrize(
    ("clearing", "stale"),
    [("", True), ("opt.zero_grad()", False), ("opt.zero_grad(False)", False), ("w.grad.data.zero_()", False)],
)
def test_a_gradient_is_stale_until_it_is_cleared(clearing, stale, tmp_path):
    source = program(f"""
        w = torch.ones(2, requires_grad=True)
        opt = torch.optim.SGD([w], lr=0.1)
        for step in range(2):
            w.sum().backward()
            w.sum().backward()
            nn.utils.clip_grad_norm_([w], 0.5)
            opt.step()
            {clearing}
        """)
    held = [step["variables"][0] for step in run(source, tmp_path).records("optimizer_step")]
    assert [each["stale"] for each in held] == [False, stale]
    assert held[0]["gradient"][-1] == pytest.approx(0.5)


def test_a_gradient_that_is_overwritten_or_handed_out_again_is_not_stale(tmp_path):
    source = program("""
        w, bucket = torch.ones(2, requires_grad=True), torch.zeros(2)
        opt = torch.optim.SGD([w], lr=0.1)
        w.register_post_accumulate_grad_hook(lambda w: setattr(w, "grad", bucket.copy_(w.grad)))
        for step in range(2):
            opt.zero_grad()
            w.sum().backward()
            opt.step()
        w.grad.data.copy_(*torch.autograd.grad(w.prod(), w))
        opt.step()
        opt.step()
        """)
    steps = run(source, tmp_path).records("optimizer_step")
    assert [step["variables"][0]["stale"] for step in steps] == [False, False, False, True]


CUSTOM = """
    calls, total = [], torch.zeros(())
    class Twice(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            {forward}
            return 2 * x
        @staticmethod
        def backward(ctx, grad):
            print("backward")
            return {factor} * grad
    w = torch.randn(5, requires_grad=True)
    for _ in range(2):
        Twice.apply(w).sin().sum().backward()
    print(len(calls), total.item(), torch.rand(()).item())
    """


@pytest.mark.parametrize(("factor", "error"), [(2, 0), (4, 0.5)])
def test_a_custom_gradient_is_checked_once(factor, error, tmp_path):
    (check,) = run(program(CUSTOM.format(forward="", factor=factor)), tmp_path).records("gradient_check")
    assert check["error"] == pytest.approx(error, abs=0.01)
    assert check["multiple_of_incoming"] == pytest.approx(factor)


@pytest.mark.parametrize(
    ("forward", "reason"),
    [
        ("calls.append(1)", "it writes state"),
        ("total.add_(1)", "it writes state"),
        ("x = x + torch.rand(())", "it gives another result each time"),
    ],
)
def test_a_custom_gradient_with_effects_is_skipped_and_leaves_none(forward, reason, tmp_path):
    source = program(CUSTOM.format(forward=forward, factor=2))
    recorded = run(source, tmp_path)
    assert [check["skipped"] for check in recorded.records("gradient_check")] == [reason]
    assert recorded.stdout == run(source, tmp_path / "plain", recorded=False).stdout


def test_the_gradient_check_can_be_turned_off(tmp_path):
    outcome = run(program(CUSTOM.format(forward="", factor=4)), tmp_path, gradient_check=False)
    assert outcome.records("gradient_check") == []


def test_compiled_code_runs_uncompiled_only_inside_the_window(tmp_path):
    source = program("""
        runs = []
        def backend(graph, inputs):
            return lambda *args: runs.append(step) or graph(*args)
        model = torch.compile(nn.Sequential(nn.Linear(2, 2), nn.Tanh()), backend=backend, fullgraph=True)
        opt = torch.optim.SGD(model.parameters(), lr=0.1)
        for step in range(4):
            opt.zero_grad()
            model(torch.ones(2)).sum().backward()
            opt.step()
        print(runs)
        """)
    outcome = run(source, tmp_path, steps=2)
    assert outcome.stdout == "[2, 3]\n"
    assert names(outcome) == ["0.weight", "0.bias"]
    assert "torch.compile" in outcome.records("notice")[0]["message"]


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
    source = LARGE_TENSORS + f"torch.optim.SGD([w])\nx.view(-1)[{position}] = torch.nan\nw.relu().backward(x)"
    (query,) = run(program(source), tmp_path).records("query")
    assert query["sources"][0]["gradient"][:4] == [120_000, 0, 1, 0]


def test_a_report_marks_statistics_that_are_estimated(tmp_path):
    source = (
        LARGE_TENSORS
        + "b = torch.ones(300, requires_grad=True)\ntorch.optim.SGD([w, b])\n(w + b).backward(x)"
    )
    (query,) = run(program(source), tmp_path).check().report["queries"]
    statistics = {source["name"]: source["gradient"]["statistics"] for source in query["sources"]}
    assert statistics["w"]["estimated"]
    assert "estimated" not in statistics["b"]


def test_a_large_gradient_that_a_step_by_hand_never_clears_is_stale(tmp_path):
    source = program("""
        w = torch.randn(400, 300, requires_grad=True)
        for step in range(3):
            (w - 1).square().mean().backward()
            with torch.no_grad():
                w -= 0.1 * w.grad
        """)
    assert run(source, tmp_path).check().alarms() == {("stale-gradient", 6)}


def test_a_dispatch_mode_does_not_see_the_recorders_ops(tmp_path):
    source = program("""
        from torch.utils._python_dispatch import TorchDispatchMode
        class Log(TorchDispatchMode):
            def __torch_dispatch__(self, function, types, args=(), kwargs=None):
                print(function)
                return function(*args, **(kwargs or {}))
        w = torch.ones(400, 300, requires_grad=True)
        with Log():
            (w + 1).sum().backward()
        """)
    plain = run(source, tmp_path / "plain", recorded=False).stdout
    assert "aten.add" in plain
    assert run(source, tmp_path).stdout == plain


def test_the_result_of_a_library_layer_gets_its_name_and_its_counter_no_node(tmp_path):
    source = program("""
        block = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
        hidden = block(torch.randn(4, 2))
        hidden.prod().backward()
        """)
    outcome = run(source, tmp_path)
    assert "hidden" in [binding["name"] for binding in outcome.records("binding")]
    assert "add_" not in [node["op"] for node in outcome.records("node")]


def test_each_broadcast_tensor_comes_from_its_own_input(tmp_path):
    source = program("""
        w = torch.ones(2, requires_grad=True)
        mean, spread = torch.broadcast_tensors(w, torch.tensor(2.0))
        (mean * spread).sum().backward()
        """)
    assert edges(run(source, tmp_path), "broadcast_tensors") == ["differentiable"]


def test_a_plain_rnn_shows_each_time_step_with_its_gradient(tmp_path):
    source = program("""
        rnn = nn.RNN(2, 3)
        states, _ = rnn(torch.randn(7, 1, 2))
        states[-1].sum().backward()
        print(rnn.weight_hh_l0.grad.norm().item())
        """)
    outcome = run(source, tmp_path)
    (query,), nodes = outcome.records("query"), outcome.records("node")
    assert [nodes[step["node"]]["op"] for step in query["steps"]].count("tanh") == 7
    assert query["sources"][1]["gradient"][7] == pytest.approx(float(outcome.stdout))


def test_a_cut_in_front_of_a_plain_rnn_is_still_found(tmp_path):
    source = program("""
        embed, rnn = nn.Linear(2, 2), nn.RNN(2, 3)
        hidden = embed(torch.randn(4, 1, 2)).detach()
        rnn(hidden)[0].sum().backward()
        """)
    assert run(source, tmp_path).check().alarms() == {("stop-gradient", 3)}


def test_a_library_that_leaves_pytorch_is_named_in_place_of_its_conversion(tmp_path):
    source = program("""
        from torchvision.transforms.functional import to_pil_image, to_tensor
        w, gain = nn.Parameter(torch.rand(1, 4, 4)), nn.Parameter(torch.ones(()))
        (to_tensor(to_pil_image(w, mode="F")) * gain).mean().backward()
        """)
    (finding,) = run(source, tmp_path).check().report["findings"]
    assert finding["help"] == "compute this with `torch` ops instead of `to_pil_image`"


@pytest.mark.parametrize("transform", ["torch.func.grad(f)", "torch.vmap(f)", "torch.func.jacfwd(f)"])
def test_a_report_says_where_torch_func_hides_ops(transform, tmp_path):
    source = program(f"""
        w = torch.ones(2, requires_grad=True)
        f = lambda x: (w * x).sum()
        {transform}(torch.ones(2, 2)).sum().backward()
        """)
    (notice,) = run(source, tmp_path).check().report["inputs"][0]["notices"]
    assert "`torch.func`" in notice["message"]
    assert notice["location"]["file"] == "model.py"


def test_tracebacks_that_the_program_prints_are_unchanged(tmp_path):
    source = program("""
        import logging, sys, threading, traceback
        class Noisy(nn.Module):
            def forward(self, x):
                print([entry.name for entry in traceback.extract_stack(limit=4)])
                return F.layer_norm(x, [3])
        w = torch.ones(2, requires_grad=True)
        w.sum().backward()
        try:
            try:
                Noisy()(w)
            except RuntimeError as error:
                raise ValueError("wrapped") from error
        except ValueError as error:
            traceback.print_exc()
            traceback.print_tb(error.__cause__.__traceback__, limit=4)
            print(logging.Formatter().formatException(sys.exc_info()))
        thread = threading.Thread(target=w.backward, name="worker")
        thread.start()
        thread.join()
        """)
    recorded, plain = run(source, tmp_path), run(source, tmp_path / "plain", recorded=False)
    assert "layer_norm" in plain.stderr
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.parametrize("size", [6, 6000, 120_000])
@pytest.mark.parametrize(
    "making",
    [
        "x",
        "x.double()",
        "x[2:]",
        "x[::2]",
        "x.view(3, -1).T",
        "x[:1].expand(n)",
        "torch._neg_view(x)",
        "x * 1e30",
    ],
)
def test_a_tensor_is_measured_whatever_its_layout(making, size, tmp_path):
    source = program(f"""
        n = {size}
        x = torch.rand(n) + 1
        y = {making}
        w = torch.zeros(y.shape, dtype=y.dtype, requires_grad=True)
        torch.optim.SGD([w])
        w.view_as(w).backward(y)
        print(y.numel(), y.double().mean().item(), y.double().norm().item())
        """)
    outcome = run(source, tmp_path)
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
