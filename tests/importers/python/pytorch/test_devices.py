"""On a device, simulated by `device.py`: what the recorder reads, allocates and still finds."""

import pytest

from forking import program, run

DEEP = """
    import device
    device.count_reads()
    class Norm(nn.Module):
        def forward(self, x):
            return x * (x.pow(2).mean(-1, keepdim=True) + 1e-6).rsqrt()
    model = nn.Sequential(*(each for _ in range(8) for each in (nn.Linear(24, 24), Norm())))
    model[0].bfloat16()
    opt = torch.optim.AdamW(model.parameters())
    for step in range(60):
        device.reads.clear()
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(torch.randn(32, 24)).float().exp().mean()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        opt.step()
        opt.zero_grad(set_to_none={set_to_none})
        print(device.reads.total())
    """


@pytest.mark.parametrize("set_to_none", [True, False])
def test_a_full_step_reads_a_few_times_and_a_watched_step_once(set_to_none, tmp_path):
    outcome = run(program(DEEP.format(set_to_none=set_to_none)), tmp_path, on_device=True, steps=3)
    reads, kept = (
        list(map(int, outcome.stdout.split())),
        {query["step"] for query in outcome.records("query")},
    )
    assert max(reads) <= (3 if set_to_none else 4)  # only a look shows that `.grad` held nothing before
    assert {count for step, count in enumerate(reads) if step not in kept} == {1}
    assert outcome.check().alarms() == set()
    assert sum(span["last"] - span["first"] + 1 for span in outcome.records("history") if span["norms"]) == 60


AWKWARD = {
    "float32": "torch.randn(n)",
    "bfloat16 with -inf": "torch.randn(n).bfloat16().masked_fill_(torch.rand(n) < 0.5, -torch.inf)",
    "bfloat16 at its least": "torch.full((n,), torch.finfo(torch.bfloat16).min, dtype=torch.bfloat16)",
    "expanded": "torch.full((512, 512), -torch.inf).triu(1).expand(64, 512, 512)",
    "strided bytes": "torch.ones(n // 64, 128, dtype=torch.uint8)[:, ::2].T",
    "complex": "torch.randn(n // 4, dtype=torch.complex64)",
    "sparse": "torch.sparse_coo_tensor(torch.arange(n // 4)[None], torch.ones(n // 4), (n,))",
}


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("making", AWKWARD.values(), ids=AWKWARD)
def test_statistics_take_little_memory_whatever_the_tensor(making, on_device, tmp_path):
    source = program(f"""
        import ctypes
        from whygrad._core.stats import settled
        from whygrad._torch.measure import measure
        def megabytes(key):
            return next(int(line.split()[1]) for line in open("/proc/self/status") if key in line) / 1024
        n = 1 << 24
        with torch._C.DisableTorchFunction():
            tensor = {making}
            settled(measure(torch.ones(1 << 19)))
            # With the heap's holes filled, every tensor gets a mapping, so the peak is that of the live ones.
            libc, mmap_threshold = ctypes.CDLL(None), -3
            libc.mallopt(mmap_threshold, 65_536)
            for _ in range(20_000):
                libc.malloc(60_000)
            open("/proc/self/clear_refs", "w").write("5")
            before = megabytes("VmRSS")
            stats = settled(measure(tensor))
        print(stats.size == tensor.numel(), megabytes("VmHWM") - before)
        """)
    is_whole, scratch = run(source, tmp_path, on_device=on_device).stdout.split()
    assert is_whole == "True"
    assert float(scratch) < (24 if on_device else 8)


@pytest.mark.parametrize(("fits", "rule"), [(1 << 15, "non-finite-gradient"), (0, "non-finite-loss")])
def test_a_nearly_full_device_never_makes_a_nan_healthy(fits, rule, tmp_path):
    source = program(f"""
        import device
        device.fill_up({fits})
        model = nn.Linear(256, 256, bias=False)
        model(torch.randn(256, 256)).relu().sub(1).sqrt().mean().backward()
        """)
    (finding,) = run(source, tmp_path, on_device=True).check().report["findings"]
    assert finding["rule"] == rule
    assert ("unknown" in finding["message"]) == (fits == 0)


CAPTURE = """
    import device
    device.count_reads()
    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x
        @staticmethod
        def backward(ctx, g):
            return 2 * ctx.saved_tensors[0] * g
    w = nn.Parameter(torch.randn(20))
    opt = torch.optim.SGD([w], 0.01)
    for _ in range(3):
        opt.zero_grad(); Square.apply(w).sum().backward(); opt.step()
    graph = torch.cuda.CUDAGraph()
    opt.zero_grad()
    graph.capture_begin()
    device.reads.clear()
    {captured}
    print(device.reads.total())
    graph.capture_end()
    graph.replay()
    """


class GraphThatDoesNothing:
    def capture_begin(self): ...
    def capture_end(self): ...
    def replay(self): ...


@pytest.mark.parametrize(
    ("captured", "outcome"),
    [("Square.apply(w).sum().backward(); opt.step()", "unchecked"), ("Square.apply(w)", "healthy")],
)
def test_a_capture_is_left_alone_and_replayed_training_is_not_called_healthy(
    captured, outcome, tmp_path, monkeypatch
):
    monkeypatch.setattr("torch.cuda.CUDAGraph", GraphThatDoesNothing)
    recorded = run(program(CAPTURE.format(captured=captured)), tmp_path, on_device=True)
    assert recorded.stdout == "0\n"
    assert recorded.check(2).report["outcome"] == outcome


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_is_recorded_once_though_it_runs_again_on_the_devices_thread(reentrant, tmp_path):
    source = program(f"""
        from torch.utils.checkpoint import checkpoint
        stem, block = nn.Linear(4, 16), nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
        for _ in range(2):
            checkpoint(block, stem(torch.randn(2, 5, 4)), use_reentrant={reentrant}).exp().mean().backward()
        """)
    on_host, on_device = run(source, tmp_path / "host"), run(source, tmp_path / "device", on_device=True)
    for kind, field in (("scope", "name"), ("node", "op")):
        assert [each[field] for each in on_device.records(kind)] == [
            each[field] for each in on_host.records(kind)
        ]
