#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/edits/nodes.hpp"
#include "engine/edits/text.hpp"

namespace whygrad::edits {

class Flow;

// One Python file or cell: its text, its syntax tree, and the way up that tree.
class Source {
 public:
  // `code` is the text with whatever is not Python blanked out. `earlier` ran before it in the same
  // namespace, as the cell above does, and must outlive it; one with no path holds imports that are only
  // implied. Null if the code does not parse, or is nested over 1,000 deep; so code that walks the tree may
  // recurse.
  static std::unique_ptr<Source> parse(std::string path, std::string text, std::string_view code,
                                       const Source* earlier = nullptr);
  static std::unique_ptr<Source> parse(const std::string& code) { return parse("", code, code); }
  ~Source();

  const std::string& path() const { return path_; }
  const Text& text() const { return text_; }
  std::string_view text(const Expr* expression) const { return text_.at(expression->extent); }
  const Text& code() const { return code_; }
  const std::vector<Span>& comments() const { return comments_; }
  const std::vector<Span>& strings() const { return strings_; }  // each literal; an f-string is one
  const Flow& flow() const;                                      // for names.hpp
  const Source* earlier() const { return earlier_; }
  const Block& body() const { return tree_.body; }
  const std::vector<const Stmt*>& statements() const { return statements_; }  // all, in order

  // What a frame of a Trace means by this span. Null if it is a statement's, or has no columns.
  const Expr* expression_at(const Span& span) const;
  // The innermost that holds the start of the span.
  const Stmt* statement_at(const Span& span) const;

  const Expr* parent(const Expr* expression) const;  // null directly in a statement
  const Stmt* statement_of(const Expr* expression) const;
  const Stmt* parent(const Stmt* statement) const;  // null at top level
  const Block& block_of(const Stmt* statement) const;
  const Stmt* function_of(const Stmt* statement) const;       // the `def` around it; null at top level
  const Stmt* scope_of(const Stmt* statement) const;          // the `def` or the `class` around it
  bool encloses(const Stmt* outer, const Stmt* inner) const;  // also if they are the same

 private:
  struct StatementHome {
    const Stmt* parent = nullptr;
    const Block* block = nullptr;
    const Stmt* scope = nullptr;
  };
  struct ExpressionHome {
    const Expr* parent = nullptr;
    const Stmt* statement = nullptr;
  };

  Source(std::string path, std::string text, std::string_view code, const Source* earlier);
  bool read_code();
  bool find_homes();

  std::string path_;
  Text text_;
  Text code_;
  std::vector<Span> comments_;
  std::vector<Span> strings_;
  syntax::Tree tree_;
  const Source* earlier_;
  std::vector<const Stmt*> statements_;
  std::unordered_map<const Stmt*, StatementHome> statement_homes_;
  std::vector<ExpressionHome> expression_homes_;  // by Expr::number
  mutable std::once_flag has_flow_;
  mutable std::unique_ptr<const Flow> flow_;
};

}  // namespace whygrad::edits
