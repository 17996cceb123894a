#include "importers/dsl/functions/table.hpp"

#include <algorithm>

namespace whygrad::dsl {
namespace {

std::vector<std::string_view> listed_names(std::string_view list) {
  std::vector<std::string_view> names;
  for (std::size_t start = 0; start < list.size();) {
    const std::size_t end = std::min(list.find(' ', start), list.size());
    names.push_back(list.substr(start, end - start));
    start = end + 1;
  }
  return names;
}

}  // namespace

void Table::add(std::string_view names, std::string_view signature, Value (*body)(const Args&)) const {
  library_.add(paths(names), signature, Library::Body(body));
}

void Table::add(std::string_view names, std::string_view signature, Tensor (*body)(const Args&)) const {
  library_.add(paths(names), signature, Library::Body(body));
}

void Table::add(std::string_view names, std::string_view signature, Tensors (*body)(const Args&)) const {
  library_.add(paths(names), signature, Library::Body(body));
}

void Table::add(std::string_view names, std::string_view signature, Tensor (*op)(const Tensor&)) const {
  library_.add(paths(names), signature, op);
}

void Table::add(std::string_view names, std::string_view signature,
                Tensor (*op)(const Tensor&, const Tensor&)) const {
  library_.add(paths(names), signature, op);
}

void Table::constant(std::string_view names, const char* text) const {
  library_.constant(paths(names), [text](const Args&) { return Value(text); });
}

void Table::constant(std::string_view names, double number) const {
  library_.constant(paths(names), [number](const Args&) { return Value(number); });
}

std::string Table::paths(std::string_view names) const {
  std::string joined;
  for (const std::string_view module : listed_names(modules_)) {
    for (const std::string_view name : listed_names(names)) {
      joined.append(joined.empty() ? "" : " ").append(module).append(".").append(name);
    }
  }
  return joined;
}

}  // namespace whygrad::dsl
