"""Writes random TensorFlow programs with `tf.function`, control flow and classes.

A program computes a loss in a function or a method, asks for its gradients several times, and prints them.
Between the calls it changes its argument, its variables and the Python values that the function reads.
"""

import random
import textwrap

WEIGHTS = ("a", "b", "c")

PRELUDE = """\
import dataclasses

import keras
import tensorflow as tf

log = []
ticks = tf.Variable(0.0, trainable=False)


def show(gradient):
    return None if gradient is None else tf.convert_to_tensor(gradient).numpy().tolist()


@tf.function
def both(p, q):
    print("tracing both")
    return tf.sin(p), q * q


def multiples(t, count):
    for factor in range(1, count + 1):
        yield t / factor

"""


def indented(lines):
    return textwrap.indent("\n".join(lines), "    ").split("\n")


class Body:
    """The statements of one function of `x`, which end by returning a scalar."""

    def __init__(self, chance, owner, faulty):
        self.chance = chance
        self.owner = owner  # `self.`, or nothing
        self.faulty = faulty  # whether it may do what a graph refuses
        self.loops = 0

    def pick(self, *makers):
        return self.chance.choice(makers)()

    def number(self):
        return f"{self.chance.uniform(-1.5, 1.5):.2f}"

    def atom(self):
        return self.chance.choice(["h", "h", "u", "x", *(self.owner + name for name in WEIGHTS)])

    def value(self, depth=2):
        if depth == 0:
            return f"tf.identity({self.atom()})" if self.chance.random() < 0.1 else f"({self.atom()} * 1.0)"

        def inner():
            return self.value(depth - 1)

        return self.pick(
            lambda: f"tf.tanh({inner()} + {self.atom()})",
            lambda: f"tf.sin({inner()} * {self.atom()})",
            lambda: f"({inner()} * {self.number()} - {self.atom()})",
            lambda: f"({self.owner}scale * {inner()})",
            lambda: f"({inner()} + tf.stop_gradient({inner()}))",
            lambda: f"({inner()} if {self.condition()} else {inner()})",
            lambda: f"both({inner()}, {inner()})[{self.chance.randrange(2)}]",
            lambda: f"sum(multiples({inner()}, 2))",
            lambda: f"({inner()} + 0.1 * ticks)",
            lambda: f"tf.gather({self.atom()}, [1, 1])",
        )

    def tensor_condition(self):
        return f"tf.reduce_sum({self.atom()}) > {self.number()}"

    def condition(self):
        return self.pick(
            self.tensor_condition,
            self.tensor_condition,
            lambda: f"{self.owner}flag",
            lambda: f"not {self.tensor_condition()}",
            lambda: f"{self.owner}flag and {self.tensor_condition()}",
            lambda: f"{self.tensor_condition()} or {self.tensor_condition()}",
        )

    def assignment(self):
        return [f"{self.chance.choice('hhu')} = tf.tanh({self.value()})"]

    def effect(self):
        mark = self.chance.randrange(100)
        return [self.chance.choice([f"print('line {mark}')", f"log.append({mark})", "ticks.assign_add(1.0)"])]

    def refused(self):
        return self.chance.choice(
            [
                ["h = h / (1.0 + abs(h.numpy()).max())"],
                [f"h = h * {self.owner}a.numpy()"],
                ["h = h * float(tf.reduce_sum(u))"],
                ["h = h * tf.Variable(2.0)"],
                ["terms = []", "for t in tf.range(2.0):", "    terms.append(h * t)", "h = tf.add_n(terms)"],
                [
                    f"if {self.tensor_condition()}:",
                    "    extra = h * 2.0",
                    "else:",
                    "    extra = None",
                    "h = h + extra",
                ],
            ]
        )

    def branch(self, depth, in_loop):
        lines = [f"if {self.condition()}:", *self.block(depth - 1, in_loop)]
        if self.chance.random() < 0.6:
            lines += ["else:", *self.block(depth - 1, in_loop)]
        return lines

    def jump(self, in_loop):
        leap = (
            self.chance.choice(["break", "continue"]) if in_loop else f"return tf.reduce_sum({self.value(1)})"
        )
        return [f"if {self.tensor_condition()}:", f"    {leap}"]

    def loop(self, depth):
        self.loops += 1
        index, passes = f"i{self.loops}", self.chance.randrange(4)
        header = self.chance.choice(
            [
                [f"for {index} in tf.range({passes}):"],
                [f"for {index} in range({passes}):"],
                [f"for {index} in x:"],
                [f"{index} = tf.constant(0)", f"while {index} < {passes}:", f"    {index} += 1"],
            ]
        )
        # AutoGraph cannot leave a Python loop on a tensor's say.
        return header + self.block(depth - 1, in_loop="python" if " range(" in header[0] else "tensor")

    def functional(self):
        return self.pick(
            lambda: [
                f"h = tf.cond({self.tensor_condition()}, lambda: {self.value(1)}, lambda: {self.value(1)})"
            ],
            lambda: [
                f"_, h = tf.while_loop(lambda i, h: i < {self.chance.randrange(3)},"
                f" lambda i, h: (i + 1, tf.tanh({self.value(1)})), (0, h))"
            ],
            lambda: [f"u = tf.map_fn(lambda t: t * tf.reduce_sum({self.value(1)}), u)"],
        )

    def statement(self, depth, in_loop):
        makers = [self.assignment, self.assignment, self.assignment, self.effect]
        if not in_loop:
            makers.append(self.functional)
        if in_loop != "python":
            makers.append(lambda: self.jump(in_loop))
        if depth > 0:
            makers += [lambda: self.branch(depth, in_loop), lambda: self.loop(depth)] * 2
        return self.pick(*makers)

    def block(self, depth, in_loop):
        count = self.chance.randint(1, 2)
        return indented([line for _ in range(count) for line in self.statement(depth, in_loop)])

    def lines(self):
        lines = [f"h = x * {self.owner}a", "u = tf.cos(x)"]
        for _ in range(self.chance.randint(1, 3)):
            lines += self.statement(2, in_loop=None)
        if self.faulty:
            lines += self.refused()
        return [*lines, "return tf.reduce_sum(h * u)"]


