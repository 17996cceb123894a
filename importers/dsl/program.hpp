#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/trace/input_error.hpp"
#include "engine/trace/limits.hpp"

namespace whygrad::dsl {

namespace syntax {
class Tree;
}

// A model that is ready to run, any number of times and on any thread. Cheap to copy.
struct Program {
  std::string name;                // the file, as reports show it
  std::vector<std::string> lines;  // the text that the tree's spans point into
  std::shared_ptr<const syntax::Tree> tree;
  std::vector<std::string> globals;  // by slot
};

// Reads a model from the result of `decode`. Throws InputError.
Program parse(std::string_view text, const std::string& name, const trace::Limits& limits = {});

// Resolves the names in a tree that another importer built from `text`. Throws InputError.
Program make_program(syntax::Tree tree, std::string_view text, const std::string& name);

}  // namespace whygrad::dsl
