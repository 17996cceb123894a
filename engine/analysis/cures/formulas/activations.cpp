#include "engine/analysis/cures/formulas/activations.hpp"

#include <algorithm>
#include <array>

#include "engine/analysis/cures/formulas/formula_rewrite.hpp"

namespace whygrad::analysis::cures {
namespace {

using Form = Activation::Form;

struct ActivationNames {
  Operation operation;
  std::string_view ops;
  std::string_view layers;
};

constexpr ActivationNames activation_names[] = {
    {Operation::softmax, "softmax", "Softmax"},
    {Operation::log_softmax, "log_softmax", "LogSoftmax"},
    {Operation::sigmoid, "sigmoid", "Sigmoid"},
    {Operation::log_sigmoid, "logsigmoid log_sigmoid", "LogSigmoid"},
    {Operation::relu, "relu", "ReLU"},
    {Operation::tanh, "tanh", "Tanh"}};

// The scope of the library's layer that ran the node; or null.
const Scope* library_layer(const Trace& trace, const Node& node) {
  if (node.scope == ScopeId::none) return nullptr;
  const Scope& scope = trace.scopes[node.scope];
  const bool shares_its_frame = node.frame == scope.frame || node.frame == scope.declared;
  return scope.kind == ScopeKind::layer && shares_its_frame ? &scope : nullptr;
}

Location place_asked_for(const Trace& trace, const Node& node) {
  const Scope* layer = library_layer(trace, node);
  return trace.location(layer != nullptr ? layer->declared : node.frame);
}

// As in a loop over layers, whose hidden ones must keep their activation.
bool serves_earlier_layers(const TraceIndex& index, const Node& node) {
  const Trace& trace = index.trace;
  const Location place = place_asked_for(trace, node);
  return std::ranges::any_of(ancestors_up_to_variables(trace, {node.outputs[0]}), [&](ValueId value) {
    const Node& earlier = trace.producer(value);
    return &earlier != &node && earlier.op == node.op && place_asked_for(trace, earlier) == place;
  });
}

// `"softmax"`, or `tf.nn.softmax` without a call.
bool names_activation(Place place, std::string_view names) {
  if (!place) return false;
  if (const auto* text = as<syntax::StringLiteral>(place.expression)) return is_one_of(text->value, names);
  return as<syntax::Call>(place.expression) == nullptr && is_of_a_framework(place) &&
         is_one_of(edits::last_name(place.expression), names);
}

Place activation_argument(Place layer) {
  if (calls(layer, "Dense")) return op_argument(layer, 1, "activation");
  const syntax::KeywordArgument* given = edits::keyword_argument(layer.expression, "activation");
  return given != nullptr ? layer.at(given->value) : Place();
}

bool ends_in_activation(Place layer) {
  const std::string name = op_called(layer);
  return name.ends_with("Dense") || (name.find("Conv") != std::string::npos && !name.starts_with("ConvLSTM"));
}

bool calls_in_place(const Activation& activation) {
  const auto* call = as<syntax::Call>(activation.call.expression);
  return call != nullptr && call->callee == activation.written.expression;
}

// The binding of a layer that the activation's call alone reads.
std::optional<edits::Binding> only_use_of_layer(const Activation& activation) {
  const auto* call = as<syntax::Call>(activation.call.expression);
  if (activation.form != Form::layer || call == nullptr) return std::nullopt;
  const edits::Source& source = *activation.call.source;
  const std::optional<edits::Binding> binding = edits::sure_binding(source, call->callee);
  const bool is_only_use = binding && binding->source == &source &&
                           edits::reads_of(source, *binding).size() == 1 &&
                           edits::bindings_in(source, binding->statement).size() == 1;
  return is_only_use ? binding : std::nullopt;
}

void drop_unused_layer(Rewrite& rewrite, const Activation& activation) {
  if (const std::optional<edits::Binding> binding = only_use_of_layer(activation))
    rewrite.remove(binding->statement);
}

void remove_from_container(Rewrite& rewrite, Place layer) {
  // `("softmax", nn.Softmax())` in an OrderedDict.
  const auto* pair = as<syntax::Display>(layer.parent().expression);
  if (pair != nullptr && pair->items.size() == 2 && as<syntax::StringLiteral>(pair->items[0]) != nullptr)
    layer = layer.parent();
  const Place holder = layer.parent();
  if (is_call_of(holder.expression, "add append add_module")) {
    rewrite.remove(as<syntax::Evaluate>(layer.statement()) != nullptr ? layer.statement() : nullptr);
  } else {
    const bool is_container =
        as<syntax::Display>(holder.expression) != nullptr || calls(holder, "Sequential");
    rewrite.remove_item(is_container ? holder.expression : nullptr, layer.expression);
  }
}

bool speaks_of_probabilities(std::string_view name) {
  return is_one_of(name, "p ps") ||
         std::ranges::any_of(std::array{"prob", "soft", "sigm"},
                             [&](const char* word) { return name.find(word) != std::string_view::npos; });
}

// The name that the statement sets to just this call.
std::optional<edits::Binding> name_set_to(Place call) {
  const std::vector<edits::Binding> bindings = edits::bindings_in(*call.source, call.statement());
  const bool is_plain = bindings.size() == 1 && bindings[0].value == call.expression && !call.parent() &&
                        as<syntax::Name>(bindings[0].target) != nullptr;
  return is_plain ? std::optional(bindings[0]) : std::nullopt;
}

// Empty if a read may see another binding too.
std::vector<Place> own_reads(const edits::Source& source, const edits::Binding& binding) {
  std::vector<Place> reads = edits::reads_of(source, binding);
  for (const Place read : reads) {
    const auto* update = as<syntax::AugmentedAssign>(read.statement());
    if (read.source != &source || edits::sure_binding(source, read.expression) != binding ||
        (update != nullptr && update->target == read.expression))
      return {};
  }
  return reads;
}

// Leaves neither `x = x` nor `probs = logits` behind.
Rewrite without_call(const Activation& activation) {
  const edits::Source& source = *activation.call.source;
  Rewrite rewrite(source);
  const std::optional<edits::Binding> result = name_set_to(activation.call);
  if (result && same_text(activation.input.at(result->target), activation.input))
    return rewrite.remove(result->statement);
  if (result && as<syntax::Name>(activation.input.expression) != nullptr) {
    const std::vector<Place> reads = own_reads(source, *result);
    const auto sees_input = [&](Place read) {
      return source.scope_of(read.statement()) == source.scope_of(result->statement) &&
             stays_the_same(activation.input, result->statement, read.statement());
    };
    if (!reads.empty() && std::ranges::all_of(reads, sees_input)) {
      for (const Place read : reads) rewrite.replace(read.expression, "$0", {activation.input.expression});
      return rewrite.remove(result->statement);
    }
  }
  if (result) rename_probabilities(rewrite, source, *result);
  return rewrite.replace(activation.call.expression, "$0", {activation.input.expression});
}

Place axis_of(const Activation& activation) {
  if (activation.form == Form::op) return op_axis(activation.written);
  const bool has_axis = activation.form == Form::layer && calls(activation.written, "Softmax LogSoftmax");
  return has_axis ? op_argument(activation.written, 0, "axis dim") : Place();
}

}  // namespace

Place layer_with_activation(const CureSite& site, const TraceIndex& index, NodeId id) {
  const Node& node = index.trace.nodes[id];
  const Scope* layer = library_layer(index.trace, node);
  const Place made = layer != nullptr ? place_of(site.code(layer->declared)) : Place();
  const bool is_keras = made && made.qualified_name().find("keras.") != std::string::npos;
  return is_keras && ends_in_activation(made) && !serves_earlier_layers(index, node) ? made : Place();
}

std::optional<Activation> activation_at(const CureSite& site, const TraceIndex& index, NodeId id) {
  const Node& node = index.trace.nodes[id];
  const auto* names =
      std::ranges::find(activation_names, index.op(node).operation, &ActivationNames::operation);
  if (names == std::end(activation_names) || serves_earlier_layers(index, node)) return std::nullopt;
  const Scope* layer = library_layer(index.trace, node);
  if (layer == nullptr) {
    const Place call = place_of(site.code(id));
    const Place input = applied_to(call, names->ops);
    return input ? std::optional(Activation{Form::op, call, call, input}) : std::nullopt;
  }
  const Place made = place_of(site.code(layer->declared));
  if (ends_in_activation(made) && names_activation(activation_argument(made), names->ops))
    return Activation{.form = Form::argument, .written = activation_argument(made)};
  if (!calls(made, names->layers) &&
      !(calls(made, "Activation") && names_activation(op_argument(made, 0, "activation"), names->ops)))
    return std::nullopt;

  // In a functional model the layer is called where it is made, and again by the model.
  Place call = made.parent();
  const auto* outer = as<syntax::Call>(call.expression);
  if (outer == nullptr || outer->callee != made.expression) {
    call = place_of(site.code(layer->frame));
    outer = as<syntax::Call>(call.expression);
    if (outer == nullptr || resolved(call.at(outer->callee)) != made) return Activation{Form::layer, made};
  }
  if (outer->arguments.size() != 1 || !outer->keywords.empty()) return std::nullopt;
  return Activation{Form::layer, made, call, call.at(outer->arguments.front())};
}

std::string_view name_of(Squashing squashing) {
  constexpr std::string_view names[] = {"sigmoid", "softmax", "log_softmax"};
  return names[static_cast<std::size_t>(squashing)];
}

void rename_probabilities(Rewrite& rewrite, const edits::Source& source, const edits::Binding& binding) {
  const auto* target = as<syntax::Name>(binding.target);
  if (target == nullptr || binding.source != &source || !speaks_of_probabilities(target->id)) return;
  const std::vector<Place> reads = own_reads(source, binding);
  if (reads.empty()) return;
  const std::string name = unused_name(source, {"logits", "scores"});
  rewrite.replace(binding.target, name);
  for (const Place read : reads) rewrite.replace(read.expression, name);
}

Rewrite without_activation(const Activation& activation) {
  if (activation.call) {
    Rewrite rewrite = without_call(activation);
    drop_unused_layer(rewrite, activation);
    return rewrite;
  }
  Rewrite rewrite(*activation.written.source);
  const Place layer = activation.written.parent();
  if (activation.form == Form::layer) {
    remove_from_container(rewrite, activation.written);
  } else if (edits::argument(layer.expression, 2) != nullptr &&
             edits::keyword_argument(layer.expression, "activation") == nullptr) {
    rewrite.replace(activation.written.expression, "None");  // later arguments count on its position
  } else {
    rewrite.remove_item(layer.expression, activation.written.expression);
  }
  return rewrite;
}

Rewrite with_activation(const CureSite& site, const Activation& activation, Squashing squashing) {
  const Place written = activation.written;
  const std::string quoted = fmt::format("\"{}\"", name_of(squashing));
  if (activation.form == Form::argument) return Rewrite(*written.source).replace(written.expression, quoted);

  const bool replaces_call = activation.call && !calls_in_place(activation);
  if (!replaces_call && calls(written, "Activation"))
    return Rewrite(*written.source).replace(op_argument(written, 0, "activation").expression, quoted);
  const FormulaCode& code =
      formula_code_at(site, activation.form == Form::layer && replaces_call ? activation.call : written);
  const Place kept_axis = squashing == Squashing::log_softmax ? axis_of(activation) : Place();
  const std::string axis = kept_axis ? fmt::format("{}={}", code.axis, kept_axis.text())
                           : squashing == Squashing::softmax ? fmt::format("{}=-1", code.axis)
                                                             : "";
  const auto pick = [&](std::string_view sigmoid, std::string_view softmax, std::string_view log_softmax) {
    return squashing == Squashing::sigmoid   ? sigmoid
           : squashing == Squashing::softmax ? softmax
                                             : log_softmax;
  };
  if (!replaces_call) {
    const std::string_view layer = pick(code.sigmoid_layer, code.softmax_layer, code.log_softmax_layer);
    return Rewrite(*written.source).replace(written.expression, filled(layer, axis));
  }
  Rewrite rewrite(*activation.call.source);
  // An axis that is a name means nothing away from the layer's construction.
  const bool is_portable = activation.form == Form::op || !kept_axis || number_in(kept_axis).has_value();
  rewrite.replace(is_portable ? activation.call.expression : nullptr,
                  fmt::format("{}($0{}{})", pick(code.sigmoid, code.softmax, code.log_softmax),
                              axis.empty() ? "" : ", ", axis),
                  {activation.input.expression});
  drop_unused_layer(rewrite, activation);
  return rewrite;
}

Rewrite with_axis(const CureSite& site, const Activation& activation, std::int64_t axis) {
  const Place written = activation.written;
  Rewrite rewrite(*written.source);
  const bool is_shared = activation.form == Form::layer && activation.call && !calls_in_place(activation) &&
                         !only_use_of_layer(activation);
  if (is_shared || activation.form == Form::argument || calls(written, "Activation")) return rewrite;
  if (const Place given = axis_of(activation)) return rewrite.replace(given.expression, std::to_string(axis));
  return rewrite.set_keyword(written.expression, formula_code_at(site, written).axis, std::to_string(axis));
}

}  // namespace whygrad::analysis::cures
