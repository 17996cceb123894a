"""Runs that outlast the full recording."""

import sys

import pytest

from forking import program, run
from harness.command import ROOT

LOOP = """
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 1))
    opt = torch.optim.SGD(model.parameters(), lr=1e-3)
    x = torch.randn(8, 4)
    for step in range({steps}):
        out = model(x)
        {middle}
        loss = out.pow(2).mean()
        opt.zero_grad()
        loss.backward()
        opt.step()
    print(step)
    """
MIDDLE = 7  # its line


def train(folder, count, middle="", **settings):
    return run(program(LOOP.format(steps=count, middle=middle)), folder, **settings)


def test_a_nan_at_step_5000_is_found_at_its_line_in_a_small_trace(tmp_path):
    outcome = train(tmp_path, 5100, "out = (out.abs() * (step != 5000)).sqrt()")
    result = outcome.check()
    assert result.alarms() == {("non-finite-gradient", MIDDLE)}
    assert result.report["findings"][0]["first_step"] == 5000
    assert len(outcome.records("optimizer_step")) < 200
    assert outcome.traces[0].stat().st_size < 100_000


def test_a_rebuilt_step_keeps_the_order_of_its_ops_and_the_steps_before_the_nan(tmp_path):
    outcome = train(tmp_path, 51, "out = (out.exp() * (step != 50)).sqrt()")
    query, nodes = outcome.records("query")[-1], outcome.records("node")
    assert [nodes[step["node"]]["op"] for step in query["steps"]][:3] == ["mean", "pow", "sqrt"]
    forward = [nodes[number]["op"] for number in sorted(step["node"] for step in query["steps"])]
    assert forward[:5] == ["t", "addmm", "tanh", "t", "addmm"]
    assert {"record": "amend_value", "id": query["targets"][0], "name": "loss"} in outcome.records(
        "amend_value"
    )


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("op", ["log", "sqrt"])  # born in the forward pass, and in the backward pass
@pytest.mark.parametrize("step", [55, 56, 59])  # one is due to be kept, and one is the last
def test_a_late_nan_is_found_at_its_line_and_step(step, op, on_device, tmp_path):
    result = train(tmp_path, 60, f"out = (out.abs() * (step != {step})).{op}()", on_device=on_device).check()
    assert result.alarms() == {("non-finite-gradient", MIDDLE)}
    assert result.report["findings"][0]["first_step"] == step


@pytest.mark.parametrize("on_device", [False, True])
def test_a_gradient_that_dies_late_is_explained(on_device, tmp_path):
    outcome = train(tmp_path, 200, "out = F.relu(out + (9 if step < 100 else -9)) - 20", on_device=on_device)
    assert outcome.check().alarms() == {("zero-gradient", MIDDLE)}


def test_a_gradient_that_comes_back_is_no_finding(tmp_path):
    assert train(tmp_path, 304, "out = out * (step % 50 != 49 and step != 302)").check().alarms() == set()


def test_grad_mode_left_off_late_is_found_where_it_was_turned_off(tmp_path):
    source = LOOP.format(steps=60, middle="if step == 50: torch.set_grad_enabled(False)")
    assert run(program(source), tmp_path).check().alarms() == {("outside-tape", MIDDLE)}


def test_steps_chooses_the_full_recording(tmp_path):
    queries = train(tmp_path, 8, steps=5).records("query")
    assert [query["step"] for query in queries if query["targets"]] == [0, 1, 2, 3, 4]


def test_late_steps_show_a_cut_that_watching_cannot(tmp_path):
    middle = "if step >= 400: out = out + model[0].weight.norm().item()"
    outcome = train(tmp_path, 410, middle, steps=2, late_steps=range(398, 403))
    assert outcome.records("coverage")[-1] == {
        "record": "coverage",
        "steps": 410,
        "full": [[0, 1], [398, 402]],
    }
    assert any(node["op"] == "item" for node in outcome.records("node"))


def test_a_stop_file_ends_the_program_at_its_next_step(tmp_path):
    middle = "print(step); step == 40 and open('stop', 'w').close()"
    outcome = train(tmp_path, 10**9, middle, stop_file=str(tmp_path / "stop"))
    assert outcome.stdout.split()[-1] == "40"
    assert outcome.check().report["outcome"] == "healthy"


@pytest.mark.parametrize(("before", "inside", "outcome"), [(0, 300, "unchecked"), (300, 0, "healthy")])
def test_a_step_that_a_cap_cuts_off_is_unchecked_unless_another_shows_it(
    before, inside, outcome, tmp_path, monkeypatch
):
    monkeypatch.setattr("whygrad._core.schedule._MAX_NODES", 200)
    middle = f"for _ in range({inside} + {before} * (step == 0)): out = out * 1"
    assert train(tmp_path, 5, middle).check(2).report["outcome"] == outcome


IDLE = """
    model, w, x = nn.Linear(8, 8), torch.ones(8, requires_grad=True), torch.randn(8)
    start = x if {plain} else x * w
    with torch.set_grad_enabled({grad}):
        for count in range(5000):
            start = {op}
            count == 4999 and print(len(torch.overrides._get_current_function_mode_stack()))
    (model(x).detach() * model.bias * start).sum().backward()
    """


