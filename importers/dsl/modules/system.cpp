// `os`, `sys`, the clock and `open`. A program runs as if with no arguments and an empty environment.
#include <cfloat>
#include <cstdint>
#include <string>

#include "importers/dsl/modules/modules.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

class Environment final : public Dict {
 public:
  // Without a default, the program counts on the variable being set.
  Value item(const Value& key) override {
    const Value value = get(key);
    return value.is_set() ? value : make<Unknown>("os.environ", Unknown::Nature::quantity);
  }
  void set_item(const Value& key, const Value& value) override {
    for (const Value& part : {key, value}) {
      if (!part.is(Kind::string) && part.as<Unknown>() == nullptr)
        throw error("TypeError", "str expected, not {}", type_name(part));
    }
    put(key, value);
  }
};

// The same object for the whole run.
void add_lasting(const Table& table, const char* name, Value (*create)()) {
  table.constant(name, [name, create](const Args&) {
    Value& slot = Execution::current().slots[name];
    if (slot.is_none()) slot = create();
    return slot;
  });
}

void add_unknowable(const Table& table, const char* name) {
  table.constant(name, [name](const Args&) { return make<Unknown>(name, Unknown::Nature::quantity); });
}

void add_os(const Table& modules) {
  add_lasting(modules, "os.environ", [] { return make<Environment>(); });
  const Table os(modules, "os");
  os.add("getenv", "key, default=None", [](const Args& args) {
    const Value value = dict_of(library_value("modules.os.environ")).get(args[0]);
    return value.is_set() ? value : args[1];
  });
  os.constant("sep path.sep", "/");
  os.constant("linesep", "\n");
  add_unknowable(modules, "os.name");
  add_inert(os, "chdir makedirs mkdir remove rename replace rmdir unlink");
  add_inert(os, "cpu_count getcwd getpid", Unknown::Nature::quantity);
  add_refused(modules, "os.listdir os.scandir os.walk glob.glob glob.iglob", "reads a folder");
  add_refused(
      modules,
      "os.system os.popen subprocess.run subprocess.call subprocess.check_call subprocess.check_output "
      "subprocess.Popen",
      "starts a process");
  add_refused(modules, "urllib.request.urlopen urllib.request.urlretrieve requests.get", "needs the network");
  add_inert(modules, "shutil.rmtree gc.enable gc.disable");
  add_inert(modules,
            "shutil.copy shutil.copyfile shutil.move tempfile.mkdtemp tempfile.gettempdir "
            "tempfile.TemporaryDirectory gc.collect platform.python_version platform.system",
            Unknown::Nature::quantity);
}

Value exit_program(const Args& args) {
  const bool success = !args.has(0) || (args[0].is_integer() && args[0].integer() == 0);
  throw Error("SystemExit", success ? "" : str(args[0]));
}

void add_sys(const Table& modules) {
  add_lasting(modules, "sys.argv", [] { return Value(Values{Execution::current().program.name}); });
  for (const char* name :
       {"sys.path", "sys.version", "sys.platform", "sys.executable", "sys.modules", "sys.stderr"}) {
    add_unknowable(modules, name);
  }
  const Table sys(modules, "sys");
  sys.add("stdout.write", "text, /", [](const Args& args) {
    const bool unknown = args[0].as<Unknown>() != nullptr;
    Execution::current().print(unknown ? unknown_text : args.text(0));
    return unknown ? args[0] : Value(length(args[0]));
  });
  add_inert(sys, "stdout.flush setrecursionlimit");
  add_inert(sys, "stdout.isatty getsizeof", Unknown::Nature::quantity);
  sys.constant("version_info", [](const Args&) {
    return make_named_tuple("sys.version_info", {"major", "minor", "micro", "releaselevel", "serial"},
                            {3, 11, 0, "final", 0});
  });
  sys.constant("maxsize", [](const Args&) { return INT64_MAX; });
  sys.constant("float_info.epsilon", DBL_EPSILON);
  sys.constant("float_info.max", DBL_MAX);
  sys.constant("float_info.min", DBL_MIN);
}

// The timed function runs, since it may train.
Value time_calls(const Args& args) {
  if (!is_callable(args["stmt"])) throw unsupported("`timeit.timeit` of a string");
  if (is_callable(args["setup"])) {
    call(args["setup"], Arguments{});
  } else {
    args.require_default("setup");
  }
  for (std::int64_t left = args.integer("number"); left > 0; --left) {
    Execution::current().step();
    call(args["stmt"], Arguments{});
  }
  return make<Unknown>("timeit.timeit", Unknown::Nature::quantity);
}

void add_clock(const Table& modules) {
  add_inert(
      Table(modules, "time"),
      "time time_ns perf_counter perf_counter_ns monotonic process_time strftime localtime gmtime ctime "
      "asctime",
      Unknown::Nature::quantity);
  add_inert(modules, "time.sleep");
  add_inert(modules, "timeit.default_timer", Unknown::Nature::quantity);
  modules.add("timeit.timeit", "stmt, setup='pass', *, number=1000000", time_calls);
  for (const char* name : {"datetime.datetime", "datetime.date", "datetime.timedelta", "datetime.timezone"})
    add_unknowable(modules, name);
}

}  // namespace

Value open_file(const Args& args, const Value& file, const Value& mode) {
  const std::string& letters = to_text(mode);
  if (letters.find_first_of("wax") != std::string::npos && letters.find('+') == std::string::npos)
    return make<Unknown>(std::string(args.function()), Unknown::Nature::handle);
  throw unsupported(fmt::format("`open({})`, which reads a file", clipped(repr(file))));
}

void add_system(const Table& library) {
  const Table modules(library, "modules");
  add_os(modules);
  add_sys(modules);
  add_clock(modules);
  library.add("open", "file, mode='r', *args, **kwargs",
              [](const Args& args) { return open_file(args, args[0], args[1]); });
  library.add("modules.sys.exit exit quit", "status=None", exit_program);
  add_refused(library, "input", "reads the terminal");
  library.constant("__file__", [](const Args&) { return Execution::current().program.name; });
}

}  // namespace whygrad::dsl
