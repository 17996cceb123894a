// Blocks, and `if` on a tensor.

#include <algorithm>
#include <utility>

#include "importers/dsl/interpreter/autograph/autograph.hpp"
#include "importers/dsl/interpreter/autograph/conversions.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

using autodiff::Guard;

bool raises_at_the_end(const syntax::Block& block) {
  return !block.empty() && std::holds_alternative<syntax::Raise>(block.back()->node);
}

bool is_constructor(const syntax::Function& function) {
  return function.name == "__init__" || function.name == "__post_init__" || function.name == "__new__";
}

// The flag that both branches left, if it is plain Python.
Value merged_flag(const Value& main, const Value& other, const Value& merged) {
  return main.is_integer() && other.is_integer() && main.integer() == other.integer() ? main : merged;
}

}  // namespace

void AutoGraph::run(Evaluator& evaluator, const syntax::Function& function) {
  GraphBuilder* graph = graph_builder(evaluator.execution_);
  if (graph == nullptr) {
    evaluator.execute(function.body);
    return;
  }
  Conversions& conversions = Conversions::current();
  const bool is_followed = graph->autograph && graph->in_written_call && !is_constructor(function);
  const Guard<bool> converting(graph->autograph,
                               is_followed || conversions.written_inside.contains(&function));
  const Guard<bool> in_body(graph->in_written_call, false);
  if (!graph->autograph) {
    evaluator.execute(function.body);
    return;
  }
  const Liveness& liveness = conversions.functions.try_emplace(&function, function).first->second;
  conversions.written_inside.insert(liveness.inner_functions().begin(), liveness.inner_functions().end());
  AutoGraph converted(evaluator, liveness);
  const Guard<AutoGraph*> attached(evaluator.autograph_, &converted);
  converted.execute(function.body);
}

GraphBuilder* AutoGraph::staging(const Value& value) const {
  return value.is_framework_tensor() ? graph_builder(execution_) : nullptr;
}

AutoGraph::Jump AutoGraph::execute(Statements block) {
  execution_.check_stack();
  while (!block.empty()) {
    const syntax::Stmt& statement = *block.front();
    execution_.move_to(statement.span);
    execution_.step();
    if (flags_.skipping.is_tensor()) {
      return choose(
          Value(flags_.skipping), liveness_.of_rest(block), [] { return Jump::continue_loop; },
          [&] { return execute(block); });
    }
    block = block.subspan(1);
    Jump jump = Jump::none;
    if (std::holds_alternative<syntax::If>(statement.node)) {
      jump = run_if(statement, block);
    } else if (std::holds_alternative<syntax::For>(statement.node)) {
      jump = run_for(statement);
    } else if (std::holds_alternative<syntax::While>(statement.node)) {
      jump = run_while(statement);
    } else {
      jump =
          std::visit([&](const auto& node) { return evaluator_.run(node, statement.span); }, statement.node);
    }
    if (jump != Jump::none) return jump;
  }
  return Jump::none;
}

AutoGraph::Jump AutoGraph::run_if(const syntax::Stmt& statement, Statements& rest) {
  const auto& choice = std::get<syntax::If>(statement.node);
  tensor::Provocation met = tensor::Provocation::other;
  Value condition;
  {
    const bool is_check = raises_at_the_end(choice.body) || raises_at_the_end(choice.otherwise);
    tensor::Provocation*& listener = evaluator_.module_.met_by_check;
    const Guard<tensor::Provocation*> checking(listener, is_check ? &met : listener);
    condition = evaluator_.evaluate(*choice.condition);
  }
  execution_.move_to(choice.condition->span);
  if (staging(condition) == nullptr) {
    const syntax::Block& branch = truth(condition) ? choice.body : choice.otherwise;
    const Guard<tensor::Provocation> raising(evaluator_.met_before_raise_,
                                             raises_at_the_end(branch) ? met : tensor::Provocation::other);
    return execute(branch);
  }
  // If one branch returns, what follows the `if` belongs to the other.
  const bool takes_rest = always_returns(choice.body) || always_returns(choice.otherwise);
  const Statements tail = takes_rest ? std::exchange(rest, {}) : Statements();
  const auto branch = [&](const syntax::Block& block) {
    return [&] {
      const Jump jump = execute(block);
      return jump != Jump::none ? jump : execute(tail);
    };
  };
  return choose(checked_condition(condition, "if statement"), liveness_.of_if(statement, tail),
                branch(choice.body), branch(choice.otherwise));
}

