#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "viz/graph/picture.hpp"

// What is known of one selected thing at the step that a view shows, as plain data. The window's inspector
// and the HTML report's only lay it out. All text is plain: it quotes the user's names, and is never markup.
namespace whygrad::graph {

// What is selected. Of `group`, `path` and `value` or `node`, the first that the view knows is described.
struct Subject {
  std::optional<std::size_t> finding;
  trace::NodeId node = trace::NodeId::none;
  trace::ValueId value = trace::ValueId::none;
  GroupKey group;
  std::string path;                  // a module's or a source's, as in Item::path
  std::vector<trace::NodeId> nodes;  // of a card that stands for several weights: "12 more"

  bool operator==(const Subject&) const = default;
};

Subject subject_of(const Item& item);

enum class Tone : std::uint8_t { plain, muted, good, warning, error };

struct Span {
  enum class Kind : std::uint8_t {
    words,
    code,    // set in the code font; a long path may break
    number,  // set in the code font, and never broken across lines
  };

  std::string text;
  Kind kind = Kind::words;
  Tone tone = Tone::plain;
  std::optional<Subject> link;

  bool operator==(const Span&) const = default;
};

using Phrase = std::vector<Span>;

std::string plain_text(const Phrase& phrase);

struct Fact {
  std::string label;  // a word or two
  Phrase text;
};

// A tensor whose elements are known, for a histogram or a table of them.
struct TensorContents {
  std::string caption;  // names the tensor: "gradient of conv1's output"
  Ink ink = Ink::data;
  trace::Shape shape;
  trace::Contents contents;
  bool wants_histogram = false;
  bool has_all_elements = false;
};

struct FactSection {
  std::string title;  // "Value", "Gradient", "Update", "Output"
  std::string when;   // "step 32", "steps 35 to 37"; empty in a run of one step
  std::vector<Fact> facts;
  Phrase note;  // below the facts, or in their place
  std::optional<TensorContents> tensor;
};

// One source at one step: a row of the Sources table, or of a layer's parameters.
struct SourceFacts {
  std::string name;  // among a layer's parameters, without the layer's path
  Subject subject;
  std::string type;
  Span status;    // `ok`, `none`, `lost-update`, `not recorded`
  Span gradient;  // `-4.67` for a scalar, `norm 0.125`, `norm 0.01 to 0.06`, `None`, `not measured`
  Span update;    // the step's change, relative to the weights; empty if the run measured no update
  std::optional<double> gradient_size;  // to sort by; infinite if it is not finite
  std::optional<double> update_size;
};

struct SourceList {
  std::string when;  // as in FactSection
  Phrase note;       // set if the numbers are of several steps, if there are none, or if the query raised
  std::vector<SourceFacts> sources;
};

// A finding that sits at the subject or names it.
struct FindingFacts {
  std::size_t finding = 0;
  // False only for the subject's own finding, when the view has moved to a query or a step without it. Then
  // none of its words may be shown but `text`, which says where it does hold.
  bool holds = true;
  Phrase text;
};

struct Facts {
  std::string title;         // a name or a path, for the code font; empty if nothing is selected
  std::string kind;          // "layer", "parameter", "op"
  std::string remark;        // set at a step that was only watched: which things are of another step
  trace::Location location;  // its own line: for a variable, where it was made
  std::vector<Fact> facts;
  std::vector<FindingFacts> findings;
  SourceList parameters;                       // all those of a layer or a group
  std::vector<std::uint32_t> history_sources;  // for `history_chart`; none if there is no history
  std::vector<FactSection> sections;
  trace::ValueId value = trace::ValueId::none;  // the tensor described, whose contents are worth fetching
};

namespace describing {
class Describer;
}

// Describes things at the step of one view. To describe many, keep one of these.
class StepFacts {
 public:
  StepFacts(const Picture& picture, const View& view);

  // Contents come from `inspection` if it is of Facts::value, or else from the trace's evidence.
  Facts of(const Subject& subject, const trace::Inspection* inspection = nullptr) const;
  // The sources of the view's query line. Among many, those that a finding names come first, at any step.
  SourceList sources() const;

 private:
  std::shared_ptr<const describing::Describer> describer_;
};

inline Facts facts_of(const Picture& picture, const View& view, const Subject& subject) {
  return StepFacts(picture, view).of(subject);
}

}  // namespace whygrad::graph
