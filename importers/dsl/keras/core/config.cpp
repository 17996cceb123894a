#include "importers/dsl/keras/core/config.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <optional>

#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

constexpr double largest_exact_integer = 0x1p53;

std::optional<double> number_in(const Value& value) {
  if (value.is_number() || (value.is_tensor() && value.tensor().size() == 1)) return to_number(value);
  return std::nullopt;
}

std::optional<std::int64_t> integer_in(const Value& value) {
  const std::optional<double> number = number_in(value);
  if (!number || *number != std::floor(*number) || std::abs(*number) > largest_exact_integer)
    return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

}  // namespace

const Signature& parsed(std::string_view signature) {
  thread_local std::map<std::string, Signature, std::less<>> known;
  const auto found = known.find(signature);
  return (found != known.end() ? found : known.emplace(signature, Signature::parse(signature)).first)->second;
}

std::vector<std::string> parameter_names(std::string_view signature) {
  std::vector<std::string> names;
  for (const Signature::Parameter& parameter : parsed(signature).parameters) names.push_back(parameter.name);
  return names;
}

Config::Config(std::string owner, const Signature& signature, Arguments arguments)
    : owner_(std::move(owner)),
      signature_(&signature),
      values_(Args(owner_, signature, Convention::tensorflow, signature.match(owner_, std::move(arguments)))
                  .values()) {}

std::vector<Keyword> Config::keywords() const {
  std::vector<Keyword> named;
  for (std::size_t index = 0; index < values_.size(); ++index)
    named.push_back({signature_->parameters[index].name, values_[index]});
  return named;
}

const Value& Config::operator[](std::string_view name) const {
  const std::size_t position = signature_->find(name);
  return position < values_.size() ? values_[position] : none_;
}

void Config::set(std::string_view name, const Value& value) {
  if (lists(name)) values_[signature_->find(name)] = value;
}

bool Config::flag(std::string_view name) const { return truth((*this)[name]); }

double Config::number(std::string_view name) const {
  if (const std::optional<double> found = number_in((*this)[name])) return *found;
  throw must_be(name, "a number");
}

double Config::rate(std::string_view name) const {
  const double found = number(name);
  if (!(found >= 0 && found <= 1)) throw must_be(name, "between 0 and 1");
  return found;
}

std::int64_t Config::integer(std::string_view name) const {
  if (const std::optional<std::int64_t> found = integer_in((*this)[name])) return *found;
  throw must_be(name, "an integer");
}

std::int64_t Config::count(std::string_view name) const {
  const std::int64_t found = integer_in((*this)[name]).value_or(0);
  if (found < 1) throw must_be(name, "a positive integer");
  if (found > INT32_MAX) throw must_be(name, fmt::format("at most {}", INT32_MAX));
  return found;
}

Shape Config::integers(std::string_view name) const {
  const Value& given = (*this)[name];
  if (given.is_tensor()) return to_integers(given);
  if (!given.is_sequence()) return {integer(name)};
  Shape found;
  for (const Value& leaf : nest::flatten(Value(given.items()))) {
    const std::optional<std::int64_t> next = leaf.is_none() ? -1 : integer_in(leaf);
    if (!next || std::abs(*next) > INT32_MAX) throw must_be(name, "a list of integers");
    found.push_back(*next);
  }
  return found;
}

Shape Config::counts(std::string_view name, std::int64_t length) const {
  Shape found = (*this)[name].is_sequence() ? integers(name) : Shape(length, count(name));
  if (std::ssize(found) != length || *std::min_element(found.begin(), found.end()) < 1)
    throw must_be(name, fmt::format("a positive integer, or {} of them", length));
  return found;
}

const std::string& Config::text(std::string_view name) const {
  if (!(*this)[name].is_text()) throw must_be(name, "a string");
  return (*this)[name].text();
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

Tensor Config::tensor(std::string_view name) const {
  if (!(*this)[name].is_tensor()) throw must_be(name, "one tensor");
  return tensor_in((*this)[name]);
}

Error Config::must_be(std::string_view name, std::string_view wanted) const {
  return error(fmt::format("`{}` must be {}, not {}", name, wanted, describe_value((*this)[name])));
}

Error Config::error(std::string_view message, std::string help) const {
  return tensor::value_error(fmt::format("`{}`: {}", owner_, message), std::move(help));
}

void Config::refuse(std::string_view what) const {
  throw unsupported(fmt::format("`{}` with {}", owner_, what));
}

}  // namespace whygrad::dsl::keras
