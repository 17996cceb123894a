#pragma once

#include <memory>
#include <string>

#include <doctest/doctest.h>

#include "engine/edits/source.hpp"

namespace whygrad::edits {

inline std::unique_ptr<Source> parsed(const std::string& code, const Source* earlier = nullptr) {
  auto source = Source::parse("", code, code, earlier);
  REQUIRE_MESSAGE(source != nullptr, code);
  return source;
}

// The last expression with this text, on that line if one is given.
inline const Expr* written(const Source& source, std::string_view code, int line = 0) {
  const Expr* found = nullptr;
  for (const Stmt* statement : source.statements()) {
    for (const Expr* expression : expressions_in(statement)) {
      if (source.text(expression) == code && (line == 0 || expression->extent.line == line))
        found = expression;
    }
  }
  REQUIRE_MESSAGE(found != nullptr, std::string(code));
  return found;
}

// The first statement that begins on the line.
inline const Stmt* on_line(const Source& source, int line) {
  for (const Stmt* statement : source.statements()) {
    if (statement->extent.line == line) return statement;
  }
  FAIL("no statement begins on line ", line);
  return nullptr;
}

}  // namespace whygrad::edits
