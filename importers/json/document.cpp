#include "importers/json/document.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/syntax/utf8.hpp"
#include "importers/json/syntax_errors.hpp"

namespace whygrad::json {
namespace {

// Each costs over a hundred bytes here and again as syntax, however short its text is.
constexpr std::size_t most_values = 4'000'000;

// The parser tells of tokens but not of their places, so this follows it through the text.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }

  trace::Span take(std::size_t bytes) {
    const trace::Span start{line_, column_};
    for (const char byte : rest_.substr(0, bytes)) {
      if (byte == '\n') {
        ++line_;
        column_ = 1;
      } else if (!utf8::is_continuation(byte)) {
        ++column_;
      }
    }
    rest_.remove_prefix(std::min(bytes, rest_.size()));
    return {start.line, start.column, line_, column_};
  }

  void skip(std::string_view characters) { take(rest_.find_first_not_of(characters)); }

  trace::Span take_token() {
    if (rest_.empty() || std::string_view("{}[],:").find(rest_.front()) != std::string_view::npos)
      return take(1);
    if (rest_.front() != '"') return take(rest_.find_first_of(" \t\r\n,:]}", 1));
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"' && rest_[end] != '\n') end += rest_[end] == '\\' ? 2 : 1;
    return take(end < rest_.size() && rest_[end] == '"' ? end + 1 : end);
  }

 private:
  std::string_view rest_;
  int line_ = 1;
  int column_ = 1;
};

void refuse_repeated_keys(const Value& object) {
  std::unordered_map<std::string_view, const Value*> seen;
  for (const Value& member : object.items) {
    const auto entry = seen.emplace(member.key, &member);
    if (entry.second) continue;
    throw trace::InputError(
        fmt::format("the key `{}` is given twice", member.key), member.key_span,
        fmt::format("it is first given on line {}; keep one", entry.first->second->key_span.line));
  }
}

// Receives nlohmann/json's SAX events.
class DocumentBuilder {
 public:
  DocumentBuilder(std::string_view text, const trace::Limits& limits) : cursor_(text), limits_(limits) {}

  Value take_root() { return std::move(root_); }

  bool null() { return add(begin({.kind = Kind::null}, std::string_view("null").size())); }
  bool boolean(bool value) {
    return add(
        begin({.kind = Kind::boolean, .integer = value}, std::string_view(value ? "true" : "false").size()));
  }
  // Only for numbers with a minus sign.
  bool number_integer(std::int64_t value) {
    const Value number{.kind = Kind::integer, .integer = value, .real = static_cast<double>(value)};
    return add(begin(number, value == 0 ? std::string_view("-0").size() : std::to_string(value).size()));
  }
  bool number_unsigned(std::uint64_t value) {
    const Value number{.kind = value > INT64_MAX ? Kind::real : Kind::integer,
                       .integer = static_cast<std::int64_t>(value),
                       .real = static_cast<double>(value)};
    return add(begin(number, std::to_string(value).size()));
  }
  bool number_float(double value, const std::string& spelling) {
    return add(begin({.kind = Kind::real, .real = value}, spelling.size()));
  }
  bool string(std::string& value) { return add(begin({.kind = Kind::string, .string = std::move(value)})); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool start_object(std::size_t /*size*/) { return open(Kind::object); }
  bool start_array(std::size_t /*size*/) { return open(Kind::array); }
  bool end_array() { return close(); }
  bool end_object() {
    refuse_repeated_keys(open_.back());
    return close();
  }

  bool key(std::string& name) {
    cursor_.skip(separators);
    key_ = std::move(name);
    key_span_ = cursor_.take_token();
    awaited_ = Awaited::colon;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const std::exception& error) {
    Mishap mishap{.awaited = awaited_,
                  .container = open_.empty() ? nullptr : &open_.back(),
                  .parser_message = error.what()};
    cursor_.skip(spaces);
    trace::Span separator;
    if (awaited_ == Awaited::comma && cursor_.rest().starts_with(',')) {
      separator = cursor_.take(1);
      mishap.after_comma = true;
      mishap.awaited = open_.back().is(Kind::object) ? Awaited::key : Awaited::value;
    } else if (awaited_ == Awaited::colon && cursor_.rest().starts_with(':')) {
      cursor_.take(1);
      mishap.awaited = Awaited::value;
    }
    const trace::Span last_seen = cursor_.take(0);
    cursor_.skip(spaces);
    mishap.rest = cursor_.rest();
    const Explanation explanation = explain(mishap);
    const trace::Span token = mishap.rest.empty() ? last_seen : cursor_.take_token();
    throw trace::InputError(explanation.message, explanation.blames_comma ? separator : token,
                            explanation.help);
  }

 private:
  static constexpr std::string_view spaces = " \t\r\n";
  static constexpr std::string_view separators = " \t\r\n,:";

  // Gives a value its place and its key. Strings and brackets show their own length. The others need `bytes`,
  // since the parser accepts the `1` of `1.2.3` or the `true` of `truex` before it objects to the rest.
  Value begin(Value value, std::size_t bytes = 0) {
    cursor_.skip(separators);
    value.span = bytes > 0 ? cursor_.take(bytes) : cursor_.take_token();
    value.key = std::exchange(key_, {});
    value.key_span = std::exchange(key_span_, {});
    if (++values_ > most_values) {
      throw trace::InputError(fmt::format("this file holds more than {} values", most_values), value.span,
                              "give large tensors a `shape` and an `init` in place of their elements");
    }
    return value;
  }

  bool add(Value value) {
    awaited_ = open_.empty() ? Awaited::end_of_text : Awaited::comma;
    if (open_.empty()) {
      root_ = std::move(value);
    } else {
      open_.back().items.push_back(std::move(value));
    }
    return true;
  }

  bool open(Kind kind) {
    // Readers of a document recurse, so no option lifts the limit past what a stack can take.
    constexpr int deepest_ever = 1000;
    const int deepest = std::min(limits_.nesting, deepest_ever);
    open_.push_back(begin({.kind = kind}));
    if (std::ssize(open_) > deepest) {
      throw trace::InputError(fmt::format("brackets are nested more than {} deep", deepest),
                              open_.back().span,
                              deepest < deepest_ever ? "`--limit nesting=N` raises the limit" : "");
    }
    awaited_ = kind == Kind::object ? Awaited::key : Awaited::value;
    return true;
  }

  bool close() {
    Value container = std::move(open_.back());
    open_.pop_back();
    cursor_.skip(spaces);
    const trace::Span bracket = cursor_.take(1);
    container.span.end_line = bracket.end_line;
    container.span.end_column = bracket.end_column;
    return add(std::move(container));
  }

  Cursor cursor_;
  trace::Limits limits_;
  Awaited awaited_ = Awaited::value;
  std::string key_;
  trace::Span key_span_;
  std::vector<Value> open_;
  Value root_;
  std::size_t values_ = 0;
};

}  // namespace

Value parse(std::string_view text, const trace::Limits& limits) {
  DocumentBuilder builder(text, limits);
  nlohmann::json::sax_parse(text, &builder);
  return builder.take_root();
}

}  // namespace whygrad::json
