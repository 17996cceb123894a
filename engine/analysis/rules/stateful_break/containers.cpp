#include <fmt/format.h>

#include "engine/analysis/cures/cuts/tidying.hpp"
#include "engine/analysis/cures/spellings.hpp"
#include "engine/analysis/rules/stateful_break/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

// A tensor can be iterated and sliced, and keeps its history through both.
std::vector<Fix> slice_the_tensor(const Trace& trace, Place dataset) {
  const Expr* data = first_operand(dataset);
  if (data == nullptr || as<syntax::DictDisplay>(data) != nullptr) return {};
  const bool is_whole = edits::last_name(dataset.expression) == "from_tensors";
  const auto* tuple = as<syntax::Display>(data);
  const bool is_tuple = tuple != nullptr && tuple->kind == syntax::Collection::tuple;
  Operands operands = is_tuple ? edits::operands(data) : Operands{data};

  const Expr* size = nullptr;
  while (consumer(dataset) && edits::receiver(consumer(dataset).expression) == dataset.expression) {
    dataset = consumer(dataset);
    const auto* call = as<syntax::Call>(dataset.expression);
    if (method_receiver(dataset, "prefetch cache") != nullptr) continue;
    if (method_receiver(dataset, "batch") == nullptr || size != nullptr || is_whole ||
        call->arguments.size() + call->keywords.size() != 1)
      return {};
    size = edits::argument(dataset.expression, 0, "batch_size");
  }

  ChangeSet changes;
  const std::string start = edits::fresh_name(*dataset.source, "start");
  std::vector<std::string> parts;
  for (std::size_t at = 0; at < operands.size(); ++at) {
    parts.push_back(fmt::format("${}", at));
    if (size == nullptr) continue;
    if (!edits::is_safe_to_repeat(operands[at])) {
      const std::string name =
          edits::fresh_name(*dataset.source, at == 0 ? "rows" : fmt::format("rows_{}", at + 1));
      changes.rewrite(*dataset.source).extract(operands[at], name);
    }
    parts.back() += fmt::format("[{0}:{0} + ${1}]", start, operands.size());
  }
  const std::string joined = fmt::format("{}", fmt::join(parts, ", "));
  const std::string item = is_tuple ? fmt::format("({})", joined) : joined;
  if (size != nullptr) {
    operands.push_back(size);
    changes.replace(dataset, fmt::format("[{} for {} in range(0, len($0), ${})]", item, start, parts.size()),
                    operands);
  } else {
    changes.replace(dataset,
                    is_whole   ? "[" + item + "]"
                    : is_tuple ? "list(zip" + item + ")"
                               : item,
                    operands);
  }
  tidy(changes, trace, {dataset});
  return {restoring("take the pieces from the tensor itself", changes)};
}

std::vector<Fix> use_a_list(Place queue) {
  const auto binding = edits::sure_binding(*queue.source, queue.expression);
  if (!binding || edits::last_name(binding->value) != "FIFOQueue") return {};
  ChangeSet changes;
  changes.replace({binding->source, binding->value}, "[]");
  for (const Place read : edits::reads_of(*queue.source, *binding)) {
    const Place use = consumer(read);
    if (use && method_receiver(use, "enqueue") != nullptr) {
      changes.replace(use, "$0.append($1)", {read.expression, edits::argument(use.expression, 0, "vals")});
    } else if (use && method_receiver(use, "dequeue size") != nullptr) {
      changes.replace(use, edits::last_name(use.expression) == "size" ? "len($0)" : "$0.pop(0)",
                      {read.expression});
    } else {
      return {};
    }
  }
  return {restoring("keep the tensors in a list instead of a queue", changes)};
}

}  // namespace

std::vector<Fix> use_python_container(const CureSite& site) {
  const Place place = place_of(site.code());
  if (!place) return {};
  if (const Expr* queue = method_receiver(place, "enqueue")) return use_a_list(place.at(queue));
  for (const Expr* part : edits::expressions_in(place.expression)) {
    if (is_call_of(part, "from_tensor_slices from_tensors"))
      return slice_the_tensor(site.trace, place.at(part));
  }
  return {};
}

}  // namespace whygrad::analysis::cures
