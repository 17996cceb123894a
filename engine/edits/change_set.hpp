#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/edits/place.hpp"
#include "engine/edits/rewrite.hpp"

namespace whygrad::edits {

// A Rewrite for each of several files, in which an expression may be replaced more than once: as its own
// operand it stands for what it has become so far.
class ChangeSet {
 public:
  void replace(Place place, std::string pattern, Operands operands = {});
  void replace_by(Place place, const Expr* part) { replace(place, "$0", {part}); }
  void wrap(Place place, std::string_view pattern) {
    replace(place, std::string(pattern), {place.expression});
  }
  // A replacement that comes before all others of this name.
  void rename(Place name, std::string pattern, Operands operands = {});
  void remove(const Source& source, const Stmt* statement);
  // For any other step.
  Rewrite& rewrite(const Source& source) { return file(source).rewrite; }

  // The part that it was replaced by, or itself if it is as it was. Null if it has become new code.
  const Expr* remainder(Place place) const;

  std::vector<Edit> edits() const;

 private:
  struct Step {
    std::string pattern;
    Operands operands;
  };
  struct File {
    const Source* source;
    Rewrite rewrite;
    std::map<const Expr*, std::vector<Step>> steps;
    std::set<const Stmt*> removed;
  };

  File& file(const Source& source);
  static std::string folded(const File& file, const Expr* whole, const Expr* expression,
                            std::size_t step_count, Operands& operands);
  static void replace_within(const File& file, const Expr* expression, Rewrite& rewrite);

  std::map<std::string, File> files_;
};

}  // namespace whygrad::edits
