"""Between the backward pass and the step: other spellings of each fault, and healthy practices like them."""

import textwrap

import pytest

from forking import program, run
from harness.cases import Case
from harness.command import ROOT, whygrad

SET_UP = """
    net, other = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1)), nn.Linear(4, 4)
    scaler = torch.amp.GradScaler("cpu", init_scale=1024.0)
    def sgd(model):
        return torch.optim.SGD(model.parameters(), lr=0.05)
    def loss(through=nn.Identity()):
        x = torch.randn(16, 4)
        return F.mse_loss(net(through(x)), x.sum(1, keepdim=True))
    opt = sgd(net)
    """

LOOPS = {
    "cleared through .data": """
        for p in net.parameters():
            if p.grad is not None:
                p.grad.data.zero_()  # expect: discarded-gradient
        loss().backward()
        if step % 2: opt.step()
        """,
    "cleared after logging and clipping": """
        loss().backward()
        print(sum(p.grad.norm().item() for p in net.parameters()))
        nn.utils.clip_grad_norm_(net.parameters(), 1.0)
        if step % 2: opt.step()
        net.zero_grad(set_to_none=False)  # expect: discarded-gradient
        """,
    "cleared between two losses": """
        loss().backward()
        opt.zero_grad()  # expect: discarded-gradient
        loss().backward(); opt.step(); opt.zero_grad()
        """,
    "an attack": """
        noise = torch.zeros(16, 4, requires_grad=True)
        loss(lambda x: x + noise).backward()
        opt.zero_grad()
        loss(lambda x: x + 0.1 * noise.grad.sign()).backward(); opt.step()
        """,
    "a closure that runs many times": """
        opt = opt if step else torch.optim.LBFGS(net.parameters(), lr=0.01, max_iter=3)
        def closure():
            opt.zero_grad(); result = loss(); result.backward()
            return result
        opt.step(closure)
        """,
    "a closure that is called once more for the log": """
        opt = opt if step else torch.optim.LBFGS(net.parameters(), lr=0.01, max_iter=3)
        def closure():
            opt.zero_grad(); result = loss(); result.backward()
            return result
        opt.step(closure); closure()
        """,
    "a generator that stays frozen": """
        second = second if step else sgd(other)
        opt.zero_grad(); loss().backward(); opt.step()
        other.requires_grad_(False)  # expect: not-watched
        (loss(other) + loss()).backward(); second.step()
        """,
    "a critic that is cleared only after its step": """
        second = second if step else sgd(other)
        loss().backward()
        opt.step()  # expect: stale-gradient
        opt.zero_grad()
        loss(other).backward(); second.step(); second.zero_grad()
        """,
    "a generator whose gradient is cleared": """
        second = second if step else sgd(other)
        opt.zero_grad(); loss().backward(); opt.step()
        loss(other).backward(); second.zero_grad()
        second.step()  # expect: never-updated
        """,
    "cleared before the step, later in the run": """
        opt.zero_grad(); loss().backward()
        if step > 2: opt.zero_grad()
        opt.step()  # expect: never-updated
        """,
    "a plain tensor that the optimizer lacks": """
        gain = gain if step else torch.ones(4, requires_grad=True)  # expect: never-updated
        opt.zero_grad(); loss(lambda x: x * gain).backward(); opt.step()
        """,
    "data that requires a gradient": """
        data = data if step else torch.randn(16, 4, requires_grad=True)
        opt.zero_grad(); loss(lambda x: x + data).backward(); net(data).mean().backward(); opt.step()
        """,
    "a layer that is replaced by a copy, and reloaded at the end": """
        if step == 0: net[0].weight = nn.Parameter(net[0].weight.data * 0.5)  # expect: never-updated
        opt.zero_grad(); loss().backward(); opt.step()
        if step == 5: net.load_state_dict({name: each + 1 for name, each in net.state_dict().items()})
        """,
    "no backward pass": """
        opt.zero_grad(); loss().backward
        opt.step()  # expect: never-updated
        """,
    "clamped by hand while scaled": """
        opt.zero_grad(); scaler.scale(loss()).backward()
        for p in net.parameters():
            p.grad.data.clamp_(-1, 1)  # expect: loss-scale-mismatch
        scaler.step(opt); scaler.update()
        """,
    "clipped before a fused step": """
        opt = opt if step else torch.optim.Adam(net.parameters(), fused=True)
        opt.zero_grad(); scaler.scale(loss()).backward()
        nn.utils.clip_grad_value_(net.parameters(), 1.0)  # expect: loss-scale-mismatch
        scaler.step(opt); scaler.update()
        """,
    "divided by a count while scaled": """
        opt.zero_grad(); scaler.scale(loss()).sum().backward()
        for p in net.parameters(): p.grad /= 16 + step
        scaler.step(opt); scaler.update()
        """,
    "a second loss that is not scaled": """
        opt.zero_grad(); scaler.scale(loss()).backward(); loss().backward()
        scaler.step(opt)  # expect: loss-scale-mismatch
        scaler.update()
        """,
    "stepped without the scaler": """
        opt.zero_grad(); scaler.scale(loss()).backward()
        opt.step()  # expect: loss-scale-mismatch
        """,
    "an overflow that is stepped without the scaler": """
        scaler = scaler if step else torch.amp.GradScaler("cpu", init_scale=2.0**24)
        with torch.autocast("cpu", torch.float16): half = loss()
        opt.zero_grad(); scaler.scale(half).backward()
        opt.step()  # expect: loss-scale-mismatch
        """,
    "scaled by hand and never divided": """
        with torch.autocast("cpu", torch.float16): half = loss()
        opt.zero_grad(); (half * 256).backward()
        opt.step()  # expect: loss-scale-mismatch
        """,
    "unscaled too early": """
        opt.zero_grad(); scaler.scale(loss()).backward()
        scaler.unscale_(opt)  # expect: loss-scale-mismatch
        scaler.scale(loss()).backward(); scaler.step(opt); scaler.update()
        """,
    "scaled twice": """
        opt.zero_grad()
        scaler.scale(scaler.scale(loss()) / 2).backward()  # expect: loss-scale-mismatch
        scaler.step(opt); scaler.update()
        """,
    "unscaled twice": """
        opt.zero_grad(); scaler.scale(loss()).backward()
        for p in net.parameters(): p.grad /= scaler.get_scale()
        scaler.step(opt)  # expect: loss-scale-mismatch
        scaler.update()
        """,
}


