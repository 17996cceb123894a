#include "importers/dsl/tensorflow/graphs/graph.hpp"

#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/closure.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"

namespace whygrad::dsl {
namespace {

// TensorFlow prunes the ops whose results nothing needs, and so never meets their errors.
struct DeferredError final : Object {
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing): it is thrown when the result is used
  DeferredError(Error error, trace::FrameId fault) : error(std::move(error)), fault(fault) {}
  std::string_view class_path() const override { return "object"; }

  Error error;
  trace::FrameId fault;
};

const GraphClosure* unbound_closure(const Value& value) {
  const auto* closure = value.is(Kind::other) ? value.as<GraphClosure>() : nullptr;
  return closure != nullptr && !closure->is_bound() ? closure : nullptr;
}

bool depends_on_frame(const Value& leaf) {
  return symbol_of(leaf) != nullptr || unbound_closure(leaf) != nullptr;
}

bool is_open(const GraphLabel& label, const Frame* frame) {
  while (frame != nullptr && frame->label.get() != &label) frame = frame->parent.get();
  return frame != nullptr;
}

bool leaf_fits(const Value& traced, const Value& actual) {
  if (is_graph_tensor(traced))
    return actual.is(Kind::tensor) && actual.tensor().dtype() == traced.as<GraphTensor>()->dtype;
  if (symbol_of(traced) != nullptr) return actual.is(traced.kind());
  if (traced.is(Kind::variable)) return identical(traced, actual);
  if (traced.is_tensor() || actual.is_tensor())
    return traced.kind() == actual.kind() && traced.tensor().key() == actual.tensor().key();
  if (traced.object() != nullptr && traced.object()->has_program_class())
    return traced.object() == actual.object();
  // Native code makes its functions anew each time.
  return (is_callable(traced) && is_callable(actual) && class_path(traced) == class_path(actual) &&
          class_path(traced).starts_with("types.")) ||
         same_or_equal(traced, actual);
}

}  // namespace

Value* Frame::find(const Symbol& symbol) {
  Frame* owner = this;
  while (owner != nullptr && owner->label != symbol.graph) owner = owner->parent.get();
  return owner != nullptr && symbol.slot < owner->slots.size() ? &owner->slots[symbol.slot] : nullptr;
}

Value Frame::resolve(const Value& pattern) {
  const auto value_of = [this](const Value& leaf) {
    if (const GraphClosure* closure = unbound_closure(leaf)) return closure->bound_in(shared_from_this());
    const Symbol* symbol = symbol_of(leaf);
    if (symbol == nullptr) return leaf;
    const Value* value = find(*symbol);
    if (value == nullptr && leaf.is(Kind::variable)) return Value(leaf.as<GraphVariable>()->variable);
    if (value == nullptr) throw out_of_scope(leaf, this);
    if (const auto* deferred = value->is(Kind::other) ? value->as<DeferredError>() : nullptr) {
      Execution::current().fault = deferred->fault;
      throw Error(deferred->error);
    }
    return *value;
  };
  if (pattern.is(Kind::tensor)) return value_of(pattern);
  return any_leaf(pattern, depends_on_frame) ? map_leaves(pattern, value_of) : pattern;
}

Values Frame::resolve(const Values& patterns) {
  Values values;
  values.reserve(patterns.size());
  for (const Value& pattern : patterns) values.push_back(resolve(pattern));
  return values;
}

void Frame::store(const Value& pattern, const Value& actual) {
  zip_leaves(pattern, actual, [this](const Value& leaf, const Value& value) {
    if (const Symbol* symbol = symbol_of(leaf)) slots[symbol->slot] = resolve(value);
    return true;
  });
}

void Frame::store_error(const Value& pattern, const Error& error, trace::FrameId fault) {
  for_each_leaf(pattern, [&](const Value& leaf) {
    if (const Symbol* symbol = symbol_of(leaf)) slots[symbol->slot] = make<DeferredError>(error, fault);
  });
}

bool fits(const Value& pattern, const Value& actual) { return zip_leaves(pattern, actual, leaf_fits); }

Error out_of_scope(const Value& symbol, const Frame* frame) {
  const GraphLabel& home = *symbol_of(symbol)->graph;
  if (home.kind == GraphLabel::Kind::closure)
    throw unsupported("a use of a tensor outside the custom gradient that made it, in a compiled function");
  const GraphLabel* function = &home;
  while (function->parent != nullptr) function = function->parent.get();
  const bool is_inner = function != &home && is_open(*function, frame);
  const char* help = !is_inner ? "return it from the function, or keep it in a `tf.Variable`"
                     : home.kind == GraphLabel::Kind::loop
                         ? "collect a loop's tensors in a `tf.TensorArray`, or loop over Python's `range`"
                         : "assign it to the same name in both branches";
  const std::string maker = !is_inner                             ? fmt::format("`{}`", function->name)
                            : home.kind == GraphLabel::Kind::loop ? "a loop of the graph"
                                                                  : "a branch of the graph";
  return Error(is_inner ? "InaccessibleTensorError" : "TypeError",
               fmt::format("{} is out of scope and cannot be used here: it was made while {} was traced.",
                           repr(symbol), maker),
               help)
      .provoked_by(tensor::Provocation::escaped_graph);
}

}  // namespace whygrad::dsl
