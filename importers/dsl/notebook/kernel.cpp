#include "importers/dsl/notebook/kernel.hpp"

#include <string>

#include <fmt/core.h>

#include "importers/dsl/notebook/pretty.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/table.hpp"
#include "importers/dsl/runtime/unknown.hpp"

namespace whygrad::dsl {
namespace {

constexpr const char* captured_class = "types.CapturedIO";

// What `%%capture` binds.
class CapturedOutput final : public Object {
 public:
  explicit CapturedOutput(bool keeps_text) : keeps_text_(keeps_text) {}

  std::string_view class_path() const override { return captured_class; }
  std::string str() const override { return text_; }

  void manage(const std::function<void(const Value&)>& body) override {
    std::string& output = Execution::current().trace.run.output;
    const std::size_t before = output.size();
    const auto take_output = [&] {
      if (!keeps_text_ || output.size() < before) return;
      text_ = output.substr(before);
      output.resize(before);
    };
    try {
      body(Value(this));
    } catch (...) {
      take_output();
      throw;
    }
    take_output();
  }

 private:
  bool keeps_text_;
  std::string text_;
};

// What is unknown may be a picture, or the None that `plt.show()` gives.
void show_value(const Value& value) {
  if (value.as<Unknown>() == nullptr) Execution::current().print(pretty(value) + "\n");
}

}  // namespace

void add_notebook_kernel(const Table& library) {
  library.add("display modules.IPython.display.display", "*objs, **kwargs", [](const Args& args) {
    for (const Value& value : args["objs"].items()) show_value(value);
    return Value();
  });
  library.add(show_function, "value", [](const Args& args) {
    if (args.has(0)) show_value(args[0]);
    return Value();
  });
  library.add(print_exception_function, "exception", [](const Args& args) {
    Execution::current().print(fmt::format("{}: {}\n", type_name(args[0]), str(args[0])));
    return Value();
  });
  library.add(notice_function, "message", [](const Args& args) {
    Execution::current().notice(args.text(0));
    return Value();
  });
  library.add(shell_function, "command", [](const Args& args) {
    return make<Unknown>("!" + clipped(args.text(0)), Unknown::Nature::anything);
  });
  library.add(refuse_function, "magic", [](const Args& args) -> Value {
    throw unsupported(fmt::format("IPython's `{}`", clipped(args.text(0))));
  });

  library.add(capture_function, "keeps_text",
              [](const Args& args) { return make<CapturedOutput>(args.flag(0)); });
  library.add_class(captured_class, {}, "IPython.utils.capture.CapturedIO");
  const Table captured(library, captured_class);
  captured.property("stdout", [](const Args& args) { return Value(args.self<CapturedOutput>().str()); });
  captured.property("stderr", [](const Args& /*args*/) { return Value(""); });
  captured.add("show", "self", [](const Args& args) {
    Execution::current().print(args.self<CapturedOutput>().str());
    return Value();
  });
}

}  // namespace whygrad::dsl
