"""A program's results stay as they are, bit for bit."""

from programs import assert_unchanged, notices


def test_fit_gives_the_same_weights_inside_and_outside_the_full_recording(tmp_path):
    assert_unchanged(
        """
        x, y = np.random.rand(80, 5, 3).astype("float32"), np.random.rand(80, 1).astype("float32")
        model = keras.Sequential([
            keras.Input((5, 3)), keras.layers.GRU(4), keras.layers.Dropout(0.2),
            keras.layers.BatchNormalization(), keras.layers.Dense(8, activation="tanh"),
            keras.layers.Dense(1),
        ])
        model.compile(keras.optimizers.SGD(0.1, momentum=0.9), "mse")
        print(model.fit(x, y, batch_size=4, verbose=0).history)
        print([weight.tobytes().hex() for weight in model.get_weights()])
        """,
        tmp_path,
    )


def test_a_compiled_step_draws_the_same_numbers_and_has_its_effects_once(tmp_path):
    report = assert_unchanged(
        """
        w, count, log = tf.Variable([1.0, 2.0]), tf.Variable(0), []
        batches = iter(tf.data.Dataset.range(1, 9).map(lambda n: tf.cast(n, tf.float32)))

        def observe(n):
            log.append(float(n))
            return np.float32(n + 1)

        @tf.function
        def step():
            print("traced")
            x = tf.numpy_function(observe, [next(batches)], tf.float32)
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum((w * x - tf.random.normal([2])) ** 2)
            w.assign_sub(0.01 * tape.gradient(loss, w))
            count.assign_add(1)

        for _ in range(3):
            step()
            print(tf.random.normal([2]).numpy().tobytes().hex())
        print(w.numpy().tobytes().hex(), int(count), log, float(next(batches)))
        """,
        tmp_path,
    )
    assert "other `tf.random` numbers" in notices(report)


def test_numpy_gets_the_same_from_tensors(tmp_path):
    assert_unchanged(
        """
        w = tf.Variable([0.5, 1.5])
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(w * w)
        for each in (w, tape.gradient(loss, w), tf.cast(w, tf.bfloat16), tf.constant(["a"]), loss):
            print(repr(np.asarray(each)), repr(np.array([each, each])), repr(each.numpy()))
        print(repr(np.mean(loss)), bytes(memoryview(loss)), [0, 1][tf.constant(1)], f"{loss:.2f}")
        """,
        tmp_path,
    )


def test_a_trained_model_is_saved_exported_and_trained_on_after_loading(tmp_path):
    assert_unchanged(
        """
        x, y = np.random.rand(8, 3).astype("float32"), np.random.rand(8, 1).astype("float32")

        class Double(keras.layers.Layer):
            def call(self, h):
                return 2 * h

        model = keras.Sequential([keras.Input((3,)), Double(), keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        print(model.train_on_batch(x, y), model.layers[0].get_config())
        model.save("model.keras")
        print(keras.models.load_model("model.keras", {"Double": Double}).evaluate(x, y, verbose=0))
        model.export("exported", verbose=False)
        loaded = tf.saved_model.load("exported")
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(loaded.serve(x))
        print(tape.gradient(loss, loaded.trainable_variables))
        """,
        tmp_path,
    )


def test_mirrored_replicas_train_as_they_do(tmp_path):
    assert_unchanged(
        """
        tf.get_logger().setLevel("ERROR")
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
        with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
            model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
            model.compile("sgd", "mse")
        x = np.random.rand(16, 3).astype("float32")
        print(model.fit(x, x[:, :1], batch_size=8, verbose=0).history)
        """,
        tmp_path,
    )
