// A graph's conditional: every branch is traced, and each call runs one.

#include <algorithm>

#include "engine/autodiff/junction.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/graphs/replay.hpp"
#include "importers/dsl/tensorflow/graphs/tracer.hpp"

namespace whygrad::dsl {
namespace {

std::size_t chosen_branch(const Value& selector, bool by_position, std::size_t count) {
  const Tensor x = selector.tensor();
  if (x.size() != 1 || !(by_position ? tensor::is_integer(x.dtype()) : x.dtype() == DType::boolean)) {
    throw error("InvalidArgumentError", "a branch of a graph needs one {}, and got a {} tensor of shape {}",
                by_position ? "integer" : "boolean", tensor::dtype_name(x.dtype()),
                tensor::describe(x.shape()));
  }
  const std::int64_t value = x.array().integer();
  if (!by_position) return value != 0 ? 0 : 1;
  return value >= 0 && static_cast<std::size_t>(value) < count ? static_cast<std::size_t>(value) : count - 1;
}

// `first` and `other` are the types that two branches give for one result.
void require_agreement(const Value& first, const Value& other, const std::string* name) {
  const std::string subject = name != nullptr ? fmt::format("'{}'", *name) : "the result";
  if (!same_structure(first, other))
    throw error("TypeError", "{} must have the same nested structure in the main and else branches", subject);
  zip_leaves(first, other, [&](const Value& a, const Value& b) {
    if (a.is_none() != b.is_none() || (a.is_none() && name != nullptr)) {
      throw Error(
          "ValueError",
          fmt::format("{} is None at the end of the {} branch.", subject, a.is_none() ? "main" : "else"),
          "both branches of a graph must give a tensor");
    }
    if (a.is_none() || common_type(a, b).is_set()) return true;
    const auto* left = a.as<TensorType>();
    const auto* right = b.as<TensorType>();
    if (left == nullptr || right == nullptr)
      throw error("TypeError", "{} is not a tensor in every branch of the graph", subject);
    throw error("TypeError", "{} has dtype {} in the main branch, but dtype {} in the else branch", subject,
                tensor::dtype_name(left->dtype), tensor::dtype_name(right->dtype));
  });
}

void require_tensors(const Value& example) {
  for_each_leaf(example, [](const Value& leaf) {
    if (leaf.is_none() || leaf.is(Kind::tensor) || is_made_by_each_call(leaf)) return;
    throw error("TypeError", "a branch of a graph must give tensors, and this gives a `{}`", type_name(leaf));
  });
}

// What only the other branches would send a gradient to.
Value sources_left_idle(const std::vector<Tracer::Traced>& branches, std::size_t taken) {
  const Values& own = branches[taken].sources.items();
  Values idle;
  for (const Tracer::Traced& branch : branches) {
    for (const Value& source : branch.sources.items()) {
      Execution::current().step(std::ssize(own) / 64);
      if (std::none_of(own.begin(), own.end(), [&](const Value& other) { return identical(source, other); }))
        idle.push_back(source);
    }
  }
  return make_tuple(std::move(idle));
}

}  // namespace

Values Tracer::choose(const GraphChoice& choice) {
  const Value selector = with_tensors(choice.selector);
  if (!selector.is(Kind::tensor))
    throw error("TypeError", "a branch of a graph needs a tensor to decide it, not {}", type_name(selector));
  const std::size_t count = choice.branches.size();
  const std::size_t taken = chosen_branch(frame->resolve(selector), choice.by_position, count);
  const autodiff::Key first_key = autodiff::next_key();

  std::vector<std::shared_ptr<Graph>> graphs(count);
  std::vector<Traced> branches;
  Value types;
  for (std::size_t index = 0; index < count; ++index) {
    const autodiff::DryRun::Mark mark = dry_run.mark();
    std::optional<autodiff::Guard<bool>> hypothetical;
    if (index != taken) hypothetical.emplace(faithful, false);
    branches.push_back(trace_inner(graphs[index], GraphLabel::Kind::branch, {}, {},
                                   [&](const Value&) { return make_tuple(choice.branches[index]()); }));
    if (index != taken) dry_run.undo_writes_since(mark);
    require_tensors(branches.back().example);
    const Value own = type_of_value(branches.back().example);
    for (std::size_t result = 0; index > 0 && result < own.items().size(); ++result) {
      require_agreement(types.items()[result], own.items()[result],
                        choice.names.empty() ? nullptr : &choice.names[result]);
    }
    types = index == 0 ? own : common_type(types, own);
  }

  Values idle;
  for (std::size_t index = 0; index < count; ++index) idle.push_back(sources_left_idle(branches, index));
  const auto finish = [types](const Value& results, autodiff::Key since, const Value& unused) {
    Value own = joined_results(results, since, unused, /*untaken=*/true);
    declare_types(own, types);
    return own;
  };
  const Value example =
      dry([&] { return finish(branches[taken].example, first_key, frame->resolve(idle[taken])); });
  const auto work = [graphs, idle, finish, by_position = choice.by_position](const Values& known) {
    const std::size_t index = chosen_branch(known[0], by_position, graphs.size());
    const autodiff::Key since = autodiff::next_key();
    const Value results = run_graph(*graphs[index], {}, current_frame());
    return finish(results, since, current_frame()->resolve(idle[index]));
  };
  return add_step_like(example, {selector}, work).items();
}

}  // namespace whygrad::dsl
