#include "engine/mixtures/prediction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/io/array/result_writer.hpp"
#include "engine/mixtures/detail/model.hpp"
#include "engine/mixtures/detail/predictive.hpp"
#include "engine/mixtures/summary.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/run_loop.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::mixtures {
namespace {

struct RowPredictions {
  std::vector<std::int64_t> components;
  std::vector<double> log_densities;
  std::vector<double> responsibilities;  // (rows, K)
};

class RowPredictor {
 public:
  RowPredictor(const Model& model, const Runtime& runtime)
      : model_(model),
        posterior_(model.prior, model.statistics, runtime.threads()),
        predictive_(posterior_, model.prior.layout),
        tiles_(open_tiles(model.prior.layout, model.components(), runtime)) {}

  RowPredictions predict(const ArrayReader& array, Range rows) const {
    const std::vector<double> values = standard_rows(array, rows);
    const Index count = model_.components();
    const double log_volume = model_.units.log_volume();
    RowPredictions out{std::vector<std::int64_t>(rows.size()), std::vector<double>(rows.size()),
                       std::vector<double>(rows.size() * count)};
    const auto predict_tile = [&](Index first, Index last, int thread) {
      Tile& tile = *tiles_[thread];
      tile.clear();
      for (Index row = first; row < last; ++row) tile.add(&values[row * array.item_size()]);
      std::ranges::transform(predictive_.log_densities(tile), &out.log_densities[first],
                             [log_volume](double log_density) { return log_density - log_volume; });
      tile.evaluate(posterior_.expected_log_joint());
      tile.normalise();
      const Block<double> table = tile.table();
      for (Index row = first; row < last; ++row) {
        const std::span shares(&out.responsibilities[row * count], count);
        for (Index k = 0; k < count; ++k)
          shares[k] = table[k][row - first] < Tile::least_share ? 0 : table[k][row - first];
        out.components[row] = std::ranges::max_element(shares) - shares.begin();
      }
    };
    parallel_for(static_cast<int>(tiles_.size()), rows.size(), Tile::capacity, predict_tile);
    return out;
  }

 private:
  std::vector<double> standard_rows(const ArrayReader& array, Range rows) const {
    constexpr double farthest = 1e100;  // its square, times any precision, is finite
    std::vector<double> values = read_rows(array, rows);
    model_.units.standardise(values);
    const auto far = std::ranges::find_if(values, [](double z) { return std::abs(z) > farthest; });
    if (far == values.end()) return values;
    const Index place = far - values.begin();
    throw InputError(fmt::format("{} of {} is far from all that the mixture was trained on\nCheck its unit.",
                                 column_name(array, place % array.item_size()),
                                 array.item_name(rows.first + place / array.item_size())));
  }

  const Model& model_;
  Posterior posterior_;
  Predictive predictive_;
  Tiles tiles_;
};

Model open_mixture(const std::string& path, const Runtime& runtime) {
  require_same_on_all_ranks(runtime.ranks(), path);
  const Hdf5File file = Hdf5File::open(path, model_format);
  warn_if_unfinished(file, runtime);
  return Model::read(file);
}

void append_reals(ResultWriter& writer, const std::string& part, const std::vector<double>& values,
                  Element precision) {
  if (precision == Element::float64) return writer.append(part, values);
  writer.append(part, std::vector<float>(values.begin(), values.end()));
}

}  // namespace

void PredictSettings::declare(SettingList& list) {
  list.argument("model", model, "From 'mixture train'");
  list.argument("array", array, "An ARRAY with an item in each row");
  list.choice("precision", precision, {"auto", "f32", "f64"}, "Of the output; auto takes the input's");
  list.output(output, "The predictions: .h5, .npy, .csv or .csv.gz").by_default("none, to score only");
}

PredictResult predict(const PredictSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Model model = open_mixture(settings.model, runtime);
  const ArrayReader array = open_rows(settings.array, model.column_names, ranks);
  const Index width = model.prior.layout.columns;
  if (array.item_size() != width) {
    throw InputError(fmt::format("{} has {} values in each of its {} rows, but {} was trained on {}",
                                 array.name(), array.item_size(), array.items(), settings.model, width));
  }
  Element precision = settings.precision == "f32" ? Element::float32 : Element::float64;
  if (settings.precision == "auto") precision = array.precision();
  std::unique_ptr<ResultWriter> writer;
  ranks.on_root([&] {
    if (settings.output.label.empty()) return;
    writer = ResultWriter::open(settings.output, {settings.model, array.path()},
                                {.batch_shape = {array.items()},
                                 .parts = {{"result", Element::int64},
                                           {"log_density", precision},
                                           {"responsibilities", precision, {model.components()}}},
                                 .ids = array.ids(),
                                 .attributes = recorded_settings(settings)});
  });

  say_that_no_gpu_is_used(runtime);
  const RowPredictor predictor(model, runtime);
  // Whole tiles, so that they and the bits are the same on any number of ranks.
  const Index at_once = Tile::capacity * std::clamp<Index>(4096 / (width + model.components()), 16, 256);
  Progress progress(runtime, "predicting", "rows", array.items());
  double sum = 0;
  for (Index start = 0; start < array.items(); start += ranks.size() * at_once) {
    const Index first = std::min(start + ranks.rank() * at_once, array.items());
    const Range rows{first, std::min(first + at_once, array.items())};
    RowPredictions mine;
    ranks.on_each([&] {
      if (rows.size() > 0) mine = predictor.predict(array, rows);
    });
    const std::vector<double> log_densities = ranks.gather(mine.log_densities);
    for (const double log_density : log_densities) sum += log_density;
    progress.update(rows.last);
    if (settings.output.label.empty()) continue;
    const std::vector<std::int64_t> components = ranks.gather(mine.components);
    const std::vector<double> responsibilities = ranks.gather(mine.responsibilities);
    ranks.on_root([&] {
      writer->append("result", components);
      append_reals(*writer, "log_density", log_densities, precision);
      append_reals(*writer, "responsibilities", responsibilities, precision);
    });
  }
  const double mean = ranks.join(std::vector{sum})[0] / array.items();
  ranks.on_root([&] {
    if (!writer) return;
    writer->add_attributes({{"mean_log_density", mean}});
    writer->finish();
  });
  return {array.items(), mean};
}

}  // namespace infogeo::mixtures
