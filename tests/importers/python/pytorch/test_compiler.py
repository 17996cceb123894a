"""Compiled code runs as it does without the recorder, and faults inside it are still found."""

import re
import textwrap

import pytest
import torch._dynamo.backends.debugging  # once, rather than in each fork
import torch._inductor.compile_fx

from forking import program, run
from harness import cases

# Steps 0 and 1 are recorded in full, then 4 and 5 too, because an optimizer is made.
LOOP = """
for step in range(7):
    if step == 4:
        torch.optim.SGD([torch.zeros(1)])
    print(train(torch.randn(8 + step * GROWTH, 4)).item().hex())
counters = torch._dynamo.utils.counters
print(dict(counters["stats"]), dict(counters["compiled_autograd"]))
with open("graph_breaks", "w") as file:
    print(sum(counters["graph_break"].values()), file=file)
"""
PARTS = """
    GROWTH = 0
    model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.ReLU(True), nn.Dropout(), nn.Linear(8, 1))
    opt = torch.optim.Adam(model.parameters())
    forward, update = model, opt.step
    def train(x):
        loss = forward(x).square().mean()
        opt.zero_grad()
        loss.backward()
        update()
        return loss
    def compiled(function, **options):
        return torch.compile(function, **{"backend": "aot_eager"} | options)
    """

WAYS = {
    "inductor": "forward = torch.compile(model, mode='reduce-overhead')",
    "whole graph": "forward = compiled(model, fullgraph=True)",
    "eager backend": "forward = compiled(model, backend='eager', fullgraph=True)",
    "own backend": """
        def backend(graph, inputs):
            print([node.name for node in graph.graph.nodes])
            return lambda *args: print("compiled") or graph(*args)
        forward = compiled(model, backend=backend)
        """,
    "dynamic": "GROWTH, forward = 1, compiled(model, dynamic=True)",
    "shapes that turn out dynamic": "GROWTH, forward = 1, compiled(model)",
    "in place": """
        class Net(nn.Module):
            def forward(self, x):
                return model(x).tanh()
        forward = Net()
        forward.compile(backend="aot_eager", fullgraph=True)
        """,
    "hooks": """
        model[0].register_forward_hook(lambda module, args, result: 2 * result)
        forward = compiled(model, fullgraph=True)
        """,
    "what the recorder patches": """
        import numpy as np
        class Double(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                return 2 * x
            @staticmethod
            def backward(ctx, grad):
                return 2 * grad
        attention = nn.MultiheadAttention(4, 2).requires_grad_(False)
        @torch.compile(backend="aot_eager", fullgraph=True)
        def forward(x):
            with torch.no_grad():
                x = x + torch.from_numpy(np.ones(4, np.float32))
            with torch.set_grad_enabled(False):
                x = attention(x, x, x)[0]
            with torch.autocast("cpu", torch.bfloat16):
                y = Double.apply(model(x))
            return nn.Sigmoid()(y.float()) + torch.func.grad(torch.sin)(x.sum())
        """,
    "modules made on the way": """
        layers = nn.ModuleList(model)
        @torch.compile(backend="eager", fullgraph=True)
        def forward(x):
            for layer in layers[:5]:
                x = layer(x)
            return nn.Sequential(nn.Tanh(), nn.Softplus())(x)
        """,
    "checkpoint": """
        from torch.utils.checkpoint import checkpoint
        forward = compiled(lambda x: checkpoint(model, x, use_reentrant=False), fullgraph=True)
        """,
    "inside checkpoints": """
        from torch.utils.checkpoint import checkpoint
        inner = compiled(model)
        forward = lambda x: checkpoint(inner, x.requires_grad_(), use_reentrant=step % 2 == 0)
        """,
    "graph breaks": """
        @torch.compile(backend="aot_eager")
        def forward(x):
            hidden = model[:3](x)
            print(hidden.sum().item())
            return torch.compiler.disable(torch.tanh)(model[3:](hidden))
        """,
    "calls that Dynamo may refuse": """
        scaler = torch.amp.GradScaler("cpu")
        @torch.compile(backend="eager")
        def train(x):
            x = torch.autograd.Variable(x) + nn.Parameter(torch.ones(4)).detach()
            with torch.inference_mode():
                shift = x.mean()
            x = (x + shift.item()).requires_grad_()
            y = model(x)
            y.register_hook(lambda gradient: 2 * gradient)
            (slope,) = torch.autograd.grad(y.sum(), x, create_graph=True)
            loss = y.square().mean() + slope.square().mean()
            model.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(opt)
            scaler.update()
            return loss
        """,
    "overwritten argument": """
        inner = compiled(lambda hidden: model[3:](hidden.mul_(2)))
        forward = lambda x: inner(model[0](x) + model[:3](x))
        """,
    "recurrent layer": """
        rnn = nn.LSTM(4, 4).requires_grad_(False)
        forward = compiled(lambda x: model(rnn(2 * x)[0]), backend="eager")
        """,
    "whole step": "train = compiled(train)",
    "optimizer": "update = compiled(opt.step)",
    "optimizer without a graph break": """
        class Descent(torch.optim.Optimizer):
            @torch.no_grad()
            def step(self):
                for each in self.param_groups[0]["params"]:
                    each.sub_(0.01 * each.grad)
        del opt, update
        opt = Descent(model.parameters(), {})
        update = compiled(lambda: opt.step())
        """,
    "compiled autograd": """
        torch._dynamo.config.compiled_autograd = True
        train = compiled(train)
        """,
    "stances": """
        inner = compiled(model)
        def forward(x):
            stances = {0: "default", 1: "force_eager", 2: "force_eager"}
            torch.compiler.set_stance(stances.get(step, "fail_on_recompile"))
            return inner(x)
        """,
    "export": """
        def forward(x):
            if step in (0, 3):
                print(torch.export.export(model, (x,), strict=step == 0).graph)
            return model(x)
        """,
    "make_fx": """
        from torch.fx.experimental.proxy_tensor import make_fx
        def slope(x):
            return torch.autograd.grad(x.sin().sum(), x)
        def forward(x):
            if step in (0, 3):
                print(make_fx(slope)(x.clone().requires_grad_()).code)
            return model(x)
        """,
    "cond": "forward = lambda x: torch.cond(x.sum() > 0, lambda t: t.sin(), lambda t: t.cos(), (model(x),))",
    "compiled cond": """
        branches = lambda t: t.sin(), lambda t: t.cos()
        forward = compiled(lambda x: torch.cond(x.sum() > 0, *branches, (model(x),)))
        """,
    "while_loop": """
        from torch._higher_order_ops import while_loop
        test, body = lambda n, t: n < 2, lambda n, t: (n + 1, t.sin())
        forward = lambda x: while_loop(test, body, (torch.tensor(0), model(x)))[1]
        """,
    "scan": """
        from torch._higher_order_ops import scan
        forward = lambda x: scan(lambda total, t: (total + t, total * t), torch.ones(1), model(x))[1]
        """,
    "map": """
        from torch._higher_order_ops import map
        forward = lambda x: map(lambda t: t.sin(), model(x))
        """,
}
LOG_PREFIX = re.compile(r"^\w\d+ [\d:.]+ \d+ |\[!?[\d/]+\]", re.MULTILINE)  # time, process and frame


