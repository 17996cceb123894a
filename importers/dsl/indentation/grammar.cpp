#include "importers/dsl/indentation/grammar.hpp"

#include <algorithm>

namespace whygrad::dsl::indentation {
namespace {

class OwnerSearch {
 public:
  explicit OwnerSearch(const std::vector<Statement>& statements) : statements_(statements) {}

  std::vector<int> run() {
    std::vector<int> owners(statements_.size(), -1);
    for (int at = 0; at < std::ssize(statements_); ++at) {
      const Statement& statement = statements_[at];
      if (statement.is_clause()) {
        owners[at] = take_clause_owner(at);
      } else {
        if (at > 0 && statements_[at - 1].leaves_block()) close_left_block(owners[at - 1]);
        if (statement.is_any({"break", "continue"})) owners[at] = nearest({"for", "while"});
        if (statement.keyword == "return" || statement.yields) owners[at] = nearest({"def"});
      }
      if (statement.opens_block || statement.is_any({"if", "elif", "try", "except"})) open_.push_back(at);
    }
    return owners;
  }

 private:
  int nearest(std::initializer_list<std::string_view> keywords) const {
    const auto found =
        std::find_if(open_.rbegin(), open_.rend(), [&](int at) { return statements_[at].is_any(keywords); });
    return found == open_.rend() ? -1 : *found;
  }

  void close_from(int header) {
    while (header >= 0 && !open_.empty() && open_.back() >= header) open_.pop_back();
  }

  // No clause follows the `return` or `break`, so the branch that it stood in is over. With none, its
  // function is.
  void close_left_block(int owner) {
    const int branch = nearest({"if", "elif", "except"});
    const int last_clause = nearest({"else"});
    if (std::max(branch, last_clause) > owner && branch > last_clause) return close_from(branch);
    close_from(owner >= 0 && statements_[owner].keyword == "def" ? owner : last_clause);
  }

  int take_clause_owner(int at) {
    const Statement& clause = statements_[at];
    int owner = clause.keyword == "elif"   ? nearest({"if", "elif"})
                : clause.keyword == "else" ? nearest({"if", "elif", "except"})
                                           : nearest({"try", "except"});
    if (owner < 0 && clause.keyword == "else") owner = nearest({"for", "while"});
    if (owner < 0 && clause.keyword == "finally") owner = nearest({"else"});
    close_from(owner);
    return owner;
  }

  const std::vector<Statement>& statements_;
  std::vector<int> open_;  // the headers of the blocks that may still be open
};

}  // namespace

std::vector<int> find_owners(const std::vector<Statement>& statements) {
  return OwnerSearch(statements).run();
}

}  // namespace whygrad::dsl::indentation
