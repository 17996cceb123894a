#pragma once

#include <optional>
#include <string_view>

#include "engine/analysis/cures/formulas/written_ops.hpp"

namespace whygrad::analysis::cures {

// Where the user asked for a softmax, a sigmoid or the like.
struct Activation {
  enum class Form : std::uint8_t {
    op,        // `F.softmax(x, dim=1)`
    layer,     // `nn.Softmax(dim=1)`
    argument,  // `Dense(3, activation="softmax")`
  };

  Form form = Form::op;
  Place written;  // the op's call, the layer's construction, or the argument's value
  Place call;     // of the op or the layer; none for a layer that a container calls
  Place input;    // of that call
};

// Nothing unless the user's code shows the op, and uses that code for no earlier layer as well.
std::optional<Activation> activation_at(const CureSite& site, const TraceIndex& index, NodeId node);

// The construction of the layer that ran the node, if it takes `activation=`.
Place layer_with_activation(const CureSite& site, const TraceIndex& index, NodeId node);

enum class Squashing : std::uint8_t { sigmoid, softmax, log_softmax };

std::string_view name_of(Squashing squashing);

Rewrite without_activation(const Activation& activation);
// A `log_softmax` keeps the axis of the softmax that it replaces.
Rewrite with_activation(const CureSite& site, const Activation& activation, Squashing squashing);
Rewrite with_axis(const CureSite& site, const Activation& activation, std::int64_t axis);

// Gives a name that speaks of probabilities, and each read of it, one that suits logits.
void rename_probabilities(Rewrite& rewrite, const edits::Source& source, const edits::Binding& binding);

}  // namespace whygrad::analysis::cures
