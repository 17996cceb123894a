#include "importers/dsl/runtime/errors.hpp"

#include <algorithm>

#include "engine/trace/text.hpp"

namespace whygrad::dsl {

std::string suggestion(std::string_view word, std::vector<std::string> candidates, std::string otherwise) {
  std::sort(candidates.begin(), candidates.end());
  const std::optional<std::string> closest = trace::closest_spelling(word, candidates);
  return closest ? fmt::format("did you mean `{}`?", *closest) : std::move(otherwise);
}

tensor::Refusal unsupported(const std::string& what) {
  return engine_limit("NotImplementedError", fmt::format("`whygrad check` does not run {}", what));
}

tensor::Refusal engine_limit(std::string type, const std::string& message, const std::string& hint) {
  tensor::Refusal refusal(
      std::move(type), message,
      hint.empty() ? "`whygrad run -- python FILE` diagnoses any Python program, in the real framework"
                   : hint);
  refusal.provocation = tensor::Provocation::engine_limit;
  return refusal;
}

tensor::Error blaming_none(bool is_none, tensor::Error raised) {
  if (!is_none) return raised;
  raised.help =
      "a gradient that could not be computed is None, and so is the result of a function without `return`";
  return raised.provoked_by(tensor::Provocation::none_value);
}

std::string clipped(std::string text) {
  constexpr int longest = 80;
  const std::size_t end = std::min(trace::byte_offset(text, longest), text.find('\n'));
  if (end < text.size()) text.replace(end, std::string::npos, "...");
  return text;
}

}  // namespace whygrad::dsl
