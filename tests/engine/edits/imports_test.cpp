#include "engine/edits/imports.hpp"

#include "tests/engine/edits/written.hpp"

namespace whygrad::edits {
namespace {

std::string meaning(const std::string& code, std::string_view name) {
  const auto source = parsed(code);
  return qualified_name(*source, written(*source, name));
}

TEST_CASE("a name means what its import binds there") {
  CHECK(meaning("import numpy as np\nnp.mean(x)\n", "np.mean(x)") == "numpy.mean");
  CHECK(meaning("import tensorflow as tf\ntf.keras.ops.sum\n", "tf.keras.ops.sum") == "keras.ops.sum");
  CHECK(meaning("import tensorflow as tf\nL = tf.losses\nL.mse\n", "L.mse") == "keras.losses.mse");
  CHECK(meaning("from . import ops\nops.f\n", "ops.f") == ".ops.f");
  CHECK(meaning("try:\n import numpy as np\nexcept E:\n np = None\nnp.e\n", "np.e") == "numpy.e");
  CHECK(meaning("import numpy as np\ndef f(np): np.e\n", "np.e").empty());
  CHECK(meaning("import numpy as np\n[np.e for np in r]\n", "np.e").empty());
  CHECK(meaning("def f():\n import numpy as np\nnp.e\n", "np.e").empty());
  CHECK(meaning("from math import log\nlog = f()\nlog(x)\n", "log(x)").empty());
}

TEST_CASE("an implied import is used only by a file that relies on such") {
  const auto implied = parsed("import tensorflow as tf\nimport numpy as np\nimport keras\n");
  const auto spelt = [&](const std::string& code, std::string_view name) {
    const auto source = parsed(code, implied.get());
    return spelling_in(*source, name, {source->body().back()}).value_or("none");
  };
  CHECK(spelt("tf.f()\n", "keras.ops") == "tf.keras.ops");
  CHECK(spelt("keras.f()\n", "keras.ops") == "keras.ops");
  CHECK(spelt("tf.f()\n", "numpy.e") == "np.e");
  CHECK(spelt("import tensorflow as tf\nx\n", "keras.ops") == "tf.keras.ops");
  CHECK(spelt("import tensorflow as tf\nx\n", "numpy.e") == "none");
}

}  // namespace
}  // namespace whygrad::edits
