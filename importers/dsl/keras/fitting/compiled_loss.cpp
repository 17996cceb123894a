#include "importers/dsl/keras/fitting/compiled_loss.hpp"

#include <algorithm>
#include <array>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/context.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/keras/training/losses.hpp"
#include "importers/dsl/keras/training/objects.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {
namespace {

bool has_exactly(const Value& dict, const Value& names) {
  if (!dict.is(Kind::dict) || names.is_none()) return false;
  return equals(make_set(dict), make_set(names));
}

Value in_order_of(const Value& names, const Value& dict) {
  Values ordered;
  for (const Value& name : collect(names)) ordered.push_back(item(dict, name));
  return Value(std::move(ordered));
}

Value part_at(Value whole, const Values& path) {
  for (const Value& key : path) whole = item(whole, key);
  return whole;
}

bool has_part(const Value& whole, const Value& key) {
  if (key.is_integer() && whole.is_sequence()) return key.integer() < length(whole);
  return whole.is(Kind::dict) && contains(whole, key);
}

Value outline_of(const Value& structure) {
  return nest::map(structure, [](const Value&) { return Value("*"); });
}

Value loss_object(const Value& identifier, const Value& y_true, const Value& y_pred) {
  constexpr std::array crossentropies{"binary_crossentropy", "sparse_categorical_crossentropy",
                                      "categorical_crossentropy"};
  const bool by_shape =
      identifier.is_text() && (identifier.text() == "crossentropy" || identifier.text() == "ce");
  Value loss =
      get_loss(by_shape ? Value(crossentropies.at(static_cast<std::size_t>(kind_of_labels(y_true, y_pred))))
                        : identifier);
  if (is_instance(loss, "keras.losses.Loss")) return loss;
  return call(library_value("keras.losses.LossFunctionWrapper"),
              Arguments{{loss}, {{"name", identifier.is_text() ? identifier : Value(object_name(loss))}}});
}

}  // namespace

Labels kind_of_labels(const Value& y_true, const Value& y_pred) {
  if (!y_true.is_tensor() || !y_pred.is_tensor()) {
    throw error("AttributeError", "'{}' object has no attribute 'shape'",
                type_name(y_true.is_tensor() ? y_pred : y_true));
  }
  const Shape truth = y_true.tensor().shape();
  const Shape guess = y_pred.tensor().shape();
  if (truth.empty() || guess.empty()) throw Error("IndexError", "tuple index out of range");
  // A vector's one axis is the batch, whose size Keras does not know.
  if (guess.size() > 1 && guess.back() == 1) return Labels::binary;
  return truth.size() < guess.size() || (truth.size() > 1 && truth.back() == 1) ? Labels::sparse
                                                                                : Labels::one_hot;
}

CompiledLoss::CompiledLoss(Value losses, Value weights, Value output_names)
    : losses_(std::move(losses)),
      weights_(std::move(weights)),
      output_names_(std::move(output_names)),
      compiled_at_(autodiff::Context::current().frame()) {
  if (!weights_.is(Kind::real) && !nest::is_nested(weights_) && truth(weights_)) {
    throw error("ValueError",
                "Expected `loss_weights` argument to be a float, a list, a tuple or a dict, not {}",
                describe_value(weights_));
  }
}

// In the form of the outputs.
Value CompiledLoss::conformed_targets(const Value& y_true, const Value& y_pred) const {
  if (y_true.is(Kind::dict) && y_pred.is(Kind::dict)) return y_true;
  const bool by_name = y_pred.is_sequence() && has_exactly(y_true, output_names_);
  const Values targets = nest::flatten(by_name ? in_order_of(output_names_, y_true) : y_true);
  if (targets.size() == nest::flatten(y_pred).size()) return nest::pack(y_pred, targets);

  // The outputs without a loss need no target.
  const Values losses = nest::flatten(losses_);
  const auto unscored = std::count_if(losses.begin(), losses.end(), std::mem_fn(&Value::is_none));
  if (std::ssize(losses) - unscored != std::ssize(targets)) {
    throw error("ValueError", "y_true and y_pred have different structures. y_true: {}, y_pred: {}",
                clipped(repr(outline_of(y_true))), clipped(repr(outline_of(y_pred))));
  }
  auto target = targets.begin();
  return nest::map(losses_, [&](const Value& loss) { return loss.is_none() ? loss : *target++; });
}

