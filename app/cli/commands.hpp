#pragma once

#include <string>
#include <vector>

#include "app/cli/fixing.hpp"
#include "app/cli/reporting.hpp"
#include "app/session/session.hpp"
#include "engine/analysis/catalog.hpp"

// Each command is a function from its parsed arguments to an exit status. Only main.cpp sees the parser.
namespace whygrad::cli {

struct CheckArguments {
  std::vector<std::string> files;
  Fixing fixing = Fixing::none;
  std::string save;
  session::Options session;
  ReportSettings report;
};

struct RunArguments {
  std::vector<std::string> command;  // all that follows `--`
  std::string steps;  // recorded in full: `N` or `FROM:TO`; if empty, the size of the model decides
  int stop_after = 0;
  bool fail_fast = false;
  bool skip_gradient_check = false;
  Fixing fixing = Fixing::none;
  std::string proofs;  // a folder in which the window gets what `--diff` proved
  std::string save;
  session::Options session;
  ReportSettings report;
};

struct CompareArguments {
  std::vector<std::string> files;  // OLD and NEW
  session::Options session;
  ReportSettings report;
};

int check_command(const CheckArguments& arguments);
int compare_command(const CompareArguments& arguments);
int run_command(const RunArguments& arguments);
int gui_command(const std::vector<std::string>& arguments);

// With no name, each lists all that there are.
int explain_command(const std::string& rule, Color color);
int samples_command(const std::string& name, Color color);
int ops_command(const std::string& filter, Color color);

// Throws an InputError with a suggestion if there is no such rule.
const analysis::RuleInfo& require_rule(const std::string& name);

}  // namespace whygrad::cli