Value AutoGraph::checked_condition(const Value& condition, const char* statement) const {
  Value tensor =
      condition.is_framework_tensor() ? condition : call(library_value("tf.constant"), {condition});
  const Value shape = attribute(tensor, "shape");
  bool is_one_boolean = to_dtype(attribute(tensor, "dtype")) == DType::boolean;
  for (const Value& extent : shape.is_sequence() ? shape.items() : Values())
    is_one_boolean = is_one_boolean && (extent.is_none() || extent.integer() == 1);
  if (is_one_boolean) return tensor;
  throw Error(
      "ValueError",
      fmt::format("condition of {} expected to be `tf.bool` scalar, got {}", statement, clipped(str(tensor))),
      "compare it with something, reduce it with `tf.reduce_any`, or to check for None use `is not None`");
}

AutoGraph::Jump AutoGraph::choose(const Value& condition, const Liveness::State& state, const Branch& main,
                                  const Branch& other) {
  const trace::Span& site = execution_.site();
  const Values initial = read_state(state);
  const Value broken_before = flags_.broken;
  const bool has_flags = state.jumps || flags_.skipping.is_tensor();
  GraphChoice choice{.selector = condition, .names = names_of(state)};
  choice.names.resize(state.results);
  if (state.returns) choice.names.emplace_back("retval_");
  if (has_flags) choice.names.insert(choice.names.end(), {"break_", "continue_"});

  std::vector<LoopFlags> left;
  const auto traced = [&](const Branch& branch, const char* which) {
    return [&, which] {
      write_state(state, initial);
      flags_ = {broken_before, false};
      const Jump jump = branch();
      execution_.move_to(site);
      Values results = read_state(state);
      results.resize(state.results);
      for (std::size_t index = 0; index < results.size(); ++index) {
        if (results[index].is_set()) continue;
        throw error("ValueError", "'{}' must also be initialized in the {} branch", choice.names[index],
                    which);
      }
      if (state.returns && jump != Jump::return_value)
        throw error("ValueError", "the {} branch must also have a return statement.", which);
      if (state.returns) results.push_back(evaluator_.take_result());
      left.push_back({jump == Jump::break_loop ? Value(true) : flags_.broken,
                      jump != Jump::none ? Value(true) : flags_.skipping});
      if (has_flags) results.insert(results.end(), {left.back().broken, left.back().skipping});
      return results;
    };
  };
  choice.branches = {traced(main, "main"), traced(other, "else")};
  const Values results = graph_builder(execution_)->choose(choice);

  Values after = initial;
  std::copy_n(results.begin(), state.results, after.begin());
  write_state(state, after);
  flags_ = {broken_before, false};
  if (state.returns) {
    evaluator_.result_ = results[state.results];
    return Jump::return_value;
  }
  if (!has_flags) return Jump::none;
  flags_ = {merged_flag(left[0].broken, left[1].broken, results[state.results]), results.back()};
  // Even a `break` in both branches is only a tensor to a Python loop.
  if (flags_.broken.is_integer() && flags_.broken.integer() != 0) flags_.broken = results[state.results];
  return Jump::none;
}

std::vector<std::string> AutoGraph::names_of(const Liveness::State& state) {
  std::vector<std::string> names;
  for (const Expr* target : state.targets) names.push_back(spelled_path(*target));
  return names;
}

Values AutoGraph::read_state(const Liveness::State& state) {
  const trace::Span& site = execution_.site();
  Values values;
  for (const Expr* target : state.targets) {
    Value value = Value::unset();
    if (const auto* name = syntax::as<syntax::Name>(target)) {
      value = evaluator_.place(name->slot);
    } else {
      attempt([&] { value = evaluator_.evaluate(*target); });
    }
    values.push_back(std::move(value));
  }
  execution_.move_to(site);
  return values;
}

void AutoGraph::write_state(const Liveness::State& state, const Values& values) {
  const trace::Span& site = execution_.site();
  const Values present = read_state(state);
  for (std::size_t index = 0; index < state.targets.size(); ++index) {
    const Expr& target = *state.targets[index];
    const Value& value = values[index];
    if (value.object() != nullptr && value.object() == present[index].object()) continue;
    if (value.is_set()) {
      evaluator_.assign(target, value);
    } else if (present[index].is_set()) {
      evaluator_.erase(target);
    }
  }
  execution_.move_to(site);
}

}  // namespace whygrad::dsl
