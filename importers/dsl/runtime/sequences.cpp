#include "importers/dsl/runtime/sequences.hpp"

#include <algorithm>

#include "engine/syntax/utf8.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

// Unsigned, since the distance between two integers need not be one.
std::int64_t count_steps(std::int64_t start, std::int64_t stop, std::int64_t step) {
  if (step > 0 ? start >= stop : start <= stop) return 0;
  const std::uint64_t distance = static_cast<std::uint64_t>(std::max(start, stop)) - std::min(start, stop);
  if (distance > INT64_MAX) throw error("OverflowError", "the range is too long");
  const std::uint64_t stride = step > 0 ? step : -static_cast<std::uint64_t>(step);
  return static_cast<std::int64_t>((distance - 1) / stride + 1);
}

}  // namespace

Slice::Positions Slice::within(std::int64_t size) const {
  const std::int64_t stride = step.is_none() ? 1 : to_integer(step);
  if (stride == 0) throw error("ValueError", "slice step cannot be zero");
  const std::int64_t lowest = stride > 0 ? 0 : -1;
  const std::int64_t highest = lowest + size;
  const auto bound = [&](const Value& given, std::int64_t otherwise) {
    if (given.is_none()) return otherwise;
    const std::int64_t position = to_integer(given);
    return std::clamp(position < 0 ? position + size : position, lowest, highest);
  };
  const std::int64_t first = bound(start, stride > 0 ? lowest : highest);
  return {first, stride, count_steps(first, bound(stop, stride > 0 ? highest : lowest), stride)};
}

std::string Slice::repr() const { return fmt::format("slice({})", join_reprs({start, stop, step})); }

Value Slice::attribute(const std::string& name) {
  return name == "start" ? start : name == "stop" ? stop : name == "step" ? step : Value::unset();
}

std::int64_t position_in(const Value& index, std::int64_t size, std::string_view container) {
  if (!has_program_class(index) && !index.is_integer() && !index.is_tensor()) {
    throw error("TypeError", "{} indices must be integers or slices, not {}", container, type_name(index));
  }
  const std::int64_t position = to_integer(index);
  if (position < -size || position >= size) {
    throw error("IndexError", "{} index {} is out of range for length {}", container, position, size);
  }
  return position < 0 ? position + size : position;
}

String::String(Kind kind, std::string contents)
    : Object(kind),
      text(std::move(contents)),
      length_(kind == Kind::bytes ? text.size() : utf8::length(text)) {
  Heap::charge(text.size());
}

std::string quoted(std::string_view text, bool bytes) {
  const bool has_single = text.find('\'') != std::string_view::npos;
  const char quote = has_single && text.find('"') == std::string_view::npos ? '"' : '\'';
  std::string result = bytes ? "b" : "";
  result += quote;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == quote || c == '\\') {
      result += {'\\', c};
    } else if (c == '\n' || c == '\t' || c == '\r') {
      result += c == '\n' ? "\\n" : c == '\t' ? "\\t" : "\\r";
    } else if (byte < ' ' || byte == 0x7F || (bytes && byte > 0x7F)) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  return result + quote;
}

std::string String::repr() const { return quoted(text, kind() == Kind::bytes); }

Value String::item(const Value& index) {
  const auto* slice = index.as<Slice>();
  const Slice::Positions positions = slice != nullptr
                                         ? slice->within(length_)
                                         : Slice::Positions{position_in(index, length_, "string"), 1, 1};
  if (kind() == Kind::bytes && slice == nullptr) return static_cast<unsigned char>(text[positions.first]);

  std::string result;
  if (static_cast<std::size_t>(length_) == text.size()) {
    for (std::int64_t taken = 0; taken < positions.count; ++taken) result += text[positions[taken]];
  } else {
    Execution::current().step(length_ / 16);
    const std::u32string characters = utf8::code_points(text);
    for (std::int64_t taken = 0; taken < positions.count; ++taken)
      utf8::append(result, characters[positions[taken]]);
  }
  return make<String>(kind(), std::move(result));
}

Stream String::iterate() {
  return [this, at = std::size_t{0}]() mutable -> Value {
    if (at == text.size()) return Value::unset();
    if (kind() == Kind::bytes) return static_cast<unsigned char>(text[at++]);
    const std::size_t start = at;
    utf8::next(text, at);
    return text.substr(start, at - start);
  };
}

bool String::contains(const Value& member) {
  Execution::current().step(length_ / 256);
  return text.find(to_text(member)) != std::string::npos;
}

bool String::equals(const Value& other) const {
  Execution::current().step(length_ / 256);
  return other.is(kind()) && other.text() == text;
}

std::string join_reprs(const Values& items) {
  const DepthGuard depth;
  std::string text;
  for (const Value& item : items) {
    if (&item != items.data()) text += ", ";
    text += repr(item);
    Heap::require_room(static_cast<std::int64_t>(text.size()), 4);
  }
  return text;
}

std::string Sequence::repr() const {
  if (kind() == Kind::list) return "[" + join_reprs(items) + "]";
  return "(" + join_reprs(items) + (items.size() == 1 ? ",)" : ")");
}

Value Sequence::item(const Value& index) {
  const auto* slice = index.as<Slice>();
  if (slice == nullptr) return items[position_in(index, std::ssize(items), class_path())];
  const Slice::Positions positions = slice->within(std::ssize(items));
  Values part;
  part.reserve(positions.count);
  for (std::int64_t taken = 0; taken < positions.count; ++taken) part.push_back(items[positions[taken]]);
  return similar(std::move(part));
}

