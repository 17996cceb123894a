// `tqdm`: a bar passes its iterable through, and draws nothing.
#include <string>
#include <utility>

#include "importers/dsl/modules/modules.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

class ProgressBar final : public Object {
 public:
  ProgressBar(Value iterable, Value total) : iterable_(std::move(iterable)), total_(std::move(total)) {}

  std::string_view class_path() const override { return "modules.tqdm.tqdm"; }
  Value attribute(const std::string& name) override {
    if (name == "write" || name == "__class__") return Value::unset();
    if (name == "total" && !total_.is_none()) return total_;
    return name == "iterable" ? iterable_ : make<Unknown>("tqdm", Unknown::Nature::anything);
  }
  void set_attribute(const std::string& name, const Value& value) override {
    if (name == "total") total_ = value;
  }
  std::optional<std::int64_t> length() const override {
    const DepthGuard depth;
    if (iterable_.object() != nullptr && iterable_.object()->length()) return dsl::length(iterable_);
    return total_.is_integer() ? std::optional(total_.integer()) : std::nullopt;
  }
  Stream iterate() override {
    const DepthGuard depth;
    return dsl::iterate(iterable_);
  }
  void manage(const std::function<void(const Value&)>& body) override { body(Value(this)); }

 private:
  Value iterable_;
  Value total_;
};

Value write_above_bar(const Args& args) {
  const Values& given = args[0].items();
  if (given.empty()) throw Error("TypeError", "`tqdm.write` needs a message");
  if (!args.has("file")) Execution::current().print(str(given.back()) + args.text("end"));
  return {};
}

}  // namespace

void add_progress_bars(const Table& modules) {
  modules.add_class("modules.tqdm.tqdm", "", "tqdm.std.tqdm");
  const Table tqdm(modules, "tqdm");
  tqdm.add("tqdm", "iterable=None, desc=None, total=None, *args, **kwargs",
           [](const Args& args) { return make<ProgressBar>(args["iterable"], args["total"]); });
  tqdm.add("trange", "*args, **kwargs", [](const Args& args) {
    return make<ProgressBar>(call(library_value("range"), args[0].items()), Value());
  });
  // It is called on the class as often as on a bar.
  tqdm.add("tqdm.write", "*bar_and_message, file=None, end='\n'", write_above_bar);
  add_inert(tqdm, "keras.TqdmCallback", Unknown::Nature::handle);
  for (const std::string variant : {"auto", "autonotebook", "notebook"}) {
    for (const std::string name : {".tqdm", ".trange"})
      modules.alias(fmt::format("modules.tqdm.{}{}", variant, name), "modules.tqdm" + name);
  }
}

}  // namespace whygrad::dsl
