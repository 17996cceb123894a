#include "tests/fuzz/call_writer.hpp"

#include <fmt/core.h>

#include "importers/dsl/runtime/library_object.hpp"

namespace whygrad::fuzz {
namespace {

using Passing = dsl::Signature::Passing;

struct Choices {
  std::string_view key;
  Words values;
};

// clang-format off
// All the tensors of a likely call are the same one of these, so that their shapes and dtypes agree.
const Words usual_tensors = {
    "reals()", "reals(3)", "reals(3)", "reals(3, 3)", "reals(3, 3)", "reals(2, 2, 2)", "reals(2, 2, 2, 2)",
    "reals(2, 4, 4, 3)", "reals(1, 1, 1, 1, 1)", "reals(0)", "reals(0, 0)", "reals(2, 0)", "reals(0, 2, 2)",
    "reals(2, 0, 0, 3)", "tf.constant([0, 1, 2])", "tf.constant([True, False])", "tf.constant(['1', 'b'])",
    "np.eye(2)", "[reals(2), reals(2)]", "2", "0.5", "'a b'"};

// Those that suit a function better, by parts of its path.
const std::vector<Choices> suitable_tensors = {
    {"1d", {"reals(2, 2, 2)"}},
    {"3d", {"reals(2, 2, 2, 2, 2)"}},
    {"conv pool space", {"reals(2, 2, 2, 2)", "reals(4, 4, 4, 4)"}},
    {"image Adjust", {"reals(2, 4, 4, 3)", "reals(2, 4)"}},
    {"linalg diag", {"reals(3, 3)", "np.eye(2)"}},
    {"layers schedules", {"2", "2, 2", "2, 1, 0.5", "keras.layers.GRU(2)", "[reals(2, 2), reals(2, 2)]"}},
    {"str", {"'1'", "'a b'"}}};

// By parts of the names of parameters.
const std::vector<Choices> likely_values = {
    {"axis axes dim offset", {"0", "0", "1", "-1", "[0]", "[0, 1]"}},
    {"shape size reps multiples perm begin end", {"2", "[2]", "[1]", "[2, 2]", "[1, 0]", "[3, 3]", "[2, 2, 2, 2]"}},
    {"num count depth units filters stride rate dilation height width seed index", {"1", "1", "1", "2", "4", "[1, 2]"}},
    {"indices ids partitions lengths labels targets", {"[0, 1, 1]", "[[0], [1]]", "[0, 1]", "0"}},
    {"type Tout", {"tf.float32", "tf.float32", "tf.int32", "tf.float64", "tf.bool", "tf.string"}},
    {"pad", {"'SAME'", "'SAME'", "'valid'", "[[1, 1]]"}},
    {"mode method", {"'reflect'", "'same'", "'bicubic'", "'nearest'", "'wrap'", "'complete'"}},
    {"cond mask pred", {"[True, False, True]", "True", "lambda *a: False"}},
    {"fn func body generator key", {"lambda *a: a[0]", "lambda *a: a", "lambda *a: reals(2)"}},
    {"equation subscripts", {"'ij->ji'", "'ii'", "'...i,...i'", "'i,j->ij'"}},
    {"name message sep", {"'a'"}},
    {"layer model", {"keras.layers.SimpleRNN(2)", "keras.Sequential([keras.layers.Dense(2)])"}},
    {"cell", {"keras.layers.GRUCell(2)"}},
    {"dataset", {"tf.data.Dataset.range(3)"}},
    {"sparse_delta", {"tf.IndexedSlices(reals(2), [0, 1])", "tf.IndexedSlices(1.0, [[2]])"}}};

// By the paths of their classes.
const std::vector<Choices> instances = {
    {"str", {"'a,é b'", "'{} {x:>4} %d'", "''"}},
    {"bytes", {"b'a\\xff'", "b'a'"}},
    {"list", {"[2, 0.5, 'a']", "[3, 2]", "[]"}},
    {"tuple", {"(2, 0.5)"}},
    {"dict", {"{'a': 1, 2: 3}"}},
    {"set", {"{1, 2}"}},
    {"np.ndarray", {"np.eye(3)", "np.arange(3)", "np.zeros([0, 2])", "np.float32(1)"}},
    {"np.vectorize", {"np.vectorize(lambda *a: a)"}},
    {"np.random.Generator", {"np.random.default_rng(1)"}},
    {"np.random.RandomState", {"np.random.RandomState(1)"}},
    {"types.EagerTensor", {"reals(3)"}},
    {"types.iterator", {"iter([1])"}},
    {"types.Reference", {"w.ref()"}},
    {"types.VariableSlice", {"tf.Variable(reals(3, 3))[1]"}},
    {"tf.Variable", {"tf.Variable(reals(3))", "tf.Variable(reals(3, 3))", "tf.Variable(reals(0))", "tf.Variable(2)"}},
    {"tf.TensorShape", {"tf.TensorShape([None, 2])", "reals(2).shape"}},
    {"tf.GradientTape", {"tf.GradientTape(True).__enter__()", "tf.GradientTape()"}},
    {"tf.TensorArray", {"tf.TensorArray(tf.float32, 3, True)", "tf.TensorArray(tf.float32, 2).write(0, reals(2))"}},
    {"tf.data.Dataset", {"tf.data.Dataset.from_tensor_slices(reals(3, 2))", "tf.data.Dataset.range(1).repeat()",
                         "tf.data.Dataset.from_tensors((1, {'a': [2.0]}))"}},
    {"tf.data.Iterator", {"iter(tf.data.Dataset.range(1))"}},
    {"tf.queue.FIFOQueue", {"tf.queue.FIFOQueue(9, tf.float32)",
                            "[q := tf.queue.FIFOQueue(9, tf.float32), q.enqueue_many(reals(3))][0]"}},
    {"tf.random.Generator", {"tf.random.Generator.from_seed(1)"}},
    {"keras.layers.Normalization", {"keras.layers.Normalization()"}},
    {"keras.Variable", {"keras.Variable(reals(3))"}},
    {"keras.layers.Conv2D", {"keras.layers.Conv2D(2, 1)"}},
    {"keras.layers.Layer", {"keras.layers.Layer()"}},
    {"keras.layers.LSTM", {"keras.layers.LSTM(2)"}},
    {"keras.layers.Sequential", {"keras.Sequential([keras.layers.Dense(3)])",
        "[m := keras.Sequential([keras.Input([3]), keras.layers.Dense(3)]), m.compile('sgd', 'mse')][0]"}},
    {"modules.argparse.ArgumentParser", {"argparse.ArgumentParser()"}},
    {"modules.collections.Counter", {"collections.Counter('aab')"}},
    {"modules.collections.OrderedDict", {"collections.OrderedDict(a=1)"}},
    {"modules.collections.defaultdict", {"collections.defaultdict(list)"}},
    {"modules.collections.deque", {"collections.deque([1, 2], 3)", "collections.deque()"}},
    {"modules.functools._lru_cache_wrapper", {"functools.cache(abs)"}},
    {"modules.pathlib.Path", {"pathlib.Path('a/b.c')", "pathlib.Path()"}},
    {"modules.random.Random", {"random.Random(1)"}},
    {"tf.train.Checkpoint", {"tf.train.Checkpoint()"}},
    {"keras.metrics.Mean", {"keras.metrics.Mean()"}},
    {"keras.optimizers.Adam", {"keras.optimizers.Adam()"}}};
// clang-format on

// The first whose key lists a part of `name`; null if there is none.
const Words* choices_for(std::string_view name, const std::vector<Choices>& table) {
  for (const Choices& choices : table) {
    for (std::size_t start = 0, end = 0; start < choices.key.size(); start = end + 1) {
      end = std::min(choices.key.find(' ', start), choices.key.size());
      if (name.find(choices.key.substr(start, end - start)) != std::string_view::npos) return &choices.values;
    }
  }
  return nullptr;
}

Words receivers_of(std::string_view path) {
  const dsl::Library& library = dsl::standard_library();
  const std::size_t dot = path.rfind('.');
  if (dot == std::string_view::npos) return {};
  Words receivers;
  for (const Choices& known : instances) {
    if (dsl::derives_from(library.find(known.key), *library.find(path.substr(0, dot))))
      receivers.insert(receivers.end(), known.values.begin(), known.values.end());
  }
  return receivers;
}

std::vector<dsl::Signature::Parameter> parameters_of(const dsl::Library::Entry& entry) {
  if (entry.native != nullptr) return entry.native->signature.parameters;
  return entry.members.at("__init__")->native->signature.bound().parameters;
}

}  // namespace

CallWriter::CallWriter(const std::string& path, unsigned random_seed)
    : path_(path),
      parameters_(parameters_of(*dsl::standard_library().find(path))),
      receivers_(receivers_of(path)),
      random_(random_seed + std::hash<std::string>()(path)) {}

Call CallWriter::changed(Call call) {
  if (parameters_.empty()) return call;
  do {
    const std::size_t position = random_() % parameters_.size();
    const std::string argument = random_() % 3 == 0 ? likely_argument(position, pick(usual_tensors, random_))
                                                    : awkward_python_value(random_);
    const bool one_more =
        parameters_[position].passing == Passing::star && call.contains(position) && random_() % 2 == 0;
    call[position] = one_more ? call[position] + ", " + argument : argument;
  } while (random_() % 3 == 0);
  return call;
}

Call CallWriter::likely_call() {
  const Words* suitable = choices_for(path_, suitable_tensors);
  const std::string_view usual_tensor =
      pick(suitable != nullptr && random_() % 4 != 0 ? *suitable : usual_tensors, random_);
  Call call;
  for (std::size_t position = 0; position < parameters_.size(); ++position) {
    const bool needed =
        !parameters_[position].optional && parameters_[position].passing != Passing::double_star;
    if (needed || random_() % (2 * parameters_.size()) == 0)
      call[position] = likely_argument(position, usual_tensor);
  }
  return call;
}

std::string CallWriter::likely_argument(std::size_t position, std::string_view usual_tensor) {
  const dsl::Signature::Parameter& parameter = parameters_[position];
  if (position == 0 && !receivers_.empty() && (parameter.name == "self" || random_() % 2 == 0))
    return std::string(pick(receivers_, random_));
  if (parameter.default_text == "False" || parameter.default_text == "True")
    return parameter.default_text == "True" ? "False" : "True";
  if (const Words* likely = choices_for(parameter.name, likely_values);
      likely != nullptr && random_() % 8 != 0)
    return std::string(pick(*likely, random_));
  if (position > 0 && random_() % 5 == 0) return random_() % 2 == 0 ? "1" : "0.5";
  if (parameter.passing == Passing::star && random_() % 2 == 0) return fmt::format("{0}, {0}", usual_tensor);
  return std::string(usual_tensor);
}

std::string CallWriter::text(const Call& call) const {
  std::string callee(dsl::public_path(*dsl::standard_library().find(path_)));
  std::string arguments;
  std::size_t next_position = 0;
  for (const auto& [position, value] : call) {
    const Passing passing = parameters_[position].passing;
    const bool by_position =
        position == next_position && passing != Passing::by_keyword && passing != Passing::double_star;
    next_position += by_position ? 1 : 0;
    if (position == 0 && path_.starts_with("types.")) {
      // No model can name such a class.
      callee = fmt::format("({}){}", value, path_.substr(path_.rfind('.')));
    } else {
      arguments += by_position ? value + ", " : fmt::format("{}=({}), ", parameters_[position].name, value);
    }
  }
  return fmt::format("{}({})", callee, arguments);
}

}  // namespace whygrad::fuzz
