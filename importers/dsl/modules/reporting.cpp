// Plots, logs and saved results. None of them can touch a gradient, so they are inert.
#include <string>
#include <vector>

#include "importers/dsl/modules/modules.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

using Nature = Unknown::Nature;

// A module in which every name that is not bound is inert.
void add_inert_module(const Table& table, const std::string& path) {
  table.add(path + ".__getattr__", "name",
            [path](const Args& args) { return make<Unknown>(path + "." + args.text(0), Nature::anything); });
}

Value subplots(const Args& args) {
  const std::string source(args.function());
  const Value figure = make<Unknown>(source, Nature::handle);
  if (args["nrows"].as<Unknown>() != nullptr || args["ncols"].as<Unknown>() != nullptr)
    return make_tuple({figure, make<Unknown>(source, Nature::anything)});
  Shape grid{args.integer("nrows"), args.integer("ncols")};
  if (grid[0] < 1 || grid[1] < 1)
    throw Error("ValueError", "Number of rows and of columns must be a positive integer");
  Heap::require_room(tensor::element_count(grid), sizeof(Value));
  if (args.flag("squeeze")) std::erase(grid, 1);
  return make_tuple({figure, make<Unknown>(source, Nature::handle, std::move(grid))});
}

// It shows what it tracks as attributes: `checkpoint.step.assign_add(1)`.
class Checkpoint final : public Object {
 public:
  std::string_view class_path() const override { return "tf.train.Checkpoint"; }
  void set_attribute(const std::string& name, const Value& value) override {
    store_attribute(*this, name, value);
  }
};

Value restore_checkpoint(const Args& args) {
  if (!args.has("save_path")) return make<Unknown>("tf.train.Checkpoint.restore", Nature::handle);
  throw unsupported(
      fmt::format("`tf.train.Checkpoint.restore({})`, which reads a file", clipped(repr(args["save_path"]))));
}

void add_checkpoints(const Table& library) {
  library.add_class("tf.train.Checkpoint");
  library.add("tf.train.Checkpoint", "root=None, **kwargs", [](const Args& args) {
    Value checkpoint = make<Checkpoint>();
    const Dict& tracked = dict_of(args[1]);
    for (const Value& name : tracked.keys()) set_attribute(checkpoint, name.text(), tracked.get(name));
    return checkpoint;
  });
  const Table train(library, "tf.train");
  train.add("Checkpoint.save Checkpoint.write", "self, file_prefix, options=None",
            [](const Args&) { return make<Unknown>("tf.train.Checkpoint.save", Nature::quantity); });
  train.add("Checkpoint.restore Checkpoint.read", "self, save_path, options=None", restore_checkpoint);
  add_inert(train, "latest_checkpoint list_variables", Nature::anything);

  // The manager is bound in full, since its `restore_or_initialize` must not be absorbed.
  struct Manager final : Object {
    std::string_view class_path() const override { return "tf.train.CheckpointManager"; }
  };
  const auto saved = [](const Args&) {
    return make<Unknown>("tf.train.CheckpointManager", Nature::anything);
  };
  library.add_class("tf.train.CheckpointManager");
  train.add("CheckpointManager", "*args, **kwargs", [](const Args&) { return make<Manager>(); });
  train.add("CheckpointManager.save", "self, *args, **kwargs", saved);
  train.property("CheckpointManager.latest_checkpoint CheckpointManager.checkpoints", saved);
  train.add("CheckpointManager.restore_or_initialize", "self", [](const Args&) -> Value {
    throw unsupported("`tf.train.CheckpointManager.restore_or_initialize`, which reads a file");
  });
}

void add_framework_files(const Table& library) {
  add_checkpoints(library);
  add_inert_module(library, "tf.summary");
  add_inert_module(library, "tf.compat.v1.logging");
  add_inert(library, "tf.summary.create_file_writer tf.summary.create_noop_writer", Nature::handle);
  add_inert(library, "np.save np.savez np.savez_compressed np.savetxt tf.io.write_file tf.io.gfile.makedirs");
  add_inert(library, "tf.profiler.experimental.start tf.profiler.experimental.stop");
  add_inert(library, "tf.get_logger", Nature::handle);
  add_inert(library, "tf.io.gfile.exists tf.timestamp", Nature::quantity);
  add_refused(library, "np.load np.loadtxt np.genfromtxt np.fromfile tf.io.read_file tf.io.gfile.glob",
              "reads a file");

  const Table images(library, "keras.utils keras.preprocessing.image");
  add_inert(images, "array_to_img", Nature::handle);
  add_inert(images, "save_img");
  add_refused(images, "load_img", "reads a file");
  const Table utils(library, "keras.utils");
  add_inert(utils, "plot_model model_to_dot Progbar", Nature::anything);
  add_refused(utils, "image_dataset_from_directory text_dataset_from_directory audio_dataset_from_directory",
              "reads files");
  add_refused(utils, "get_file", "needs the network");
}

}  // namespace

void add_reporting(const Table& library) {
  const Table modules(library, "modules");
  for (const char* module : {"IPython",
                             "IPython.display",
                             "PIL",
                             "PIL.Image",
                             "absl.logging",
                             "imageio",
                             "logging",
                             "matplotlib",
                             "matplotlib.image",
                             "matplotlib.pyplot",
                             "mlflow",
                             "mpl_toolkits",
                             "plotly",
                             "pprint",
                             "seaborn",
                             "tensorboard",
                             "tensorboardX",
                             "traceback",
                             "wandb",
                             "warnings"}) {
    add_inert_module(modules, module);
  }
  const Table pyplot(modules, "matplotlib.pyplot");
  pyplot.add("subplots", "nrows=1, ncols=1, *, squeeze=True, **options", subplots);
  add_inert(pyplot, "figure subplot axes gca gcf", Nature::handle);
  add_inert(modules,
            "logging.getLogger PIL.Image.fromarray PIL.Image.new tensorboardX.SummaryWriter csv.writer "
            "csv.DictWriter",
            Nature::handle);
  add_inert(modules, "json.dump pickle.dump");
  add_inert(modules, "json.dumps", Nature::quantity);
  add_refused(modules,
              "matplotlib.pyplot.imread matplotlib.image.imread PIL.Image.open imageio.imread json.load "
              "pickle.load",
              "reads a file");
  add_refused(modules, "seaborn.load_dataset", "needs the network");
  add_framework_files(library);
}

}  // namespace whygrad::dsl
