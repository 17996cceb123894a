#include <algorithm>
#include <string>
#include <utility>

#include "importers/dsl/modules/modules.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

class Partial final : public Object {
 public:
  Partial(Value function, Value positional, Value keywords)
      : function_(std::move(function)), positional_(std::move(positional)), keywords_(std::move(keywords)) {}

  std::string_view class_path() const override { return "modules.functools.partial"; }
  std::string repr() const override {
    const DepthGuard depth;
    std::string text = "functools.partial(" + dsl::repr(function_);
    for (const Value& value : positional_.items()) text += ", " + dsl::repr(value);
    for (const Value& key : dict_of(keywords_).keys())
      text += fmt::format(", {}={}", dsl::str(key), dsl::repr(dict_of(keywords_).get(key)));
    return text + ")";
  }
  Value attribute(const std::string& name) override {
    if (name == "func") return function_;
    return name == "args" ? positional_ : name == "keywords" ? keywords_ : Value::unset();
  }
  void set_attribute(const std::string& name, const Value& value) override {
    store_attribute(*this, name, value);
  }
  bool callable() const override { return true; }
  Value call(Arguments arguments) override {
    const DepthGuard depth;
    const Values& first = positional_.items();
    arguments.positional.insert(arguments.positional.begin(), first.begin(), first.end());
    const Value merged = make_dict();
    dict_of(merged).update(keywords_);
    for (const Keyword& keyword : arguments.keywords) dict_of(merged).put(keyword.name, keyword.value);
    arguments.keywords.clear();
    for (const Value& key : dict_of(merged).keys())
      arguments.keywords.push_back({to_text(key), dict_of(merged).get(key)});
    return dsl::call(function_, std::move(arguments));
  }
  // Keras and `tf.function` read it, to pass `training` and to name arguments.
  const Signature* call_signature() override {
    const DepthGuard depth;
    const Signature* whole = signature_of(function_);
    if (whole == nullptr) return nullptr;
    rest_.parameters.clear();
    std::size_t given = positional_.items().size();
    for (Signature::Parameter parameter : whole->parameters) {
      if (given > 0 && parameter.passing <= Signature::Passing::by_position) {
        --given;
        continue;
      }
      parameter.optional = parameter.optional || dict_of(keywords_).contains(parameter.name);
      rest_.parameters.push_back(std::move(parameter));
    }
    return &rest_;
  }

 private:
  Value function_;
  Value positional_;
  Value keywords_;
  Signature rest_;
};

class CachedFunction final : public Object {
 public:
  CachedFunction(Value function, Value capacity, bool typed)
      : capacity(std::move(capacity)), function_(std::move(function)), typed_(typed) {}

  std::string_view class_path() const override { return "modules.functools._lru_cache_wrapper"; }
  Value attribute(const std::string& name) override {
    const DepthGuard depth;
    if (name == "__wrapped__") return function_;
    return name == "__name__" || name == "__doc__" ? find_attribute(function_, name) : Value::unset();
  }
  Value bound_to(const Value& instance, const Value&) override {
    return instance.is_set() ? make<Method>(Value(this), instance) : Value(this);
  }
  bool callable() const override { return true; }
  Value call(Arguments arguments) override {
    const DepthGuard depth;
    const Value key = key_of(arguments);
    // A dict keeps the order of arrival, so taking an entry and putting it back makes it the newest.
    Value result = dict_of(results).take(key);
    ++(result.is_set() ? hits : misses);
    if (!result.is_set()) result = dsl::call(function_, std::move(arguments));
    Dict& kept = dict_of(results);
    kept.put(key, result);
    if (!capacity.is_none() && *kept.length() > capacity.integer()) kept.take(kept.keys().front());
    return result;
  }

  const Value results = make_dict();
  const Value capacity;  // None if there is no bound
  std::int64_t hits = 0;
  std::int64_t misses = 0;

 private:
  Value key_of(const Arguments& arguments) const {
    Values key = arguments.positional;
    for (const Keyword& keyword : arguments.keywords)
      key.insert(key.end(), {Value::ellipsis(), keyword.name, keyword.value});
    // Python keeps a lone integer apart from the float that equals it, even without `typed`.
    const bool by_type = typed_ || (key.size() == 1 && key[0].is(Kind::integer));
    for (std::size_t index = 0, count = key.size(); by_type && index < count; ++index)
      key.emplace_back(std::string(dsl::class_path(key[index])));
    return make_tuple(std::move(key));
  }

  Value function_;
  bool typed_;
};

Value lru_cache(const Args& args) {
  const bool typed = args.flag("typed");
  if (is_callable(args[0])) return make<CachedFunction>(args[0], 128, typed);
  const Value capacity = args.has(0) ? Value(std::max<std::int64_t>(args.integer(0), 0)) : Value();
  return function_of_one("lru_cache", "user_function", [capacity, typed](const Value& function) {
    return make<CachedFunction>(function, capacity, typed);
  });
}

Value reduce_items(const Args& args) {
  const Stream next = iterate(args[1]);
  Value total = args[2].items().empty() ? next() : args[2].items().front();
  if (!total.is_set()) throw Error("TypeError", "reduce() of empty iterable with no initial value");
  for (Value item = next(); item.is_set(); item = next()) total = call(args[0], {total, item});
  return total;
}

Value update_wrapper(const Value& wrapper, const Value& wrapped) {
  for (const char* name : {"__name__", "__qualname__", "__doc__"}) {
    if (const Value value = find_attribute(wrapped, name); value.is_set())
      set_attribute(wrapper, name, value);
  }
  set_attribute(wrapper, "__wrapped__", wrapped);
  return wrapper;
}

}  // namespace

void add_functools(const Table& modules) {
  const Table functools(modules, "functools");
  modules.add_class("modules.functools.partial", "", "functools.partial");
  functools.add("partial", "func, /, *args, **keywords", [](const Args& args) {
    if (!is_callable(args[0])) throw Error("TypeError", "the first argument must be callable");
    return make<Partial>(args[0], args[1], args[2]);
  });
  functools.add("reduce", "function, iterable, /, *initial", reduce_items);
  functools.add("update_wrapper", "wrapper, wrapped",
                [](const Args& args) { return update_wrapper(args[0], args[1]); });
  functools.add("wraps", "wrapped", [](const Args& args) {
    return function_of_one("wraps", "wrapper", [wrapped = args[0]](const Value& wrapper) {
      return update_wrapper(wrapper, wrapped);
    });
  });
  functools.add("lru_cache", "maxsize=128, typed=False", lru_cache);
  functools.add("cache", "user_function, /",
                [](const Args& args) { return make<CachedFunction>(args[0], Value(), false); });

  modules.add_class("modules.functools._lru_cache_wrapper", "", "functools._lru_cache_wrapper");
  functools.add("_lru_cache_wrapper.cache_info", "self", [](const Args& args) {
    const auto& self = args.self<CachedFunction>();
    return make_named_tuple("CacheInfo", {"hits", "misses", "maxsize", "currsize"},
                            {self.hits, self.misses, self.capacity, length(self.results)});
  });
  functools.add("_lru_cache_wrapper.cache_clear", "self", [](const Args& args) {
    auto& self = args.self<CachedFunction>();
    dict_of(self.results).clear();
    self.hits = self.misses = 0;
    return Value();
  });
}

}  // namespace whygrad::dsl
