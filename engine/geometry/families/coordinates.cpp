#include "engine/geometry/families/coordinates.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/geometry/gaussian/point.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

constexpr Index most_parameters = 4096;

std::unique_ptr<Family> make_family(const FamilyChoice& choice, Index size) {
  const std::string& name = choice.name;
  if (name == "bernoulli") return make_bernoulli();
  if (name == "categorical") return make_categorical(size, choice.rules);
  if (name == "poisson") return make_poisson();
  if (name == "gamma") return make_gamma();
  if (name == "beta") return make_beta();
  if (name == "dirichlet") return make_dirichlet(size, choice.rules);
  if (name == "normal") return make_normal();
  return make_multivariate_normal(size);
}

/// Our own results say what they hold.
void require_as_recorded(const std::string& array, const FamilyChoice& choice) {
  const std::string member = array_member(array);
  if (!member.empty() && !member.ends_with("result")) return;
  Attributes recorded;
  try {
    recorded = Hdf5File::open(array_path(array)).attributes();
  } catch (const InputError&) {
    return;  // another kind of file
  }
  const auto text = [&](const char* key) { return recorded.contains(key) ? to_text(recorded.at(key)) : ""; };
  const std::string operation = text("operation");
  if (operation != "family fit" && operation != "family convert" && operation != "family geodesic") return;
  const std::string coordinates = text(operation == "family convert" ? "to" : "coordinates");
  if (text("family") != choice.name || coordinates != choice.coordinates)
    throw InputError(fmt::format("{0} holds {1} parameters of the {2} family\nUse {3} {2} {4} {1}.", array,
                                 coordinates, text("family"), key("family"), key("coordinates")));
}

}  // namespace

void FamilyChoice::declare(SettingList& list) {
  list.choice("family", name,
              {"bernoulli", "categorical", "poisson", "gamma", "beta", "dirichlet", "normal",
               "multivariate-normal"},
              "Source parameters: p; all probabilities; rate; (shape, rate); (a, b); concentrations; (mean, "
              "standard deviation); covariance, then the mean as the last column")
      .required();
  list.choice("coordinates", coordinates, {"source", "natural", "expectation"},
              "Of the parameters, and of vectors and tensors");
  rules.declare(list, false);
}

Items FamilyCoordinates::open(const std::string& array, const FamilyChoice& choice, bool of_vectors,
                              const ArraySettings& settings, const Ranks& ranks) {
  int rank = choice.name == "bernoulli" || choice.name == "poisson" ? 0 : 1;
  if (choice.name == "multivariate-normal" && choice.coordinates == "source" && !of_vectors) rank = 2;
  Items items(array, {.item_rank = rank}, settings, ranks);
  if (!of_vectors) ranks.on_root([&] { require_as_recorded(array, choice); });
  return items;
}

FamilyCoordinates FamilyCoordinates::of(const FamilyChoice& choice, const Items& parameters) {
  const ArrayReader& array = parameters.array();
  const bool is_source = choice.coordinates == "source";
  Index size = array.item_size();
  if (choice.name == "categorical" && !is_source) ++size;
  if (choice.name == "multivariate-normal")
    size = is_source ? gaussian_order(array)
                     : std::llround((std::sqrt(9.0 + 8.0 * static_cast<double>(size)) - 3) / 2);
  FamilyCoordinates found = of(choice, size, array.name());
  if (found.shape() != array.item_shape())
    throw InputError(
        fmt::format("the items of {} have the shape ({}), but the {} parameters of the {} family have ({})",
                    array.name(), fmt::join(array.item_shape(), ", "), choice.coordinates, choice.name,
                    fmt::join(found.shape(), ", ")));
  return found;
}

FamilyCoordinates FamilyCoordinates::of(const FamilyChoice& choice, Index size, const std::string& source) {
  const bool is_on_simplex = choice.name == "categorical" || choice.name == "dirichlet";
  if (is_on_simplex && size < 2)
    throw InputError(
        fmt::format("{} has one category, and the {} family needs 2 or more", source, choice.name));
  const Index parameters =
      choice.name == "multivariate-normal" && size <= most_parameters ? size * (size + 3) / 2 : size;
  if (parameters > most_parameters)
    throw InputError(
        fmt::format("{} needs more than {} parameters, which is the most for a family\n'manifold' takes "
                    "larger Gaussians and simplices.",
                    source, most_parameters));
  return {make_family(choice, size), choice.coordinates};
}

Vector FamilyCoordinates::read(const Operand& parameters) const {
  if (system_ == "source") return family_->checked(parameters);
  if (system_ == "expectation" || parameters.values.hasNaN()) parameters.finite();
  Vector point = system_ == "natural" ? family_->from_natural(parameters.values)
                                      : family_->from_expectation(parameters.values);
  if (!point.allFinite())
    parameters.refuse(Status::not_positive,
                      fmt::format("lies outside the domain of the family's {} parameters", system_));
  return point;
}

Vector FamilyCoordinates::read_inside(const Operand& parameters) const {
  Vector point = read(parameters);
  if (!family_->is_inside(point))
    parameters.refuse(Status::not_positive,
                      "lies on the family's boundary, where a probability or a rate is 0 and the Fisher "
                      "metric is infinite");
  return point;
}

Vector FamilyCoordinates::write(const Vector& point) const {
  if (system_ == "source") return family_->stored(point);
  return system_ == "natural" ? family_->natural(point) : family_->expectation(point);
}

// With J the derivative of theta, that of eta is J^-T g.
Matrix FamilyCoordinates::frame(const Vector& point) const {
  Matrix identity = Matrix::Identity(family_->dimension(), family_->dimension());
  if (system_ == "source") return identity;
  const Matrix jacobian = family_->natural_jacobian(point);
  if (system_ == "natural") return least_squares(jacobian, identity);
  return times(inverse_of_positive(family_->metric(point)), jacobian.transpose());
}

Matrix FamilyCoordinates::coframe(const Vector& point) const {
  if (system_ == "source") return frame(point);
  const Matrix jacobian = family_->natural_jacobian(point);
  return system_ == "natural" ? jacobian : least_squares(jacobian.transpose(), family_->metric(point));
}

// Natural coordinates are affine for alpha = 1 and expectations for -1, so there only the difference remains.
Vector FamilyCoordinates::connection(const Vector& point, double alpha) const {
  const Index n = family_->dimension();
  const Matrix basis = frame(point);
  Matrix raised(n * n, n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) {
      Vector symbols = family_->symbols(point, alpha, basis.col(i), basis.col(j));
      if (system_ != "source")
        symbols -= family_->symbols(point, system_ == "natural" ? 1 : -1, basis.col(i), basis.col(j));
      raised.row(i * n + j) = raised.row(j * n + i) = symbols;
    }
  }
  return flat(times(raised, times(family_->metric(point), basis)));
}

}  // namespace infogeo::geometry
