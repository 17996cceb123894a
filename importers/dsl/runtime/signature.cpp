#include "importers/dsl/runtime/signature.hpp"

#include <algorithm>

#include "importers/dsl/runtime/errors.hpp"

namespace whygrad::dsl {
namespace {

using Passing = Signature::Passing;

std::string_view without_spaces(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

// Removes what follows the separator from `text`, and gives it.
std::string_view split_off(std::string_view& text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {};
  const std::string_view rest = without_spaces(text.substr(at + 1));
  text = without_spaces(text.substr(0, at));
  return rest;
}

bool accepts_position(const Signature::Parameter& parameter) {
  return parameter.passing == Passing::either || parameter.passing == Passing::by_position;
}

bool accepts_name(const Signature::Parameter& parameter) {
  return parameter.passing == Passing::either || parameter.passing == Passing::by_keyword;
}

[[noreturn]] void throw_unknown_keyword(const Signature& signature, std::string_view function,
                                        const std::string& keyword) {
  std::vector<std::string> names;
  std::string listed;
  for (const Signature::Parameter& parameter : signature.parameters) {
    if (!accepts_name(parameter) || parameter.name == "self") continue;
    names.push_back(parameter.name);
    listed += fmt::format("{}`{}`", listed.empty() ? "it takes " : ", ", parameter.name);
  }
  if (signature.native) {
    throw engine_limit("TypeError",
                       fmt::format("`whygrad check` knows no argument `{}` of `{}`", keyword, function),
                       suggestion(keyword, names));
  }
  throw Error("TypeError", fmt::format("`{}` got an unexpected keyword argument `{}`", function, keyword),
              suggestion(keyword, names, listed));
}

}  // namespace

Signature Signature::parse(std::string_view text) {
  Signature signature{.native = true};
  signature.parameters.reserve(std::count(text.begin(), text.end(), ',') + 1);
  Passing plain = Passing::either;
  while (!text.empty()) {
    std::string_view part = without_spaces(text);
    text = split_off(part, ',');
    if (part == "/") {
      for (Parameter& earlier : signature.parameters) earlier.passing = Passing::by_position;
      continue;
    }
    Parameter parameter{.passing = plain};
    parameter.default_text = split_off(part, '=');
    parameter.optional = !parameter.default_text.empty();
    const std::string_view type = split_off(part, ':');
    parameter.type = type == "T" ? Type::shared : type == "F" ? Type::floating : Type::any;
    if (part.starts_with('*')) {
      parameter.passing = part.starts_with("**") ? Passing::double_star : Passing::star;
      part.remove_prefix(part.starts_with("**") ? 2 : 1);
      plain = Passing::by_keyword;
    }
    parameter.name = part;
    if (!part.empty()) signature.parameters.push_back(std::move(parameter));
  }
  return signature;
}

std::size_t Signature::find(std::string_view name) const {
  const auto named = [&](const Parameter& parameter) { return parameter.name == name; };
  return std::find_if(parameters.begin(), parameters.end(), named) - parameters.begin();
}

bool Signature::takes_keyword(std::string_view name) const {
  if (!parameters.empty() && parameters.back().passing == Passing::double_star) return true;
  return find(name) < parameters.size();
}

Signature Signature::bound() const {
  const bool has_receiver = !parameters.empty() && accepts_position(parameters.front());
  return {{parameters.begin() + (has_receiver ? 1 : 0), parameters.end()}, native};
}

Values Signature::match(std::string_view function, Arguments arguments) const {
  Values values = std::move(arguments.positional);
  const std::size_t places =
      std::find_if_not(parameters.begin(), parameters.end(), accepts_position) - parameters.begin();
  if (places < parameters.size() && parameters[places].passing == Passing::star) {
    Value rest = make_tuple(Values(values.begin() + std::min(places, values.size()), values.end()));
    values.resize(places, Value::unset());
    values.push_back(std::move(rest));
  } else if (values.size() > places) {
    const std::size_t receiver = function.starts_with('.') && places > 0 ? 1 : 0;
    if (native) {
      throw engine_limit("TypeError",
                         fmt::format("`whygrad check` knows {} positional argument{} of `{}`, and it got {}",
                                     places - receiver, places - receiver == 1 ? "" : "s", function,
                                     values.size() - receiver));
    }
    throw error("TypeError", "`{}` takes at most {} positional argument{} but got {}", function,
                places - receiver, places - receiver == 1 ? "" : "s", values.size() - receiver);
  }
  values.resize(parameters.size(), Value::unset());

  const bool open = !parameters.empty() && parameters.back().passing == Passing::double_star;
  std::vector<Keyword> others;
  for (Keyword& keyword : arguments.keywords) {
    const std::size_t position = find(keyword.name);
    if (position == parameters.size() || !accepts_name(parameters[position])) {
      if (!open) throw_unknown_keyword(*this, function, keyword.name);
      others.push_back(std::move(keyword));
    } else if (values[position].is_set()) {
      throw error("TypeError", "`{}` got multiple values for argument `{}`", function, keyword.name);
    } else {
      values[position] = std::move(keyword.value);
    }
  }
  if (open) values.back() = make_dict(others);

  for (std::size_t position = 0; position < values.size(); ++position) {
    if (values[position].is_set() || parameters[position].optional) continue;
    throw error("TypeError", "`{}` is missing its argument `{}`", function, parameters[position].name);
  }
  return values;
}

}  // namespace whygrad::dsl
