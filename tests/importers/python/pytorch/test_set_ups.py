"""Loss scalers, master weights, rounded operands, replicas and Keras: the verdict is the plain model's."""

import pytest

from forking import program, run

SCALED = """
    model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 1))
    opt = torch.optim.AdamW(model.parameters(), 1e-3, fused={fused})
    class Subclass(torch.amp.GradScaler):
        def scale(self, loss):
            self._scale is None and self._lazy_init_scale_growth_tracker(loss.device)
            return loss * self._scale
    class Own:
        factor = 2.0**20
        def scale(self, loss):
            return loss * self.factor
        def step(self, opt):
            finite = all(each.grad.div_(self.factor).isfinite().all() for each in model.parameters())
            self.factor *= 2 if finite else 0.125
            finite and opt.step()
        def update(self): ...
    scaler, x, y = {scaler}, torch.randn(24, 8), torch.randn(24, 1) + 9
    for step in range(60):
        with torch.autocast("cpu", torch.float16):
            out = model(x).float()
        loss = ({out} - y).pow(2).mean()
        opt.zero_grad(); scaler.scale(loss).backward(); scaler.step(opt); scaler.update()
    """
SCALERS = [
    "torch.amp.GradScaler('cpu', 70_000, growth_interval=5)",
    "Subclass('cpu', growth_interval=5)",
    "Own()",
]


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize(("scaler", "fused"), [*((each, False) for each in SCALERS), (SCALERS[0], True)])
def test_any_scalers_overflows_are_no_finding_and_its_scale_is_stated(scaler, fused, on_device, tmp_path):
    outcome = run(
        program(SCALED.format(scaler=scaler, fused=fused, out="out")), tmp_path, on_device=on_device
    )
    assert outcome.check().report["outcome"] == "healthy"
    assert any("overflowed" in notice["message"] for notice in outcome.records("notice"))
    assert all(query["loss_scale"] > 100 for query in outcome.records("query"))
    assert all(50 < span["loss"][1] < 100 for span in outcome.records("history"))


def test_a_nan_under_a_scaler_is_still_found(tmp_path):
    source = SCALED.format(scaler="Own()", fused=False, out="out + (out - out).sqrt()")
    assert ("non-finite-gradient", 21) in run(program(source), tmp_path).check().alarms()


FUSED = """
    class Centre(torch.autograd.Function):
        forward = staticmethod(lambda ctx, h: 8 * (h - h.mean()))
        backward = staticmethod(lambda ctx, gradient: 8 * gradient - (8 * gradient).mean())
    model = nn.Linear(4, 4)
    opt, scaler = torch.optim.SGD(model.parameters(), 1e-3), torch.amp.GradScaler("cpu", 2.0**15)
    for step in range(12):
        with torch.autocast("cpu", torch.float16):
            out = {op}(model(torch.randn(2, 4)))
        opt.zero_grad(); scaler.scale((out.float() * (0.5 + torch.rand(2, 4))).sum()).backward()
        scaler.step(opt); scaler.update()
    """


@pytest.mark.parametrize(
    ("op", "alarms"),
    [("Centre.apply", set()), ("(lambda h: h + 0 * (h * 0).sqrt())", {("non-finite-gradient", 9)})],
    ids=["fused op", "steep op"],
)
def test_inside_one_op_an_overflow_may_turn_into_a_nan(op, alarms, tmp_path):
    outcome = run(program(FUSED.format(op=op)), tmp_path)
    assert outcome.check().alarms() == alarms
    assert alarms or any("overflowed" in notice["message"] for notice in outcome.records("notice"))


LATE_NAN = """
    model = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1))
    opt, x = torch.optim.SGD(model.parameters(), 1e-4), torch.randn(16, 4)
    scaler = torch.amp.GradScaler("cpu", enabled={half})
    for step in range({steps}):
        with torch.autocast("cpu", torch.float16, enabled={half}):
            out = model(x).float()
        loss = (out - out.detach() * (step >= 30)).pow(2).mean().sqrt() * {factor}
        opt.zero_grad(); scaler.scale(loss).backward(); scaler.step(opt); scaler.update()
    """


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize(("half", "factor", "steps"), [(False, 256, 31), (True, 1, 36)])
def test_a_late_nan_is_not_taken_for_an_overflow(half, factor, steps, on_device, tmp_path):
    source = program(LATE_NAN.format(half=half, factor=factor, steps=steps))
    assert run(source, tmp_path, on_device=on_device).check().alarms() == {("non-finite-gradient", 8)}


