#pragma once

#include <unordered_map>

#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {

// A dict, or a set, whose values are all None. Keys keep the order in which they came.
class Dict : public Object {
 public:
  explicit Dict(Kind kind = Kind::dict) : Object(kind) {}

  Value get(const Value& key) const;       // unset if there is none
  Value find(std::string_view key) const;  // the same, for a string
  void put(const Value& key, const Value& value = {});
  Value take(const Value& key);  // the same, and removes it
  void clear();
  // From a dict, or from pairs; for a set, from any iterable.
  void update(const Value& source);

  Values keys() const;
  Values values() const;
  std::uint64_t changes() const { return changes_; }

  std::string_view class_path() const override { return kind() == Kind::dict ? "dict" : "set"; }
  std::string repr() const override;
  std::optional<std::int64_t> length() const override { return index_.size(); }
  Value item(const Value& key) override;
  void set_item(const Value& key, const Value& value) override;
  void erase_item(const Value& key) override;
  Stream iterate() override;
  bool contains(const Value& key) override { return get(key).is_set(); }
  bool equals(const Value& other) const override;
  std::size_t hash() const override;

 private:
  using Index = std::unordered_multimap<std::size_t, std::size_t, std::hash<std::size_t>, std::equal_to<>,
                                        Charged<std::pair<const std::size_t, std::size_t>>>;

  Index::const_iterator locate(const Value& key) const;
  void compact();

  Values keys_;  // unset where one was removed
  Values values_;
  Index index_;  // from a key's hash to its position
  std::uint64_t changes_ = 0;
};

// The value must be a dict or a set.
inline Dict& dict_of(const Value& value) { return static_cast<Dict&>(*value.object()); }

Value make_set(const Value& iterable);
Error missing_key(const Value& key);

}  // namespace whygrad::dsl
