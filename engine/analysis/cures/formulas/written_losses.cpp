#include "engine/analysis/cures/formulas/written_losses.hpp"

#include <algorithm>

#include "engine/analysis/ops/losses.hpp"

namespace whygrad::analysis::cures {
namespace {

bool is_compile(Place place) { return is_call_of(place.expression, "compile"); }

bool is_library_loss(Place place) {
  if (!place) return false;
  const std::string name = place.qualified_name();
  const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  return is_of_a_framework(place) && (has("loss") || has("Loss") || has("entropy") || has("kl_div"));
}

bool is_construction(Place place) {
  const std::string name = op_called(place);
  return !name.empty() && name.front() >= 'A' && name.front() <= 'Z';
}

std::vector<Place> losses_given_to(Place compile) {
  const Place given = resolved(compile.at(edits::argument(compile.expression, 1, "loss")));
  std::vector<Place> losses;
  if (const auto* list = as<syntax::Display>(given.expression)) {
    for (const Expr* item : list->items) losses.push_back(resolved(given.at(item)));
  } else if (const auto* by_output = as<syntax::DictDisplay>(given.expression)) {
    for (const syntax::DictEntry& entry : by_output->entries)
      losses.push_back(resolved(given.at(entry.value)));
  } else {
    losses.push_back(given);
  }
  std::erase_if(losses, [](Place one) {
    return as<syntax::StringLiteral>(one.expression) == nullptr && !is_library_loss(one);
  });
  return losses;
}

void find_loss_arguments(const CureSite& site, WrittenLoss& loss) {
  const Place choice = loss.choices.front();
  const bool labels_first = choice.qualified_name().find("keras.") != std::string::npos ||
                            formula_code_at(site, choice).takes_labels_first;
  const auto find = [&](std::size_t position, std::string_view keywords) {
    const Expr* named = passed_as(loss.call.expression, keywords);
    return loss.call.at(named != nullptr ? named : edits::argument(loss.call.expression, position));
  };
  loss.prediction = find(labels_first ? 1 : 0, "input logits y_pred output log_probs");
  loss.labels = find(labels_first ? 0 : 1, "target targets labels y_true");
}

// Only the settings that every sibling shares, with the same meaning.
bool has_portable_settings(const WrittenLoss& loss, Place choice, LossChange change) {
  const auto* call = as<syntax::Call>(choice.expression);
  if (call == nullptr || change == LossChange::to_logits) return true;
  const std::string_view shared = change == LossChange::to_binary
                                      ? "input target labels logits y_true y_pred reduction from_logits name"
                                      : "input target weight reduction";
  return call->arguments.size() <= (choice == loss.call ? 2U : 0U) &&
         std::ranges::all_of(call->keywords,
                             [&](const syntax::KeywordArgument& one) { return is_one_of(one.name, shared); });
}

Rewrite with_from_logits(const WrittenLoss& loss, Place choice, bool from_logits) {
  const bool is_called = as<syntax::Call>(choice.expression) != nullptr;
  const Place call = is_called ? choice : loss.call;
  if (!call) {
    const std::string made =
        fmt::format("$keras.losses.{}(from_logits=True)", keras_loss_class(loss_name(choice)));
    return Rewrite(*choice.source).replace(from_logits ? choice.expression : nullptr, made);
  }
  Rewrite rewrite(*call.source);
  const bool is_focal_function =
      !is_construction(call) && loss_name(choice).find("focal") != std::string::npos;
  const bool is_positional =
      !is_focal_function && edits::keyword_argument(call.expression, "from_logits") == nullptr;
  const Expr* positional =
      is_positional ? edits::argument(call.expression, is_construction(call) ? 0 : 2) : nullptr;
  if (as<syntax::BoolLiteral>(positional) != nullptr)
    return rewrite.replace(positional, from_logits ? "True" : "False");
  return rewrite.set_keyword(call.expression, "from_logits", from_logits ? "True" : "False");
}

}  // namespace

WrittenLoss loss_at(const CureSite& site, NodeId id) {
  const Trace& trace = site.trace;
  const Node& node = trace.nodes[id];
  const Place here = place_of(site.code(id));
  const auto* call = as<syntax::Call>(here.expression);
  if (call == nullptr) return {};
  if (is_compile(here)) return {.choices = losses_given_to(here)};
  if (is_library_loss(here) && is_construction(here)) return {.choices = {here}};

  Place choice = is_library_loss(here) ? here : resolved(here.at(call->callee));
  if (!is_library_loss(choice) && node.scope != ScopeId::none && trace.scopes[node.scope].frame == node.frame)
    choice = place_of(site.code(trace.scopes[node.scope].declared));
  if (is_compile(choice)) return {.choices = losses_given_to(choice)};
  if (!is_library_loss(choice)) return {};
  WrittenLoss loss{.choices = {choice}};
  // A library that is handed the loss calls it with arguments that the user's line does not show.
  const bool is_called_here = choice == here || resolved(here.at(call->callee)) == choice ||
                              trace.scopes[node.scope].parent == ScopeId::none ||
                              trace.scopes[trace.scopes[node.scope].parent].frame != node.frame;
  if (!is_called_here || is_one_of(edits::last_name(here.expression), "fit train_on_batch compute_loss"))
    return loss;
  loss.call = here;
  find_loss_arguments(site, loss);
  return loss;
}

std::string loss_name(Place choice) {
  if (const auto* text = as<syntax::StringLiteral>(choice.expression)) return text->value;
  const std::string name = choice.qualified_name();
  return name.substr(name.rfind('.') + 1);
}

Rewrite with_sibling_loss(const WrittenLoss& loss, Place choice, LossChange change) {
  const std::string name = loss_name(choice);
  if (change != LossChange::to_binary && !keras_loss_class(name).empty())
    return with_from_logits(loss, choice, change == LossChange::to_logits);
  Rewrite rewrite(*choice.source);
  const std::string_view sibling = sibling_loss(name, change);
  if (sibling.empty() || !has_portable_settings(loss, choice, change)) return rewrite;
  const std::string_view last = sibling.substr(sibling.rfind('.') + 1);
  if (as<syntax::StringLiteral>(choice.expression) != nullptr)
    return rewrite.replace(choice.expression, fmt::format("\"{}\"", last));
  const auto* call = as<syntax::Call>(choice.expression);
  if (choice == loss.call && loss.prediction) {
    for (const Place twin : twins_of(loss.prediction))
      rewrite.replace(as<syntax::Call>(twin.parent().expression)->callee, fmt::format("${}", sibling));
  }
  return rewrite.replace(call != nullptr ? call->callee : choice.expression, fmt::format("${}", sibling));
}

std::vector<Fix> binary_loss_fixes(const CureSite& site, const TraceIndex& index, NodeId id) {
  const Trace& trace = index.trace;
  const Node& node = trace.nodes[id];
  if (!index.op(node).is(Operation::loss) || node.inputs.size() <= labels_operand) return {};
  const Value& labels = trace.values[node.inputs[labels_operand].from];
  const Shape& scores = trace.values[node.inputs[prediction_operand].from].shape;
  if (labels.domain != Domain::floating || labels.stats.min < 0 || labels.stats.max > 1 ||
      static_cast<const Shape&>(labels.shape) != scores)
    return {};
  const WrittenLoss loss = loss_at(site, id);
  if (loss.choices.size() != 1) return {};
  return {changing_values("use the binary cross-entropy",
                          "each score is the logit of its own example's label",
                          with_sibling_loss(loss, loss.choices.front(), LossChange::to_binary))};
}

}  // namespace whygrad::analysis::cures
