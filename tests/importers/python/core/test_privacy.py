"""What is kept out of a trace."""

import random

import pytest

from whygrad._core import events, records
from whygrad._core.privacy import (
    DIGITS,
    DIGITS_OF_INPUT_DATA,
    Secrets,
    reread_environment,
    rounded,
    rounded_stats,
)
from whygrad._core.stats import list_stats
from whygrad._core.syntax import Source


def quoted(text, tmp_path, secrets=None):
    (tmp_path / "job.py").write_text(text, "utf-8")
    source, secrets = Source(str(tmp_path / "job.py")), secrets or Secrets()
    return "\n".join(secrets.quote(source, number + 1) for number in range(len(source.lines)))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('train(token="hunter2")  # note', 'train(token="*******")'),
        ('f("a # b", f"{n:#x}") # key: "hunter2"', 'f("*****", f"{n:#x}")'),
        ("f(x)  # hunter2 # whygrad: ignore[a, b] hunter2", "f(x)  # whygrad: ignore[a, b]"),
        ("é = f(b'abc', 'ü', r'x')", "é = f(b'***', '*', r'*')"),
        ('f("""one\ntwo""", x)', 'f("""***\n***""", x)'),
        ('f(f"Bearer {a:.2f} x")', 'f(f"****************")'),
        ("f(f\"{g('key')}\")", 'f(f"**********")'),
        ('f("ab" "cd")', 'f("*******")'),
        ('f("not closed', 'f("**********'),
        ('x = keys["sk_9fQ27hZx01"]', 'x = keys["*************"]'),
    ],
)
def test_strings_are_blanked_and_columns_stay(text, shown, tmp_path):
    assert quoted(text, tmp_path) == shown


@pytest.mark.parametrize(
    "text",
    ['y = batch["input_ids"]', 'Dense(4, "relu")', 'einsum("bij,bjk->bik", a, b)', 'float(f"{t:.3f}")'],
)
def test_keys_and_the_frameworks_own_words_stay(text, tmp_path):
    assert quoted(text, tmp_path) == text


def test_a_message_loses_secrets_and_data_but_not_its_wording(tmp_path, monkeypatch):
    monkeypatch.setenv("API_KEY", "from-env")
    monkeypatch.setattr("sys.argv", ["job.py", "--token=from-option", "from-argument"])
    secrets = Secrets()
    quoted('f("from-source")\nraise ValueError("loss is nan")', tmp_path, secrets)
    message = (
        "loss is nan: from-env from-option from-argument from-source tensor([[1.25, nan]]) 47.1125 (2, 3)"
    )
    assert secrets.scrub(message) == "loss is nan: *** *** *** *** tensor([...]) 47.1 (2, 3)"


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("key sesame, -pswordfish or swordfish", "key ***, *** or ***"),
        ("no postgres://bob:letmein for letmein", "no *** for ***"),
        ("token Zx81kq is not a model", "token *** is not a model"),
        ("ids [31337, 42424, 51515] [1 2 3 4 5 6 7 8 9]", "ids [...] [...]"),
        ("row {'name': 'A }', 'more': {'ssn': 123}} is bad", "row {...} is bad"),
        ('row {"name": "Ali', "row {...}"),
        ("rows ('Alice', 41) ['a', 'b']", "rows (...) [...]"),
        ("torch.Size([8, 4]) [64, 2048, 50257] (None, 3) [-1, 2] {{node a}}", None),
        ('Tensor("x:0", shape=(2, 3))', None),
    ],
)
def test_a_message_loses_parts_of_secrets_and_printed_data_but_not_shapes(message, shown, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # it quotes the message
    monkeypatch.setenv("DATABASE", "postgres://bob:letmein@db/model?token=Zx81kq")
    monkeypatch.setattr("sys.argv", ["job.py", "db.key=sesame", "-pswordfish"])
    assert Secrets().scrub(message) == (shown or message)


def test_a_value_from_the_environment_is_no_part_of_a_name(monkeypatch):
    monkeypatch.setenv("CUSTOMER", "acme")
    reread_environment()
    assert '"heads.***.weight"' in records.line(events.Variable("heads.acme.weight"))
    assert "heads['***']" in records.line(events.Scope("layer", "heads['acme']"))


@pytest.mark.parametrize("digits", [DIGITS, DIGITS_OF_INPUT_DATA])
def test_rounding_keeps_a_number_on_its_side_of_each_end_of_a_domain(digits):
    draw = random.Random(0)
    near_ends = [end + draw.uniform(-1, 1) * 10 ** draw.uniform(-9, 0) for end in (-1, 0, 1) * 300]
    for number in [*near_ends, -1, 0, 1]:
        for end in (-1, 0, 1):
            assert (rounded(number, digits) > end, rounded(number, digits) < end) == (
                number > end,
                number < end,
            )


@pytest.mark.parametrize("elements", [[4711.0], [4711.0] * 9, [0.0, -4711.0], [1.5, 4711.0, 9.0]])
def test_no_figure_is_a_whole_element(elements):
    assert all(abs(figure) != 4711 for figure in rounded_stats(list_stats(elements), DIGITS))
