#include "tests/fuzz/mutator.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "importers/dsl/runtime/library.hpp"

namespace whygrad::fuzz {
namespace {

using Words = std::vector<std::string_view>;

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

std::vector<std::string> library_functions() {
  std::set<std::string> paths;
  std::set<const dsl::Library::Entry*> seen;
  std::vector<const dsl::Library::Entry*> waiting = {&dsl::standard_library().root()};
  while (!waiting.empty()) {
    const dsl::Library::Entry* entry = waiting.back();
    waiting.pop_back();
    if (!seen.insert(entry).second) continue;
    if (entry->native != nullptr && !entry->computed) paths.insert(entry->path);
    for (const auto& member : entry->members) waiting.push_back(member.second);
  }
  return {paths.begin(), paths.end()};
}

}  // namespace

Mutator::Mutator(Reader reader)
    : reader_(reader), seeds_(fuzz::seeds(reader)), functions_(library_functions()) {}

std::string Mutator::damaged(std::string text, unsigned random_seed) {
  random_.seed(random_seed);
  do {
    const Edit next = edit(Pieces(text));
    if (next.old_piece.data() == nullptr) continue;
    text.replace(next.old_piece.data() - text.data(), next.old_piece.size(), next.new_piece);
  } while (random_() % 3 == 0);
  return text;
}

Mutator::Edit Mutator::edit(const Pieces& own) {
  const Pieces other(seeds_[random_() % seeds_.size()]);
  const Pieces& donor = random_() % 2 == 0 ? own : other;
  const auto swap = [&](Words Pieces::*kind) { return Edit{any(own.*kind), std::string(any(donor.*kind))}; };
  const std::string_view item = any(own.items);
  const std::string_view line = any(own.lines);
  switch (random_() % (reader_ == Reader::dsl ? 20 : 14)) {
    case 0:
      return {any(own.numbers), std::string(any(awkward_numbers))};
    case 1:
      return swap(&Pieces::numbers);
    case 2:
    case 3:
      return swap(&Pieces::strings);
    case 4:
      return swap(&Pieces::names);
    case 5:
      return swap(&Pieces::values);
    case 6:
      return swap(&Pieces::lines);
    case 7:
      return {line, ""};
    case 8:
      return {line.substr(0, 0), std::string(any(donor.lines))};
    case 9:
      return {item.substr(item.size()), "," + std::string(any(donor.items))};
    case 10:
      return {item.empty() ? item : std::string_view(item.data(), item.size() + 1), ""};
    case 11:
    case 12:
    case 13:
    case 14:
    case 15:
      return {any(own.values), awkward_value()};
    default:
      return call_edit(own);
  }
}

// Calls another function of the library, or passes one more of the parameters that a function has.
Mutator::Edit Mutator::call_edit(const Pieces& own) {
  const std::string_view callee = any(own.callees);
  const dsl::Library::Entry* entry = dsl::standard_library().find(callee);
  if (entry == nullptr || entry->native == nullptr || random_() % 2 == 0) return {callee, any(functions_)};
  const std::string keyword = any(entry->native->signature.parameters).name;
  return {callee,
          fmt::format("(lambda *a, **k: {}(*a, **{{**k, '{}': {}}}))", callee, keyword, awkward_value())};
}

std::string Mutator::awkward_value() {
  const auto several = [&](const Words& words) {
    std::string list;
    for (std::size_t left = random_() % 5; left > 0; --left) list.append(any(words)) += left > 1 ? ", " : "";
    return list;
  };
  const bool python = reader_ == Reader::dsl;
  switch (random_() % (python ? 6 : 5)) {
    case 0:
    case 1:
      return std::string(any(awkward_numbers));
    case 2:
      return "[" + several(random_() % 2 == 0 ? awkward_numbers : small_extents) + "]";
    case 3:
    case 4:
      return std::string(any(python ? awkward_python : awkward_json));
    default: {
      const std::string_view maker = any(tensor_makers);
      return fmt::format(fmt::runtime(maker), several(small_extents));
    }
  }
}

}  // namespace whygrad::fuzz
