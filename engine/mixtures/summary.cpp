#include "engine/mixtures/summary.hpp"

#include <algorithm>
#include <cmath>

#include "engine/mixtures/detail/model.hpp"
#include "engine/runtime/run_loop.hpp"

namespace infogeo::mixtures {

Summary summarise(const std::string& path, const Runtime& runtime) {
  const Hdf5File file = Hdf5File::open(path, model_format);
  warn_if_unfinished(file, runtime);
  const Model model = Model::read(file);
  const Moments& layout = model.prior.layout;
  const Posterior posterior(model.prior, model.statistics, runtime.threads());

  Summary summary{model.components(), layout.columns, model.column_names};
  for (Index k = 0; k < model.components(); ++k) {
    const Component& component = posterior.components()[k];
    if (!component.is_in_use()) continue;
    ComponentSummary one{k, posterior.weight(k), component.rows};
    for (Index i = 0; i < layout.columns; ++i) {
      const double scatter = component.scatter[layout.diagonal ? i : i * layout.columns + i];
      one.mean.push_back(model.units.centre[i] + model.units.scale[i] * component.mean[i]);
      one.deviation.push_back(model.units.scale[i] * std::sqrt(scatter / component.nu));
    }
    summary.in_use.push_back(std::move(one));
  }
  std::ranges::stable_sort(summary.in_use, std::greater(), &ComponentSummary::weight);
  return summary;
}

}  // namespace infogeo::mixtures
