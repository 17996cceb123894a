"""What the recorder sees, and how it describes it."""

import programs
import pytest
from programs import record

from harness import cases, command, forks


def test_layers_are_scopes_and_reads_and_updates_are_not_nodes(tmp_path):
    outcome, report = record(
        """
        head = keras.layers.Dense(1, name="head")
        model = keras.Sequential([keras.Input((2,)), head], name="net")
        model.compile("adam", "mse")
        model.fit(np.ones((4, 2)), np.zeros((4, 1)), batch_size=2, verbose=0)
        """,
        tmp_path,
    )
    frames, scopes = outcome.records("frame"), outcome.records("scope")
    scope = next(scope for scope in scopes if scope["name"] == "head")
    assert (scope["type"], scopes[scope["parent"]]["name"]) == ("Dense", "net")
    assert frames[scope["declared"]]["span"][0] == 2
    assert {"ReadVariableOp", "Sqrt"}.isdisjoint(node["op"] for node in outcome.records("node"))
    assert [step["step"] for step in outcome.records("optimizer_step")] == [0, 1]
    assert [query["location"]["line"] for query in report["queries"]] == [5, 5]
    assert [source["name"] for source in report["queries"][0]["sources"]] == [
        "net/head/kernel",
        "net/head/bias",
    ]


def test_a_replay_measures_the_gradients_that_the_program_got(tmp_path):
    outcome, _ = record(
        """
        table, scale = tf.Variable(np.random.rand(5, 2), dtype=tf.float32), tf.Variable(0.5)

        @tf.function
        def gradients(rows):
            with tf.GradientTape() as tape:
                h = tf.gather(table, rows)
                for _ in tf.range(3):
                    h = tf.tanh(h * scale) if scale > 0 else h
                loss = tf.reduce_sum(h)
            return tape.gradient(loss, [table, scale])

        print(*(float(tf.norm(tf.convert_to_tensor(each))) for each in gradients(tf.constant([1, 1, 3]))))
        """,
        tmp_path,
    )
    (query,) = outcome.records("query")
    table, scale = (source["gradient"] for source in query["sources"])
    norms = list(map(float, outcome.stdout.split()))
    assert table[-1] == pytest.approx(norms[0], rel=1e-5)
    assert scale[-1] == pytest.approx(norms[1], rel=5e-3)  # a single number is rounded, as an element
    assert table[:2] == [10, 6]
    assert [scope["kind"] for scope in outcome.records("scope")].count("iteration") == 3


def test_autograph_code_is_quoted_by_its_own_expression(tmp_path):
    _, report = record(
        """
        w = tf.Variable(0.3)

        @tf.function
        def step():
            with tf.GradientTape() as tape:
                loss = tf.square(
                    tf.round(2.5) + tf.round(w)  # expect: non-differentiable
                )
            return tape.gradient(loss, w)

        step()
        """,
        tmp_path,
    )
    assert report["findings"][0]["location"]["column"] == 29


