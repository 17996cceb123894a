#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/trace/run.hpp"

// The code that does in a library of ops what a function of the host does. The rows are in counterparts.txt.
namespace whygrad::analysis {

struct HostFunction {
  struct Spelling {
    std::string_view library;
    std::string_view code;
  };

  std::string_view name;
  std::vector<std::string_view> parameters;
  std::size_t positional = 0;  // so many of them can be given by position
  bool reduces_to_number = false;
  std::vector<Spelling> spellings;

  // Its position among the parameters.
  std::optional<std::size_t> parameter_named(std::string_view keyword) const;
  bool takes_array(std::size_t parameter) const;
  bool takes_arrays(std::size_t parameter) const { return parameters[parameter] == "xs"; }
};

// For `numpy.linalg.norm`, `math.sqrt`, or a method such as `mean`. Null if it has no row.
const HostFunction* host_function(std::string_view call);

struct HostArgument {
  std::string code;  // empty if it was not given
  bool is_number = false;
};

// A pattern of `edits::Rewrite`. There is one argument for each parameter.
std::optional<std::string> counterpart_code(const HostFunction& function, std::string_view library,
                                            const std::vector<HostArgument>& arguments);

// The name of the framework's function for `np.NAME` or `math.NAME`; empty if no single one is known.
std::string counterpart_of(trace::Dialect dialect, std::string_view call);

}  // namespace whygrad::analysis
