#include "engine/layers/config.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

namespace whygrad::layers {
namespace {

constexpr const char* record_real_keras =
    "record the model in real Keras instead: `whygrad run -- python SCRIPT`";
constexpr double largest_exact_integer = 0x1p53;

struct Parameter {
  std::string_view name;
  std::string_view fallback;  // empty if an argument is required
};

std::vector<Parameter> parameters_of(std::string_view signature) {
  std::vector<Parameter> parameters;
  while (!signature.empty()) {
    const std::string_view part = signature.substr(0, signature.find(", "));
    signature.remove_prefix(std::min(part.size() + 2, signature.size()));
    const std::size_t equals = part.find('=');
    if (!part.empty())
      parameters.push_back(
          {part.substr(0, equals), equals == std::string_view::npos ? "" : part.substr(equals + 1)});
  }
  return parameters;
}

Item literal(std::string_view text) {
  if (text == "None") return {};
  if (text == "True" || text == "False") return text == "True";
  if (text.starts_with('\'')) return std::string(text.substr(1, text.size() - 2));
  double number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return text.find_first_of(".e") == std::string_view::npos ? Item(static_cast<std::int64_t>(number))
                                                            : Item(number);
}

std::optional<double> number_in(const Item& item) {
  if (item.is_number()) return item.number;
  if (item.tensor && item.tensor.size() == 1) return item.tensor.array().number();
  return std::nullopt;
}

std::optional<std::int64_t> integer_in(const Item& item) {
  const std::optional<double> number = number_in(item);
  if (!number || *number != std::floor(*number) || std::abs(*number) > largest_exact_integer)
    return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

}  // namespace

Config::Config(std::string owner, std::string_view signature, const Items& arguments)
    : owner_(std::move(owner)), values_(Item::dict({})) {
  const std::vector<Parameter> parameters = parameters_of(signature);
  Items& values = values_.items;
  values.resize(parameters.size());
  std::size_t next = 0;
  for (const Item& argument : arguments) {
    std::size_t position = argument.key.empty() ? next++ : 0;
    while (!argument.key.empty() && position < parameters.size() && parameters[position].name != argument.key)
      ++position;
    if (position >= parameters.size()) {
      if (argument.key.empty()) throw tensor::type_error(fmt::format("`{}` got too many arguments", owner_));
      throw tensor::type_error(fmt::format("`{}` has no argument `{}`", owner_, argument.key),
                               fmt::format("it takes: {}", signature));
    }
    if (!values[position].key.empty())
      throw tensor::type_error(fmt::format("`{}` got two values for `{}`", owner_, values[position].key));
    values[position] = argument.named(std::string(parameters[position].name));
  }
  for (std::size_t position = 0; position < parameters.size(); ++position) {
    const Parameter& parameter = parameters[position];
    if (!values[position].key.empty()) continue;
    if (parameter.fallback.empty())
      throw tensor::type_error(fmt::format("`{}` needs the argument `{}`", owner_, parameter.name));
    values[position] = literal(parameter.fallback).named(std::string(parameter.name));
  }
}

bool Config::takes(std::string_view signature, std::string_view parameter) {
  const std::vector<Parameter> parameters = parameters_of(signature);
  return std::any_of(parameters.begin(), parameters.end(),
                     [&](const Parameter& known) { return known.name == parameter; });
}

std::vector<std::string> Config::parameter_names(std::string_view signature) {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters_of(signature)) names.emplace_back(parameter.name);
  return names;
}

void Config::set(std::string_view name, const Item& value) {
  for (Item& member : values_.items) {
    if (member.key == name) member = value.named(member.key);
  }
}

bool Config::flag(std::string_view name) const { return has(name) && number(name) != 0; }

double Config::number(std::string_view name) const {
  if (const std::optional<double> found = number_in(values_[name])) return *found;
  throw must_be(name, "a number");
}

double Config::rate(std::string_view name) const {
  const double found = number(name);
  if (!(found >= 0 && found <= 1)) throw must_be(name, "between 0 and 1");
  return found;
}

std::int64_t Config::integer(std::string_view name) const {
  if (const std::optional<std::int64_t> found = integer_in(values_[name])) return *found;
  throw must_be(name, "an integer");
}

std::int64_t Config::count(std::string_view name) const {
  const std::int64_t found = integer_in(values_[name]).value_or(0);
  if (found < 1) throw must_be(name, "a positive integer");
  if (found > INT32_MAX) throw must_be(name, fmt::format("at most {}", INT32_MAX));
  return found;
}

Shape Config::integers(std::string_view name) const {
  const Item& given = values_[name];
  if (given.tensor) return given.tensor.array().to_integers();
  if (!given.is(Item::Kind::list)) return {integer(name)};
  Shape found;
  for (const Item& leaf : leaves(given)) {
    const std::optional<std::int64_t> next = leaf.is_none() ? -1 : integer_in(leaf);
    if (!next || std::abs(*next) > INT32_MAX) throw must_be(name, "a list of integers");
    found.push_back(*next);
  }
  return found;
}

Shape Config::counts(std::string_view name, std::int64_t length) const {
  Shape found = values_[name].is(Item::Kind::list) ? integers(name) : Shape(length, count(name));
  if (std::ssize(found) != length || *std::min_element(found.begin(), found.end()) < 1)
    throw must_be(name, fmt::format("a positive integer, or {} of them", length));
  return found;
}

const std::string& Config::text(std::string_view name) const {
  if (!values_[name].is(Item::Kind::text)) throw must_be(name, "a string");
  return values_[name].text;
}

std::size_t Config::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  std::string given = text(name);
  for (char& letter : given) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const auto* found = std::find(choices.begin(), choices.end(), given);
  if (found != choices.end()) return found - choices.begin();
  std::string listed;
  for (const std::string_view known : choices)
    listed += fmt::format("{}'{}'", listed.empty() ? "" : ", ", known);
  throw must_be(name, "one of " + listed);
}

const Tensor& Config::tensor(std::string_view name) const {
  if (!values_[name].tensor) throw must_be(name, "one tensor");
  return values_[name].tensor;
}

tensor::Error Config::must_be(std::string_view name, std::string_view wanted) const {
  return error(fmt::format("`{}` must be {}, not {}", name, wanted, values_[name].describe()));
}

tensor::Error Config::error(std::string_view message, std::string help) const {
  return tensor::value_error(fmt::format("`{}`: {}", owner_, message), std::move(help));
}

void Config::refuse(std::string_view what) const {
  throw tensor::Refusal("NotImplementedError",
                        fmt::format("`whygrad check` cannot run `{}` with {}", owner_, what),
                        record_real_keras);
}

std::string snake_case(std::string_view name) {
  const auto lower_at = [&](std::size_t at) {
    return at < name.size() && name[at] >= 'a' && name[at] <= 'z';
  };
  std::string result;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool upper = name[at] >= 'A' && name[at] <= 'Z';
    if (upper && at > 0 && (lower_at(at - 1) || lower_at(at + 1))) result += '_';
    result += upper ? static_cast<char>(name[at] - 'A' + 'a') : name[at];
  }
  return result;
}

}  // namespace whygrad::layers
