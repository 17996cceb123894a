// `os.path` and `pathlib`: arithmetic on POSIX paths. What a disk would have to answer is unknown.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "importers/dsl/modules/modules.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

using TextPair = std::pair<std::string, std::string>;

// Without empty parts and `.`.
std::vector<std::string> path_parts(const std::string& path) {
  std::vector<std::string> parts;
  for (std::size_t start = 0, end = 0; start < path.size(); start = end + 1) {
    end = std::min(path.find('/', start), path.size());
    if (std::string part = path.substr(start, end - start); !part.empty() && part != ".")
      parts.push_back(std::move(part));
  }
  return parts;
}

std::string path_from(const std::string& original, const std::vector<std::string>& parts) {
  const std::string text = fmt::format("{}{}", original.starts_with('/') ? "/" : "", fmt::join(parts, "/"));
  return text.empty() ? "." : text;
}

TextPair split_last(const std::string& path) {
  const std::size_t tail = path.rfind('/') + 1;
  std::string head = path.substr(0, tail);
  if (const std::size_t last = head.find_last_not_of('/'); last != std::string::npos) head.erase(last + 1);
  return {head, path.substr(tail)};
}

// Dots at the start of a name begin no extension.
TextPair split_extension(const std::string& path) {
  const std::size_t dot = path.rfind('.');
  const std::size_t first_letter = path.find_first_not_of('.', path.rfind('/') + 1);
  if (dot == std::string::npos || dot < first_letter) return {path, ""};
  return {path.substr(0, dot), path.substr(dot)};
}

class Path final : public Object {
 public:
  explicit Path(const std::string& given) : text(path_from(given, path_parts(given))) {}

  std::string name() const { return text == "." ? "" : split_last(text).second; }
  std::string parent() const { return split_last(text).first; }
  std::string suffix() const {
    const std::string last = name();
    const std::size_t dot = last.rfind('.');
    return dot != std::string::npos && dot > 0 && dot + 1 < last.size() ? last.substr(dot) : "";
  }
  std::string stem() const { return name().substr(0, name().size() - suffix().size()); }

  std::string_view class_path() const override { return "modules.pathlib.Path"; }
  std::string repr() const override { return fmt::format("PosixPath({})", quoted(text, false)); }
  std::string str() const override { return text; }
  bool equals(const Value& other) const override {
    return other.as<Path>() != nullptr && other.as<Path>()->text == text;
  }
  std::size_t hash() const override { return std::hash<std::string>()(text); }
  Value binary_operator(syntax::BinaryOp op, const Value& left, const Value& right) override;

  const std::string text;
};

const std::string& path_text(const Value& value) {
  if (const auto* path = value.as<Path>()) return path->text;
  if (value.is(Kind::string)) return value.text();
  throw error("TypeError", "expected str, bytes or os.PathLike object, not {}", type_name(value));
}

std::string joined_path(std::string path, const Values& parts) {
  for (const Value& part : parts) {
    const std::string& next = path_text(part);
    Heap::require_room(std::ssize(path) + std::ssize(next), 2);
    if (next.starts_with('/')) path.clear();
    path += path.empty() || path.ends_with('/') ? next : "/" + next;
  }
  return path;
}

Value Path::binary_operator(syntax::BinaryOp op, const Value& left, const Value& right) {
  const auto is_path = [](const Value& value) {
    return value.is(Kind::string) || value.as<Path>() != nullptr;
  };
  if (op != syntax::BinaryOp::divide || !is_path(left) || !is_path(right)) return Value::unset();
  return make<Path>(joined_path(path_text(left), {right}));
}

Value normal_path(const Args& args) {
  const std::string& path = path_text(args[0]);
  std::vector<std::string> kept;
  for (const std::string& part : path_parts(path)) {
    if (part == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (part != ".." || !path.starts_with('/')) {
      kept.push_back(part);
    }
  }
  return path_from(path, kept);
}

Value split_path(const Args& args, TextPair (*split)(const std::string&)) {
  const TextPair halves = split(path_text(args[0]));
  return make_tuple({halves.first, halves.second});
}

void add_os_path(const Table& modules) {
  const Table path(modules, "os.path");
  path.add("join", "a, *p",
           [](const Args& args) { return joined_path(path_text(args[0]), args[1].items()); });
  path.add("split", "p", split_path, split_last);
  path.add("splitext", "p", split_path, split_extension);
  path.add("dirname", "p", [](const Args& args) { return split_last(path_text(args[0])).first; });
  path.add("basename", "p", [](const Args& args) { return split_last(path_text(args[0])).second; });
  path.add("normpath", "path", normal_path);
  modules.add("os.fspath", "path", [](const Args& args) { return path_text(args[0]); });
  add_inert(path, "abspath realpath expanduser exists isdir isfile getsize", Unknown::Nature::quantity);
  path.pass_unknown("join split splitext dirname basename normpath");
}

void add_pathlib(const Table& modules) {
  modules.add_class("modules.pathlib.Path", "", "pathlib.PosixPath");
  modules.add("pathlib.Path", "*parts",
              [](const Args& args) { return make<Path>(joined_path("", args[0].items())); });
  const Table path(modules, "pathlib.Path");
  path.property("name", [](const Args& args) { return args.self<Path>().name(); });
  path.property("stem", [](const Args& args) { return args.self<Path>().stem(); });
  path.property("suffix", [](const Args& args) { return args.self<Path>().suffix(); });
  path.property("parent", [](const Args& args) { return make<Path>(args.self<Path>().parent()); });
  path.add("as_posix", "self", [](const Args& args) { return args.self<Path>().text; });
  path.add("joinpath", "self, *parts",
           [](const Args& args) { return make<Path>(joined_path(args.self<Path>().text, args[1].items())); });
  path.add("with_name", "self, name",
           [](const Args& args) { return make<Path>(joined_path(args.self<Path>().parent(), {args[1]})); });
  path.add("with_suffix", "self, suffix", [](const Args& args) {
    const Path& self = args.self<Path>();
    return make<Path>(joined_path(self.parent(), {self.stem() + args.text(1)}));
  });
  path.add("open", "self, mode='r', *args, **kwargs",
           [](const Args& args) { return open_file(args, args.self<Path>().text, args[1]); });
  path.add("read_text read_bytes glob rglob iterdir", "self, *args, **kwargs", [](const Args& args) -> Value {
    throw unsupported(
        fmt::format("`{}{}`, which reads the disk", clipped(args.self<Path>().repr()), args.function()));
  });
  add_inert(path, "mkdir touch unlink rmdir");
  path.add("absolute resolve expanduser exists is_dir is_file home cwd write_text write_bytes",
           "*args, **kwargs",
           [](const Args&) { return make<Unknown>("pathlib.Path", Unknown::Nature::quantity); });
  modules.pass_unknown("pathlib.Path pathlib.Path.joinpath");
}

}  // namespace

void add_paths(const Table& modules) {
  add_os_path(modules);
  add_pathlib(modules);
}

}  // namespace whygrad::dsl
