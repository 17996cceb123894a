#include "importers/dsl/syntax/advice.hpp"

#include <string_view>

namespace whygrad::dsl::syntax {

std::string with_file_name(std::string help, const std::string& file) {
  constexpr std::string_view command = "-- python FILE";
  const std::size_t at = help.find(command);
  if (at == std::string::npos || (!file.ends_with(".py") && !file.ends_with(".wg"))) return help;
  const bool needs_quotes = file.find_first_of(" \t\"$&()*;<>?[\\]`{|}!#") != std::string::npos;
  return help.replace(at, command.size(), "-- python " + (needs_quotes ? "'" + file + "'" : file));
}

}  // namespace whygrad::dsl::syntax
