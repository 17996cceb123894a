// What a dict's `keys`, `values` and `items` give.
#include <cstdint>
#include <string>
#include <string_view>

#include "importers/dsl/builtins/builtins.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

constexpr std::string_view keys_class = "types.dict_keys";
constexpr std::string_view values_class = "types.dict_values";
constexpr std::string_view items_class = "types.dict_items";

// It follows the dict's changes. Native code reads it as a tuple, since TensorFlow takes it for a sequence.
class DictView final : public Sequence {
 public:
  DictView(std::string_view path, Dict& dict)
      : Sequence(Kind::tuple, {}), path_(path), dict_(&dict), changes_seen_(dict.changes()) {
    items = members();
  }

  void catch_up() override {
    if (changes_seen_ == dict_of(dict_).changes()) return;
    changes_seen_ = dict_of(dict_).changes();
    items = members();
  }

  std::string_view class_path() const override { return path_; }
  std::string repr() const override {
    const DepthGuard depth;
    return fmt::format("{}([{}])", path_.substr(path_.find('.') + 1), join_reprs(members()));
  }
  std::optional<std::int64_t> length() const override { return dict_of(dict_).length(); }
  Value item(const Value&) override {
    throw Error("TypeError", fmt::format("'{}' object is not subscriptable", type_name(Value(this))),
                "make a list of it first");
  }

  Stream iterate() override {
    return [this, next_key = dict_of(dict_).iterate()] {
      Value key = next_key();
      if (!key.is_set() || path_ == keys_class) return key;
      Value value = dict_of(dict_).get(key);
      if (!value.is_set()) throw Error("RuntimeError", "dictionary keys changed during iteration");
      return path_ == values_class ? value : make_tuple({key, value});
    };
  }

  // Keys and items are sets to the operators.
  Value binary_operator(syntax::BinaryOp op, const Value& left, const Value& right) override {
    if (path_ != values_class && (is_bitwise(op) || op == syntax::BinaryOp::subtract))
      return binary(op, make_set(left), make_set(right));
    if (left.is_tensor() || right.is_tensor()) return Value::unset();
    throw error("TypeError", "unsupported operand type(s) for {}: '{}' and '{}'", syntax::spelling(op),
                type_name(left), type_name(right));
  }
  Value comparison(syntax::CompareOp op, const Value& left, const Value& right) override {
    const auto is_set_like = [](const Value& value) {
      return value.is(Kind::set) ||
             (value.as<DictView>() != nullptr && dsl::class_path(value) != values_class);
    };
    return is_set_like(left) && is_set_like(right) ? compare(op, make_set(left), make_set(right))
                                                   : Value::unset();
  }

 private:
  Values members() const {
    const Dict& dict = dict_of(dict_);
    if (path_ == values_class) return dict.values();
    Values keys = dict.keys();
    if (path_ == keys_class) return keys;
    const Values values = dict.values();
    for (std::size_t index = 0; index < keys.size(); ++index)
      keys[index] = make_tuple({keys[index], values[index]});
    return keys;
  }

  std::string_view path_;
  Value dict_;
  std::uint64_t changes_seen_;
};

Value view_of_dict(const Args& args, std::string_view path) {
  if (!args[0].is(Kind::dict)) throw args.wrong_type(0, "a dict");
  return make<DictView>(path, dict_of(args[0]));
}

}  // namespace

void add_dict_views(const Table& library) {
  for (const std::string_view path : {keys_class, values_class, items_class}) library.add_class(path);
  library.add("dict.keys", "self", view_of_dict, keys_class);
  library.add("dict.values", "self", view_of_dict, values_class);
  library.add("dict.items", "self", view_of_dict, items_class);
}

}  // namespace whygrad::dsl
