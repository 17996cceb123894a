// Documents of word numbers. Lengths are log-normal, words follow Zipf's law, and some give the class away.
#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/tensor/sampler.hpp"
#include "importers/dsl/keras/datasets/datasets.hpp"
#include "importers/dsl/keras/datasets/word_lists.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

struct Corpus {
  const char* name;
  std::int64_t documents;
  std::int32_t vocabulary;
  double median_length;
  double length_spread;  // of the logarithm
  double longest;
  std::span<const int> shares;
};

constexpr int sentiments[] = {1, 1};
constexpr int topics[] = {55,  432, 74, 3159, 1949, 17,  48, 16, 139, 101, 124, 390, 49, 172, 26, 20,
                          444, 39,  66, 549,  269,  100, 15, 41, 62,  92,  24,  15,  48, 19,  45, 39,
                          32,  11,  50, 10,   49,   19,  19, 24, 36,  30,  13,  21,  12, 18};
constexpr Corpus imdb{"imdb", 25'000, 88'584, 185, 0.7, 2493, sentiments};
constexpr Corpus reuters{"reuters", 11'228, 30'979, 102, 0.85, 2375, topics};

struct LabelledDocuments {
  WordLists::Documents documents;
  std::vector<std::int64_t> labels;

  Value inputs(std::int64_t first, std::int64_t end) const {
    return make<WordLists>(WordLists::Documents(documents.begin() + first, documents.begin() + end));
  }
  Value targets(std::int64_t first, std::int64_t end) const {
    return numpy_array(
        Array::from_integers(DType::int64, {end - first}, {labels.begin() + first, labels.begin() + end}));
  }
};

// Applies the arguments of `load_data` as Keras does.
class Author {
 public:
  Author(const Args& args, const Corpus& corpus)
      : corpus_(corpus),
        start_(word_argument(args, "start_char")),
        out_of_vocabulary_(word_argument(args, "oov_char")),
        offset_(word_argument(args, "index_from").value_or(0)),
        least_word_(args.integer("skip_top")),
        word_bound_(args.flag("num_words") ? args.integer("num_words") : corpus.vocabulary + offset_),
        length_bound_(args.flag("maxlen") ? args.integer("maxlen") : INT64_MAX),
        bits_(tensor::numpy_default_bits(args.has("seed") ? args.integer("seed") : 0)),
        sampler_(tensor::Sampler::modern(bits_->next32())) {
    for (int quantile = 0; quantile <= UINT16_MAX; ++quantile)
      zipf_.push_back(static_cast<std::int32_t>(std::pow(corpus.vocabulary, quantile / double{UINT16_MAX})));
  }

  LabelledDocuments write() {
    LabelledDocuments written;
    for (const std::int64_t label : shuffled_labels(corpus_.shares, corpus_.documents, *bits_)) {
      const double drawn = corpus_.median_length * std::exp(corpus_.length_spread * sampler_.normal());
      const auto length = static_cast<std::int64_t>(std::clamp(drawn, 10.0, corpus_.longest));
      auto document = compose(label, length);
      if (length + (start_ ? 1 : 0) >= length_bound_) continue;
      written.documents.push_back(std::move(document));
      written.labels.push_back(label);
    }
    if (written.labels.empty()) {
      throw error(
          "ValueError",
          "After filtering for sequences shorter than maxlen={}, no sequence was kept. Increase maxlen.",
          length_bound_);
    }
    return written;
  }

 private:
  static std::optional<std::int32_t> word_argument(const Args& args, const char* key) {
    if (!args.has(key)) return std::nullopt;
    const std::int64_t word = args.integer(key);
    if (word < -(1 << 30) || word > (1 << 30)) throw unsupported(fmt::format("a `{}` this large", key));
    return static_cast<std::int32_t>(word);
  }

  std::shared_ptr<WordLists::Document> compose(std::int64_t label, std::int64_t length) {
    Execution::current().step();
    auto document = std::make_shared<WordLists::Document>();
    document->words.reserve(length + 1);
    const auto append = [&](std::int32_t word) {
      const bool known = word >= least_word_ && word < word_bound_;
      if (known || out_of_vocabulary_) document->words.push_back(known ? word : *out_of_vocabulary_);
    };
    if (start_) append(*start_);
    const auto first_telling_word = static_cast<std::int32_t>(50 + 16 * label);
    while (length-- > 0) {
      const auto drawn = static_cast<std::int32_t>(bits_->next32() >> 1);
      append(offset_ + (drawn % 32 == 0 ? first_telling_word + drawn / 32 % 16 : zipf_[drawn >> 15]));
    }
    return document;
  }

  const Corpus& corpus_;
  std::optional<std::int32_t> start_;
  std::optional<std::int32_t> out_of_vocabulary_;
  std::int32_t offset_;
  std::int64_t least_word_;
  std::int64_t word_bound_;
  std::int64_t length_bound_;
  std::unique_ptr<tensor::BitSource> bits_;
  tensor::Sampler sampler_;
  std::vector<std::int32_t> zipf_;
};

Value load_imdb(const Args& args) {
  Author author(args, imdb);
  Values arrays;
  for (int half = 0; half < 2; ++half) {
    const LabelledDocuments written = author.write();
    arrays.push_back(written.inputs(0, std::ssize(written.labels)));
    arrays.push_back(written.targets(0, std::ssize(written.labels)));
  }
  return made_up_dataset(imdb.name, arrays[0], arrays[1], arrays[2], arrays[3]);
}

Value load_reuters(const Args& args) {
  const LabelledDocuments written = Author(args, reuters).write();
  const std::int64_t end = std::ssize(written.labels);
  const std::int64_t split = training_count(args, end);
  const Values arrays{written.inputs(0, split), written.targets(0, split), written.inputs(split, end),
                      written.targets(split, end)};
  return made_up_dataset(reuters.name, arrays[0], arrays[1], arrays[2], arrays[3]);
}

// Its words are made up too, so the program is not to blame if one is missing.
class WordIndex final : public Dict {
 public:
  Value item(const Value& word) override {
    if (contains(word)) return get(word);
    throw unsupported(fmt::format("a look-up of {} among the made-up words", clipped(dsl::repr(word))));
  }
};

Value word_index(const Args&, const Corpus* corpus) {
  Value index = make<WordIndex>();
  for (std::int32_t word = 1; word <= corpus->vocabulary; ++word)
    dict_of(index).put(fmt::format("word{}", word), word);
  return index;
}

}  // namespace

void add_text_datasets(const Table& datasets) {
  datasets.add(
      "imdb.load_data",
      "path='imdb.npz', num_words=None, skip_top=0, maxlen=None, seed=113, start_char=1, oov_char=2, "
      "index_from=3, **kwargs",
      load_imdb);
  datasets.add("reuters.load_data",
               "path='reuters.npz', num_words=None, skip_top=0, maxlen=None, test_split=0.2, seed=113, "
               "start_char=1, oov_char=2, index_from=3",
               load_reuters);
  datasets.add("imdb.get_word_index", "path='imdb_word_index.json'", word_index, &imdb);
  datasets.add("reuters.get_word_index", "path='reuters_word_index.json'", word_index, &reuters);
}

}  // namespace whygrad::dsl