void CompiledLoss::build(const Value& y_true, const Value& y_pred) {
  // A loss that is given by name or as a function stands where the model was compiled.
  const autodiff::FrameGuard frame(compiled_at_);
  Value losses = losses_;
  Value weights = weights_;
  if (truth(output_names_) && losses.is(Kind::dict) && !y_pred.is(Kind::dict)) {
    if (!has_exactly(losses, output_names_)) {
      throw error("ValueError", "Expected keys {} in loss dict, but found loss.keys()={}",
                  repr(output_names_), clipped(repr(Value(dict_of(losses).keys()))));
    }
    losses = in_order_of(output_names_, losses);
    if (weights.is(Kind::dict)) weights = in_order_of(output_names_, weights);
  }
  const std::size_t count = nest::flatten(losses).size();
  const Values shares = weights.is_none() ? Values(count) : nest::flatten(weights);
  if (shares.size() != count) {
    throw error("ValueError", "`loss_weights` must match the number of losses, got {} losses and {} weights.",
                count, shares.size());
  }
  listed_.clear();
  terms_.clear();
  Value choice = nest::map(losses, [&](const Value& loss) {
    listed_.emplace_back(loss, shares[listed_.size()]);
    return loss.is_none() ? loss : Value(listed_.size() - 1);
  });
  if (!nest::is_nested(choice)) choice = nest::map(y_pred, [&](const Value&) { return choice; });
  const std::size_t outputs = nest::flatten(y_pred).size();
  const bool named = truth(output_names_) && collect(output_names_).size() == outputs;
  add_terms(y_true, y_pred, choice, nest::pack(y_pred, named ? collect(output_names_) : Values(outputs)), {});
  for (const Term& term : terms_) {
    if (terms_.size() > 1)
      trackers.push_back(call(library_value("keras.metrics.Mean"), {term.name + "_loss"}));
  }
  built_ = true;
}

void CompiledLoss::add_terms(const Value& y_true, const Value& y_pred, Value choice, const Value& names,
                             const Values& path) {
  const DepthGuard depth;
  if (choice.is_none()) return;
  if (!nest::is_nested(choice)) {
    const auto& [identifier, weight] = listed_[choice.integer()];
    Term term{path, loss_object(identifier, y_true, y_pred), weight};
    Values words = path;
    if (!nest::is_nested(names) && (words.empty() || words.back().is_integer())) {
      words.resize(std::max<std::size_t>(words.size(), 1));
      words.back() = names.is_none() ? attribute(term.loss, "name") : names;
    }
    for (const Value& word : words) term.name += (term.name.empty() ? "" : "/") + str(word);
    return terms_.push_back(std::move(term));
  }
  if (choice.is_sequence()) {
    const Values members = choice.items();
    if (members.size() == nest::flatten(y_pred).size() &&
        std::none_of(members.begin(), members.end(), nest::is_nested)) {
      choice = nest::pack(y_pred, members);
      if (!nest::is_nested(choice)) return add_terms(y_true, y_pred, choice, names, path);
    } else if (choice.kind() != y_pred.kind()) {
      for (const Value& member : members) add_terms(y_true, y_pred, member, names, path);
      return;
    }
  }
  const Values keys =
      collect(choice.is(Kind::dict) ? choice : call(library_value("range"), {length(choice)}));
  for (const Value& key : keys) {
    if (item(choice, key).is_none()) continue;
    if (!has_part(y_true, key) || !has_part(y_pred, key)) {
      throw error("KeyError",
                  "The path: {} in the `loss` argument, can't be found in either the model's output "
                  "(`y_pred`) or in the labels (`y_true`).",
                  clipped(repr(key)));
    }
    Values longer = path;
    longer.push_back(key);
    add_terms(item(y_true, key), item(y_pred, key), item(choice, key), item(names, key), longer);
  }
}

Tensor CompiledLoss::operator()(const Value& y_true, const Value& y_pred, const Value& sample_weight) {
  const bool is_plain = !nest::is_nested(y_true) && !nest::is_nested(y_pred);
  const Value targets = is_plain ? y_true : conformed_targets(y_true, y_pred);
  if (!built_) autodiff::lasting([&] { build(targets, y_pred); });
  const std::vector<Term> terms = terms_;
  Tensor total;
  for (std::size_t index = 0; index < terms.size(); ++index) {
    const Term& term = terms[index];
    const Value output = part_at(y_pred, term.path);
    const Value weights = nest::is_nested(sample_weight) ? part_at(sample_weight, term.path) : sample_weight;
    Tensor value = as_tensor(call(term.loss, {part_at(targets, term.path), output, weights}),
                             Backend::current().policy.weights);
    if (!is_plain && index < trackers.size()) {
      const Value samples =
          varying_batch && in_graph() ? Value() : Value(length(nest::flatten(output).at(0)));
      autodiff::unrecorded([&] { call_method(trackers[index], "update_state", {{value, samples}}); });
    }
    if (!term.weight.is_none()) value = ops::multiply(value, as_tensor(term.weight, value.dtype()));
    // Of several losses for a single output, Keras uses only the first.
    if (is_plain) return value;
    total = total ? ops::add(total, value) : value;
  }
  return total;
}

}  // namespace whygrad::dsl::keras
