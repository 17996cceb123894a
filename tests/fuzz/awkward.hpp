#pragma once

#include <random>
#include <string>
#include <string_view>
#include <vector>

// What damaged models and swept calls are made of.
namespace whygrad::fuzz {

using Words = std::vector<std::string_view>;

// One of `items`, or an empty value if there is none.
template <typename Items>
typename Items::value_type pick(const Items& items, std::mt19937& random) {
  return items.empty() ? typename Items::value_type() : items[random() % items.size()];
}

// As source text: extremes, empty things, and values of the wrong kind, rank or dtype.
std::string awkward_number(std::mt19937& random);
std::string awkward_json_value(std::mt19937& random);
std::string awkward_python_value(std::mt19937& random);

// One path for each function and method that a model can call, sorted.
std::vector<std::string> library_functions();

}  // namespace whygrad::fuzz
