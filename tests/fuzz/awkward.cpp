#include "tests/fuzz/awkward.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "importers/dsl/runtime/library.hpp"

namespace whygrad::fuzz {
namespace {

// clang-format off
const Words awkward_numbers = {
    "0", "0", "1", "-1", "-1", "2", "3", "-3", "7", "64", "65536", "100000000", "2147483647", "-2147483648",
    "4294967296", "4611686018427387904", "9223372036854775807", "-9223372036854775807", "0.5", "-0.0", "1e-45",
    "1e30", "-1e308"};

const Words awkward_json = {
    "null", "true", "false", "[]", "{}", "[[]]", "[null]", R"("")", R"("nan")", R"("-inf")", R"("int64")",
    R"("string")", R"("\u0000<é>\n")", "[0, 0]", "[[1, 2], [3]]"};

const Words awkward_python = {
    "None", "True", "[]", "()", "{}", "[[]]", "[None]", "''", "'é<\\n'", "...", "np.nan", "np.inf", "-np.inf",
    "-2**63", "range(3)", "range(2**62)", "slice(None, None, -1)", "tf.int64", "tf.uint8", "tf.bool", "tf.string",
    "tf.float16", "tf.float64", "lambda *a, **k: a", "tf.constant('a')", "tf.constant([['a', 'b']])",
    "tf.constant([True, False])", "tf.constant(1.5)", "tf.constant([np.nan, 1.0])", "tf.Variable([1.0, 2.0])",
    "np.array([])", "np.array([2**63 - 1, -2**63])", "tf.zeros([0, 2**40])", "tf.zeros([2**40, 0])",
    "tf.constant([-1, 2**31 - 1])"};

const Words small_extents = {"0", "1", "1", "2", "2", "3", "3", "4"};
const Words tensor_makers = {
    "tf.ones([{}])", "tf.ones([{}])", "tf.ones([{}], 'int32')", "tf.zeros([{}], 'int64')", "np.ones([{}])"};
// clang-format on

// Up to four, with commas between them.
std::string several(const Words& words, std::mt19937& random) {
  std::string list;
  for (std::size_t left = random() % 5; left > 0; --left)
    list.append(pick(words, random)) += left > 1 ? ", " : "";
  return list;
}

std::string awkward_value(const Words& oddities, std::mt19937& random) {
  const std::size_t kind = random() % 5;
  if (kind < 2) return awkward_number(random);
  if (kind < 4) return std::string(pick(oddities, random));
  return "[" + several(random() % 2 == 0 ? awkward_numbers : small_extents, random) + "]";
}

}  // namespace

std::string awkward_number(std::mt19937& random) { return std::string(pick(awkward_numbers, random)); }

std::string awkward_json_value(std::mt19937& random) { return awkward_value(awkward_json, random); }

std::string awkward_python_value(std::mt19937& random) {
  if (random() % 6 != 0) return awkward_value(awkward_python, random);
  const std::string_view maker = pick(tensor_makers, random);
  return fmt::format(fmt::runtime(maker), several(small_extents, random));
}

std::vector<std::string> library_functions() {
  std::map<const dsl::Native*, std::string> first_paths;
  std::set<const dsl::Library::Entry*> seen;
  std::vector<const dsl::Library::Entry*> waiting = {&dsl::standard_library().root()};
  while (!waiting.empty()) {
    const dsl::Library::Entry* entry = waiting.back();
    waiting.pop_back();
    if (!seen.insert(entry).second) continue;
    if (entry->native != nullptr && !entry->computed) {
      std::string& first = first_paths.try_emplace(entry->native, entry->path).first->second;
      first = std::min(first, entry->path);
    }
    // A class with no function of its own is called through its `__init__`.
    const bool has_initializer =
        entry->native == nullptr && entry->allocate && entry->members.contains("__init__");
    if (has_initializer) first_paths.try_emplace(entry->members.at("__init__")->native, entry->path);
    for (const auto& [name, member] : entry->members) {
      if (!name.starts_with('<') && !(has_initializer && name == "__init__")) waiting.push_back(member);
    }
  }
  std::vector<std::string> paths;
  paths.reserve(first_paths.size());
  for (const auto& function : first_paths) paths.push_back(function.second);
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace whygrad::fuzz
