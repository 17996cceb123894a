#pragma once

#include <functional>
#include <vector>

#include "importers/dsl/keras/core/layer.hpp"

// `get_config` and `from_config`, which is also how Keras copies a layer.
namespace whygrad::dsl::keras {

// `serialize_keras_object` and its inverse. `custom_objects` is a dict of classes by name, or None.
Value serialize(const Value& value);
Value deserialize(const Value& value, const Value& custom_objects = {});
// The program's function or object for a registered name or a serialized one. Unset if there is none.
Value deserialize_registered(const Value& given);

// A layer's setting as its copy takes it: an initializer that was given no seed draws a new one.
Value setting_for_copy(const Value& setting);
// A new layer like this one, with new weights and these changes to its settings.
Ref<Layer> copy_layer(Layer& layer, const std::vector<Keyword>& changes = {});

}  // namespace whygrad::dsl::keras
