#pragma once

#include <string>
#include <utility>

#include "engine/analysis/cures/cure.hpp"
#include "engine/edits/change_set.hpp"
#include "engine/edits/definitions.hpp"
#include "engine/edits/dependences.hpp"
#include "engine/edits/names.hpp"

// Everything that a cure needs.
namespace whygrad::analysis::cures {

using edits::Block;
using edits::ChangeSet;
using edits::Expr;
using edits::Operands;
using edits::Place;
using edits::Rewrite;
using edits::Statements;
using edits::Stmt;
using edits::Uses;

// A function that takes a Source, a Place or Uses needs no line here: argument-dependent lookup finds it.
using edits::any_expression;
using edits::as;
using edits::as_pattern;
using edits::assigned_by;
using edits::bare_call;
using edits::body_of;
using edits::fill_operand;
using edits::find_expressions;
using edits::is_call_of;
using edits::is_definition;
using edits::is_literal;
using edits::is_loop;
using edits::is_one_of;
using edits::lies_within;
using edits::overlap;
using edits::passed_as;
using edits::precedes;
using edits::touches;
using edits::with_blocks;

inline Place place_of(const Code& code) { return {code.source, code.expression}; }

// Each takes a Rewrite or a ChangeSet. If that has failed, the fix has no edits and is dropped.
Fix restoring(std::string title, const auto& rewrite) {
  return {std::move(title), FixEffect::restores_path, "", rewrite.edits()};
}

Fix changing_updates(std::string title, std::string change, const auto& rewrite) {
  return {std::move(title), FixEffect::changes_updates, std::move(change), rewrite.edits()};
}

Fix changing_values(std::string title, std::string change, const auto& rewrite) {
  return {std::move(title), FixEffect::changes_values, std::move(change), rewrite.edits()};
}

}  // namespace whygrad::analysis::cures
