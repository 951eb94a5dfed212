// Elastic alignment of functions by their square-root slopes (Srivastava, Wu, Kurtek, Klassen and Marron,
// 2011). Functions are linear between their samples, and a warp gives a place among them for each.

#include <fmt/format.h>

#include <numeric>

#include "engine/data/formula.hpp"
#include "engine/data/whole_array.hpp"
#include "engine/geometry/analysis/commands.hpp"
#include "engine/geometry/shapes/catalogue.hpp"
#include "engine/geometry/shapes/warp_search.hpp"
#include "engine/runtime/progress.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

Vector rises(const Vector& f) { return f.tail(f.size() - 1) - f.head(f.size() - 1); }
Vector root_slopes(const Vector& f) { return rises(f).array().sign() * rises(f).array().abs().sqrt(); }
Vector no_warp(Index sides) { return Vector::LinSpaced(sides + 1, 0, static_cast<double>(sides)); }

Vector function_of(const Vector& q, double start) {
  Vector f = Vector::Constant(q.size() + 1, start);
  for (Index i = 0; i < q.size(); ++i) f[i + 1] = f[i] + q[i] * std::abs(q[i]);
  return f;
}

Vector at_places(const Vector& f, const Vector& places) {
  return places.unaryExpr([&](double place) {
    const Index i = std::min(static_cast<Index>(place), f.size() - 2);
    return std::lerp(f[i], f[i + 1], place - static_cast<double>(i));
  });
}

/// The nearest to the warped q of what is constant between samples.
Vector warped_slopes(const Vector& q, const Vector& places) {
  Vector sums = Vector::Zero(q.size() + 1);
  for (Index i = 0; i < q.size(); ++i) sums[i + 1] = sums[i] + q[i];
  return rises(at_places(sums, places)).cwiseQuotient(rises(places).cwiseSqrt());
}

Vector inverse_warp(const Vector& places) {
  Vector inverse = no_warp(places.size() - 1);
  for (Index i = 0, j = 1; j < places.size() - 1; ++j) {
    const auto place = static_cast<double>(j);
    while (places[i + 1] < place) ++i;
    inverse[j] = static_cast<double>(i) + (place - places[i]) / (places[i + 1] - places[i]);
  }
  return inverse;
}

/// The Fisher-Rao angle to no warp at all.
double phase_of(const Vector& places) {
  const Vector gaps = rises(places).array().sqrt() - 1;
  return 2 * std::asin(std::sqrt(gaps.cwiseAbs2().mean()) / 2);
}

struct Template {
  Vector slopes;
  double squares = 0;  // of the functions' distances
  Index turns = 0;
  bool converged = false;
};

/// The best warps of many functions to a template. Ranks share them out. Its calls are collective.
class Aligner {
 public:
  Aligner(const Matrix& functions, Runtime& runtime)
      : runtime_(runtime),
        sides_(functions.cols() - 1),
        slopes_(slopes_of(functions)),
        share_(Range{0, functions.rows()}.piece(runtime.ranks().rank(), runtime.ranks().size())),
        search_(runtime.device(), sides_, {.dimensions = 1, .is_closed = false, .bend = 1, .scale = 1}),
        units_(runtime.device(), units_of_share()),
        angles_(runtime.device()) {}

  /// A column for each function.
  const Matrix& slopes() const { return slopes_; }
  const Matrix& warps() const { return warps_; }
  const Vector& distances() const { return distances_; }

  void match(const Vector& pattern) {
    std::vector<double> mine;
    runtime_.ranks().on_each([&] { mine = match_share(pattern); });
    const std::vector<double> joint = runtime_.ranks().join(mine);
    const auto all = Matrix::Map(joint.data(), sides_ + 2, slopes_.cols());
    warps_ = all.topRows(sides_ + 1);
    distances_ = all.row(sides_ + 1);
  }

