#pragma once

// The ops that gradient rules and layers are written with.
#include "engine/ops/activations.hpp"
#include "engine/ops/arithmetic.hpp"
#include "engine/ops/conversion.hpp"
#include "engine/ops/creation.hpp"
#include "engine/ops/indexing.hpp"
#include "engine/ops/logic.hpp"
#include "engine/ops/math.hpp"
#include "engine/ops/ordering.hpp"
#include "engine/ops/products.hpp"
#include "engine/ops/reductions.hpp"
#include "engine/ops/shapes.hpp"