@pytest.mark.parametrize(
    ("plain", "grad", "op"),
    [
        (True, True, "start.tanh() + 1"),
        (True, False, "start.tanh() + 1"),
        (True, False, "model(start).tanh()"),
    ],
)
def test_a_long_loop_without_gradients_runs_unrecorded_and_what_follows_does_not(plain, grad, op, tmp_path):
    outcome = run(program(IDLE.format(plain=plain, grad=grad, op=op)), tmp_path)
    assert outcome.stdout == "0\n"
    assert len(outcome.records("node")) < 1000
    assert any(node["op"] == "detach" for node in outcome.records("node"))


@pytest.mark.skipif(not hasattr(sys, "monitoring"), reason="no lines are reported before Python 3.12")
@pytest.mark.parametrize("ops", [620, 2000])  # while the loop is being learnt, and once it is skipped
@pytest.mark.parametrize("call", ["count()", "on_a_thread()", "Counter()()"])
def test_plain_python_near_a_data_loop_is_not_followed_line_by_line(call, ops, tmp_path):
    source = program(f"""
        import sys, threading
        reports, register = [], sys.monitoring.register_callback
        def counted(callback):
            return callback and (lambda code, *at: reports.append(code.co_name) or callback(code, *at))
        sys.monitoring.register_callback = lambda tool, event, call: register(tool, event, counted(call))
        def count():
            for k in range(5000):
                k += 1
        def on_a_thread():
            thread = threading.Thread(target=count)
            thread.start(); thread.join()
        class Counter(nn.Module):
            def forward(self):
                count()
        for k in range({ops}):
            torch.ones(2)
            k < {ops} - 1 or (torch.ones(2), {call})
        print(bool(reports), reports.count("count") < 20)
        """)
    assert run(source, tmp_path).stdout == "True True\n"


@pytest.mark.parametrize("passes", [5, 5000])
def test_a_path_through_a_loop_is_kept_even_if_it_ran_unrecorded(passes, tmp_path):
    source = program(f"""
        w, b = torch.ones(8, requires_grad=True), torch.ones(8, requires_grad=True)
        h = w * 2
        with torch.no_grad():
            for _ in range({passes}):
                h = h.tanh() + 1
        torch.autograd.grad((h * b).sum(), [w, b])
        """)
    assert run(source, tmp_path).check().alarms() == {("outside-tape", 6)}


def test_stop_after_ends_a_program_that_trains_in_a_thread(tmp_path):
    source = """
        import queue, threading
        w, batches = torch.ones(3, requires_grad=True), queue.Queue(1)
        def learn():
            while True:
                (w * batches.get()).sum().backward()
        threading.Thread(target=learn).start()
        try:
            while True:
                batches.put(torch.ones(3))
        except KeyboardInterrupt:
            print("ended")
        """
    assert run(program(source), tmp_path, stop_after=3).stdout == "ended\n"


def test_stop_after_ends_the_program(tmp_path):
    outcome = train(tmp_path, 10**9, "print(step)", stop_after=3)
    assert outcome.stdout.split() == ["0", "1", "2"]
    assert outcome.records("end")


def test_a_killed_run_opens_and_says_that_it_was_cut_short(tmp_path):
    outcome = train(tmp_path, 10, "if step == 2: import os; os.kill(os.getpid(), 9)")
    report = outcome.check(2).report
    assert len(report["queries"]) == 2
    assert report["inputs"][0]["truncated"]


def test_a_long_evaluation_before_training_stays_small(tmp_path):
    source = program("""
        model = nn.Sequential(*(nn.Linear(4, 4) for _ in range(20)))
        with torch.no_grad():
            for _ in range(100):
                model(torch.ones(4))
        model(torch.ones(4)).sum().backward()
        """)
    assert sum(node["op"] == "linear" for node in run(source, tmp_path).records("node")) < 200


@pytest.mark.parametrize("step", [2, 30])
def test_a_variable_that_is_nan_before_the_step_is_named_as_the_cause(step, tmp_path):
    source = program(f"""
        w = nn.Parameter(torch.ones(3))
        opt = torch.optim.SGD([w], lr=0.1)
        for step in range(40):
            opt.param_groups[0]["lr"] = torch.nan if step == {step} else 0.1
            opt.zero_grad()
            (w * torch.randn(3)).square().mean().backward()
            opt.step()
        """)
    (finding,) = run(source, tmp_path).check().report["findings"]
    assert "`w` already holds NaN when the step begins" in finding["message"]


def test_an_optimizer_whose_turn_has_not_come_is_only_suspected_when_the_run_is_stopped(tmp_path):
    source = program("""
        generator, critic = nn.Linear(2, 2), nn.Linear(2, 1)
        generating, judging = (torch.optim.SGD(each.parameters(), lr=0.01) for each in (generator, critic))
        for step in range(1, 20):
            for optimizer in (judging, generating) if step % 5 == 0 else (judging,):
                optimizer.zero_grad()
                critic(generator(torch.randn(4, 2))).square().mean().backward()
                optimizer.step()
        """)
    result = run(source, tmp_path, stop_after=3).check()
    (note,) = [each for each in result.report["findings"] if each["rule"] == "never-updated"]
    assert (result.status, note["severity"]) == (0, "note")
    assert "33 steps" in note["help"]


def test_the_sample_of_a_real_model_is_cut_off_where_the_manual_says(tmp_path):
    source = (ROOT / "samples" / "pytorch" / "detached_bert.py").read_text("utf-8")
    (finding,) = run(source, tmp_path, stop_after=80).check().report["findings"]
    assert (finding["rule"], finding["location"]["line"], finding["first_step"]) == ("stop-gradient", 19, 70)