@pytest.fixture(autouse=True)
def cold_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "cache"))


@pytest.mark.parametrize("way", WAYS)
def test_results_and_graphs_are_those_of_the_plain_run(way, tmp_path):
    source = program(PARTS) + textwrap.dedent(WAYS[way]) + LOOP
    recorded = run(source, tmp_path, steps=2)  # first, so it is the one that compiles from nothing
    plain = run(source, tmp_path / "plain", recorded=False)
    assert "Error" not in plain.stderr
    assert recorded.stdout == plain.stdout
    assert LOG_PREFIX.sub("", recorded.stderr) == LOG_PREFIX.sub("", plain.stderr)
    ours, theirs = (int((each.folder / "graph_breaks").read_text()) for each in (recorded, plain))
    assert ours <= theirs
    result = recorded.check()
    assert (result.alarms(), result.report["outcome"]) == (set(), "healthy")
    assert [each.get("step", 0) for each in recorded.records("optimizer_step")] == [
        0,
        1,
        4,
        5,
    ]  # those in full
    assert result.report["inputs"][0]["coverage"]["steps"] == 7


FAULTY = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.body, self.head = nn.Linear(4, 8), nn.Linear(8, 1)
        def forward(self, x):
            hidden = self.body(x)
            {fault}
            return self.head(hidden), hidden.argmax()
    model = torch.compile(Net(), backend="{backend}")
    opt = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(4):
        opt.zero_grad()
        model(torch.randn({rows}, 4))[0].square().mean().backward()
        opt.step()
    """
CUTS = {
    "detach": "hidden = hidden.detach()  # expect: stop-gradient",
    "data": "hidden = hidden.data  # expect: stop-gradient",
    "no_grad": "with torch.no_grad(): hidden = hidden.tanh()  # expect: outside-tape",
    "comparison": "hidden = (hidden > 0).float()  # expect: integer-path",
}
VALUES = {
    "NaN": "hidden = hidden.log()  # expect: non-finite-gradient",
    "steep": "hidden = hidden + (0 * hidden).sqrt()  # expect: non-finite-gradient",
    "dead": "hidden = (hidden - 100).relu()  # expect: zero-gradient",
}
TOO_MANY_TO_REPEAT = 2_000_000  # rows


def faulty(fault, backend="aot_eager", rows=8):
    return cases.Case(fault, program(FAULTY.format(fault=fault, backend=backend, rows=rows)))


@pytest.mark.parametrize("backend", ["aot_eager", "eager"])
@pytest.mark.parametrize("fault", CUTS | VALUES)
def test_a_fault_is_found_at_its_line(fault, backend, tmp_path):
    case = faulty((CUTS | VALUES)[fault], backend)
    cases.assert_findings(case, run(case.program(), tmp_path).check())


@pytest.mark.parametrize("fault", CUTS)
def test_a_cut_is_found_at_its_line_in_a_graph_of_any_size(fault, tmp_path):
    case = faulty(CUTS[fault], rows=TOO_MANY_TO_REPEAT)
    cases.assert_findings(case, run(case.program(), tmp_path).check())


@pytest.mark.parametrize("fault", VALUES)
def test_a_large_graph_is_not_run_again_and_no_op_in_it_is_blamed(fault, tmp_path):
    case = faulty(VALUES[fault], rows=TOO_MANY_TO_REPEAT)
    outcome = run(case.program(), tmp_path)
    result = outcome.check()
    ((rule, _),) = case.labels("expect")
    assert {found for found, _ in result.alarms()} == {rule}
    assert all("not recorded" in each["message"] for each in result.report["findings"])
    assert any("TORCHDYNAMO_DISABLE=1" in each["message"] for each in outcome.records("notice"))


@pytest.mark.parametrize("rows", [8, TOO_MANY_TO_REPEAT // 4])
def test_intended_cuts_and_zeros_raise_no_alarm(rows, tmp_path):
    source = program(f"""
        student, teacher, down, up = (nn.Linear(4, 4) for _ in range(4))
        nn.init.zeros_(up.weight)
        @torch.compile(backend="aot_eager", fullgraph=True)
        def loss_of(x):
            with torch.no_grad():
                target = teacher(x)
            y = student(x) + up(down(x))
            return F.mse_loss(y + (y.round() - y).detach(), target)
        opt = torch.optim.SGD(nn.ModuleList([student, down, up]).parameters(), lr=0.1)
        for step in range(4):
            opt.zero_grad()
            loss_of(torch.randn({rows}, 4)).backward()
            opt.step()
        """)
    assert run(source, tmp_path).check().report["outcome"] == "healthy"


@pytest.mark.parametrize("setting", ["import device", "torch._dynamo.config.compiled_autograd = True"])
def test_a_cut_is_found_in_a_whole_compiled_step(setting, tmp_path):
    source = program(f"""
        {setting}
        body, head = nn.Linear(4, 8), nn.Linear(8, 1)
        opt = torch.optim.SGD([*body.parameters(), *head.parameters()], lr=0.01)
        @torch.compile(backend="eager")
        def train(x):
            head(body(x).detach()).square().mean().backward()  # expect: stop-gradient
            opt.step()
            opt.zero_grad()
        for step in range(3):
            train(torch.randn(8, 4))
        """)
    case = cases.Case("cut", source)
    cases.assert_findings(case, run(case.program(), tmp_path).check())


def test_a_late_nan_is_an_error_and_is_found_at_its_line_when_its_step_is_asked_for(tmp_path):
    source = program("""
        net = nn.Linear(4, 1)
        opt = torch.optim.SGD(net.parameters(), lr=0.01)
        @torch.compile(backend="aot_eager")
        def loss_of(x, shift):
            return (net(x).square() + shift).sqrt().mean()
        for step in range(9):
            opt.zero_grad()
            loss_of(torch.randn(8, 4), torch.tensor(-99.0 if step == 6 else 1.0)).backward()
            opt.step()
        """)
    assert {rule for rule, _ in run(source, tmp_path, steps=2).check().alarms()} == {"non-finite-gradient"}
    asked = run(source, tmp_path / "asked", steps=2, late_steps=range(6, 7))
    assert asked.check().alarms() == {("non-finite-gradient", 6)}


def test_a_detached_state_is_followed_through_a_layer_that_is_not_compiled(tmp_path):
    source = program("""
        rnn, head, first = nn.GRU(2, 2), nn.Linear(2, 1), nn.Parameter(torch.zeros(1, 2))
        opt = torch.optim.SGD([*rnn.parameters(), *head.parameters(), first], lr=0.1)
        @torch.compile(backend="eager")
        def forward(x, state):
            y, state = rnn(x, state)
            return head(y), state
        state = first
        for step in range(3):
            y, state = forward(torch.randn(3, 2), state)
            opt.zero_grad()
            y.square().mean().backward()
            opt.step()
            state = state.detach()
        """)
    assert run(source, tmp_path).check().alarms() == set()


def test_a_cut_between_graphs_is_an_error(tmp_path):
    source = program("""
        net, scale = nn.Linear(2, 1), nn.Parameter(torch.ones(()))
        opt = torch.optim.SGD([*net.parameters(), scale], lr=0.1)
        torch.compile(lambda x: net(x) * scale.exp().tolist(), backend="eager")(torch.ones(2)).backward()
        opt.step()
        """)
    (finding,) = run(source, tmp_path).check().report["findings"]
    assert (finding["severity"], finding["sources"]) == ("error", ["scale"])


def test_layers_inside_a_graph_keep_their_names(tmp_path):
    source = program("""
        model = nn.Sequential(nn.Linear(2, 2), nn.Sequential(nn.Tanh(), nn.Linear(2, 1)))
        torch.compile(model, backend="eager")(torch.ones(2)).backward()
        """)
    scopes = [
        (each["name"], each["type"], each.get("parent")) for each in run(source, tmp_path).records("scope")
    ]
    assert scopes[1:] == [("0", "Linear", 0), ("1", "Sequential", 0), ("0", "Tanh", 2), ("1", "Linear", 2)]


def test_an_op_with_an_effect_runs_once(tmp_path):
    source = program("""
        @torch.library.custom_op("tests::announce", mutates_args=())
        def announce(x: torch.Tensor) -> torch.Tensor:
            print("called")
            return x.clone()
        announce.register_fake(torch.empty_like)
        w = torch.ones(2, requires_grad=True)
        torch.compile(lambda x: (w * announce(x)).sum(), backend="aot_eager")(torch.ones(2)).backward()
        """)
    assert run(source, tmp_path).stdout == "called\n"


@pytest.mark.skipif("AVX" not in torch.backends.cpu.get_cpu_capability(), reason="its kernel needs AVX2")
def test_flex_attention_stays_fused(tmp_path):
    source = program("""
        from torch.nn.attention.flex_attention import create_block_mask, flex_attention
        torch._inductor.config.cpp.vec_isa_ok = True  # Inductor's own probe fails in conda-forge's build
        def megabytes(field):
            return next(int(line.split()[1]) for line in open("/proc/self/status") if field in line) / 1024
        attend, head = torch.compile(flex_attention, dynamic=False), nn.Linear(16, 1)
        frozen = nn.Linear(16, 16).requires_grad_(False)  # on a CPU it has no backward pass
        x = torch.randn(1, 1, 4096, 16)
        mask = create_block_mask(lambda batch, head, query, key: query >= key, 1, 1, 4096, 4096, "cpu")
        for step in range(2):  # the first compiles
            open("/proc/self/clear_refs", "w").write("5")
            before = megabytes("VmRSS")
            head(attend(frozen(x), x, 2 * x, block_mask=mask)).square().mean().backward()
        print(megabytes("VmHWM") - before)
        """)
    outcome = run(source, tmp_path)
    assert "Error" not in outcome.stderr
    assert float(outcome.stdout) < 32, "one score matrix takes 64 MB"
    assert outcome.check().report["outcome"] == "healthy"


def test_a_block_can_be_recorded_between_compiled_calls(tmp_path):
    source = program("""
        import numpy as np, whygrad
        net = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 1))
        def make():
            compiled = torch.compile(backend="aot_eager", fullgraph=True)
            return compiled(lambda: net(torch.from_numpy(np.ones(2, np.float32))).sum())
        make()().backward()
        with whygrad.record() as earlier:
            make()().backward()
        torch.compiler.reset()
        with whygrad.record() as afresh:
            make()().backward()
        torch.compiler.reset()
        make()().backward()
        print(earlier.report["outcome"], afresh.report["outcome"])
        """)
    outcome = run(source, tmp_path, recorded=False)
    assert (outcome.stdout, outcome.stderr) == ("healthy healthy\n", "")


@pytest.mark.skipif(not hasattr(torch._dynamo.config, "trace_autograd_ops"), reason="needs a newer PyTorch")
def test_a_backward_pass_inside_the_graph_is_not_called_healthy(tmp_path):
    source = program("""
        torch._dynamo.config.trace_autograd_ops = True
        net = nn.Linear(2, 1)
        net(torch.ones(2)).backward()
        @torch.compile(backend="aot_eager", fullgraph=True)
        def slopes(x):
            return torch.autograd.grad(net(x).log().sum(), net.weight)[0].detach()
        slopes(torch.ones(2))
        """)
    (gap,) = run(source, tmp_path).records("gap")
    assert "compiled" in gap["message"]
