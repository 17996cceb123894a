#pragma once

#include <vector>

#include "importers/dsl/keras/core/seed_generator.hpp"

namespace whygrad::dsl::keras {

class Layer;
using Layers = std::vector<Ref<Layer>>;

// What a layer owns, in the order in which it came. Keras finds it among the values that are assigned to the
// layer's attributes. A `tf.Variable`, a `tf.Module` and any other object that holds weights are passed over.
class Tracker final : public Object {
 public:
  // Gives what the attribute is to hold. A list, a dict or a set is replaced by a copy that goes on tracking
  // what is added to it.
  Value track(const Value& value);
  void untrack(const Value& value);
  // Throws once the layer is built.
  void require_unlocked() const;

  std::string_view class_path() const override { return "object"; }

  // A weight stays in the list that it first joined, whatever becomes of its `trainable`.
  Weights trainable;
  Weights non_trainable;
  Values metrics;
  Layers layers;
  std::vector<Ref<SeedGenerator>> seed_generators;
  bool locked = false;
  bool tracks_layers = true;  // a Sequential model has only the layers that are added to it

 private:
  template <typename List, typename Member>
  void add_once(List& list, const Member& added);
};

void add_tracked_containers(const Table& library);

}  // namespace whygrad::dsl::keras