def test_a_scale_may_be_the_seed(tmp_path):
    source = SCALED.format(scaler="Own()", fused=False, out="out")
    source = source.replace("scaler.scale(loss).backward()", "loss.backward(torch.tensor(scaler.factor))")
    outcome = run(program(source), tmp_path)
    assert outcome.check().report["outcome"] == "healthy"
    assert all(50 < span["loss"][1] < 100 for span in outcome.records("history"))


@pytest.mark.parametrize("rows", [24, 200_000], ids=["small", "too large to run twice"])
def test_an_overflow_inside_a_compiled_graph_is_no_finding(rows, tmp_path):
    source = f"""
        model = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 1))
        opt, scaler = torch.optim.AdamW(model.parameters()), torch.amp.GradScaler("cpu", 2.0**18)
        @torch.compile(backend="aot_eager")
        def loss_of(x):
            with torch.autocast("cpu", torch.float16):
                return (model(x).float() - 9).pow(2).mean()
        for step in range(10):
            opt.zero_grad(); scaler.scale(loss_of(torch.randn({rows}, 8))).backward()
            scaler.step(opt); scaler.update()
        print(scaler.get_scale() < 2**18)
        """
    outcome = run(program(source), tmp_path)
    assert (outcome.stdout, outcome.check().report["outcome"]) == ("True\n", "healthy")


@pytest.mark.parametrize("on_device", [False, True])
def test_threads_that_each_train_a_model_are_kept_apart(on_device, tmp_path):
    source = """
        import threading
        from torch.utils.checkpoint import checkpoint
        together = threading.Barrier(3)
        def train(model):
            opt = torch.optim.SGD(model.parameters(), 0.01)
            for step in range(40):
                x = torch.randn(16, 4, requires_grad=True)
                loss = checkpoint(model, x, use_reentrant=True).pow(2).mean()
                opt.zero_grad(); together.wait(); loss.backward(); together.wait(); opt.step()
        models = [nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1)) for _ in range(3)]
        threads = [threading.Thread(target=train, args=[each]) for each in models]
        for act in (threading.Thread.start, threading.Thread.join):
            list(map(act, threads))
        """
    outcome = run(program(source), tmp_path, on_device=on_device)
    assert outcome.check().report["outcome"] == "healthy"
    assert len({each["optimizer"] for each in outcome.records("optimizer_step")}) == 3


MASTERS = """
    body = nn.Linear(8, 8).bfloat16()
    head = nn.Linear(8, 1).bfloat16()
    given = {given}
    masters = [each.detach().float().requires_grad_() for each in given]
    if {flat}:
        masters = [torch.cat([each.detach().flatten() for each in masters]).requires_grad_()]
    opt = torch.optim.AdamW(given if {swapped} else masters)
    opt.param_groups[0]["params"] = masters
    for step in range(30):
        head({hidden}).float().pow(2).mean().backward()
        grads = [torch.zeros(each.shape) if each.grad is None else each.grad.float() for each in given]
        for master, grad in zip(masters, [torch.cat([g.flatten() for g in grads])] if {flat} else grads):
            master.grad = grad
        body.zero_grad(); head.zero_grad()
        opt.step()
    """
WHOLE = {"given": "[*body.parameters(), *head.parameters()]", "hidden": "body(torch.randn(4, 8).bfloat16())"}


@pytest.mark.parametrize(("flat", "swapped"), [(True, True), (True, False), (False, False)])
def test_master_weights_count_as_the_models(flat, swapped, tmp_path):
    source = MASTERS.format(**WHOLE, flat=flat, swapped=swapped)
    assert run(program(source), tmp_path).check().report["outcome"] == "healthy"


@pytest.mark.parametrize(("flat", "swapped"), [(True, True), (False, False)])
def test_a_layer_without_a_master_copy_is_never_updated(flat, swapped, tmp_path):
    source = MASTERS.format(**WHOLE | {"given": "[*body.parameters()]"}, flat=flat, swapped=swapped)
    assert run(program(source), tmp_path).check().alarms() == {("never-updated", 3)}


def test_a_cut_behind_master_weights_is_found(tmp_path):
    source = MASTERS.format(**WHOLE | {"hidden": WHOLE["hidden"] + ".detach()"}, flat=True, swapped=True)
    assert run(program(source), tmp_path).check().alarms() == {("stop-gradient", 11)}


