#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {

// A value that only the world outside the run could supply: the time, a plot, whether a file exists. It may
// be printed, stored and computed with, which gives another. Where it would decide a branch or reach a
// tensor, the run stops, since any answer would be a guess.
class Unknown final : public Object {
 public:
  enum class Nature : std::uint8_t {
    anything,     // perhaps None
    quantity,     // not None: a time, a size, a truth value
    handle,       // an object, and so true: a figure, a logger, a file that is open for writing
    unavailable,  // a name that the Library lacks. Calling it might do anything, so that is refused too
  };

  // `source` is the name that it came from: `time.time`. With `grid`, it is an array of handles.
  Unknown(std::string source, Nature nature, Shape grid = {})
      : source_(std::move(source)), nature_(nature), grid_(std::move(grid)) {}

  // `use` goes on with the value's description: "a branch on".
  tensor::Refusal refusal(std::string_view use) const;
  bool is_available() const { return nature_ != Nature::unavailable; }
  // Throws unless it is certainly not None.
  void require_presence() const;
  // For `a, b = value`, where the program says how many there are.
  Values unpack(std::size_t count);
  // What is computed from it.
  Value derived() const;

  std::string_view class_path() const override { return "types.unknown"; }
  std::string repr() const override;
  std::optional<std::string> formatted(std::string_view) const override { return repr(); }
  Value attribute(const std::string& name) override;
  void set_attribute(const std::string& name, const Value& value) override;
  bool callable() const override { return true; }
  Value call(Arguments arguments) override;
  Value unary_operator(syntax::UnaryOp) override { return derived(); }
  Value binary_operator(syntax::BinaryOp, const Value& left, const Value& right) override;
  Value comparison(syntax::CompareOp, const Value& left, const Value& right) override;
  bool is_true() override;
  std::optional<std::int64_t> length() const override;
  Value item(const Value& index) override;
  void set_item(const Value& index, const Value& value) override;
  Stream iterate() override;
  bool contains(const Value& member) override;
  void manage(const std::function<void(const Value&)>& body) override;
  bool equals(const Value& other) const override;
  std::size_t hash() const override;

 private:
  void require_available() const;
  Value combined(const Value& left, const Value& right) const;
  Value grid_attribute(const std::string& name) const;

  std::string source_;
  Nature nature_;
  Shape grid_;
};

// How one prints.
inline constexpr std::string_view unknown_text = "<unknown>";
// Whether it is a string into which one was formatted.
inline bool shows_unknown(const Value& value) {
  return value.is(Kind::string) && value.text().find(unknown_text) != std::string::npos;
}

// What an import of a name that the Library lacks binds, so that an unused import costs nothing.
Value unavailable(std::string path);

// Hands the arguments to `function`, which has no effect on the run. The tensors among them count as logged.
// Refuses a function of the program, which the real one might call.
void absorb(std::string_view function, const Arguments& arguments);

// What a pure function gives if there is an Unknown among its arguments, or in a list of them, or text that
// was made from one. Else unset.
Value unknown_among(const Arguments& arguments);

}  // namespace whygrad::dsl
