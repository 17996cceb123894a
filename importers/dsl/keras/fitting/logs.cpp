#include "importers/dsl/keras/fitting/logs.hpp"

#include "engine/autodiff/boundary.hpp"
#include "engine/autodiff/printed.hpp"
#include "importers/dsl/keras/fitting/compiled_metrics.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

Value plain_log(const Value& value) {
  if (value.is_number()) return value.number();
  if (!value.is_tensor()) return value;
  const Tensor tensor = value.tensor();
  autodiff::note_printed(tensor);
  if (tensor.size() == 1 && tensor.dtype() != DType::string) return tensor.array().number();
  return autodiff::to_host(tensor);
}

}  // namespace

Value plain_logs(const Value& logs) {
  Value plain = make_dict();
  if (logs.is_none()) return plain;
  if (!logs.is(Kind::dict)) {
    throw Error("AttributeError", fmt::format("'{}' object has no attribute 'items'", type_name(logs)),
                "a step must return a dict of its metrics");
  }
  const DepthGuard depth;
  for (const Value& key : nest::sorted_keys(logs)) {
    const Value value = dict_of(logs).get(key);
    if (value.is(Kind::dict)) {
      dict_of(plain).update(plain_logs(value));
    } else {
      dict_of(plain).put(key, plain_log(value));
    }
  }
  return plain;
}

Value ordered_results(const Value& model, const Value& logs) {
  Value names{Values()};
  for (const Value& metric : collect(attribute(model, "metrics"))) {
    const auto* compiled = metric.as<CompiledMetrics>();
    for (const Value& part : compiled != nullptr ? compiled->members() : Values{metric})
      names.items().push_back(attribute(part, "name"));
  }
  Values results;
  for (const Value& name : names.items()) {
    if (contains(logs, name)) results.push_back(item(logs, name));
  }
  for (const Value& key : nest::sorted_keys(logs)) {
    if (!contains(names, key)) results.push_back(item(logs, key));
  }
  return results.size() == 1 ? results[0] : Value(std::move(results));
}

}  // namespace whygrad::dsl::keras