  /// The template of the least squared distances. Each way of matching the peaks has its own minimum, so
  /// several functions serve as starts: from the nearest to the plain mean outwards.
  Template match_mean(Index starts, Index most_turns) {
    const Vector gaps = (slopes_.colwise() - slopes_.rowwise().mean()).colwise().squaredNorm();
    std::vector<Index> order(slopes_.cols());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index i) { return gaps[i]; });
    starts = std::min(starts, slopes_.cols());
    Progress progress(runtime_, "aligning", "starts", starts);
    Template best;
    for (Index k = 0; k < starts; progress.update(++k)) {
      Template found = descend(slopes_.col(order[k * slopes_.cols() / starts]), most_turns);
      if (k == 0 || found.squares < best.squares) best = std::move(found);
    }
    if (starts > 1) match(best.slopes);
    return best;
  }

 private:
  /// By turns with the warps.
  Template descend(const Vector& start, Index most_turns) {
    Template now{start};
    match(now.slopes);
    while (!now.converged && now.turns < most_turns) {
      const double before = distances_.squaredNorm();
      // Any warp of the template is as good. This one has the identity for the mean of the warps.
      const Vector back = inverse_warp(warps_.rowwise().mean());
      now.slopes.setZero();
      for (Index i = 0; i < slopes_.cols(); ++i)
        now.slopes += warped_slopes(slopes_.col(i), at_places(warps_.col(i), back));
      now.slopes /= static_cast<double>(slopes_.cols());
      match(now.slopes);
      now.squares = distances_.squaredNorm();
      now.converged = !(now.squares < 0.995 * before);
      ++now.turns;
    }
    return now;
  }

  static Matrix slopes_of(const Matrix& functions) {
    Matrix slopes(functions.cols() - 1, functions.rows());
    for (Index i = 0; i < functions.rows(); ++i) slopes.col(i) = root_slopes(functions.row(i));
    return slopes;
  }

  std::vector<double> units_of_share() const {
    std::vector<double> units;
    for (Index i = share_.first; i < share_.last; ++i)
      std::ranges::copy(unit(slopes_.col(i)), std::back_inserter(units));
    return units;
  }

  /// Any direction serves a constant function, which every warp fits alike.
  Vector unit(const Vector& q) const { return (q.isZero(0) ? Vector::Ones(sides_) : q).stableNormalized(); }

  /// For each function, its warp and then its distance.
  std::vector<double> match_share(const Vector& pattern) {
    std::vector<double> found;
    if (share_.size() == 0) return found;
    const Vector direction = unit(pattern);
    const Buffer<double> first(runtime_.device(), std::vector<double>(direction.begin(), direction.end()));
    const std::vector<double> matches =
        search_.match({{first.view().data, 0}, {units_.view().data, sides_}, share_.size()},
                      angles_.resize(share_.size()).data);
    for (Index i = 0; const double angle : angles_.to_host()) {
      const double size = slopes_.col(share_.first + i).norm();
      const double both = std::sqrt(size) * std::sqrt(pattern.norm());
      const Vector places =
          both == 0 ? no_warp(sides_) : Vector::Map(&matches[i * search_.match_size()], sides_ + 1);
      found.insert(found.end(), places.begin(), places.end());
      found.push_back(std::hypot(size - pattern.norm(), both * 2 * std::sin(angle / 2)));
      ++i;
    }
    return found;
  }

  Runtime& runtime_;
  Index sides_;
  Matrix slopes_;
  Range share_;
  WarpSearch<double> search_;
  Buffer<double> units_;
  Buffer<double> angles_;
  Matrix warps_;
  Vector distances_;
};

std::optional<Vector> given_template(const AlignSettings& settings, const Items& functions,
                                     const Ranks& ranks) {
  if (settings.pattern.empty()) return std::nullopt;
  const Items items(settings.pattern, {.item_rank = 0}, {}, ranks);  // a row or a column
  if (items.size() != functions.array().item_size())
    throw InputError(fmt::format(
        "{} has {} values, but {} takes one function of {} samples, like those of {}", items.array().name(),
        items.size(), key("template"), functions.array().item_size(), functions.array().name()));
  return WholeArray(items, {}, ranks).rows.col(0);
}

}  // namespace

