"""The program behaves as it does without the recorder."""

import pytest

from forking import program, run

DIGEST = """
import hashlib
state = [*model.state_dict().values(), *(p.grad for p in model.parameters()), torch.get_rng_state()]
print(hashlib.sha256(b"".join(each.numpy().tobytes() for each in state)).hexdigest())
"""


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


@pytest.mark.parametrize(
    "block",
    [
        "w.sum().backward()",
        "torch.optim.SGD([w], lr=0.1)",
        "for _ in range(900): torch.empty(1)",
        "with torch.device('cpu'): w.sum().backward()",
        "torch.set_default_device('cpu'); w.sum().backward()",
        "torch.set_default_device('cpu'); w.sum().backward(); torch.set_default_device(None)",
    ],
)
def test_the_default_device_is_as_without_the_recorder(block, tmp_path):
    source = program(f"""
        w = torch.ones(2, requires_grad=True)
        def show():
            modes = torch.overrides._get_current_function_mode_stack()
            print(torch.ones(1).device, [str(mode.device) for mode in modes if hasattr(mode, "device")])
        for default in (None, "cpu", None):
            for step in range(16):  # from a full recording into watched steps
                try:
                    torch.set_default_device(default)
                    with torch.device("meta"):
                        {block}
                        show()
                except AssertionError:  # PyTorch refuses some of these orders
                    raise SystemExit
                show()
                w.sum().backward()
        """)
    recorded, plain = run(source, tmp_path), run(source, tmp_path / "plain", recorded=False)
    assert plain.stdout or "set_default_device" in block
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
