"""Traces get attached to public bug reports, so data and secrets stay out. See docs/privacy.md."""

from __future__ import annotations

import ast
import functools
import itertools
import math
import os
import re
import socket
import sys
from collections.abc import Iterator

from .stats import Estimate, Stats
from .syntax import Source, position_of

DIGITS = 3  # of a figure that is an element of a tensor
DIGITS_OF_INPUT_DATA = 1  # of every figure of a tensor that owes nothing to a variable
_DIGITS_OF_AGGREGATE = 7
_SHORTEST_SECRET = 4
_HIDDEN = "***"
_MAX_RANK, _MAX_ELEMENTS = 8, 2**40  # of a list of integers that may be a shape

# These choose a framework's behaviour, so a reader of the line needs them.
_FRAMEWORK_WORDS = frozenset(
    """none mean sum batchmean auto zero zeros ones same valid causal constant reflect nearest bilinear linear
    relu relu6 leaky_relu elu selu gelu silu swish sigmoid tanh softmax log_softmax softplus floor trunc fro
    adam adamw sgd rmsprop mse mae accuracy binary_crossentropy categorical_crossentropy
    sparse_categorical_crossentropy cpu cuda mps float16 bfloat16 float32 float64 int32 int64 bool
    true false inf -inf nan train eval loss weight bias""".split()  # noqa: SIM905
)
_EINSUM = re.compile(r"[a-zA-Z.]{1,6}( ?, ?[a-zA-Z.]{1,6})* ?-> ?[a-zA-Z.]{0,6}")
_QUOTES = re.compile(r"""[a-zA-Z]{0,2}('''|\"\"\"|'|")""")
_PRINTED_ARRAY = re.compile(
    r"\[[\s\[]*[-+]?(\d+\.\d*|nan|inf)[-+\s\w.,\[\]]*\]|(?<=tensor\()[-+\s\d.,e\[\]]+(?=[,)])"
)
_DECIMAL = re.compile(r"(?<![\w.])\d+\.\d+(e[-+]?\d+)?(?![\w.])")
_STRING = r"""b?(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
_LITERAL = rf"(?:{_STRING}|-?\d+(?:\.\d*)?(?:e[-+]?\d+)?|None|True|False|nan|\.\.\.)"
_PRINTED_LIST = re.compile(rf"[\[(]\s*{_LITERAL}(?:(?:,\s*|\s+){_LITERAL})+\s*[\])]")
_PRINTED_DICT = re.compile(rf"\{{\s*{_LITERAL}\s*:")
_BRACE = re.compile(rf"{_STRING}|[{{}}]")
_PIECE = re.compile(r"""[^\s:/@=,;&?'"\[\]{}()]+""")  # of a URL, a path, a list or a setting
_ORDINARY = re.compile(r"[A-Z]?[a-z]+|\d{1,5}")  # such a piece is as likely a message's own word or size
_PASSWORD = re.compile(r"://[^:/@\s]*:(\S+)@")
_NAME_PART = re.compile(r"""[^./\[\]'"]+""")
_COMMENT = re.compile(r"\s*#(?![\w,.]*\}).*")  # but not the format in `{n:#x}`
_DIRECTIVE = re.compile(r"#\s*whygrad\s*:\s*ignore(\s*\[[^\]]*\]?)?")


def rounded(number: float, digits: int = DIGITS) -> float:
    """Keeps a number on its side of 1 and -1, where the domains of ops end. An overflow is clamped."""
    if math.isnan(number):
        return 0
    near = max(-sys.float_info.max, min(float(f"{number:.{digits}g}"), sys.float_info.max))
    if abs(near) != 1 or abs(number) == 1:
        return near
    return math.copysign(1 - 10.0**-digits if abs(number) < 1 else 1 + 10.0 ** -max(digits - 1, 1), number)


def rounded_stats(stats: Stats | Estimate, digits: int) -> list[float]:
    """The extremes are elements. So are the mean of a constant tensor, and the norm of a single number."""
    low, high = abs(stats.min), abs(stats.max)

    def aggregate(figure: float) -> float:
        size = abs(figure)
        is_element = digits < DIGITS or min(abs(size - low), abs(size - high)) <= 1e-5 * size
        return rounded(figure, digits if is_element else _DIGITS_OF_AGGREGATE)

    extremes = rounded(stats.min, digits), rounded(stats.max, digits)
    return [*stats[:4], *extremes, aggregate(stats.mean), aggregate(stats.norm), *stats[8:]]


class Secrets:
    """Blanks the strings in quoted source lines, and keeps them and other secrets out of messages."""

    def __init__(self) -> None:
        self._literals: set[str] = set()

    def quote(self, source: Source, number: int) -> str:
        """The line without its comment, and with every column where it was."""
        text = source.line(number)
        if not source.tree.body:  # it does not parse, so any quote may open a string
            return _without_comment(re.sub(r"""(?<=['"]).*""", lambda rest: "*" * len(rest[0]), text))
        for literal in _private_strings(source).get(number, []):
            first, start, last, end = position_of(literal)
            left = source.column(number, start) - 1 if number == first else 0
            right = source.column(number, end) - 1 if number == last else len(text)
            text = text[:left] + _blanked(text[left:right], number == first, number == last) + text[right:]
            if not isinstance(source.statement_of(literal), ast.Raise | ast.Assert):  # those word a message
                self._literals.update(_texts_in(literal))
        return _without_comment(text)

    def scrub(self, message: str) -> str:
        """For the message of an exception, which may quote anything."""
        message = _without_secrets(_without_dicts(message), self._known())
        message = _PRINTED_LIST.sub(_shape_or_nothing, _PRINTED_ARRAY.sub("[...]", message))
        return _DECIMAL.sub(lambda number: f"{float(number[0]):.{DIGITS}g}", message)

    def _known(self) -> set[str]:
        given = {*os.environ.values(), *(each for word in sys.argv[1:] for each in _values_in(word))}
        parts = {part for value in given for part in _parts_of(value)}
        return set(filter(_may_be_secret, {*given, *parts, *self._literals, socket.gethostname()}))


def private_name(name: str) -> str:
    """A program may key its layers by a value from the environment, which then turns up in their paths."""
    hidden = _environment_values()
    if hidden.isdisjoint(_NAME_PART.findall(name)):
        return name
    return _NAME_PART.sub(lambda part: _HIDDEN if part[0] in hidden else part[0], name)


def reread_environment() -> None:
    """Reading it for each name would cost more than recording an op."""
    _environment_values.cache_clear()


def is_key(text: str) -> bool:
    """Whether a dict's key reads as a name, such as `labels` or `encoder.0.weight`, rather than as data."""
    return bool(
        re.fullmatch(r"([A-Za-z_]{1,24}\d{0,2}|\d{1,3})([./_ -]([A-Za-z]{1,16}\d{0,2}|\d{1,3})){0,12}", text)
    )


@functools.cache
def _environment_values() -> frozenset[str]:
    values = filter(_may_be_secret, os.environ.copy().values())
    return frozenset(each for each in values if not re.fullmatch(r"\d{1,5}", each))  # a layer's index


def _may_be_secret(text: str) -> bool:
    return len(text) >= _SHORTEST_SECRET and not _is_public(text)


def _values_in(argument: str) -> Iterator[str]:
    """Of `VALUE`, `--key=VALUE`, `key=VALUE` and `-kVALUE`."""
    yield argument.partition("=")[2]
    if not argument.startswith("-"):
        yield argument
    elif not argument.startswith("--"):
        yield from (argument, argument[2:])


def _parts_of(value: str) -> Iterator[str]:
    """What a program may cut out of it. An ordinary word counts only together with a neighbour."""
    pieces = list(_PIECE.finditer(value))
    yield from (piece[0] for piece in pieces if not _ORDINARY.fullmatch(piece[0]))
    pairs = (value[left.start() : right.end()] for left, right in itertools.pairwise(pieces))
    yield from (pair for pair in pairs if " " not in pair)
    yield from _PASSWORD.findall(value)


def _without_secrets(message: str, secrets: set[str]) -> str:
    """Secrets may overlap, so all are found before any is replaced."""
    spans = [
        found.span()
        for secret in secrets
        if secret in message
        for found in re.finditer(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", message)
    ]
    kept, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            kept.append(message[position:start])
        position = max(position, end)
    return _HIDDEN.join([*kept, message[position:]])


def _without_dicts(message: str) -> str:
    kept, position = [], 0
    while opening := _PRINTED_DICT.search(message, position):
        kept.append(message[position : opening.start()])
        depth, position = 0, len(message)  # if it is never closed
        for token in _BRACE.finditer(message, opening.start()):
            depth += (token[0] == "{") - (token[0] == "}")
            if depth == 0:
                position = token.end()
                break
    return "{...}".join([*kept, message[position:]])


def _shape_or_nothing(printed: re.Match[str]) -> str:
    text = printed[0]
    extents = text[1:-1].replace(",", " ").split()
    if len(extents) <= _MAX_RANK and all(re.fullmatch(r"-?\d{1,12}|None", each) for each in extents):
        sizes = [abs(int(each)) or 1 for each in extents if each != "None"]
        if math.prod(sizes) <= _MAX_ELEMENTS:
            return text
    return f"{text[0]}...{text[-1]}"


def _without_comment(line: str) -> str:
    """For a line whose strings are blanked. The engine reads `# whygrad: ignore` from the trace."""
    comment = _COMMENT.search(line)
    if comment is None:
        return line
    directive = _DIRECTIVE.search(comment[0])
    return line[: comment.start()] + (f"  {directive[0]}" if directive else "")


def _is_public(text: str) -> bool:
    return text.lower() in _FRAMEWORK_WORDS or bool(_EINSUM.fullmatch(text))


@functools.lru_cache(maxsize=16)
def _private_strings(source: Source) -> dict[int, list[ast.expr]]:
    """By each line that they touch. An f-string counts as one."""
    found: dict[int, list[ast.expr]] = {}
    for node, parent in source.parents.items():
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            text = node.value if isinstance(node.value, str) else "?"
            is_subscript = isinstance(parent, ast.Subscript) and parent.slice is node
            if isinstance(parent, ast.JoinedStr) or _is_public(text) or (is_subscript and is_key(text)):
                continue
        elif not isinstance(node, ast.JoinedStr) or not any(map(str.strip, _texts_in(node))):
            continue
        if not isinstance(parent, ast.FormattedValue):
            for line in range(node.lineno, position_of(node)[2] + 1):
                found.setdefault(line, []).append(node)
    return found


def _texts_in(literal: ast.expr) -> Iterator[str]:
    """Of an f-string, also those inside its fields, but not their formats."""
    work: list[ast.AST] = [literal]
    while work:
        node = work.pop()
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        work += [node.value] if isinstance(node, ast.FormattedValue) else ast.iter_child_nodes(node)


def _blanked(text: str, opens: bool, closes: bool) -> str:
    opening = _QUOTES.match(text) if opens else None
    head = opening.end() if opening else 0
    tail = min(len(text) - len(text.rstrip("'\"")), 3, len(text) - head) if closes else 0
    return text[:head] + "*" * (len(text) - head - tail) + text[len(text) - tail :]
