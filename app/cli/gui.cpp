#include <cerrno>
#include <filesystem>
#include <system_error>

#include <unistd.h>

#include "app/cli/commands.hpp"

namespace whygrad::cli {

// The window is a program of its own, so that the command needs no Qt and starts at once.
int gui_command(const std::vector<std::string>& arguments) {
  std::vector<std::string> words = {"whygrad-gui"};
  std::error_code unknown;
  const std::filesystem::path beside =
      std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path() / words[0];
  if (!unknown && ::access(beside.c_str(), X_OK) == 0) words[0] = beside;
  words.insert(words.end(), arguments.begin(), arguments.end());

  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  ::execvp(pointers[0], pointers.data());

  throw trace::InputError("cannot start `whygrad-gui`: " + std::generic_category().message(errno), {},
                          "it belongs beside `whygrad` or on the PATH, and comes with the package "
                          "`whygrad-gui` or `./dev build`; without it, "
                          "`whygrad check FILE --output report.html` draws the graph for a browser");
}

}  // namespace whygrad::cli
