#include "importers/dsl/notebook/pretty.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include "engine/syntax/utf8.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

constexpr std::size_t page_width = 79;
constexpr std::size_t most_items_shown = 1000;

// A container with its brackets, or else some text.
struct Piece {
  std::string opening;  // with the key before it, in a dict
  std::vector<Piece> items;
  std::string closing;
  std::size_t width = 0;  // on one line; past the page if it has a line break
};

Piece text_piece(std::string text) {
  const std::size_t width = text.find('\n') == std::string::npos ? utf8::length(text) : page_width + 1;
  return {.opening = std::move(text), .width = width};
}

// A class is shown by its name alone.
std::string shown_repr(const Value& value) {
  constexpr std::string_view class_opening = "<class '";
  const std::string text = repr(value);
  const bool is_class = text.starts_with(class_opening) && text.ends_with("'>");
  return is_class ? text.substr(class_opening.size(), text.size() - class_opening.size() - 2) : text;
}

Piece piece_of(const Value& value, std::vector<const Object*>& enclosing) {
  const DepthGuard depth;
  const bool has_items = value.is_sequence() || value.is(Kind::dict) || value.is(Kind::set);
  // A class that derives from one of these has a `repr` of its own.
  const std::string type = has_items && !has_program_class(value) ? type_name(value) : "";
  const bool is_container = type == "list" || type == "tuple" || type == "dict" || type == "set";
  if (!is_container || length(value) == 0) return text_piece(shown_repr(value));
  const std::string brackets = type == "list" ? "[]" : type == "tuple" ? "()" : "{}";
  if (std::ranges::find(enclosing, value.object()) != enclosing.end())
    return text_piece(brackets.front() + std::string("...") + brackets.back());

  const Values members = collect(value);
  const bool needs_comma = type == "tuple" && members.size() == 1;
  Piece piece{.opening = {brackets.front()},
              .closing = std::string(needs_comma ? "," : "") + brackets.back()};
  enclosing.push_back(value.object());
  for (const Value& member : members) {
    if (piece.items.size() == most_items_shown) {
      piece.items.push_back(text_piece("..."));
      break;
    }
    if (type != "dict") {
      piece.items.push_back(piece_of(member, enclosing));
      continue;
    }
    const Piece key = text_piece(shown_repr(member) + ": ");
    Piece& entry = piece.items.emplace_back(piece_of(item(value, member), enclosing));
    entry.opening.insert(0, key.opening);
    entry.width += key.width;
  }
  enclosing.pop_back();
  piece.width = piece.closing.size() - 1;
  for (const Piece& part : piece.items) piece.width += part.width + 2;
  return piece;
}

// The piece begins at column `indent`, and `trailing` columns follow it before a line can break.
void lay_out(const Piece& piece, std::size_t indent, std::size_t trailing, std::string& text) {
  Execution::current().step(1 + std::ssize(piece.opening) / 64);
  for (const char c : piece.opening) {
    text += c;
    if (c == '\n') text.append(indent, ' ');
  }
  const bool fits = indent + piece.width + trailing <= page_width;
  for (const Piece& part : piece.items) {
    const bool is_last = &part == &piece.items.back();
    lay_out(part, fits ? 0 : indent + 1, fits ? 0 : is_last ? piece.closing.size() + trailing : 1, text);
    if (!is_last) text += fits ? ", " : ",\n" + std::string(indent + 1, ' ');
  }
  text += piece.closing;
}

}  // namespace

std::string pretty(const Value& value) {
  std::vector<const Object*> enclosing;
  std::string text;
  lay_out(piece_of(value, enclosing), 0, 0, text);
  return text;
}

}  // namespace whygrad::dsl
