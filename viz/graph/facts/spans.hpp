#pragma once

#include <string>
#include <string_view>

#include "viz/graph/facts.hpp"

namespace whygrad::graph::describing {

inline Span words(std::string text, Tone tone = Tone::plain) {
  return {std::move(text), Span::Kind::words, tone};
}
inline Span muted(std::string text) { return words(std::move(text), Tone::muted); }
inline Span code(std::string text, std::optional<Subject> link = std::nullopt) {
  return {std::move(text), Span::Kind::code, Tone::plain, std::move(link)};
}
inline Span number(std::string text, Tone tone = Tone::plain) {
  return {std::move(text), Span::Kind::number, tone};
}

// Leaves out a fact that has nothing to say.
inline void add_fact(std::vector<Fact>& facts, std::string label, Phrase text) {
  if (!plain_text(text).empty()) facts.push_back({std::move(label), std::move(text)});
}

}  // namespace whygrad::graph::describing
