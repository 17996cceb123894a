#include <deque>

#include "engine/autodiff/boundary.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

namespace whygrad::dsl {
namespace {

// Where TensorFlow would wait for another thread, which a model does not have, this raises.
class Queue final : public Object {
 public:
  Queue(std::int64_t capacity, std::vector<DType> dtypes) : capacity_(capacity), dtypes_(std::move(dtypes)) {}

  std::string_view class_path() const override { return "tf.queue.FIFOQueue"; }
  std::int64_t size() const { return std::ssize(elements_); }

  void enqueue(const Value& given, bool many) {
    before_change();
    if (closed) throw Error("CancelledError", "the queue is closed");
    const Tensors components =
        autodiff::write_state(many ? "QueueEnqueueManyV2" : "QueueEnqueueV2", convert(given));
    if (!many) return push(components);
    const autodiff::HomeGuard state(trace::Home::state);
    for (std::int64_t row = 0; row < components.front().extent(0); ++row) {
      Tensors element;
      for (const Tensor& component : components)
        element.push_back(ops::strided_slice(component, {ops::Index::at(row)}));
      push(std::move(element));
    }
  }

  Value dequeue() { return result("QueueDequeueV2", pop()); }

  Value dequeue_many(std::int64_t count) {
    std::vector<Tensors> columns(dtypes_.size());
    for (; count > 0; --count) {
      const Tensors element = pop();
      for (std::size_t index = 0; index < columns.size(); ++index) columns[index].push_back(element[index]);
    }
    Tensors stacked;
    for (const Tensors& column : columns) {
      const autodiff::HomeGuard state(trace::Home::state);
      stacked.push_back(ops::stack(column));
    }
    return result("QueueDequeueManyV2", stacked);
  }

  bool closed = false;

 private:
  Tensors convert(const Value& given) const {
    const Values components = given.is_sequence() ? given.items() : Values{given};
    if (components.size() != dtypes_.size()) {
      throw error("ValueError", "an element of this queue has {} components, and got {}", dtypes_.size(),
                  components.size());
    }
    Tensors tensors;
    for (const Value& component : components)
      tensors.push_back(to_tensor_of(component, dtypes_[tensors.size()]));
    return tensors;
  }

  void push(Tensors element) {
    if (size() == capacity_)
      throw tensor::Refusal("TimeoutError", "the queue is full, so `enqueue` would wait for ever",
                            "give it a larger capacity");
    elements_.push_back(std::move(element));
  }

  Tensors pop() {
    before_change();
    if (elements_.empty() && closed)
      throw Error("OutOfRangeError", "the queue is closed and has too few elements");
    if (elements_.empty())
      throw tensor::Refusal("TimeoutError", "the queue is empty, so `dequeue` would wait for ever");
    Tensors element = std::move(elements_.front());
    elements_.pop_front();
    return element;
  }

  static Value result(std::string_view op, const Tensors& contents) {
    const Tensors tensors = autodiff::read_state(op, contents);
    return tensors.size() == 1 ? Value(tensors.front()) : Value(tensors);
  }

  std::int64_t capacity_;
  std::vector<DType> dtypes_;
  std::deque<Tensors> elements_;
};

Value make_queue(const Args& args) {
  args.require_default("names");
  std::vector<DType> dtypes;
  for (const Value& dtype : args[1].is_sequence() ? args[1].items() : Values{args[1]})
    dtypes.push_back(to_dtype(dtype));
  if (dtypes.empty()) throw Error("ValueError", "a queue needs at least one dtype");
  return make<Queue>(args.integer(0), std::move(dtypes));
}

}  // namespace

void add_queues(const Table& library) {
  library.add_class("tf.queue.FIFOQueue");
  library.add("tf.queue.FIFOQueue", "capacity, dtypes, shapes=None, names=None, shared_name=None",
              make_queue);
  for (const bool many : {false, true}) {
    library.add(many ? "tf.queue.FIFOQueue.enqueue_many" : "tf.queue.FIFOQueue.enqueue", "self, vals",
                [many](const Args& args) {
                  args.self<Queue>().enqueue(args[1], many);
                  return Value();
                });
  }
  library.add("tf.queue.FIFOQueue.dequeue", "self",
              [](const Args& args) { return args.self<Queue>().dequeue(); });
  library.add("tf.queue.FIFOQueue.dequeue_many", "self, n",
              [](const Args& args) { return args.self<Queue>().dequeue_many(args.integer(1)); });
  library.add("tf.queue.FIFOQueue.size", "self",
              [](const Args& args) { return to_tensor(args.self<Queue>().size()); });
  library.add("tf.queue.FIFOQueue.is_closed", "self",
              [](const Args& args) { return to_tensor(args.self<Queue>().closed); });
  library.add("tf.queue.FIFOQueue.close", "self, cancel_pending_enqueues=False", [](const Args& args) {
    args.self<Queue>().before_change();
    args.self<Queue>().closed = true;
    return Value();
  });
}

}  // namespace whygrad::dsl
