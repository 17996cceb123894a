#include "importers/dsl/runtime/table.hpp"

#include <algorithm>
#include <stdexcept>

namespace whygrad::dsl {
namespace {

std::vector<std::string> prefixed(const std::vector<std::string>& prefixes, std::string_view names) {
  std::vector<std::string> paths;
  paths.reserve(prefixes.size() * (std::count(names.begin(), names.end(), ' ') + 1));
  for (const std::string& prefix : prefixes) {
    for (std::size_t start = 0, end = 0; start < names.size(); start = end + 1) {
      end = std::min(names.find(' ', start), names.size());
      if (end > start) paths.emplace_back(prefix).append(names.substr(start, end - start));
    }
  }
  return paths;
}

}  // namespace

Table::Table(const Table& parent, std::string_view modules)
    : library_(parent.library_),
      prefixes_(prefixed(parent.prefixes_, modules)),
      defers_(parent.defers_),
      class_methods_(parent.class_methods_) {
  for (std::string& prefix : prefixes_) prefix += '.';
}

Table Table::deferring() const {
  Table table = *this;
  table.defers_ = true;
  return table;
}

Table Table::class_methods() const {
  Table table = *this;
  table.class_methods_ = true;
  return table;
}

void Table::add(std::string_view names, std::string_view signature, Tensor (*op)(const Tensor&)) const {
  bind(names, signature, [op](const Args& args) { return apply(op, args, std::index_sequence<0>()); });
}

void Table::add(std::string_view names, std::string_view signature,
                Tensor (*op)(const Tensor&, const Tensor&)) const {
  bind(names, signature, [op](const Args& args) { return apply(op, args, std::index_sequence<0, 1>()); });
}

void Table::constant(std::string_view names, Native::Body body) const {
  attach(names, {{}, std::move(body)}, true);
}

void Table::constant(std::string_view names, const char* text) const {
  constant(names, [text](const Args&) { return Value(text); });
}

void Table::constant(std::string_view names, double number) const {
  constant(names, [number](const Args&) { return Value(number); });
}

void Table::property(std::string_view names, Native::Body body) const {
  attach(names, {Signature::parse("self"), std::move(body)}, true);
}

void Table::pass_unknown(std::string_view names) const {
  for (const std::string& path : prefixed(prefixes_, names)) {
    Native* native = library_.entry(path).native;
    if (native == nullptr) throw std::logic_error(path + " is not bound");
    native->passes_unknown = true;
  }
}

void Table::add_class(std::string_view path, std::string_view base, std::string_view python_name) const {
  Library::Entry& added = library_.entry(path);
  const bool hidden = path.starts_with("types.") || path.starts_with("modules.");
  added.class_name = !python_name.empty() ? python_name : hidden ? path.substr(path.find('.') + 1) : path;
  if (!base.empty()) added.base = &library_.entry(base);
}

void Table::derivable(std::string_view path, Library::Allocator allocate) const {
  Library::Entry& base = library_.entry(path);
  base.derivable = true;
  base.allocate = std::move(allocate);
}

void Table::alias(std::string_view path, std::string_view original) const { library_.alias(path, original); }

void Table::bind(std::string_view names, std::string_view signature, Native::Body body) const {
  attach(names, {Signature::parse(signature), std::move(body), defers_, class_methods_}, false);
}

void Table::attach(std::string_view names, Native native, bool computed) const {
  library_.attach(prefixed(prefixes_, names), std::move(native), computed);
}

}  // namespace whygrad::dsl
