#pragma once

#include "engine/analysis/cures/cure.hpp"
#include "engine/edits/definitions.hpp"
#include "engine/edits/dependences.hpp"
#include "engine/edits/imports.hpp"
#include "engine/edits/names.hpp"
#include "engine/edits/rewrite.hpp"

// Everything that a cure needs. A fix whose Rewrite failed has no edits, and is dropped.
namespace whygrad::analysis {

inline Fix restoring(std::string title, const edits::Rewrite& rewrite) {
  return {.title = std::move(title), .edits = rewrite.edits()};
}

inline Fix changing_updates(std::string title, std::string change, const edits::Rewrite& rewrite) {
  return {std::move(title), FixEffect::changes_updates, std::move(change), rewrite.edits()};
}

inline Fix changing_values(std::string title, std::string change, const edits::Rewrite& rewrite) {
  return {std::move(title), FixEffect::changes_values, std::move(change), rewrite.edits()};
}

}  // namespace whygrad::analysis
