#include "importers/dsl/indentation/guess.hpp"

#include <algorithm>

#include "importers/dsl/indentation/grammar.hpp"

namespace whygrad::dsl::indentation {
namespace {

constexpr int farthest_look = 80;  // in statements

bool overlap(const Names& some, const Names& others) {
  return std::ranges::any_of(some, [&](const std::string& name) { return others.contains(name); });
}

bool opens_tape(const Statement& statement) {
  const auto is_tape = [](const std::string& name) {
    return name == "GradientTape" || name == "ForwardAccumulator";
  };
  return statement.keyword == "with" &&
         (std::ranges::any_of(statement.methods, is_tape) || std::ranges::any_of(statement.reads, is_tape));
}

bool updates_weights(const Statement& statement) {
  return overlap(statement.methods,
                 {"apply_gradients", "apply", "minimize", "assign", "assign_add", "assign_sub"});
}

// What makes one pass of a loop count for the next, or for what follows the loop.
bool accumulates(const Statement& statement) {
  return overlap(statement.binds, statement.reads) || updates_weights(statement) ||
         overlap(statement.methods, {"append", "extend", "add", "write", "update_state"});
}

struct Block {
  int header = 0;
  Names binds;          // by the statements within it
  Names sibling_binds;  // by the branch before it
  bool has_effect = false;
  bool trains = false;  // it holds a tape
};

class Guesser {
 public:
  explicit Guesser(const std::vector<Statement>& statements)
      : statements_(statements), owners_(find_owners(statements)), last_held_(statements.size(), -1) {
    for (int at = 0; at < std::ssize(statements_); ++at) {
      if (owners_[at] >= 0) last_held_[owners_[at]] = at;
    }
  }

  std::vector<Placement> run() {
    std::vector<Placement> placements;
    for (at_ = 0; at_ < std::ssize(statements_); ++at_) {
      placements.push_back(place());
      enter(placements.back().depth);
    }
    return placements;
  }

 private:
  const Statement& current() const { return statements_[at_]; }
  const Statement& header(int level) const { return statements_[open_[level].header]; }
  int levels() const { return static_cast<int>(open_.size()); }

  Placement place() const {
    if (open_.empty()) return {};
    const Statement& previous = statements_[at_ - 1];
    if (previous.opens_block || previous.keyword == "@") return {levels()};
    if (current().is_clause()) return place_clause();

    int least = 0;
    for (int level = 0; level < levels(); ++level) {
      if (last_held_[open_[level].header] >= at_) least = level + 1;
    }
    const int most = std::max(least, levels() - (previous.leaves_block() ? 1 : 0));
    int depth = least;
    while (depth < most && !must_end(depth)) ++depth;
    while (depth > least && !goes_on(depth - 1) && !is_held_by_tape(depth - 1)) --depth;
    return {depth, least == most};
  }

  Placement place_clause() const {
    const auto owner = std::ranges::find(open_, owners_[at_], &Block::header);
    if (owner == open_.end()) return {levels()};  // it follows a statement of one line
    const auto could_own = [&](const Block& block) {
      const Statement& other = statements_[block.header];
      return current().is_any({"except", "finally"})
                 ? other.is_any({"try", "except"})
                 : other.is_any({"if", "elif"}) || (current().keyword == "else" && other.is_loop());
    };
    return {static_cast<int>(owner - open_.begin()), std::ranges::count_if(open_, could_own) <= 1};
  }

  void enter(int depth) {
    const Statement& statement = current();
    Names sibling_binds = statement.is_clause() && depth < levels() ? open_[depth].binds : Names();
    open_.resize(depth);
    bool is_local = false;
    for (int level = depth - 1; level >= 0 && !is_local; --level) {
      Block& block = open_[level];
      block.binds.insert(statement.binds.begin(), statement.binds.end());
      const bool only_counts = header(level).keyword == "while" && block.header + 1 == at_;
      block.has_effect |=
          !only_counts && (accumulates(statement) || (statement.binds.empty() && !statement.opens_block));
      block.trains |= opens_tape(statement);
      is_local = header(level).is_any({"def", "class"});
    }
    if (!is_local) globals_.insert(statement.binds.begin(), statement.binds.end());
    if (statement.opens_block) open_.push_back({at_, statement.parameters, std::move(sibling_binds)});
  }

  // The first statement from here on that `matches`, unless one that `stops` comes before it.
  template <typename Matches, typename Stops>
  bool lies_ahead(Matches matches, Stops stops) const {
    for (int at = at_; at < std::ssize(statements_) && at < at_ + farthest_look; ++at) {
      if (matches(statements_[at])) return true;
      if (stops(statements_[at])) return false;
    }
    return false;
  }