CUTS = {
    "a read before the tape": """
        w = tf.Variable(1.0)
        read = tf.convert_to_tensor(w)  # expect: outside-tape
        with tf.GradientTape() as tape:
            loss = read * read
        tape.gradient(loss, w)
        """,
    "a constant made of variables": """
        w = tf.Variable([1.0, 2.0])
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.constant(w))  # expect: left-framework
        tape.gradient(loss, w)
        """,
    "a loss that is an array": """
        # raises: AttributeError
        w = tf.Variable([1.0, 2.0])
        with tf.GradientTape() as tape:
            loss = np.mean(w * w)  # expect: left-framework
        tape.gradient(loss, w)
        """,
    "weights copied through NumPy": """
        source, layer = tf.Variable([[1.0]]), keras.layers.Dense(1, use_bias=False)
        layer.build((None, 1))
        with tf.GradientTape() as tape:
            layer.set_weights([(2 * source).numpy()])  # expect: left-framework
            loss = layer(tf.ones((1, 1)))
        tape.gradient(loss, source)
        """,
    "a layer's weight replaced": """
        class Scale(keras.layers.Layer):
            def build(self, shape):
                self.gain = self.add_weight(shape=(), initializer="ones")

            def call(self, x):
                return self.gain * x

        layer = Scale()
        for _ in range(2):
            with tf.GradientTape() as tape:
                loss = layer(tf.constant(2.0))
            if (gradient := tape.gradient(loss, layer.gain)) is not None:
                layer.gain = layer.gain - 0.1 * gradient  # expect: variable-replaced
        """,
    "a pause in a graph": """
        w = tf.Variable(1.0)

        @tf.function
        def step():
            with tf.GradientTape() as tape:
                with tape.stop_recording():
                    h = tf.exp(w)  # expect: outside-tape
                loss = h * h
            return tape.gradient(loss, w)

        step()
        """,
    "a compiled function before the tape": """
        w = tf.Variable(1.0)
        h = tf.function(lambda: tf.exp(w))()  # expect: outside-tape
        with tf.GradientTape() as tape:
            loss = h * h
        tape.gradient(loss, w)
        """,
    "tf.gradients": """
        w = tf.Variable(1.0)

        @tf.function
        def step():
            h = tf.stop_gradient(w * 2)  # expect: stop-gradient
            return tf.gradients(h * h, [w])

        step()
        """,
    "a session": """
        with tf.Graph().as_default():
            x = tf.compat.v1.placeholder(tf.float32, [2])
            loss = tf.reduce_sum(tf.floor(x))  # expect: non-differentiable
            tf.gradients(loss, x)
        """,
    "a thread": """
        import threading
        w = tf.Variable(1.0)

        def work():
            with tf.GradientTape() as tape:
                loss = tf.cast(w > 0, tf.float32)  # expect: integer-path
            tape.gradient(loss, w)

        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        """,
    "a registered rule that is wrong": """
        @tf.RegisterGradient("AdjustContrastv2")
        def rule(op, incoming):
            return [incoming * op.inputs[0], None]

        image = tf.Variable(np.random.rand(2, 2, 1), dtype=tf.float32)
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.image.adjust_contrast(image, 2.0) ** 2)  # expect: wrong-gradient
        tape.gradient(loss, image)
        """,
}


@pytest.mark.parametrize("name", CUTS)
def test_a_cut_is_found(name, tmp_path):
    record(CUTS[name], tmp_path)


NOISY = """
    @tf.custom_gradient
    def jitter(x):
        print("called")
        return x * x + NOISE, lambda incoming: incoming * x * x

    w = tf.Variable([1.0, 3.0])
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(jitter(w * 1.0))
    tape.gradient(loss, w)
    print(np.random.rand())
    """


@pytest.mark.parametrize(
    ("noise", "reason"),
    [("tf.random.normal([2])", "random numbers"), ("np.random.rand()", "another result")],
)
def test_a_function_that_is_not_repeatable_is_not_checked(noise, reason, tmp_path):
    programs.assert_unchanged(NOISY.replace("NOISE", noise), tmp_path)
    (check,) = forks.Outcome(tmp_path, "", "").records("gradient_check")
    assert reason in check["skipped"]


def test_the_gradient_check_can_be_turned_off(tmp_path):
    outcome, _ = record(NOISY.replace("NOISE", "0"), tmp_path, gradient_check=False)
    assert not outcome.records("gradient_check")


def test_the_api_records_a_model_that_was_built_before_the_block(tmp_path):
    program = programs.labelled(
        """
        import whygrad
        model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, name="head")], name="net")
        untouched = tf.GradientTape.gradient
        with whygrad.record() as run:
            with tf.GradientTape() as tape:
                loss = tf.round(model(tf.ones((1, 2))))
            tape.gradient(loss, model.trainable_weights)
        (finding,) = run.findings
        print(finding.rule, finding.sources[0], tf.GradientTape.gradient is untouched)
        """
    )
    outcome = forks.run(program.source, tmp_path, recorded=False)
    assert outcome.stdout == "non-differentiable net/head/kernel True\n", outcome.stderr


@pytest.mark.parametrize("first", ["keras", "tensorflow"])
def test_whygrad_run_records_fit_whichever_is_imported_first(first, tmp_path):
    (case,) = (case for case in cases.load("keras") if case.name == "auxiliary_output_fit")
    case.source = f"import {first}; {case.source}"
    result = cases.diagnose(case, tmp_path, command.interpreter("tensorflow"))
    cases.assert_findings(case, result)
    assert "whygrad: warning" not in result.stderr
