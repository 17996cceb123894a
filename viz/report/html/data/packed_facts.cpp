#include "viz/report/html/data/packed_facts.hpp"

#include <fmt/core.h>

#include "viz/report/html/data/packed_scene.hpp"

namespace whygrad::report {
namespace {

constexpr graph::ChartSize histogram_size{270, 84};

class FactsPacker {
 public:
  FactsPacker(Pool& pool, const trace::Trace& trace) : pool_(pool), trace_(trace) {}

  Ref facts(const graph::Facts& facts, std::optional<std::size_t> history) {
    const Ref findings = pool_.list(facts.findings, [&](const graph::FindingFacts& finding) {
      return pool_.object(
          {{"finding", finding.finding}, {"holds", finding.holds}, {"text", phrase(finding.text)}});
    });
    return pool_.object(
        {{"title", facts.title},
         {"kind", facts.kind},
         {"remark", facts.remark},
         {"facts", rows(facts.facts)},
         {"findings", findings},
         {"parameters", facts.parameters.sources.empty() ? Ref{} : sources(facts.parameters)},
         {"history", history},
         {"sections", pool_.list(facts.sections, [&](const auto& part) { return section(part); })}});
  }

  // Column by column, since from one step to the next only the columns of numbers change.
  Ref sources(const graph::SourceList& list) {
    using graph::SourceFacts;
    const auto column = [&](auto text_of) {
      return pool_.list(list.sources, [&](const SourceFacts& source) { return pool_.text(text_of(source)); });
    };
    const auto spans = [&](graph::Span SourceFacts::*field) {
      return pool_.object(
          {{"texts", column([&](const SourceFacts& source) { return (source.*field).text; })},
           {"tones", column([&](const SourceFacts& source) { return tone((source.*field).tone); })}});
    };
    return pool_.object(
        {{"when", list.when},
         {"note", phrase(list.note)},
         {"names", column([](const SourceFacts& source) { return source.name; })},
         {"types", column([](const SourceFacts& source) { return source.type; })},
         {"links", column([&](const SourceFacts& source) { return selection(source.subject); })},
         {"statuses", spans(&SourceFacts::status)},
         {"gradients", spans(&SourceFacts::gradient)},
         {"updates", spans(&SourceFacts::update)}});
  }

 private:
  static std::string_view tone(graph::Tone tone) {
    constexpr std::string_view classes[] = {"", "faint", "good", "warning", "error"};
    return classes[static_cast<std::size_t>(tone)];
  }

  // As `selection.js` spells it.
  std::string selection(const graph::Subject& subject) const {
    if (subject.finding) return fmt::format("finding:{}", *subject.finding);
    if (!subject.path.empty()) return "path:" + subject.path;
    if (!subject.group.empty()) return "group:" + subject.group;
    const trace::NodeId node =
        trace_.values.contains(subject.value) ? trace_.values[subject.value].producer : subject.node;
    return node == trace::NodeId::none ? "" : fmt::format("node:{}", trace::row(node));
  }

  Ref span(const graph::Span& span) {
    constexpr std::string_view kinds[] = {"", "code", "number"};
    if (span.text.empty()) return {};
    return pool_.object({{"text", span.text},
                         {"kind", kinds[static_cast<std::size_t>(span.kind)]},
                         {"tone", tone(span.tone)},
                         {"link", span.link ? selection(*span.link) : ""}});
  }

  Ref phrase(const graph::Phrase& spans) {
    std::vector<Ref> packed;
    for (const graph::Span& part : spans) {
      if (!part.text.empty()) packed.push_back(span(part));
    }
    return packed.empty() ? Ref{} : pool_.list(packed);
  }

  Ref rows(const std::vector<graph::Fact>& facts) {
    return pool_.list(facts, [&](const graph::Fact& fact) {
      return pool_.object({{"label", fact.label}, {"text", phrase(fact.text)}});
    });
  }

  Ref histogram(const std::optional<graph::TensorContents>& tensor) {
    if (!tensor || tensor->contents.elements.size() == 1) return {};
    const graph::Scene scene = graph::histogram(tensor->contents, tensor->ink, histogram_size);
    return pool_.object({{"caption", tensor->caption}, {"chart", pack_chart(pool_, trace_, scene)}});
  }

  Ref section(const graph::FactSection& section) {
    return pool_.object({{"title", section.title},
                         {"when", section.when},
                         {"facts", rows(section.facts)},
                         {"note", phrase(section.note)},
                         {"histogram", histogram(section.tensor)}});
  }

  Pool& pool_;
  const trace::Trace& trace_;
};

}  // namespace

Ref pack_facts(Pool& pool, const trace::Trace& trace, const graph::Facts& facts,
               std::optional<std::size_t> history) {
  return FactsPacker(pool, trace).facts(facts, history);
}

Ref pack_sources(Pool& pool, const trace::Trace& trace, const graph::SourceList& list) {
  return FactsPacker(pool, trace).sources(list);
}

}  // namespace whygrad::report