TF32 = """
    def rounded(t):
        return ((t.contiguous().view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)
    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, w):
            ctx.save_for_backward(x, w)
            return rounded(x) @ rounded(w)
        @staticmethod
        def backward(ctx, g):
            x, w = map(rounded, ctx.saved_tensors)
            return rounded(g) @ w.T, {factor} * x.T @ rounded(g)
    torch.manual_seed({seed})
    x, w = torch.randn(16, 32, requires_grad=True), torch.randn(32, 8, requires_grad=True)
    F.mse_loss(Product.apply(x, w), torch.randn(16, 8)).backward()
    """


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("factor", "rules"), [(1, set()), (0.5, {"wrong-gradient"})])
def test_operands_rounded_as_by_tf32_neither_raise_nor_hide_a_wrong_gradient(factor, rules, seed, tmp_path):
    alarms = run(program(TF32.format(factor=factor, seed=seed)), tmp_path).check().alarms()
    assert {rule for rule, _ in alarms} == rules


# `DataParallel` itself, with only the copying between devices replaced.
REPLICATED = """
    import importlib
    class Broadcast(torch.autograd.Function):
        @staticmethod
        def forward(ctx, *tensors):
            return tuple(each.clone() for each in tensors * 2)
        @staticmethod
        def backward(ctx, *grads):
            return tuple(a + b for a, b in zip(grads, grads[len(grads) // 2 :]))
    def broadcast(tensors, devices, detach=False):
        copies = Broadcast.apply(*tensors) if tensors else ()
        return [copies[: len(tensors)], copies[len(tensors) :]]
    replicate = importlib.import_module("torch.nn.parallel.replicate")
    replicate._broadcast_coalesced_reshape, replicate._get_device_index = broadcast, lambda device, _: device
    from concurrent.futures import ThreadPoolExecutor
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.a, self.b = nn.Linear(8, 8), nn.Linear(8, 1)
        def forward(self, x):
            h = self.a(x)
            return self.b({hidden})
    model = nn.DataParallel(Net())
    opt = torch.optim.SGD(model.parameters(), 0.1)
    for step in range(30):
        with ThreadPoolExecutor(2) as pool:
            outputs = pool.map(lambda copy: copy(torch.randn(8, 8)), model.replicate(model.module, [0, 1]))
        loss = torch.cat(list(outputs)).pow(2).mean()
        opt.zero_grad(); loss.backward(); opt.step()
    """
FAULTS = [
    ("h", None),
    ("h.detach()", "stop-gradient"),
    ("h + (h - h).sqrt()", "non-finite-gradient"),
]


@pytest.mark.parametrize(("hidden", "rule"), FAULTS)
def test_a_fault_in_the_replicas_of_data_parallel_is_found_at_its_line(hidden, rule, tmp_path):
    result = run(program(REPLICATED.format(hidden=hidden)), tmp_path).check()
    assert result.alarms() == ({(rule, 22)} if rule else set())
    names = {source["name"] for source in result.report["queries"][0]["sources"]}
    assert names == {"a.weight", "a.bias", "b.weight", "b.bias"}


KERAS = """
    import os; os.environ["KERAS_BACKEND"] = "torch"
    import keras
    class Middle(keras.layers.Layer):
        def build(self, shape):
            self.gain = self.add_weight((4,), "ones", name="gain")
        def call(self, h):
            return torch.mul({hidden}, self.gain)
    layers = [keras.layers.Dense(4, name="a"), Middle(name="m"), keras.layers.Dense(1, name="b")]
    model = keras.Sequential([keras.Input((3,)), *layers], name="net")
    model.compile(keras.optimizers.LossScaleOptimizer(keras.optimizers.Adam()), "mse")
    x = torch.rand(160, 3).numpy()
    model.fit(x, x[:, :1], batch_size=8, verbose=0)
    """


@pytest.mark.parametrize(("hidden", "rule"), FAULTS)
def test_keras_on_pytorch_has_its_own_names_and_steps(hidden, rule, tmp_path):
    outcome = run(program(KERAS.format(hidden=hidden)), tmp_path)
    result = outcome.check()
    assert result.alarms() == ({(rule, 8)} if rule else set())
    names = {source["name"] for source in result.report["queries"][0]["sources"]}
    assert names == {"net/a/kernel", "net/a/bias", "net/m/gain", "net/b/kernel", "net/b/bias"}
    assert outcome.records("coverage")[-1]["steps"] == 20
