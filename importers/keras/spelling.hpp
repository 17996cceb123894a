#pragma once

#include "importers/json/document.hpp"

namespace whygrad::keras {

// Throws at the first key, however deep, that is a slip for one that Keras writes there. Other unknown keys
// pass, since each version of Keras adds its own. A layer's own settings are left to `Entry`.
void check_spelling(const json::Value& document);

}  // namespace whygrad::keras
