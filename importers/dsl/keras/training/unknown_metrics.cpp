// Keras's metrics that whygrad does not compute. They cannot touch a gradient, so the run goes on.
#include <string>

#include "importers/dsl/keras/training/metric.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/unknown.hpp"

namespace whygrad::dsl::keras {
namespace {

struct UnknownMetric {
  const char* class_name;
  const char* signature;
};

constexpr UnknownMetric unknown_metrics[] = {
    {"F1Score", "average=None, threshold=None, name='f1_score', dtype=None"},
    {"FBetaScore", "average=None, beta=1.0, threshold=None, name='fbeta_score', dtype=None"},
    {"R2Score", "class_aggregation='uniform_average', num_regressors=0, name='r2_score', dtype=None"},
    {"PearsonCorrelation", "name='pearson_correlation', dtype=None, axis=-1"},
    {"ConcordanceCorrelation", "name='concordance_correlation', dtype=None, axis=-1"},
    {"IoU", "num_classes, target_class_ids, name=None, dtype=None, *args, **kwargs"},
    {"OneHotIoU", "num_classes, target_class_ids, name=None, dtype=None, *args, **kwargs"},
    {"MeanIoU", "num_classes, name=None, dtype=None, *args, **kwargs"},
    {"OneHotMeanIoU", "num_classes, name=None, dtype=None, *args, **kwargs"},
    {"BinaryIoU", "target_class_ids=None, threshold=0.5, name=None, dtype=None"},
    {"PrecisionAtRecall", "recall, num_thresholds=200, class_id=None, name=None, dtype=None"},
    {"RecallAtPrecision", "precision, num_thresholds=200, class_id=None, name=None, dtype=None"},
    {"SensitivityAtSpecificity", "specificity, num_thresholds=200, class_id=None, name=None, dtype=None"},
    {"SpecificityAtSensitivity", "sensitivity, num_thresholds=200, class_id=None, name=None, dtype=None"},
};

}  // namespace

void add_unknown_metrics(const Table& library) {
  for (const UnknownMetric& known : unknown_metrics) {
    const std::string path = std::string("keras.metrics.") + known.class_name;
    add_object_class<Metric>(library, path, "keras.metrics.Metric");
    add_initializer(library, path, known.signature, [path](const Value& self, const Config& given) {
      self.as<Metric>()->initialize(given);
      set_direction(self, true);
      // A graph expects the same object from each call.
      store_attribute(*self.object(), "_result", make<Unknown>(path, Unknown::Nature::quantity));
    });
    library.add(path + ".update_state", "self, y_true, y_pred, sample_weight=None",
                [](const Args&) { return Value(); });
    library.add(path + ".result", "self", [](const Args& args) { return attribute(args[0], "_result"); });
  }
}

}  // namespace whygrad::dsl::keras
