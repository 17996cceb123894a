"""`torch.func`: `grad` is recorded, and a report says where another transform hides ops."""

import pytest

from forking import program, run

FIT = """
    from torch.func import grad, grad_and_value, vmap
    def loss(params, x):
        return {}
    params, x = dict(w=torch.ones(3), b=torch.tensor(0.5)), torch.randn(4, 3)
    {}
    """
LOSS = 4  # its line
ASKING = [
    "grad(loss)(params, x[0])",
    "grad_and_value(loss)(params, x[0])",
    "vmap(grad(loss), (None, 0))(params, x)",
    "grad(lambda params: (loss(params, x[0]), x), has_aux=True)(params)",
]


@pytest.mark.parametrize("asking", ASKING)
@pytest.mark.parametrize(
    ("loss", "rule"),
    [
        ("(x @ params['w'] + params['b']).square()", None),
        ("(x @ params['w'] + params['b'].detach()).square()", "stop-gradient"),
        ("(x @ params['w'] + params['b']).detach()", "stop-gradient"),
        ("x @ params['w'] + params['b'].round()", "zero-gradient"),
        ("x @ params['w'] + (params['b'] - 0.5).sqrt()", "non-finite-gradient"),
    ],
)
def test_a_fault_under_grad_is_found_at_its_line(loss, rule, asking, tmp_path):
    result = run(program(FIT.format(loss, asking)), tmp_path).check()
    assert result.alarms() == ({(rule, LOSS)} if rule else set())
    assert [source["name"] for source in result.report["queries"][0]["sources"]] == [
        "params['w']",
        "params['b']",
    ]
    assert not result.report["inputs"][0]["notices"]


def test_a_late_nan_under_grad_is_found(tmp_path):
    loop = "for step in range(60): grad(loss)(params, x[0].abs() * (step != 50))"
    outcome = run(program(FIT.format("(x @ params['w'] * params['b']).sqrt()", loop)), tmp_path)
    result = outcome.check()
    assert result.alarms() == {("non-finite-gradient", LOSS)}
    assert result.report["findings"][0]["first_step"] == 50
    assert result.report["queries"][-1]["sources"][0]["name"] == "params['w']"


def test_transforms_inside_one_another_and_under_backward_are_healthy_and_unchanged(tmp_path):
    source = program("""
        from torch.func import functional_call, grad, hessian, vmap
        class Cube(torch.autograd.Function):
            generate_vmap_rule = True
            forward = staticmethod(lambda x: x**3)
            setup_context = staticmethod(lambda ctx, inputs, output: ctx.save_for_backward(*inputs))
            backward = staticmethod(lambda ctx, incoming: 3 * incoming * ctx.saved_tensors[0] ** 2)
        net = nn.Sequential(nn.Linear(1, 4), nn.Tanh(), nn.Linear(4, 1))
        field = lambda t: Cube.apply(net(t[None])[0])
        loss = lambda params, ts: vmap(lambda t: functional_call(net, params, t[None]))(ts).square().sum()
        for step in range(4):
            ts = torch.randn(5)
            slopes, bends = vmap(grad(field))(ts), vmap(grad(grad(field)))(ts)
            inner = grad(loss)(dict(net.named_parameters()), ts)
            (slopes + bends + inner["0.weight"].sum()).square().mean().backward()
            print(bends.tolist(), hessian(torch.sin)(ts[0]).item())
        """)
    recorded, plain = run(source, tmp_path, steps=2), run(source, tmp_path / "plain", recorded=False)
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)
    assert len(plain.stdout.splitlines()) == 4
    assert recorded.check().alarms() == set()


def test_a_compiled_grad_stays_one_graph(tmp_path):
    source = program("""
        slope = torch.compile(torch.func.grad(torch.sin), backend="eager", fullgraph=True)
        print([round(slope(torch.zeros(())).item()) for _ in range(4)])
        """)
    assert run(source, tmp_path, steps=2).stdout == "[1, 1, 1, 1]\n"


def test_a_tensor_in_a_parameters_place_does_not_become_a_variable(tmp_path):
    source = program("""
        net, code = nn.Linear(2, 1, bias=False), nn.Parameter(torch.ones(1, 2))
        opt = torch.optim.SGD([code], lr=0.1)
        torch.func.functional_call(net, {"weight": 2 * code}, torch.ones(2)).backward()
        opt.step()
        """)
    outcome = run(source, tmp_path)
    assert len(outcome.records("variable")) == 2
    assert outcome.check().alarms() == set()


@pytest.mark.parametrize("transform", ["torch.func.jacrev(f)", "torch.vmap(f)", "torch.func.jacfwd(f)"])
def test_a_report_says_where_torch_func_hides_ops(transform, tmp_path):
    source = program(f"""
        w = torch.ones(2, requires_grad=True)
        f = lambda x: (w * x).sum()
        {transform}(torch.ones(2, 2)).sum().backward()
        """)
    (notice,) = run(source, tmp_path).check().report["inputs"][0]["notices"]
    assert "`torch.func`" in notice["message"]
    assert notice["location"]["file"] == "model.py"
