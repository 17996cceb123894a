#pragma once

#include "importers/dsl/runtime/value.hpp"

// Strings, lists, tuples, ranges and what indexes them.
namespace whygrad::dsl {

// `start:stop:step`
class Slice final : public Object {
 public:
  Slice(Value start, Value stop, Value step)
      : start(std::move(start)), stop(std::move(stop)), step(std::move(step)) {}

  struct Positions {
    std::int64_t first = 0;
    std::int64_t step = 1;
    std::int64_t count = 0;

    std::int64_t operator[](std::int64_t index) const { return first + index * step; }
  };
  Positions within(std::int64_t size) const;

  std::string_view class_path() const override { return "slice"; }
  std::string repr() const override;
  Value attribute(const std::string& name) override;

  const Value start;
  const Value stop;
  const Value step;
};

// Counts a negative index from the end. Throws IndexError, naming `container`.
std::int64_t position_in(const Value& index, std::int64_t size, std::string_view container);

// `str` or `bytes`.
class String final : public Object {
 public:
  String(Kind kind, std::string contents);
  ~String() override { Heap::refund(text.size()); }

  std::string_view class_path() const override { return kind() == Kind::bytes ? "bytes" : "str"; }
  std::string repr() const override;
  std::string str() const override { return kind() == Kind::bytes ? repr() : text; }
  std::optional<std::int64_t> length() const override { return length_; }
  Value item(const Value& index) override;
  Stream iterate() override;
  bool contains(const Value& member) override;
  bool equals(const Value& other) const override;
  std::size_t hash() const override { return std::hash<std::string>()(text); }

  const std::string text;

 private:
  std::int64_t length_;
};

// As `repr` writes it.
std::string quoted(std::string_view text, bool bytes);

// A list or a tuple.
class Sequence : public Object {
 public:
  Sequence(Kind kind, Values items) : Object(kind), items(std::move(items)) {}

  // One that mirrors another object brings `items` up to date here. `Value::items` calls it.
  virtual void catch_up() {}
  // What a slice or a sum of this is.
  virtual Value similar(Values other_items) const { return make<Sequence>(kind(), std::move(other_items)); }

  std::string_view class_path() const override { return kind() == Kind::list ? "list" : "tuple"; }
  std::string repr() const override;
  std::optional<std::int64_t> length() const override { return items.size(); }
  Value item(const Value& index) override;
  void set_item(const Value& index, const Value& value) override;
  void erase_item(const Value& index) override;
  Stream iterate() override;
  bool equals(const Value& other) const override;
  std::size_t hash() const override;

  Values items;

 protected:
  bool has_items(const Values& others) const;
};

class NamedTuple final : public Sequence {
 public:
  NamedTuple(std::string name, std::vector<std::string> fields, Values items)
      : Sequence(Kind::tuple, std::move(items)), name(std::move(name)), fields(std::move(fields)) {}

  // Of the same class.
  Value with_items(Values other_items) const;

  std::string_view class_path() const override { return "types.namedtuple"; }
  std::string repr() const override;
  Value attribute(const std::string& field) override;
  void set_attribute(const std::string& field, const Value& value) override;

  const std::string name;
  const std::vector<std::string> fields;
};

class Range final : public Object {
 public:
  Range(std::int64_t start, std::int64_t stop, std::int64_t step);

  std::string_view class_path() const override { return "range"; }
  std::string repr() const override;
  std::optional<std::int64_t> length() const override { return positions_.count; }
  Value item(const Value& index) override;
  Stream iterate() override;
  bool equals(const Value& other) const override;
  std::size_t hash() const override { return positions_.count; }

 private:
  Slice::Positions positions_;
  std::int64_t stop_;
};

// A generator expression, or the result of `iter`, `zip` or `map`: it can be gone through once.
class Iterator : public Object {
 public:
  Iterator(std::string_view path, Stream stream) : path_(path), stream_(std::move(stream)) {}

  Value next();
  // What `StopIteration` holds once it has ended.
  virtual Value take_result() { return {}; }

  std::string_view class_path() const override { return path_; }
  Stream iterate() override {
    return [this] { return next(); };
  }

 protected:
  // `next`, with another way to get the item.
  Value advance(const Stream& stream);

 private:
  std::string_view path_;
  Stream stream_;
  bool running_ = false;
};

// `a, b`, each by `repr`.
std::string join_reprs(const Values& items);

}  // namespace whygrad::dsl