void Sequence::set_item(const Value& index, const Value& value) {
  if (kind() != Kind::list) return Object::set_item(index, value);
  before_change();
  const auto* slice = index.as<Slice>();
  if (slice == nullptr) {
    items[position_in(index, std::ssize(items), "list")] = value;
    return;
  }
  const Values added = collect(value);
  const Slice::Positions positions = slice->within(std::ssize(items));
  if (positions.step == 1) {
    Execution::current().step(std::ssize(items) / 16);
    const auto first = items.begin() + positions.first;
    items.insert(items.erase(first, first + positions.count), added.begin(), added.end());
    return;
  }
  if (std::ssize(added) != positions.count) {
    throw error("ValueError", "attempt to assign sequence of size {} to extended slice of size {}",
                added.size(), positions.count);
  }
  for (std::int64_t taken = 0; taken < positions.count; ++taken) items[positions[taken]] = added[taken];
}

void Sequence::erase_item(const Value& index) {
  if (kind() != Kind::list) return Object::erase_item(index);
  before_change();
  const auto* slice = index.as<Slice>();
  const Slice::Positions positions =
      slice != nullptr ? slice->within(std::ssize(items))
                       : Slice::Positions{position_in(index, std::ssize(items), "list"), 1, 1};
  if (positions.count == 0) return;
  for (std::int64_t taken = 0; taken < positions.count; ++taken) items[positions[taken]] = Value::unset();
  const auto first = items.begin() + std::min(positions.first, positions[positions.count - 1]);
  Execution::current().step((items.end() - first) / 16);
  items.erase(std::remove_if(first, items.end(), [](const Value& item) { return !item.is_set(); }),
              items.end());
}

Stream Sequence::iterate() {
  return [this, at = std::size_t{0}]() mutable { return at < items.size() ? items[at++] : Value::unset(); };
}

bool Sequence::has_items(const Values& others) const {
  const DepthGuard depth;
  return std::equal(items.begin(), items.end(), others.begin(), others.end(), same_or_equal);
}

bool Sequence::equals(const Value& other) const { return other.is(kind()) && has_items(other.items()); }

std::size_t Sequence::hash() const {
  if (kind() == Kind::list) throw error("TypeError", "unhashable type: 'list'");
  const DepthGuard depth;
  std::size_t combined = items.size();
  for (const Value& item : items) combined = combined * 1'000'003 ^ dsl::hash(item);
  return combined;
}

std::string NamedTuple::repr() const {
  const DepthGuard depth;
  std::string text = name + "(";
  for (std::size_t index = 0; index < items.size(); ++index) {
    text += fmt::format("{}{}={}", index > 0 ? ", " : "", fields[index], dsl::repr(items[index]));
  }
  return text + ")";
}

Value NamedTuple::with_items(Values other_items) const {
  Value made = make<NamedTuple>(name, fields, std::move(other_items));
  if (has_program_class()) made.object()->ensure_instance().type = instance()->type;
  return made;
}

void NamedTuple::set_attribute(const std::string& field, const Value& value) {
  if (std::find(fields.begin(), fields.end(), field) != fields.end())
    throw Error("AttributeError", "can't set attribute");
  Object::set_attribute(field, value);
}

Value NamedTuple::attribute(const std::string& field) {
  if (field == "_fields") return make_tuple(values_of(fields));
  const auto found = std::find(fields.begin(), fields.end(), field);
  return found != fields.end() ? items[found - fields.begin()] : Value::unset();
}

Range::Range(std::int64_t start, std::int64_t stop, std::int64_t step)
    : positions_{start, step}, stop_(stop) {
  if (step == 0) throw error("ValueError", "range() arg 3 must not be zero");
  positions_.count = count_steps(start, stop, step);
}

std::string Range::repr() const {
  const std::string step = positions_.step == 1 ? "" : fmt::format(", {}", positions_.step);
  return fmt::format("range({}, {}{})", positions_.first, stop_, step);
}

Value Range::item(const Value& index) {
  const auto* slice = index.as<Slice>();
  if (slice == nullptr) return positions_[position_in(index, positions_.count, "range")];
  const Slice::Positions part = slice->within(positions_.count);
  if (part.count == 0) return make<Range>(0, 0, 1);
  const std::int64_t step = part.count == 1 ? 1 : positions_.step * part.step;
  const Value stop = binary(syntax::BinaryOp::add, positions_[part[part.count - 1]], step);
  return make<Range>(positions_[part.first], stop.integer(), step);
}

Stream Range::iterate() {
  return [this, at = std::int64_t{0}]() mutable {
    return at < positions_.count ? Value(positions_[at++]) : Value::unset();
  };
}

bool Range::equals(const Value& other) const {
  const auto* range = other.as<Range>();
  if (range == nullptr || range->positions_.count != positions_.count) return false;
  const auto agree_at = [&](std::int64_t index) {
    return index >= positions_.count || positions_[index] == range->positions_[index];
  };
  return agree_at(0) && agree_at(1);
}

Value Iterator::next() {
  if (!stream_) return Value::unset();
  Value value = advance(stream_);
  if (!value.is_set()) stream_ = nullptr;
  return value;
}

Value Iterator::advance(const Stream& stream) {
  if (running_) throw error("ValueError", "generator already executing");
  before_change();
  const DepthGuard depth;
  const autodiff::Guard<bool> running(running_, true);
  return stream();
}

}  // namespace whygrad::dsl
