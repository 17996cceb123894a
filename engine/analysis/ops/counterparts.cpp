#include "engine/analysis/ops/counterparts.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "engine/analysis/ops/table_text.hpp"

namespace whygrad::analysis {
namespace {

using HostFunctions = std::map<std::string_view, HostFunction>;

HostFunction parse_signature(std::string_view text) {
  HostFunction function{.reduces_to_number = text.ends_with("-> number")};
  function.parameters = split_at(' ', text.substr(0, text.find("->")));
  const auto star = std::ranges::find(function.parameters, "*");
  function.positional = static_cast<std::size_t>(star - function.parameters.begin());
  std::erase(function.parameters, "*");
  return function;
}

HostFunctions parse_counterparts() {
  HostFunctions functions;
  std::vector<std::string_view> names;
  for (const std::string_view line : split_at('\n', op_table_files().at("counterparts.txt"))) {
    if (line.starts_with('#')) continue;
    if (line.starts_with('[')) {
      const std::size_t close = line.find(']');
      names = split_at(' ', line.substr(1, close - 1));
      for (const std::string_view name : names)
        (functions[name] = parse_signature(line.substr(close + 1))).name = name;
      continue;
    }
    const std::size_t code = line.find_first_of("${");
    for (const std::string_view library : split_at(' ', line.substr(0, code))) {
      for (const std::string_view name : names)
        functions[name].spellings.push_back({library, line.substr(code)});
    }
  }
  return functions;
}

void replace_every(std::string& text, std::string_view old, std::string_view replacement) {
  for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + replacement.size()))
    text.replace(at, old.size(), replacement);
}

std::optional<std::string> fill_spelling(const HostFunction& function, std::string_view code,
                                         const std::vector<HostArgument>& arguments) {
  std::string result;
  std::set<std::size_t> placed;
  for (std::size_t open = code.find('{'); open != std::string_view::npos; open = code.find('{')) {
    const std::string_view hole = code.substr(open + 1, code.find('}') - open - 1);
    result += code.substr(0, open);
    code.remove_prefix(open + hole.size() + 2);
    const auto parameter = function.parameter_named(hole.substr(0, hole.find_first_of("|:")));
    if (!parameter) {
      result += function.name;
      continue;
    }
    const HostArgument& argument = arguments[*parameter];
    if (hole.ends_with(":number") && !argument.is_number) return std::nullopt;
    placed.insert(*parameter);
    if (!argument.code.empty()) {
      result += argument.code;
    } else if (const std::size_t bar = hole.find('|'); bar != std::string_view::npos) {
      result += hole.substr(bar + 1);
    } else if (result.ends_with('=')) {
      result.resize(result.rfind(','));
    } else {
      return std::nullopt;
    }
  }
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (!arguments[at].code.empty() && !placed.contains(at)) return std::nullopt;
  }
  return result.append(code);
}

}  // namespace

std::optional<std::size_t> HostFunction::parameter_named(std::string_view keyword) const {
  for (std::size_t at = 0; at < parameters.size(); ++at) {
    if (std::ranges::count(split_at('/', parameters[at]), keyword) > 0) return at;
  }
  return std::nullopt;
}

bool HostFunction::takes_array(std::size_t parameter) const {
  return parameters[parameter] == "x" || parameters[parameter] == "y" || parameters[parameter] == "weights";
}

const HostFunction* host_function(std::string_view call) {
  static const HostFunctions functions = parse_counterparts();
  const std::string_view name = without_host_module(call);
  const auto found = functions.find(name.empty() ? call : name);
  return found != functions.end() ? &found->second : nullptr;
}

std::optional<std::string> counterpart_code(const HostFunction& function, std::string_view library,
                                            const std::vector<HostArgument>& arguments) {
  for (const HostFunction::Spelling& spelling : function.spellings) {
    auto code =
        spelling.library == library ? fill_spelling(function, spelling.code, arguments) : std::nullopt;
    if (!code) continue;
    replace_every(*code, "$tf.", "$tensorflow.");
    replace_every(*code, "$ops.", "$keras.ops.");
    return code;
  }
  return std::nullopt;
}

std::string counterpart_of(trace::Dialect dialect, std::string_view call) {
  if (without_host_module(call).empty()) return {};
  const HostFunction* function = host_function(call.ends_with("array") ? "stack" : call);
  if (function == nullptr) return {};
  for (const auto& [library, code] : function->spellings) {
    const bool is_one_call = code.starts_with('$') && code.rfind('(') == code.find('(');
    if (library != framework_word(dialect) || !is_one_call || code.find(":number") != std::string_view::npos)
      continue;
    std::string name(code.substr(1, code.find('(') - 1));
    replace_every(name, "{name}", function->name);
    return name;
  }
  return {};
}

}  // namespace whygrad::analysis
