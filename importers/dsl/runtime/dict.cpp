#include "importers/dsl/runtime/dict.hpp"

#include <algorithm>

#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

Values without_gaps(const Values& values) {
  Values present;
  std::copy_if(values.begin(), values.end(), std::back_inserter(present), std::mem_fn(&Value::is_set));
  return present;
}

}  // namespace

Dict::Index::const_iterator Dict::locate(const Value& key) const {
  const auto [first, last] = index_.equal_range(dsl::hash(key));
  for (auto entry = first; entry != last; ++entry) {
    if (same_or_equal(keys_[entry->second], key)) return entry;
  }
  return index_.end();
}

Value Dict::get(const Value& key) const {
  const auto entry = locate(key);
  return entry != index_.end() ? values_[entry->second] : Value::unset();
}

Value Dict::find(std::string_view key) const {
  const auto [first, last] = index_.equal_range(std::hash<std::string_view>()(key));
  for (auto entry = first; entry != last; ++entry) {
    const Value& known = keys_[entry->second];
    if (known.is(Kind::string) && known.text() == key) return values_[entry->second];
  }
  return Value::unset();
}

void Dict::put(const Value& key, const Value& value) {
  before_change();
  ++changes_;
  if (const auto entry = locate(key); entry != index_.end()) {
    values_[entry->second] = value;
    return;
  }
  keys_.push_back(key);
  values_.push_back(value);
  index_.emplace(dsl::hash(key), keys_.size() - 1);
}

Value Dict::take(const Value& key) {
  before_change();
  ++changes_;
  const auto entry = locate(key);
  if (entry == index_.end()) return Value::unset();
  keys_[entry->second] = Value::unset();
  Value value = std::exchange(values_[entry->second], Value::unset());
  index_.erase(entry);
  if (keys_.size() > 2 * index_.size() + 8) compact();
  return value;
}

void Dict::compact() {
  keys_ = without_gaps(keys_);
  values_ = without_gaps(values_);
  index_.clear();
  for (std::size_t position = 0; position < keys_.size(); ++position) {
    index_.emplace(dsl::hash(keys_[position]), position);
  }
}

void Dict::clear() {
  before_change();
  ++changes_;
  keys_.clear();
  values_.clear();
  index_.clear();
}

void Dict::update(const Value& source) {
  for (const Value& entry : collect(source)) {
    if (kind() == Kind::set) {
      put(entry);
    } else if (source.is(Kind::dict)) {
      put(entry, dict_of(source).get(entry));
    } else {
      const Values pair = collect(entry);
      if (pair.size() != 2)
        throw error("ValueError", "a dict is made from pairs, and this has {} items", pair.size());
      put(pair[0], pair[1]);
    }
  }
}

// CPython lists a set of small integers in ascending order, and programs lean on it.
Values Dict::keys() const {
  Values present = without_gaps(keys_);
  if (kind() == Kind::set && std::all_of(present.begin(), present.end(), std::mem_fn(&Value::is_integer))) {
    std::sort(present.begin(), present.end(),
              [](const Value& a, const Value& b) { return a.integer() < b.integer(); });
  }
  return present;
}

Values Dict::values() const { return without_gaps(values_); }

std::string Dict::repr() const {
  if (kind() == Kind::set) return index_.empty() ? "set()" : "{" + join_reprs(keys()) + "}";
  const DepthGuard depth;
  std::string text;
  for (const Value& key : keys()) {
    text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", dsl::repr(key), dsl::repr(get(key)));
    Heap::require_room(static_cast<std::int64_t>(text.size()), 4);
  }
  return "{" + text + "}";
}

Error missing_key(const Value& key) { return {"KeyError", clipped(repr(key))}; }

Value Dict::item(const Value& key) {
  if (kind() == Kind::set) return Object::item(key);
  Value value = get(key);
  if (value.is_set()) return value;
  if (overrides(*this, "__missing__")) return call_method(Value(this), "__missing__", {{key}});
  Error missing = missing_key(key);
  std::vector<std::string> names;
  for (const Value& known : keys_) {
    if (known.is(Kind::string) && names.size() < 100) names.push_back(known.text());
  }
  if (key.is(Kind::string)) missing.help = suggestion(key.text(), names);
  throw Raised(missing, make<Exception>("KeyError", Values{key}));
}

void Dict::set_item(const Value& key, const Value& value) {
  if (kind() == Kind::set) return Object::set_item(key, value);
  put(key, value);
}

void Dict::erase_item(const Value& key) {
  if (kind() == Kind::set) return Object::erase_item(key);
  if (!take(key).is_set()) throw missing_key(key);
}

Stream Dict::iterate() {
  return [this, keys = keys(), at = std::size_t{0}]() mutable {
    if (index_.size() != keys.size()) throw error("RuntimeError", "dictionary changed size during iteration");
    return at < keys.size() ? keys[at++] : Value::unset();
  };
}

bool Dict::equals(const Value& other) const {
  if (!other.is(kind()) || dict_of(other).index_.size() != index_.size()) return false;
  const DepthGuard depth;
  return std::all_of(index_.begin(), index_.end(), [&](const auto& entry) {
    const Value theirs = dict_of(other).get(keys_[entry.second]);
    return theirs.is_set() && same_or_equal(values_[entry.second], theirs);
  });
}

std::size_t Dict::hash() const { throw error("TypeError", "unhashable type: '{}'", class_path()); }

Value make_dict(const std::vector<Keyword>& entries) {
  Value dict = make<Dict>();
  for (const Keyword& entry : entries) dict_of(dict).put(entry.name, entry.value);
  return dict;
}

Value make_set(const Value& iterable) {
  Value set = make<Dict>(Kind::set);
  dict_of(set).update(iterable);
  return set;
}

}  // namespace whygrad::dsl