  // Whether one of the names is read before it is bound anew, and before the function `until` is used.
  bool is_read_ahead(Names names, const std::string& until = {}) const {
    return lies_ahead(
        [&](const Statement& next) { return !next.reads.contains(until) && overlap(next.reads, names); },
        [&](const Statement& next) {
          std::erase_if(names, [&](const std::string& name) {
            return next.binds.contains(name) || next.parameters.contains(name);
          });
          return names.empty() || next.reads.contains(until) || next.keyword == "class";
        });
  }

  // The definition that begins here, behind its decorators. Null for any other statement.
  const Statement* definition() const {
    int at = at_;
    while (at + 1 < std::ssize(statements_) && statements_[at].keyword == "@") ++at;
    return statements_[at].is_any({"def", "class"}) ? &statements_[at] : nullptr;
  }

  bool begins_method() const {
    const Statement* defined = definition();
    return defined != nullptr &&
           (overlap(defined->parameters, {"self", "cls"}) || current().reads.contains("staticmethod"));
  }

  // A later statement would not find its name if the function ended here.
  bool needs_locals(int level) const {
    Names locals = open_[level].binds;
    std::erase_if(locals, [&](const std::string& name) { return globals_.contains(name); });
    return is_read_ahead(std::move(locals), header(level).defined);
  }

  // Signs that end a block, and all the blocks within it.
  bool must_end(int level) const {
    const Statement& opener = header(level);
    if (opener.keyword == "class") {
      if (begins_method()) return false;
      return current().reads.contains(opener.defined) && !overlap(current().reads, {"self", "super"});
    }
    if (opener.keyword == "def")
      return current().reads.contains(opener.defined) || begins_method() || current().keyword == "class";
    // A loop over the sources ends the tape's block too.
    const bool is_loop =
        current().is_loop() && current().queried_tapes.empty() && at_ + 1 < std::ssize(statements_);
    const Statement& first = is_loop ? statements_[at_ + 1] : current();
    return opener.keyword == "with" && (current().is_lone_name || overlap(first.queried_tapes, opener.binds));
  }

  // The tape is yet to be asked for a gradient.
  bool is_held_by_tape(int level) const {
    const Names& tapes = header(level).keyword == "with" ? header(level).binds : open_[level].binds;
    if (header(level).keyword != "with" && !open_[level].trains) return false;
    return lies_ahead(
        [&](const Statement& next) { return overlap(next.queried_tapes, tapes); },
        [&](const Statement& next) { return next.keyword == "with" && overlap(next.binds, tapes); });
  }

  bool loop_goes_on(const Block& loop, const Statement& opener) const {
    if (current().keyword == "return") return false;
    if (opener.keyword == "for" && is_read_ahead(opener.binds)) return true;
    const auto ends_search = [](const Statement& next) {
      return next.is_any({"for", "while", "def", "class", "with"});
    };
    if (loop.trains && lies_ahead(updates_weights, ends_search)) return true;
    if (current().follows_blank_line) return false;
    if (opener.keyword == "while" && !overlap(loop.binds, opener.reads) &&
        lies_ahead([&](const Statement& next) { return overlap(next.binds, opener.reads); }, ends_search)) {
      return true;
    }
    return !loop.has_effect || (accumulates(current()) && overlap(current().reads, loop.binds));
  }

  // Whether the innermost block holds this statement too.
  bool goes_on(int level) const {
    const Block& block = open_[level];
    const Statement& opener = header(level);
    const Statement& statement = current();
    const bool continues_paragraph = !statement.follows_blank_line && definition() == nullptr;
    if (opener.keyword == "class") return begins_method() || (continues_paragraph && level + 1 == levels());
    if (opener.keyword == "def")
      return needs_locals(level) || (continues_paragraph && overlap(statement.reads, block.binds));
    if (opener.is_loop()) return loop_goes_on(block, opener);
    if (opener.keyword == "with") {
      if (statement.keyword == "with" && statement.methods == opener.methods) return false;
      if (opens_tape(opener)) return continues_paragraph && !statement.reads.contains("print");
      return is_read_ahead(opener.binds) || (continues_paragraph && !block.has_effect && !is_in_tape(level));
    }
    const auto is_new_here = [&](const std::string& name) {
      return block.sibling_binds.contains(name) && !block.binds.contains(name);
    };
    return statement.is_any({"raise", "break", "continue"}) ||
           std::ranges::any_of(statement.binds, is_new_here);
  }

  bool is_in_tape(int level) const {
    return std::any_of(open_.begin(), open_.begin() + level,
                       [&](const Block& outer) { return opens_tape(statements_[outer.header]); });
  }

  const std::vector<Statement>& statements_;
  std::vector<int> owners_;
  std::vector<int> last_held_;  // by header: the last statement that the grammar ties to it
  std::vector<Block> open_;
  Names globals_;
  int at_ = 0;
};

}  // namespace

std::vector<Placement> guess_placements(const std::vector<Statement>& statements) {
  return Guesser(statements).run();
}

}  // namespace whygrad::dsl::indentation
