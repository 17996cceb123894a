#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "importers/dsl/interpreter/evaluator.hpp"
#include "importers/dsl/runtime/fiber.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {

// One call of a function that yields. It outlives its Generator if that is dropped half way, since its
// `finally` and `with` blocks have yet to end.
class GeneratorFrame : public std::enable_shared_from_this<GeneratorFrame> {
 public:
  // How a `yield` ends: with a value, or by raising.
  struct Message {
    Value sent;
    Value raised;
    bool unwinds = false;  // the run is over, and none of the program may run
  };

  GeneratorFrame(Module& module, const syntax::Expr& definition, trace::Symbol name, Evaluator body);

  // The next item, or unset once the body has returned.
  Value resume(Message message);
  void close();
  Value take_result() { return std::exchange(result_, Value()); }
  void abandon() noexcept;

  // These two are called by the body, and give the value of the expression.
  Value yield(Value item);
  Value yield_from(const Value& iterable);

 private:
  friend class Generators;

  Message wait(Value item);
  void finish();

  Module& module_;
  const syntax::Expr& definition_;
  trace::Symbol name_;
  std::optional<Evaluator> body_;  // until it has ended
  std::unique_ptr<Fiber> fiber_;   // from the first resumption until then
  std::int64_t number_ = 0;
  bool rehearsed_;
  const trace::Span* site_;
  Message message_;
  Value item_;
  Value handled_;  // Module::handled, as the body has it
  Value result_;
};

// The generators of one run that have begun and not ended.
class Generators {
 public:
  explicit Generators(Module& module) : module_(module) {}

  // Python closes a generator as its last reference goes. Here that waits for the end of the statement.
  void close_abandoned();
  // As Python does when it exits.
  void close_all();
  void unwind_all() noexcept;

 private:
  friend class GeneratorFrame;

  void dispose(const std::shared_ptr<GeneratorFrame>& frame);

  Module& module_;
  std::map<std::int64_t, std::shared_ptr<GeneratorFrame>> suspended_;  // in the order of their beginning
  std::int64_t begun_ = 0;
  std::vector<std::shared_ptr<GeneratorFrame>> abandoned_;
  std::vector<std::unique_ptr<Fiber::Stack>> spare_stacks_;
};

// What a call of such a function gives.
class Generator final : public Iterator {
 public:
  explicit Generator(std::shared_ptr<GeneratorFrame> frame);
  ~Generator() override { frame_->abandon(); }

  // Each gives the next item, or unset at the end.
  Value send(const Value& value);
  Value raise(const Value& exception);
  void close();

  Value take_result() override { return frame_->take_result(); }

 private:
  std::shared_ptr<GeneratorFrame> frame_;
};

class Table;
void add_generators(const Table& library);

}  // namespace whygrad::dsl
