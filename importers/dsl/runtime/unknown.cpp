#include "importers/dsl/runtime/unknown.hpp"

#include <algorithm>

#include "engine/autodiff/printed.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/runtime/stage.hpp"

namespace whygrad::dsl {
namespace {

// A tensor of a graph has a value only when the graph runs.
void log_tensor(const Value& value) {
  const auto log = [](const Values& operands) {
    autodiff::note_printed(operands[0].tensor());
    return Value();
  };
  if (value.is(Kind::variable)) return;
  GraphBuilder* graph = graph_builder();
  graph != nullptr ? graph->add_effect({value}, log) : log({value});
}

void absorb_value(std::string_view function, const Value& value) {
  if (value.is_framework_tensor()) return log_tensor(value);
  const std::string_view path = class_path(value);
  if (path == "types.function" || path == "types.method")
    throw unsupported(fmt::format("`{}` with a function of the program, which it might call", function));
  if (!value.is_sequence() && !value.is(Kind::dict)) return;
  const DepthGuard depth;
  for (const Value& item : value.is_sequence() ? value.items() : dict_of(value).values())
    absorb_value(function, item);
}

Value derived_from_unknown(const Value& value) {
  if (shows_unknown(value)) return make<Unknown>("str", Unknown::Nature::quantity);
  if (const auto* unknown = value.is(Kind::other) ? value.as<Unknown>() : nullptr) return unknown->derived();
  if (!value.is_sequence()) return Value::unset();
  const DepthGuard depth;
  for (const Value& item : value.items()) {
    if (Value result = derived_from_unknown(item); result.is_set()) return result;
  }
  return Value::unset();
}

}  // namespace

tensor::Refusal Unknown::refusal(std::string_view use) const {
  if (nature_ == Nature::unavailable) return unsupported(fmt::format("`{}`", source_));
  return unsupported(fmt::format("{} a value that it cannot know, which comes from `{}`", use, source_));
}

void Unknown::require_available() const {
  if (!is_available()) throw refusal({});
}

void Unknown::require_presence() const {
  if (nature_ != Nature::quantity && nature_ != Nature::handle) throw refusal("a branch on");
}

Values Unknown::unpack(std::size_t count) {
  return grid_.empty() ? Values(count, derived()) : collect(Value(this));
}

Value Unknown::derived() const {
  require_available();
  return make<Unknown>(source_, nature_ == Nature::quantity ? nature_ : Nature::anything);
}

std::string Unknown::repr() const { return std::string(unknown_text); }

Value Unknown::grid_attribute(const std::string& name) const {
  const std::int64_t count = tensor::element_count(grid_);
  if (name == "shape") return make_tuple(values_of(grid_));
  if (name == "ndim") return grid_.size();
  if (name == "size") return count;
  if (name == "T") return make<Unknown>(source_, nature_, Shape(grid_.rbegin(), grid_.rend()));
  // Calling a grid gives it back, so this serves the methods too.
  if (name == "flat" || name == "flatten" || name == "ravel")
    return make<Unknown>(source_, nature_, Shape{count});
  return derived();
}

Value Unknown::attribute(const std::string& name) {
  // A class probes its members for this one.
  if (name == "__set_name__") return Value::unset();
  if (nature_ == Nature::unavailable) return unavailable(clipped(source_ + "." + name));
  return grid_.empty() ? make<Unknown>(source_, Nature::anything) : grid_attribute(name);
}

void Unknown::set_attribute(const std::string&, const Value& value) {
  require_available();
  absorb_value(source_, value);
}

Value Unknown::call(Arguments arguments) {
  require_available();
  absorb(source_, arguments);
  return grid_.empty() ? derived() : Value(this);
}

// `loss / elapsed` may be printed. If it goes on to a tape or an op, those refuse it.
Value Unknown::combined(const Value& left, const Value& right) const {
  absorb_value(source_, left);
  absorb_value(source_, right);
  return derived();
}

Value Unknown::binary_operator(syntax::BinaryOp, const Value& left, const Value& right) {
  return combined(left, right);
}

Value Unknown::comparison(syntax::CompareOp, const Value& left, const Value& right) {
  return combined(left, right);
}

bool Unknown::is_true() {
  if (nature_ != Nature::handle || !grid_.empty()) throw refusal("a branch on");
  return true;
}

std::optional<std::int64_t> Unknown::length() const {
  if (grid_.empty()) throw refusal("what depends on the length of");
  return grid_.front();
}

Value Unknown::item(const Value& index) {
  if (grid_.empty()) return derived();
  const Values parts = index.is(Kind::tuple) ? index.items() : Values{index};
  if (parts.size() > grid_.size()) throw Error("IndexError", "too many indices for array");
  Shape rest;
  for (std::size_t axis = 0; axis < grid_.size(); ++axis) {
    if (axis >= parts.size()) {
      rest.push_back(grid_[axis]);
    } else if (const auto* slice = parts[axis].as<Slice>()) {
      rest.push_back(slice->within(grid_[axis]).count);
    } else if (parts[axis].is_integer() || (parts[axis].is_tensor() && parts[axis].tensor().rank() == 0)) {
      position_in(parts[axis], grid_[axis], "array");
    } else {
      return derived();
    }
  }
  return make<Unknown>(source_, nature_, std::move(rest));
}

void Unknown::set_item(const Value&, const Value& value) { set_attribute({}, value); }

Stream Unknown::iterate() {
  if (grid_.empty()) throw refusal("a loop over");
  return
      [this, row = std::int64_t{0}]() mutable { return row < grid_.front() ? item(row++) : Value::unset(); };
}

bool Unknown::contains(const Value&) { throw refusal("a search in"); }

void Unknown::manage(const std::function<void(const Value&)>& body) {
  require_available();
  body(Value(this));
}

bool Unknown::equals(const Value& other) const {
  if (other.object() == this) return true;
  throw refusal("a comparison with");
}

std::size_t Unknown::hash() const {
  if (nature_ != Nature::handle) throw refusal("a look-up of");
  return Object::hash();
}

Value unavailable(std::string path) { return make<Unknown>(std::move(path), Unknown::Nature::unavailable); }

void absorb(std::string_view function, const Arguments& arguments) {
  for (const Value& value : arguments.positional) absorb_value(function, value);
  for (const Keyword& keyword : arguments.keywords) absorb_value(function, keyword.value);
}

Value unknown_among(const Arguments& arguments) {
  for (const Value& value : arguments.positional) {
    if (Value result = derived_from_unknown(value); result.is_set()) return result;
  }
  for (const Keyword& keyword : arguments.keywords) {
    if (Value result = derived_from_unknown(keyword.value); result.is_set()) return result;
  }
  return Value::unset();
}

}  // namespace whygrad::dsl
