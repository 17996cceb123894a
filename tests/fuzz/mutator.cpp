#include "tests/fuzz/mutator.hpp"

#include <fmt/core.h>

#include "importers/dsl/runtime/library.hpp"

namespace whygrad::fuzz {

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
  const bool is_python = reader_ == Reader::dsl || reader_ == Reader::notebook;
  switch (random_() % (is_python ? 20 : 14)) {
    case 0:
      return {any(own.numbers), awkward_number(random_)};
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
      return {any(own.values), is_python ? awkward_python_value(random_) : awkward_json_value(random_)};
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
  return {callee, fmt::format("(lambda *a, **k: {}(*a, **{{**k, '{}': {}}}))", callee, keyword,
                              awkward_python_value(random_))};
}

}  // namespace whygrad::fuzz
