#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

// Scopes, devices and settings. Most have no bearing on a gradient, and are here so that scripts run.
namespace whygrad::dsl {
namespace {

Value scope_without_effect(const Args&) {
  return make<ContextManager>([](const ContextManager::Body& body) { body(); });
}

constexpr const char* settings_without_effect[] = {
    "np.seterr",
    "tf.autograph.set_verbosity",
    "tf.compat.v1.enable_eager_execution",
    "tf.config.experimental.enable_op_determinism",
    "tf.config.experimental.set_memory_growth",
    "tf.config.set_visible_devices",
    "tf.config.threading.set_inter_op_parallelism_threads",
    "tf.config.threading.set_intra_op_parallelism_threads",
    "tf.debugging.disable_check_numerics",
    "tf.debugging.disable_traceback_filtering",
    "tf.debugging.enable_check_numerics",
    "tf.debugging.set_log_device_placement",
    "tf.group",
    "tf.no_op",
};

Value physical_devices(const Args& args) {
  Values devices;
  if (!args.has(0) || args.text(0) == "CPU")
    devices.push_back(
        make_named_tuple("PhysicalDevice", {"name", "device_type"}, {"/physical_device:CPU:0", "CPU"}));
  return Value(std::move(devices));
}

// The names under which TensorFlow offers parts of Keras.
void add_keras_aliases(const Table& library) {
  library.alias("tf.keras", "keras");
  for (const std::string module : {"initializers", "losses", "metrics", "optimizers"})
    library.alias("tf." + module, "keras." + module);
  library.alias("tf.zeros_initializer", "keras.initializers.Zeros");
  library.alias("tf.ones_initializer", "keras.initializers.Ones");
  library.alias("tf.constant_initializer", "keras.initializers.Constant");
  library.alias("tf.random_normal_initializer", "keras.initializers.RandomNormal");
  library.alias("tf.random_uniform_initializer", "keras.initializers.RandomUniform");
}

}  // namespace

void add_environment(const Table& library) {
  library.add("tf.device tf.control_dependencies np.errstate", "*values, **settings", scope_without_effect);
  for (const char* path : settings_without_effect)
    library.add(path, "*values, **settings", [](const Args&) { return Value(); });
  library.add("tf.config.list_physical_devices tf.config.experimental.list_physical_devices",
              "device_type=None", physical_devices);
  library.add("tf.test.is_gpu_available", "cuda_only=False", [](const Args&) { return false; });
  library.add("tf.test.gpu_device_name", "", [](const Args&) { return ""; });
  library.constant("tf.__version__ tf.version.VERSION", [](const Args&) { return "2.19.1"; });
  library.constant("np.__version__", [](const Args&) { return "2.4.0"; });
  add_keras_aliases(library);
}

}  // namespace whygrad::dsl
