#include "importers/dsl/keras/core/tracker.hpp"

#include <algorithm>

#include "importers/dsl/keras/core/layer.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl::keras {
namespace {

// Only the methods that Keras overrides track: assigning to a list's item and `setdefault` do not.
struct TrackedList final : Sequence {
  TrackedList(Values members, Tracker& tracker)
      : Sequence(Kind::list, std::move(members)), tracker(tracker) {}

  std::string_view class_path() const override { return "types.TrackedList"; }
  void erase_item(const Value& index) override {
    const Value erased = item(index);
    Sequence::erase_item(index);
    tracker->untrack(erased);
  }

  Ref<Tracker> tracker;
};

// Or a set.
struct TrackedDict final : Dict {
  TrackedDict(Kind kind, Tracker& tracker) : Dict(kind), tracker(tracker) {}

  std::string_view class_path() const override {
    return kind() == Kind::dict ? "types.TrackedDict" : "types.TrackedSet";
  }
  void set_item(const Value& key, const Value& value) override {
    if (kind() == Kind::dict) tracker->track(value);
    Dict::set_item(key, value);
  }

  Ref<Tracker> tracker;
};

Tracker& tracker_of(const Args& args) {
  const auto* list = args[0].as<TrackedList>();
  return list != nullptr ? *list->tracker : *args.self<TrackedDict>().tracker;
}

Values members_of(const Value& container) {
  return container.is(Kind::dict) ? dict_of(container).values() : collect(container);
}

// The method of `list`, `dict` or `set` that the running one overrides.
Value call_plain_method(const Args& args, Values rest) {
  const std::string_view name = args.function().substr(args.function().rfind('.'));
  const std::string owner = args[0].is(Kind::list) ? "list" : args[0].is(Kind::dict) ? "dict" : "set";
  rest.insert(rest.begin(), args[0]);
  return call(library_value(owner + std::string(name)), std::move(rest));
}

Value add_one_tracked(const Args& args) {
  const Values& rest = args["args"].items();
  if (!rest.empty()) tracker_of(args).track(rest.back());
  return call_plain_method(args, rest);
}

Value add_many_tracked(const Args& args) {
  const Value added = args[1].is(Kind::dict) ? args[1] : Value(collect(args[1]));
  return call_plain_method(args, {tracker_of(args).track(added)});
}

Value remove_tracked(const Args& args) {
  Tracker& tracker = tracker_of(args);
  const Values before = members_of(args[0]);
  Value result = call_plain_method(args, args["args"].items());
  // The members keep their order, so those that went are the ones that `after` skips.
  const Values after = members_of(args[0]);
  Execution::current().step(std::ssize(before));
  auto kept = after.begin();
  for (const Value& earlier : before) {
    if (kept != after.end() && kept->object() == earlier.object()) {
      ++kept;
    } else {
      tracker.untrack(earlier);
    }
  }
  return result;
}

template <typename List>
bool lists_object(const List& list, const Value& wanted) {
  Execution::current().step(std::ssize(list) / 64);
  return std::any_of(list.begin(), list.end(),
                     [&](const Value& known) { return known.object() == wanted.object(); });
}

}  // namespace

template <typename List, typename Member>
void Tracker::add_once(List& list, const Member& added) {
  if (lists_object(list, added)) return;
  require_unlocked();
  before_change();
  list.push_back(added);
}

Value Tracker::track(const Value& value) {
  if (value.object() == nullptr || value.is_text()) return value;
  if (const Ref<Weight> weight{value}) {
    if (weight->trainable) {
      add_once(trainable, weight);
    } else if (!lists_object(trainable, value)) {
      add_once(non_trainable, weight);
    }
  } else if (const Ref<Layer> layer{value}) {
    if (tracks_layers) add_once(layers, layer);
  } else if (const Ref<SeedGenerator> generator{value}) {
    add_once(seed_generators, generator);
  } else if (value.is(Kind::other) && is_instance(value, "keras.metrics.Metric")) {
    add_once(metrics, value);
  }
  if (!nest::is_nested(value) && !value.is(Kind::set)) return value;

  const DepthGuard depth;
  if (value.is_sequence()) {
    Values members = value.items();
    bool replaced = false;
    for (Value& held : members) {
      const Value given = std::exchange(held, track(held));
      replaced = replaced || given.object() != held.object();
    }
    if (value.is(Kind::list)) return make<TrackedList>(std::move(members), *this);
    if (!replaced) return value;
    const auto* named = value.as<NamedTuple>();
    return named != nullptr ? make_named_tuple(named->name, named->fields, std::move(members))
                            : make_tuple(std::move(members));
  }
  Value copy = make<TrackedDict>(value.kind(), *this);
  for (const Value& key : dict_of(value).keys()) {
    if (value.is(Kind::set)) {
      dict_of(copy).put(track(key));
    } else {
      dict_of(copy).put(key, track(member(value, key)));
    }
  }
  return copy;
}

void Tracker::untrack(const Value& value) {
  if (value.object() == nullptr) return;
  const auto same = [&](const Value& known) { return known.object() == value.object(); };
  std::erase_if(trainable, same);
  std::erase_if(non_trainable, same);
  std::erase_if(metrics, same);
  if (tracks_layers) std::erase_if(layers, same);
  std::erase_if(seed_generators, same);
}

void Tracker::require_unlocked() const {
  if (!locked) return;
  throw Error("ValueError",
              "You cannot add new elements of state (variables or sub-layers) to a layer that is already "
              "built. All state must be created in the `__init__()` method or in the `build()` method.");
}

void add_tracked_containers(const Table& library) {
  library.add_class("types.TrackedList", "list", "keras.src.utils.tracking.TrackedList");
  library.add_class("types.TrackedDict", "dict", "keras.src.utils.tracking.TrackedDict");
  library.add_class("types.TrackedSet", "set", "keras.src.utils.tracking.TrackedSet");
  const Table types(library, "types");
  types.add("TrackedList.append TrackedList.insert TrackedSet.add", "self, *args", add_one_tracked);
  types.add("TrackedList.extend TrackedDict.update TrackedSet.update", "self, values", add_many_tracked);
  Table(types, "TrackedList TrackedDict TrackedSet").add("pop clear", "self, *args", remove_tracked);
  types.add("TrackedList.remove TrackedSet.remove TrackedDict.popitem", "self, *args", remove_tracked);
}

}  // namespace whygrad::dsl::keras