def assert_as_labelled(source, folder, **options):
    case = Case("", source)
    assert run(case.program(), folder, **options).check().alarms() == case.labels("expect")


@pytest.mark.parametrize("body", LOOPS.values(), ids=LOOPS)
def test_loop(body, tmp_path):
    assert_as_labelled(program(SET_UP + "for step in range(6):" + body), tmp_path)


def test_a_stale_gradient_is_found_although_its_mean_is_zero(tmp_path):
    source = program("""
        w = torch.zeros(4, 3, requires_grad=True)
        for x in torch.randn(3, 16, 4):
            F.cross_entropy(x @ w, x[:, :3].argmax(1)).backward()
            w.data -= 0.1 * w.grad  # expect: stale-gradient
        """)
    assert_as_labelled(source, tmp_path)


def test_the_rows_of_a_jacobian_add_up(tmp_path):
    source = program("""
        x, rows = torch.randn(3, requires_grad=True), []
        for y in x.sin() * x.sum():
            y.backward(retain_graph=True)
            rows.append(x.grad.clone())  # expect: stale-gradient
        """)
    assert_as_labelled(source, tmp_path)


def test_a_step_before_its_backward_pass_is_told_from_a_clearing(tmp_path):
    source = program(SET_UP + "for _ in range(3): l = loss(); opt.zero_grad(); opt.step(); l.backward()")
    (finding,) = run(source, tmp_path).check().report["findings"]
    assert finding["help"] == "call `backward()` first, and then `step()`"


