#include "engine/analysis/cures/intent.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

namespace whygrad::analysis::cures {

bool names_a_fixed_part(std::string_view code) {
  std::string word;
  for (const char letter : std::string(code) + ' ') {
    if (std::isalpha(static_cast<unsigned char>(letter)) != 0) {
      word += letter;
    } else if (is_one_of(std::exchange(word, {}),
                         "target targets tgt teacher frozen ema baseline next old")) {
      return true;
    }
  }
  return false;
}

bool is_surely_fixed(std::string_view name) {
  return names_a_fixed_part(name) && name.find("next") == std::string_view::npos;
}

bool starves_only_fixed_parts(const Finding& finding) {
  return !finding.sources.empty() && std::ranges::all_of(finding.sources, is_surely_fixed);
}

bool is_called_on(const edits::Source& source, std::string_view network, std::string_view method) {
  return any_expression(top_level(source), [&](const Expr* call) {
    return is_call_of(call, method) && edits::last_name(edits::receiver(call)) == network;
  });
}

}  // namespace whygrad::analysis::cures