void AlignSettings::declare(SettingList& list) {
  list.argument("functions", functions, "A row for each, sampled at the same evenly spaced times");
  list.output(output,
              "The aligned functions, /warps, /template, /distance and /phase: .h5, .npy, .csv or .csv.gz")
      .required();
  list.text("template", pattern, "ARRAY", "The function to align to").by_default("their elastic mean");
  list.integer("iterations", iterations, {1}, "The most to spend on the mean, from each start");
  list.integer("starts", starts, {1}, "Functions from which to seek the mean; the best result is kept");
  list.include(arrays);
}

AlignResult align_functions(const AlignSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Items items(settings.functions, {.item_rank = 1}, settings.arrays, ranks);
  const Index samples = items.array().item_size();
  if (samples < 3 || samples > most_warped_points)
    throw InputError(
        fmt::format("the functions of {} have {} samples, and need 3 to {}\nGive a row for each function, or "
                    "a column with {}.",
                    items.array().name(), samples, most_warped_points, key("batch-axis", "last")));
  const std::optional<Vector> chosen = given_template(settings, items, ranks);
  const Element precision = result_precision(settings.arrays, {items});
  const ResultLayout layout = layout_for(items,
                                         {{"result", precision, {samples}},
                                          {"warps", precision, {samples}},
                                          {"distance", precision},
                                          {"distance_before", precision},
                                          {"phase", precision},
                                          {"template", precision, {samples}, false}},
                                         settings.arrays, provenance(settings, "align", {items}));
  ResultStream stream(runtime, settings.output, given({settings.functions, settings.pattern}), layout);
  const WholeArray functions(items, settings.arrays, ranks);
  if (functions.rows.cwiseAbs().maxCoeff() > 1e300)
    throw InputError(items.array().name() + " has values too large to add up");

  Aligner aligner(functions.rows, runtime);
  AlignResult result{{items.size(), std::ssize(functions.bad), result_shape(layout), precision}};
  Vector pattern;
  if (chosen) {
    pattern = root_slopes(*chosen);
    aligner.match(pattern);
  } else {
    const Template mean = aligner.match_mean(settings.starts, settings.iterations);
    // Whoever limits the iterations asks for the template as it then stands.
    if (!mean.converged && settings.iterations == AlignSettings().iterations)
      throw Error(fmt::format("the mean of {} did not converge\nGive more {}.", items.array().name(),
                              key("iterations")));
    pattern = mean.slopes;
    result.iterations = mean.turns;
  }

  Matrix aligned(functions.rows.rows(), samples);
  Vector phases(aligned.rows());
  for (Index i = 0; i < aligned.rows(); ++i) {
    aligned.row(i) = at_places(functions.rows.row(i), aligner.warps().col(i));
    phases[i] = phase_of(aligner.warps().col(i));
  }
  const Vector before = (aligner.slopes().colwise() - pattern).colwise().norm();
  const auto write = [&](const char* part, const Matrix& rows) {
    write_as(precision, stream, part, with_gaps(rows, functions.places, items.size()));
  };
  write("result", aligned);
  write("warps", aligner.warps().transpose() / (samples - 1));
  write("distance", aligner.distances());
  write("distance_before", before);
  write("phase", phases);
  write_as(precision, stream, "template",
           chosen.value_or(function_of(pattern, functions.rows.col(0).mean())));
  if (settings.arrays.skips_bad_items()) stream.write_status("status", items.size(), functions.bad);
  stream.finish();
  result.before = std::sqrt(before.cwiseAbs2().mean());
  result.after = std::sqrt(aligner.distances().cwiseAbs2().mean());
  return result;
}

}  // namespace infogeo::geometry