def test_a_watched_step_that_scales_and_accumulates_reads_once_for_each_pass(tmp_path):
    loop = """
        device.reads.clear()
        for _ in range(2):
            opt.zero_grad(); scaler.scale(loss()).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1.0); scaler.step(opt); scaler.update()
        print(device.reads.total())
        """
    source = program(SET_UP + "import device; device.count_reads()\n    for step in range(24):" + loop)
    outcome = run(source, tmp_path, on_device=True, steps=3)
    reads = list(map(int, outcome.stdout.split()))
    assert max(reads) <= 10
    assert sorted(reads[3:])[len(reads[3:]) // 2] == 2
    assert {rule for rule, _ in outcome.check().alarms()} == {"discarded-gradient", "loss-scale-mismatch"}


@pytest.mark.parametrize(
    ("rule", "body"),
    [
        ("stale-gradient", "loss().backward(); late.step()"),
        ("discarded-gradient", "loss().backward(); late.zero_grad(); loss().backward(); late.step()"),
    ],
)
def test_a_fault_under_a_late_optimizer_is_dated_by_the_run(rule, body, tmp_path):
    loops = f"""
    for step in range(20):
        opt.zero_grad(); loss().backward(); opt.step()
    late = torch.optim.Adam(net.parameters()); late.zero_grad()
    for step in range(6):
        {body}
    """
    outcome = run(program(SET_UP + loops), tmp_path)
    (finding,) = outcome.check().report["findings"]
    waypoint = "earlier gradient" if rule == "stale-gradient" else "gradients cleared"
    assert f">{waypoint}</text>" in whygrad("check", "--format", "svg", *outcome.traces).stdout
    assert (finding["rule"], finding["first_step"]) == (rule, 21 if rule == "stale-gradient" else 20)


def test_the_history_is_of_the_accumulated_gradient_in_full_and_watched_steps_alike(tmp_path):
    loop = """
    for step in range(8):
        opt.zero_grad()
        for _ in range(3):
            loss().backward()
        print(net[0].weight.grad.norm().item())
        opt.step()
    """
    runs = [run(program(SET_UP + loop), tmp_path / str(steps), steps=steps) for steps in (2, 8)]
    histories = [[norm for span in each.records("history") for norm in span["norms"]] for each in runs]
    assert histories[0] == [pytest.approx(norm, rel=0.02) for norm in histories[1]]
    last_passes = runs[1].records("gradient_totals")[1::2]
    printed = list(map(float, runs[1].stdout.split()))
    assert [each["norms"][0] for each in last_passes] == pytest.approx(printed, rel=0.02)


RANKS = """
    def train(rank):
        torch.distributed.init_process_group("gloo", init_method=f"file://{{store}}", rank=rank, world_size=2)
        net = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 1))
        torch.manual_seed(rank)
    {body}
    import os; store = os.path.abspath("store"); os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.multiprocessing.start_processes(train, nprocs=2, start_method="fork")
    """

JOBS = {
    "unfrozen after wrapping": """
        net[0].requires_grad_(False)
        model, opt = nn.parallel.DistributedDataParallel(net), torch.optim.SGD(net.parameters(), lr=0.01)
        net[0].requires_grad_(True)
        for x in torch.randn(3, 4):
            opt.zero_grad(); model(x).square().backward()
            opt.step()  # expect: unsynced-gradient
        """,
    "always under no_sync": """
        model, opt = nn.parallel.DistributedDataParallel(net), torch.optim.SGD(net.parameters(), lr=0.01)
        for x in torch.randn(3, 4):
            with model.no_sync(): opt.zero_grad(); model(x).square().backward()
            opt.step()  # expect: unsynced-gradient
        """,
    "uneven inputs": """
        model, opt = nn.parallel.DistributedDataParallel(net), torch.optim.SGD(net.parameters(), lr=0.01)
        for epoch in range(3):
            with model.join():
                for x in torch.randn(2 + rank, 4):
                    opt.zero_grad(); model(x).square().backward(); opt.step()
        """,
}


@pytest.mark.parametrize("body", JOBS.values(), ids=JOBS)
def test_ranks(body, tmp_path):
    assert_as_labelled(program(RANKS).format(body=textwrap.indent(textwrap.dedent(body), "    ")), tmp_path)


SAMPLES = {
    "cleared_micro_batches": ("discarded-gradient", 9, ["gradients cleared", "optimizer step"]),
    "clipped_while_scaled": ("loss-scale-mismatch", 14, ["clipping", "unscaling", "optimizer step"]),
    "bypassed_wrapper": ("unsynced-gradient", 15, ["rank 0", "rank 1", "optimizer step"]),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_sample(name, tmp_path):
    rule, line, waypoints = SAMPLES[name]
    broken, fixed = (
        run((ROOT / "samples" / "pytorch" / f"{stem}.py").read_text("utf-8"), tmp_path / stem)
        for stem in (name, f"{name}_fixed")
    )
    assert broken.check().alarms() == {(rule, line)}
    assert fixed.check().alarms() == set()
    picture = whygrad("check", "--format", "svg", *broken.traces).stdout
    places = [picture.index(f">{waypoint}</text>") for waypoint in waypoints]
    assert places == sorted(places)