def initial(chance):
    return f"[{chance.uniform(-1, 1):.2f}, {chance.uniform(-1, 1):.2f}]"


def as_functions(chance, body, decorator):
    lines = [f"{name} = tf.Variable({initial(chance)})" for name in WEIGHTS]
    lines += ["scale, flag = 0.5, True", *decorator, "def loss(x):", *indented(body(""))]
    return [*lines, "weights = [a, b, c]"], ""


def as_class(chance, body, decorator):
    base = chance.choice(["object", "tf.Module"])
    made = [f"self.{name} = tf.Variable({initial(chance)})" for name in ("c", "a")]
    lines = [
        f"class Base({base}):",
        "    flag = True",
        "    def __init__(self):",
        *indented(indented(["super().__init__()", *made, "self._scale = 0.5"])),
        "    @property",
        "    def scale(self):",
        "        return self._scale",
        "    @scale.setter",
        "    def scale(self, value):",
        "        self._scale = value",
        "class Model(Base):",
        "    def __init__(self):",
        "        super().__init__()",
        f"        self.b = tf.Variable({initial(chance)})",
        *indented([*decorator, "def __call__(self, x):", *indented(body("self."))]),
        "loss = Model()",
        "weights = " + ("[loss.a, loss.b, loss.c]" if base == "object" else "loss.trainable_variables"),
    ]
    return lines, "loss."


def as_dataclass(chance, body, decorator):
    fields = [f"{name}: tf.Variable" for name in WEIGHTS] + ["scale: float = 0.5", "flag: bool = True"]
    made = ", ".join(f"tf.Variable({initial(chance)})" for _ in WEIGHTS)
    lines = [
        "@dataclasses.dataclass(eq=False)",
        "class Model:",
        *indented([*fields, *decorator, "def loss(self, x):", *indented(body("self."))]),
        f"model = Model({made})",
        "loss, weights = model.loss, [model.a, model.b, model.c]",
    ]
    return lines, "model."


def as_layer(chance, body, decorator):
    made = [
        f"self.{name} = self.add_weight((2,), keras.initializers.Constant({initial(chance)}))"
        for name in WEIGHTS
    ]
    lines = [
        f"class Model({chance.choice(['keras.layers.Layer', 'keras.Model'])}):",
        "    def __init__(self):",
        *indented(indented(["super().__init__()", "self.scale, self.flag = 0.5, True", *made])),
        "    def build(self, input_shape):",
        "        print('building for', tuple(input_shape))",
        *indented([*decorator, "def call(self, x):", *indented(body("self."))]),
        "loss = Model()",
        "weights = loss.trainable_weights",
    ]
    return lines, "loss."


def calls(chance, owner):
    lines = []
    for _ in range(chance.randint(2, 4)):
        lines += [
            f"value, gradients = step(tf.constant({initial(chance)}))",
            "print(float(value), [show(g) for g in gradients], log, float(ticks))",
            chance.choice(
                [
                    f"{owner}scale = {chance.choice([0.0, 1.5])}",
                    f"{owner}flag = not {owner}flag",
                    f"weights[{chance.randrange(3)}].assign({initial(chance)})",
                ]
            ),
        ]
    return lines


def random_program(seed):
    chance = random.Random(seed)
    compiled = chance.choice(["loss", "loss", "step", "step", "step", "loss step", ""])
    faulty = chance.random() < 0.15

    def decorator(function):
        return ["@tf.function"] if function in compiled else []

    def body(owner):
        return Body(chance, owner, faulty).lines()

    model, owner = chance.choice([as_functions, as_class, as_dataclass, as_layer])(
        chance, body, decorator("loss")
    )
    step = [
        *decorator("step"),
        "def step(x):",
        "    with tf.GradientTape() as tape:",
        "        value = loss(x)",
        "    return value, tape.gradient(value, weights)",
    ]
    return PRELUDE + "\n".join([*model, *step, *calls(chance, owner)]) + "\n"
