#pragma once

#include <memory>
#include <vector>

#include "importers/dsl/tensorflow/graphs/frozen_values.hpp"
#include "importers/dsl/tensorflow/graphs/graph.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl {

// A function, traced for one type of arguments. Those are packed here: see `packed_arguments`.
struct Concrete {
  // Runs it, in the graph whose symbols `parent` has.
  Value run(const Value& arguments, std::shared_ptr<Frame> parent) const;

  Value types;
  Value result_types;  // None unless it was asked for
  std::shared_ptr<Graph> graph;
  std::shared_ptr<FrozenValues> frozen = std::make_shared<FrozenValues>();
  bool asks_gradients = false;
  bool uses_tf_gradients = false;
};

// All the traces of one function.
class Traces {
 public:
  Traces(Value function, CompileOptions options, GraphLabel::Kind kind)
      : function(std::move(function)), options(std::move(options)), kind_(kind) {}

  // Traces the function unless one of its traces accepts `types`. `arguments` are of those types, and may
  // have symbols of `parent`, or `tf.TensorSpec` where there is no value.
  std::shared_ptr<const Concrete> find(const Value& arguments, const Value& types,
                                       const std::shared_ptr<Frame>& parent, bool describe_result = false);

  const std::vector<std::shared_ptr<const Concrete>>& all() const { return traces_; }
  std::int64_t count() const { return count_; }

  const Value function;
  const CompileOptions options;

 private:
  struct Request;

  std::shared_ptr<Concrete> trace(const Request& request, bool may_make_variables);
  void trace_into(Concrete& concrete, const Request& request, bool may_make_variables);
  Value traced_result(const Value& parameters) const;
  Value parameter_names(const Value& arguments) const;

  GraphLabel::Kind kind_;
  std::vector<std::shared_ptr<const Concrete>> traces_;
  std::int64_t count_ = 0;
  bool made_variables_ = false;
};

}  // namespace whygrad::dsl
