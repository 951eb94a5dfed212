#include "engine/mixtures/model.hpp"

#include <algorithm>
#include <cmath>

#include "engine/io/errors.hpp"

namespace infogeo::mixtures {
namespace {

std::vector<double> read_finite(const Hdf5File& file, const std::string& path, const Shape& shape) {
  const Dataset dataset = file.dataset(path);
  dataset.require_shape(shape);
  std::vector<double> values = dataset.read_all<double>();
  if (values.empty() || !std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    throw input_error("{} is damaged: it is empty, or not finite", dataset.name());
  return values;
}

}  // namespace

Model Model::read(const Hdf5File& file) {
  Model model;
  model.units.centre = read_finite(file, "/state/centre", {-1});
  const Moments layout{std::ssize(model.units.centre),
                       file.attribute<std::string>("covariance") == name_of(CovarianceForm::diagonal)};
  model.units.scale = read_finite(file, "/state/scale", {layout.columns});
  model.prior = {layout, file.attribute<double>("weight_prior"), file.attribute<double>("degrees_of_freedom"),
                 file.attribute<double>("ridge"), read_finite(file, "/state/prior", {layout.size()})};
  model.statistics =
      read_finite(file, "/state/statistics", {file.attribute<Index>("components"), layout.size()});
  if (file.has("/columns")) {
    const Dataset names = file.dataset("/columns");
    names.require_shape({layout.columns});
    model.column_names = names.read_strings();
  }
  return model;
}

void Model::write(Hdf5File& file) const {
  const Moments& layout = prior.layout;
  const Index d = layout.columns;
  const Posterior posterior(prior, statistics, 1);
  std::vector<double> weights;
  std::vector<double> counts;
  std::vector<double> means;
  std::vector<double> covariances;
  for (const Component& component : posterior.components()) {
    weights.push_back(posterior.weight(std::ssize(weights)));
    counts.push_back(component.rows);
    for (Index i = 0; i < d; ++i) {
      means.push_back(units.centre[i] + units.scale[i] * component.mean[i]);
      for (Index j = 0; j < layout.block(); ++j) {
        const double unit = units.scale[i] * units.scale[layout.first_partner(i) + j];
        covariances.push_back(unit * (component.scatter[i * layout.block() + j] / component.nu));
      }
    }
  }
  file.write("/weights", weights);
  file.write("/counts", counts);
  file.write("/means", means, {components(), d});
  file.write("/covariances", covariances,
             layout.diagonal ? Shape{components(), d} : Shape{components(), d, d});
  if (!column_names.empty()) file.write_strings("/columns", column_names);
  file.write("/state/centre", units.centre);
  file.write("/state/scale", units.scale);
  file.write("/state/prior", prior.moments);
  file.write("/state/statistics", statistics, {components(), layout.size()});
  file.set_attributes({{"components_in_use", posterior.in_use()}});
}

std::vector<ComponentSummary> Model::summarise(int threads) const {
  const Moments& layout = prior.layout;
  const Posterior posterior(prior, statistics, threads);
  std::vector<ComponentSummary> in_use;
  for (Index k = 0; k < components(); ++k) {
    const Component& component = posterior.components()[k];
    if (!component.is_in_use()) continue;
    ComponentSummary one{k, posterior.weight(k), component.rows};
    for (Index i = 0; i < layout.columns; ++i) {
      const double scatter = component.scatter[layout.diagonal ? i : i * layout.columns + i];
      one.mean.push_back(units.centre[i] + units.scale[i] * component.mean[i]);
      one.deviation.push_back(units.scale[i] * std::sqrt(scatter / component.nu));
    }
    in_use.push_back(std::move(one));
  }
  std::ranges::stable_sort(in_use, std::greater(), &ComponentSummary::weight);
  return in_use;
}

}  // namespace infogeo::mixtures
