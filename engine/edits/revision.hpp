#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/edits/edit.hpp"
#include "engine/edits/source_reader.hpp"
#include "engine/edits/text.hpp"

namespace whygrad::edits {

// Two lists of edits to the same text as one, in order of place. An edit that both have is made once. Empty
// if they overlap.
std::optional<std::vector<Edit>> combined(std::vector<Edit> first, const std::vector<Edit>& second);

// The user's files after any number of rounds of edits, told as edits of the original text.
class Revision {
 public:
  Revision() = default;  // changes nothing
  // `original` must give every file that is edited, here and in later rounds.
  explicit Revision(SourceReader original, std::vector<Edit> edits = {});

  // After a further round, whose spans count in the text as it is now. An edit that touches an earlier one
  // becomes one with it, and all others stay as they are.
  Revision then(const std::vector<Edit>& later) const;

  const std::vector<Edit>& edits() const { return edits_; }  // in order of file and place
  std::map<std::string, std::string> texts() const;          // of the files that are edited
  std::vector<Hunk> hunks() const;

  // A span that begins or ends inside changed text grows to take in that whole change.
  Span to_original(const std::string& file, const Span& edited) const;
  Span to_edited(const std::string& file, const Span& original) const;
  // Whether an edit wrote or removed anything on the lines of this span.
  bool touches(const std::string& file, const Span& edited) const;

 private:
  struct Bytes {
    std::size_t begin = 0;
    std::size_t end = 0;
  };
  struct Change {
    Bytes original;
    Bytes edited;
    std::size_t edit = 0;  // in `edits_`
  };
  struct File {
    const Text* original;
    Text edited;
    std::vector<Change> changes;
  };

  static Bytes carry(const std::vector<Change>& changes, Bytes Change::*from, Bytes Change::*to, Bytes bytes);
  void compose(const std::string& path, const File& file, std::vector<Edit> later,
               std::vector<Edit>& composed) const;

  SourceReader original_;
  std::vector<Edit> edits_;
  std::map<std::string, File> files_;
};

}  // namespace whygrad::edits
