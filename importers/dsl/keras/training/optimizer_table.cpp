#include <algorithm>
#include <cctype>

#include "engine/ops/core.hpp"
#include "importers/dsl/keras/training/optimizer.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensors/indexed_slices.hpp"

namespace whygrad::dsl::keras {
namespace {

std::string in_lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

Value apply_gradients(const Args& args) {
  Values gradients;
  Values variables;
  for (const Value& pair : collect(args[1])) {
    const Values two = collect(pair);
    if (two.size() != 2)
      throw tensor::value_error("`apply_gradients` takes pairs of a gradient and a variable");
    gradients.push_back(two[0]);
    variables.push_back(two[1]);
  }
  if (gradients.empty())
    throw tensor::value_error("`apply_gradients` got no pairs", "a `zip` can be gone through only once");
  Optimizer& optimizer = args.self<Optimizer>();
  if (overrides(optimizer, "apply")) {
    call_method(args[0], "apply", {{make_tuple(std::move(gradients)), make_tuple(std::move(variables))}});
  } else {
    optimizer.apply(gradients, Value(std::move(variables)));
  }
  return optimizer.calls();
}

Value optimizer_iterations(const Args& args) {
  Optimizer& optimizer = args.self<Optimizer>();
  const Value period = optimizer.settings()["gradient_accumulation_steps"];
  return truth(period) ? binary(syntax::BinaryOp::floor_divide, optimizer.calls(), period)
                       : optimizer.calls();
}

Value set_optimizer_weights(const Args& args) {
  if (!truth(attribute(args[0], "built")))
    throw Error("ValueError", "You are calling `set_weights()` on an optimizer that has not yet been built.");
  const Values variables = args.self<Optimizer>().variables;
  const Values weights = collect(args[1]);
  for (std::size_t index = 0; index < std::min(variables.size(), weights.size()); ++index)
    call_method(variables[index], "assign", {{weights[index]}});
  return {};
}

// For a subclass's `update_step`. `change` is "", "_add" or "_sub".
Value assign_for_optimizer(const Args& args, const char* change) {
  const autodiff::Variable& variable = args.object<VariableObject>("variable").variable;
  if (args["value"].as<IndexedSlices>() != nullptr) {
    call_method(make<VariableObject>(variable), std::string("scatter") + (*change != 0 ? change : "_update"),
                {{args["value"]}});
  } else {
    call_method(args["variable"], std::string("assign") + change,
                {{as_tensor(args["value"], variable.dtype())}});
  }
  return {};
}

Value add_optimizer_variables(const Args& args) {
  const Values names = args["name"].is_text() ? Values{args["name"]} : collect(args["name"]);
  const Value& given = args["initializer"];
  const Values initializers = given.is_sequence() ? given.items() : Values(names.size(), given);
  if (initializers.size() != names.size())
    throw Error("ValueError", "The number of provided names must match the number of provided initializers.");
  Values lists;
  for (std::size_t index = 0; index < names.size(); ++index) lists.emplace_back(Values());
  for (const Value& variable : collect(args[1])) {
    for (std::size_t index = 0; index < names.size(); ++index) {
      lists[index].items().push_back(
          args.self<Optimizer>().add_slot(variable, to_text(names[index]), initializers[index]));
    }
  }
  return args["name"].is_text() ? lists[0] : make_tuple(std::move(lists));
}

void add_subclassing_methods(const Table& optimizer) {
  optimizer.add("update_step", "self, gradient, variable, learning_rate", [](const Args& args) {
    args.self<Optimizer>().update_step(args[1], args[2], to_number(args[3]));
    return Value();
  });
  optimizer.add(
      "add_variable", "self, shape, initializer='zeros', dtype=None, aggregation='none', name=None",
      [](const Args& args) {
        return args.self<Optimizer>().add_variable(
            args.has("name") ? args.text("name") : "variable",
            initial_state(args["initializer"], args.integers("shape"), dtype_or_floatx(args["dtype"])));
      });
  optimizer.add("add_variable_from_reference", "self, reference_variable, name=None, initializer='zeros'",
                [](const Args& args) {
                  return args.self<Optimizer>().add_slot(
                      args[1], args.has("name") ? args.text("name") : "var", args["initializer"]);
                });
  optimizer.add("add_optimizer_variables", "self, trainable_variables, name, initializer='zeros'",
                add_optimizer_variables);
  optimizer.add("_get_variable_index", "self, variable",
                [](const Args& args) { return Value(args.self<Optimizer>().index_of(args[1])); });
  optimizer.add("assign", "self, variable, value", assign_for_optimizer, "");
  optimizer.add("assign_add", "self, variable, value", assign_for_optimizer, "_add");
  optimizer.add("assign_sub", "self, variable, value", assign_for_optimizer, "_sub");
}

void add_optimizer_class(const Table& library, const std::string& name, const std::string& base,
                         const std::string& settings, const UpdateRule* rule) {
  const std::string path = "keras.optimizers." + name;

  add_object_class<Optimizer>(library, path, base);
  add_initializer(
      library, path, fmt::format("{}, {}, name=None, **kwargs", settings, common_optimizer_settings),
      [rule](const Value& self, const Config& given) { self.as<Optimizer>()->initialize(given, rule); });
}

}  // namespace

Value get_optimizer(const Value& identifier) {
  if (identifier.is_none() || identifier.as<Optimizer>() != nullptr) return identifier;
  if (!identifier.is_text() && !identifier.is(Kind::dict))
    throw error("ValueError", "Could not interpret optimizer identifier: {}", clipped(str(identifier)));
  std::vector<std::string> names;
  for (const UpdateRule& rule : update_rules()) {
    names.push_back(in_lower_case(rule.name));
    if (identifier.is_text() && names.back() == in_lower_case(identifier.text()))
      return call(library_value(std::string("keras.optimizers.") + rule.name), Values());
  }
  throw unknown_name("optimizer", identifier, std::move(names));
}

void add_optimizers(const Table& library) {
  const std::string base = "keras.optimizers.Optimizer";
  add_optimizer_class(library, "Optimizer", "", "learning_rate, weight_decay=None", nullptr);
  library.alias("keras.Optimizer", base);
  for (const UpdateRule& rule : update_rules()) {
    const bool is_adamw = rule.name == std::string_view("AdamW");
    add_optimizer_class(library, rule.name, is_adamw ? "keras.optimizers.Adam" : base, rule.settings, &rule);
  }
  library.add("keras.optimizers.get", "identifier", [](const Args& args) { return get_optimizer(args[0]); });

  const Table optimizer(library, base);
  optimizer.property("learning_rate",
                     [](const Args& args) { return args.self<Optimizer>().learning_rate(); });
  optimizer.property("iterations", optimizer_iterations);
  optimizer.property("variables", [](const Args& args) { return Value(args.self<Optimizer>().variables); });
  optimizer.add("apply_gradients", "self, grads_and_vars", apply_gradients);
  optimizer.add("apply", "self, grads, trainable_variables=None", [](const Args& args) {
    args.self<Optimizer>().apply(collect(args[1]), args[2]);
    return Value();
  });
  optimizer.add("build", "self, variables", [](const Args& args) {
    args.self<Optimizer>().build(collect(args[1]));
    return Value();
  });
  optimizer.add("scale_loss", "self, loss", [](const Args& args) { return args["loss"]; });
  optimizer.add("set_weights", "self, weights", set_optimizer_weights);
  optimizer.add("finalize_variable_values", "self, var_list", [](const Args& args) {
    args.self<Optimizer>().finalize(collect(args[1]));
    return Value();
  });
  optimizer.add("exclude_from_weight_decay", "self, var_list=None, var_names=None", [](const Args& args) {
    args.self<Optimizer>().exclude_from_weight_decay(args.has(1) ? collect(args[1]) : Values(),
                                                     args.has(2) ? collect(args[2]) : Values());
    return Value();
  });
  add_subclassing_methods(optimizer);
}

}  // namespace whygrad::dsl::keras
