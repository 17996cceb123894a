"""What the trace says about the program, apart from any rule."""

import pytest

from forking import program, run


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


def test_a_source_beside_an_edge_of_the_graph_gets_its_own_gradient(tmp_path):
    source = program("""
        w = torch.ones((), requires_grad=True)
        hidden = 2 * w
        torch.autograd.grad(3 * hidden, [torch.autograd.graph.get_gradient_edge(hidden), w])
        """)
    (query,) = run(source, tmp_path).records("query")
    assert [each["gradient"][-1] for each in query["sources"]] == [6]


@pytest.mark.parametrize(
    ("hook", "rule"),
    [
        ("lambda incoming: 0 * incoming", "zero-gradient"),
        ("lambda incoming: incoming / (incoming - incoming)", "non-finite-gradient"),
        ("torch.neg", None),
        ("[].append", None),
    ],
)
def test_what_a_hook_does_to_a_gradient_is_found_at_the_hook(hook, rule, tmp_path):
    source = program(f"""
        w = torch.ones(2, requires_grad=True)
        hidden = w.exp()
        hidden.register_hook({hook})
        hidden.square().sum().backward()
        """)
    assert run(source, tmp_path).check().alarms() == ({(rule, 4)} if rule else set())
