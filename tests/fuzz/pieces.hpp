#pragma once

#include <string_view>
#include <vector>

namespace whygrad::fuzz {

// The parts of Python or JSON text that can be swapped for their like and still parse. They view the text.
struct Pieces {
  explicit Pieces(std::string_view text);

  std::vector<std::string_view> numbers;
  std::vector<std::string_view> strings;
  std::vector<std::string_view> names;
  std::vector<std::string_view> callees;  // dotted names before a parenthesis
  std::vector<std::string_view> items;    // between brackets and commas: `1`, `axis=1`, `"axis": 1`
  std::vector<std::string_view> values;   // items without their keys
  std::vector<std::string_view> lines;    // with their ends
};

}  // namespace whygrad::fuzz
