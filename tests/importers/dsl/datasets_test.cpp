#include <string>
#include <vector>

#include "tests/importers/dsl/model.hpp"

namespace whygrad::dsl::testing {
namespace {

TEST_CASE("images have the real shapes, dtypes and ranges, in a byte a pixel") {
  RunOptions options;
  options.limits.tensor_bytes = 250'000'000;
  const trace::Run run = trace_of(R"(
def describe(load):
    (x, y), (x_test, y_test) = load()
    print(x.shape, x.dtype, y.shape, y.dtype, x_test.shape, y_test.shape, x[:99].min(), x[:99].max())
    counts = np.bincount(y.ravel())
    scaled = np.expand_dims(x / 255.0, -1).astype("float32")
    print(len(counts), counts.min(), counts.max(), scaled[[5, 6]].max())
describe(keras.datasets.mnist.load_data)
describe(keras.datasets.cifar100.load_data)
)",
                                  options)
                             .run;
  CHECK(run.output ==
        "(60000, 28, 28) uint8 (60000,) uint8 (10000, 28, 28) (10000,) 0 255\n10 5400 6700 1.0\n"
        "(50000, 32, 32, 3) uint8 (50000, 1) int64 (10000, 32, 32, 3) (10000, 1) 0 255\n100 500 500 1.0\n");
  CHECK(run.made_up_datasets == std::vector<std::string>{"mnist", "cifar100"});
}

TEST_CASE("images tell their class, and are the same each time") {
  CHECK(output_of(R"(
(x, y), (x_test, y_test) = keras.datasets.fashion_mnist.load_data()
x, y, x_test = x[:500].reshape(-1, 784) / 255, y[:500], x_test[:100].reshape(-1, 1, 784) / 255
centres = np.stack([x[y == label].mean(0) for label in range(10)])
print((((x_test - centres) ** 2).sum(-1).argmin(1) == y_test[:100]).mean() > 0.7)
print(np.array_equal(keras.datasets.fashion_mnist.load_data()[0][0][:500].reshape(-1, 784) / 255, x))
)") == "True\nTrue\n");
}

TEST_CASE("documents are lists of word numbers, which follow the arguments") {
  CHECK(output_of(R"(
(x, y), (x_test, y_test) = keras.datasets.reuters.load_data(num_words=500, skip_top=10)
words = {word for document in x[:200] for word in document}
print(x.shape, x_test.shape, y.dtype, len(np.unique(y)), np.bincount(y).argmax(), type(x[0]), sorted(words)[:2], max(words))
x[1].append(7)
padded = keras.utils.pad_sequences(x[np.array([1, 2])], maxlen=3000)
print(padded.shape, padded.dtype, padded[0, -1], padded[1, -len(x[2]):].tolist() == x[2], padded[1, 0])
(short, _), _ = keras.datasets.reuters.load_data(maxlen=30)
print(max(len(document) for document in short), short[0][0])
)") == "(8982,) (2246,) int64 46 3 <class 'list'> [2, 10] 499\n(2, 3000) int32 7 True 0\n29 1\n");
  check_fault("keras.datasets.reuters.get_word_index()['the']", "made-up words");
  check_fault("np.concatenate(keras.datasets.reuters.load_data()[0])", "does not run NumPy on objects");
}

TEST_CASE("house prices depend on columns of very different scales") {
  CHECK(output_of(R"(
(x, y), (x_test, _) = keras.datasets.boston_housing.load_data()
print(x.shape, x_test.shape, x.dtype, y.min() >= 5, y.max() <= 50, x.std(0).max() / x.std(0).min() > 500)
print(np.corrcoef(x[:, 5], y)[0, 1] > 0.5)
(x, y), (x_test, _) = keras.datasets.california_housing.load_data(version="small", test_split=0.5)
print(x.shape, x_test.shape, y.dtype)
)") == "(404, 13) (102, 13) float64 True True True\nTrue\n(300, 8) (300, 8) float32\n");
}

}  // namespace
}  // namespace whygrad::dsl::testing
