#include "engine/analysis/ops/op_table.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include <fmt/format.h>

#include "engine/analysis/ops/table_text.hpp"

namespace whygrad::analysis {
namespace {

// Each in the order of its enumeration.
constexpr std::string_view operation_words =
    "unknown other identity copy cast convert stop_gradient reshape transpose broadcast concatenate slice "
    "gather where dropout scatter pad fill one_hot add subtract negate multiply divide reciprocal power "
    "square squared_difference root abs exp log log1p xlogy logit arc replace_non_finite compare logic "
    "round sign relu clip maximum minimum softplus sigmoid log_sigmoid tanh softmax log_softmax sum mean "
    "extreme logsumexp norm deviation variance matmul convolution attention recurrence batch_norm loss "
    "ctc_loss factorize eigenvectors ";
constexpr std::string_view property_words =
    "linear multilinear linear_in_first reflected elementwise moves repeats joins selects selects_by_value "
    "plants aliases reads_shape random reduces averages contracts adds_bias gated activation rectifies "
    "flat_somewhere saturates steps positions overflows scale_invariant shift_invariant ";

constexpr std::string_view host_framework = "host";
const OpInfo unknown_op;

std::size_t position_in(const std::vector<std::string_view>& vocabulary, std::string_view word) {
  const auto found = std::find(vocabulary.begin(), vocabulary.end(), word);
  if (found == vocabulary.end()) throw std::logic_error(fmt::format("op_table.txt: unknown word `{}`", word));
  return static_cast<std::size_t>(found - vocabulary.begin());
}

std::string table_key(std::string_view framework, std::string_view name) {
  std::string key = std::string(framework) + ' ';
  for (const char letter : name) {
    if (letter != '_') key += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return key;
}

class OpTable {
 public:
  OpTable() {
    std::string_view framework;
    OpInfo info;
    for (const std::string_view line : split_at('\n', op_table_files().at("op_table.txt"))) {
      std::vector<std::string_view> words = split_at(' ', line);
      if (words.empty() || words[0].starts_with('#')) continue;
      if (line.starts_with('[')) {
        const std::string_view heading = words[0].substr(1, words[0].size() - 2);
        if (heading == "recorders") return;  // the rest is for `generate.py`
        info = parse_heading(heading, words);
        continue;
      }
      if (!line.starts_with(' ')) {
        framework = words[0];
        words.erase(words.begin());
      }
      for (const std::string_view word : words) {
        if (!ops_.emplace(table_key(framework, word), info).second) {
          throw std::logic_error(fmt::format("op_table.txt: `{}` has two rows for {}", word, framework));
        }
      }
    }
  }

  const OpInfo& find(std::string_view framework, std::string_view name, std::size_t inputs) const {
    const std::string key = table_key(framework, name);
    auto found = ops_.find(fmt::format("{}/{}", key, inputs));
    if (found == ops_.end()) found = ops_.find(key);
    return found == ops_.end() ? unknown_op : found->second;
  }

 private:
  OpInfo parse_heading(std::string_view operation, const std::vector<std::string_view>& words) const {
    OpInfo info{.operation = static_cast<Operation>(position_in(operations_, operation))};
    for (std::size_t at = 1; at < words.size(); ++at) {
      const std::string value(words[at].substr(words[at].find('=') + 1));
      if (words[at].starts_with("singular=")) {
        info.singular_operand = std::stoul(value);
      } else if (words[at].starts_with("range=")) {
        info.low = parse_bound(value.substr(0, value.find(':')));
        info.high = parse_bound(value.substr(value.find(':') + 1));
      } else {
        info.properties.set(position_in(properties_, words[at]));
      }
    }
    return info;
  }

  // Not `stod`, which follows the locale that the window sets.
  static double parse_bound(std::string_view text) {
    double bound = 0;
    std::from_chars(text.data(), text.data() + text.size(), bound);
    return bound;
  }

  std::vector<std::string_view> operations_ = split_at(' ', operation_words);
  std::vector<std::string_view> properties_ = split_at(' ', property_words);
  std::unordered_map<std::string, OpInfo> ops_;
};

const OpTable& op_table() {
  static const OpTable table;
  return table;
}

std::string_view without_qualifier(std::string_view name) { return name.substr(name.find_last_of(".:") + 1); }

}  // namespace

const OpInfo& op_info(trace::Dialect dialect, std::string_view op, std::size_t inputs) {
  return op_table().find(framework_word(dialect), without_qualifier(op), inputs);
}

const OpInfo& host_call_info(std::string_view call) {
  const std::string_view name = without_host_module(call);
  return op_table().find(host_framework, name.empty() ? without_qualifier(call) : name, 0);
}

}  // namespace whygrad::analysis
