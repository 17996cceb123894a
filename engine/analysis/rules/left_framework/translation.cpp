// The ends of a detour, and its operators.
#include "engine/analysis/rules/left_framework/translation.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/cures/cuts/tidying.hpp"

namespace whygrad::analysis::cures {
namespace {

// The tensor has never left its device.
bool moves_to_a_device(Place call) {
  const auto* node = as<syntax::Call>(call.expression);
  const Expr* device = edits::argument(call.expression, 0, "device");
  if (method_receiver(call, "cuda cpu") != nullptr) return true;
  return method_receiver(call, "to") != nullptr && device != nullptr && !cast_at(call) &&
         node->arguments.size() + node->keywords.size() == 1;
}

// `x`, of `loss = Tensor([x])` if that is only differentiated and logged.
const Expr* listed_loss(Place entry, Place data) {
  const auto* list = as<syntax::Display>(data.expression);
  while (entry.parent() && construction_at(entry.parent())) entry = entry.parent();
  const std::vector<Place> reads = reads_of_result(entry);
  const auto needs_no_axis = [](Place read) {
    return is_one_of(edits::last_name(consumer(read).expression),
                     "backward item requires_grad requires_grad_");
  };
  const bool is_loss = list != nullptr && list->items.size() == 1 && !reads.empty() &&
                       std::ranges::all_of(reads, needs_no_axis);
  return is_loss && !is_python_list(data.at(list->items[0])) ? list->items[0] : nullptr;
}

bool counts_rows(Place place) {
  const auto counts = [](Place value) {
    return value.qualified_name() == "numpy.arange" || is_builtin_call(value, "range");
  };
  return counts(place) || std::ranges::any_of(origins_of(place), counts);
}

}  // namespace

const Held* Translation::held(Place place) const {
  const auto found = detour_.way.find(place);
  return found != detour_.way.end() ? &found->second : nullptr;
}

bool Translation::holds_list(Place place) const {
  return held(place) != nullptr ? held(place)->lists > 0 : is_python_list(place);
}

bool Translation::is_plain_number(Place place) const {
  return held(place) == nullptr && host_kind_of(place) == HostKind::number;
}

void Translation::wrap(Place place, std::string pattern, Operands more) {
  more.insert(more.begin(), place.expression);
  wrappings_.push_back({place, std::move(pattern), std::move(more)});
}

bool Translation::run(std::vector<Place>& values) {
  // A function that now takes tensors would fail its other callers.
  for (const Place call : detour_.helper_calls) {
    for (const auto& other :
         edits::calls_of(*call.source, edits::definition_of(*call.source, call.expression))) {
      if (!detour_.helper_calls.contains(other)) return false;
    }
  }
  for (const auto& step : detour_.way) {
    if (!translate(step.first)) return false;
    values.push_back(step.first);
  }
  for (const Place entry : detour_.entries) {
    if (const auto construction = construction_at(entry)) {
      const Place data = entry.at(construction->data);
      if (const Expr* loss = listed_loss(entry, data)) {
        changes_.replace_by(data, loss);
      } else if (holds_list(data) && !stack(data, true)) {
        return false;
      }
      values.push_back(enter(entry, *construction));
    } else if (is_of_a_framework(entry) && is_one_of(edits::last_name(entry.expression), "full full_like")) {
      translate_fill(entry);
    } else if (edits::is_target(*entry.source, entry.expression) && !translate_store(entry)) {
      return false;
    }
  }
  for (const auto& use : detour_.side_uses) keep_plain(use.first, use.second);
  for (const Wrapping& wrapping : wrappings_)
    changes_.replace(wrapping.place, wrapping.pattern, wrapping.operands);
  return true;
}

bool Translation::translate(Place place) {
  const Expr* expression = place.expression;
  const auto exit = facts_.exits.find(place);
  if (exit != facts_.exits.end() && exit->second.is_implicit) return true;
  if (const auto conversion = conversion_at(place)) {
    leave_out(place, *conversion);
  } else if (as<syntax::Call>(expression) != nullptr) {
    return translate_call(place);
  } else if (as<syntax::Binary>(expression) != nullptr || as<syntax::Compare>(expression) != nullptr) {
    translate_operator(place);
  } else if (const auto* update = as<syntax::AugmentedAssign>(place.statement());
             update != nullptr && update->target == expression) {
    translate_update(place);
  } else if (const auto* subscript = as<syntax::Subscript>(expression)) {
    translate_index(place, *subscript);
  } else if (as<syntax::Attribute>(expression) != nullptr &&
             held(place.at(edits::receiver(expression))) != nullptr) {
    return is_one_of(edits::last_name(expression), code(place).array_members) ||
           translate_function(place, host_function_at(place), edits::receiver(expression));
  }
  return true;
}

void Translation::leave_out(Place place, const Conversion& conversion) {
  changes_.replace_by(place, conversion.tensor);
  const auto exit = facts_.exits.find(place);
  if (exit == facts_.exits.end()) return;
  // One element in one axis broadcasts as a number does, but stacks differently.
  const bool is_listed =
      std::ranges::any_of(detour_.way, [](const auto& step) { return step.second.lists > 0; });
  if (conversion.kind == HostKind::number && exit->second.rank > (is_listed ? 0U : 1U)) {
    const auto squeeze = counterpart_code(*host_function("squeeze"), code(place).library, {{"$0"}, {}});
    changes_.wrap(place, squeeze.value_or("$0"));
  }
  if (exit->second.stays_fixed) changes_.wrap(place, code(place).stop);

  const edits::Definition helper = edits::definition_of(*place.source, place.expression);
  const auto is_left_out = [&](Place call) { return held(call) != nullptr; };
  if (helper.source == place.source &&
      std::ranges::all_of(edits::calls_of(*place.source, helper), is_left_out))
    changes_.remove(*helper.source, helper.statement);
}

void Translation::translate_operator(Place place) {
  const CutCode& library = code(place);
  const auto* binary = as<syntax::Binary>(place.expression);
  for (const Expr* operand : edits::operands(place.expression)) {
    if (!library.adopts_arrays) convert_array(place.at(operand));
    const bool is_mask = as<syntax::Compare>(operand) != nullptr && held(place.at(operand)) != nullptr;
    if (is_mask && binary != nullptr && !syntax::is_bitwise(binary->op) && !library.is_mutable)
      wrap(place.at(operand), with_dtype(library, library.cast, facts_.dtype));
  }
}

// `+=` would write into a tensor that has other names, or that the backward pass needs.
void Translation::translate_update(Place target) {
  const auto& update = *as<syntax::AugmentedAssign>(target.statement());
  const Place value = target.at(update.value);
  if (!code(target).adopts_arrays) convert_array(value);
  const auto is_on_the_way = [&](Place origin) { return held(origin) != nullptr; };
  const bool accumulates = update.op == syntax::BinaryOp::add || update.op == syntax::BinaryOp::subtract;
  if (!code(target).is_mutable || held(target)->lists > 0 ||
      (accumulates && std::ranges::none_of(origins_of(target), is_on_the_way)))
    return;
  const trace::Span& left = update.target->bracketed;
  const trace::Span& right = update.value->bracketed;
  changes_.rewrite(*target.source)
      .replace_text({left.end_line, left.end_column, right.line, right.column}, " = ");
  wrap(value, fmt::format("$1 {} $0", syntax::spelling(update.op)), {update.target});
}

void Translation::translate_index(Place place, const syntax::Subscript& subscript) {
  const CutCode& library = code(place);
  const Place object = place.at(subscript.object);
  if (held(object) == nullptr) return convert_array(object);
  if (library.gather.empty() || holds_list(object)) return;
  const Place index = place.at(subscript.index);
  const auto* several = as<syntax::Display>(subscript.index);
  if (several != nullptr && several->kind == syntax::Collection::tuple) {
    if (several->items.size() == 2 && counts_rows(place.at(several->items[0])))
      changes_.replace(place, std::string(library.gather_each_row), {subscript.object, several->items[1]});
  } else if (held(index) == nullptr && (is_python_list(index) || host_kind_of(index) == HostKind::array)) {
    changes_.replace(place, std::string(library.gather), {subscript.object, subscript.index});
  }
}

// These read a tensor as a number once more.
void Translation::translate_fill(Place call) {
  const Expr* value = edits::argument(call.expression, 1, "fill_value");
  if (value == nullptr || held(call.at(value)) == nullptr) return;
  const bool is_like = edits::last_name(call.expression) == "full_like";
  changes_.replace(call,
                   fmt::format("${}.broadcast_to($0, $1{})", code(call).module, is_like ? ".shape" : ""),
                   {value, first_operand(call)});
}

// `x[x < 0] = 0` is `x = where(x < 0, 0, x)`.
bool Translation::translate_store(Place item) {
  const auto* subscript = as<syntax::Subscript>(item.expression);
  const auto* assign = as<syntax::Assign>(item.statement());
  if (subscript == nullptr || assign == nullptr || as<syntax::Compare>(subscript->index) == nullptr ||
      !is_plain_number(item.at(assign->value)))
    return code(item).is_mutable;
  const auto where = counterpart_code(*host_function("where"), code(item).library, {{"$1"}, {"$0"}, {"$2"}});
  changes_.rewrite(*item.source)
      .replace(item.statement(), "$2 = " + where.value_or(""),
               {assign->value, subscript->index, subscript->object});
  return where.has_value();
}

// Gives the constructor with all that only prepares its result.
Place Translation::enter(Place place, const Construction& construction) {
  const auto relied_on = facts_.entry_dtypes.find(place);
  std::string dtype = relied_on != facts_.entry_dtypes.end() ? relied_on->second : construction.dtype;
  for (Place outer = consumer(place); outer && first_operand(outer) == place.expression;
       outer = consumer(place)) {
    const Cast cast = cast_at(outer);
    const bool only_prepares = (cast && !cast.is_to_whole_numbers()) || construction_at(outer) ||
                               moves_to_a_device(outer) ||
                               method_receiver(outer, "requires_grad_") != nullptr;
    if (!only_prepares) break;
    if (cast) dtype = cast.dtype;
    place = outer;
  }
  changes_.replace_by(place, construction.data);
  if (!dtype.empty() && dtype != facts_.dtype)
    changes_.wrap(place, with_dtype(code(place), code(place).cast, dtype));
  remove_requests_for_a_gradient(changes_, place);
  return place;
}

void Translation::keep_plain(Place read, const Held& value) {
  const CutCode& library = code(read);
  if (as<syntax::Attribute>(read.parent().expression) != nullptr &&
      edits::last_name(read.parent().expression) == "size")
    return changes_.replace(read.parent(), std::string(library.size), {read.expression});
  // After `total = 0.0` and a loop that may not run, it may be a number still.
  const auto is_number = [&](Place origin) { return is_plain_number(origin); };
  std::string pattern(value.kind != HostKind::number                     ? library.to_array
                      : std::ranges::any_of(origins_of(read), is_number) ? "float($0)"
                                                                         : library.to_number);
  if (value.kind == HostKind::listed) pattern = library.has_methods ? "$0.tolist()" : pattern + ".tolist()";
  for (int depth = 0; depth < value.lists; ++depth) {
    const std::string item =
        edits::fresh_name(*read.source, depth == 0 ? "value" : fmt::format("values_{}", depth));
    pattern = fmt::format("[{} for {} in $0]", pattern.replace(pattern.find("$0"), 2, item), item);
  }
  const auto is_dict = [](Place origin) { return as<syntax::DictDisplay>(origin.expression) != nullptr; };
  if (std::ranges::none_of(origins_of(read), is_dict)) wrap(read, pattern);
}

}  // namespace whygrad::analysis::cures
