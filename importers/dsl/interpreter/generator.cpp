#include "importers/dsl/interpreter/generator.hpp"

#include <utility>

#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

constexpr std::size_t most_spare_stacks = 16;

tensor::Refusal end_of_run() { return {"GeneratorExit", "the run is over"}; }

Generator& own_generator(const Args& args) {
  if (args[0].as<Generator>() == nullptr && args[0].as<Iterator>() != nullptr)
    throw unsupported(fmt::format("`{}` of a generator expression", args.function()));
  return args.self<Generator>();
}

}  // namespace

GeneratorFrame::GeneratorFrame(Module& module, const syntax::Expr& definition, trace::Symbol name,
                               Evaluator body)
    : module_(module),
      definition_(definition),
      name_(name),
      body_(std::move(body)),
      rehearsed_(module.execution.discards_changes()),
      site_(&definition.span) {
  body_->yield_to(*this);
}

// In the Trace, each resumption is a call of the function from where the item was asked for.
Value GeneratorFrame::resume(Message message) {
  if (fiber_ == nullptr) {
    if (!message.raised.is_none()) body_.reset();
    if (!message.raised.is_none()) throw Raised::from(message.raised);
    if (!body_) return Value::unset();
    if (!message.sent.is_none())
      throw Error("TypeError", "can't send non-None value to a just-started generator");
    Generators& all = *module_.generators;
    if (all.spare_stacks_.empty()) all.spare_stacks_.push_back(std::make_unique<Fiber::Stack>());
    fiber_ = std::make_unique<Fiber>(module_.execution, std::move(all.spare_stacks_.back()), [this] {
      body_->execute(std::get<syntax::Function>(definition_.node).body);
      result_ = body_->take_result();
    });
    all.spare_stacks_.pop_back();
    number_ = ++all.begun_;
    all.suspended_.emplace(number_, shared_from_this());
  }

  const std::shared_ptr<GeneratorFrame> kept = shared_from_this();
  const LazyScope scope(module_.execution, name_, &definition_.span);
  ActivationGuard activation(module_.execution, name_, *site_);
  const autodiff::Guard<Value> handled(module_.handled, handled_);
  const autodiff::Guard<tensor::Provocation*> checking(module_.met_by_check, nullptr);
  message_ = std::move(message);
  try {
    fiber_->resume();
  } catch (const Error& error) {
    finish();
    if (error.type == "StopIteration") throw Error("RuntimeError", "generator raised StopIteration");
    throw;
  } catch (...) {
    finish();
    throw;
  }
  activation.finish();
  if (!fiber_->ended()) return std::exchange(item_, Value());
  finish();
  return Value::unset();
}

void GeneratorFrame::finish() {
  Generators& all = *module_.generators;
  if (all.spare_stacks_.size() < most_spare_stacks) all.spare_stacks_.push_back(fiber_->release_stack());
  fiber_.reset();
  body_.reset();
  all.suspended_.erase(number_);
}

void GeneratorFrame::close() {
  if (fiber_ == nullptr) return body_.reset();
  const Value item = unless_raises(
      "GeneratorExit", [&] { return resume({.raised = call(library_value("GeneratorExit"), {})}); });
  if (item.is_set()) throw Error("RuntimeError", "generator ignored GeneratorExit");
}

void GeneratorFrame::abandon() noexcept {
  if (fiber_ == nullptr) return;
  module_.generators->abandoned_.push_back(shared_from_this());
  module_.has_abandoned_generators = true;
}

GeneratorFrame::Message GeneratorFrame::wait(Value item) {
  item_ = std::move(item);
  site_ = &module_.execution.site();
  handled_ = module_.handled;
  fiber_->suspend();
  if (message_.unwinds) throw end_of_run();
  return std::exchange(message_, {});
}

Value GeneratorFrame::yield(Value item) {
  Message message = wait(std::move(item));
  if (!message.raised.is_none()) throw Raised::from(message.raised);
  return std::move(message.sent);
}

Value GeneratorFrame::yield_from(const Value& iterable) {
  auto* inner = iterable.as<Generator>();
  if (inner == nullptr) {
    const Stream next = iterate(iterable);
    for (Value item = next(); item.is_set(); item = next()) {
      if (!yield(std::move(item)).is_none())
        throw unsupported("`send` through `yield from` to anything but a generator");
    }
    return {};
  }
  for (Value item = inner->next(); item.is_set();) {
    const Message message = wait(std::move(item));
    if (is_instance(message.raised, "GeneratorExit")) {
      inner->close();
      throw Raised::from(message.raised);
    }
    item = message.raised.is_none() ? inner->send(message.sent) : inner->raise(message.raised);
  }
  return inner->take_result();
}

// Python prints what a dropped generator raises, and goes on.
void Generators::dispose(const std::shared_ptr<GeneratorFrame>& frame) {
  // One that a rehearsal made has no effect outside it.
  if (frame->rehearsed_ == module_.execution.discards_changes()) attempt([&] { frame->close(); });
}

void Generators::close_abandoned() {
  module_.has_abandoned_generators = false;
  for (const std::shared_ptr<GeneratorFrame>& frame : std::exchange(abandoned_, {})) dispose(frame);
}

void Generators::close_all() {
  for (const auto& entry : decltype(suspended_)(suspended_)) dispose(entry.second);
}

void Generators::unwind_all() noexcept {
  while (!suspended_.empty()) {
    const std::shared_ptr<GeneratorFrame> frame = suspended_.begin()->second;
    frame->message_.unwinds = true;
    try {
      frame->fiber_->resume();
    } catch (...) {  // NOLINT(bugprone-empty-catch): it is the refusal that `wait` threw
    }
    frame->finish();
  }
}

Generator::Generator(std::shared_ptr<GeneratorFrame> frame)
    : Iterator("types.generator", [this] { return frame_->resume({}); }), frame_(std::move(frame)) {}

Value Generator::send(const Value& value) {
  return advance([&] { return frame_->resume({.sent = value}); });
}

Value Generator::raise(const Value& exception) {
  return advance([&] { return frame_->resume({.raised = Raised::from(exception).exception}); });
}

void Generator::close() {
  advance([&] {
    frame_->close();
    return Value();
  });
}

void add_generators(const Table& library) {
  const Table generator(library, "types.generator");
  generator.add("send", "self, value, /", [](const Args& args) {
    return item_or_stop(args.self<Iterator>(), own_generator(args).send(args[1]));
  });
  generator.add("throw", "self, exception, /", [](const Args& args) {
    return item_or_stop(args.self<Iterator>(), own_generator(args).raise(args[1]));
  });
  generator.add("close", "self", [](const Args& args) {
    own_generator(args).close();
    return Value();
  });
}

}  // namespace whygrad::dsl
