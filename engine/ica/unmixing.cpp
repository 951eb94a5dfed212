#include "engine/ica/unmixing.hpp"

#include <numeric>

#include "engine/io/errors.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::ica {
namespace {

/// `times` would copy both into its own layout.
RowMatrix product_of(const RowMatrix& a, const RowMatrix& b) { return a * b; }

std::vector<double> values_of(const RowMatrix& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}

/// Throws unless the shape matches, where -1 matches any extent, and all is finite.
RowMatrix read_matrix(const Dataset& dataset, const Shape& shape) {
  dataset.require_shape(shape);
  const std::vector<double> values = dataset.read_all<double>();
  const Eigen::Map<const RowMatrix> matrix(values.data(), dataset.shape()[0],
                                           shape.size() > 1 ? dataset.shape()[1] : 1);
  if (values.empty() || !matrix.allFinite())
    throw input_error("{} is empty or not finite\nThe file is damaged.", dataset.name());
  return matrix;
}

/// The map to uncorrelated signals of variance 1.
RowMatrix whitening_of(const Signals& signals, std::optional<Index> components, const std::string& name) {
  const RowMatrix& covariance = signals.covariance();
  const Index n = covariance.rows();
  // Unless the weakest directions are to go, the channels' units must not decide what counts as none.
  Vector scales = Vector::Ones(n);
  for (Index j = 0; j < n && components.value_or(n) >= n; ++j)
    scales[j] = covariance(j, j) > 0 ? 1 / std::sqrt(covariance(j, j)) : 0;
  const Eigensystem axes = eigensystem(scales.asDiagonal() * covariance * scales.asDiagonal());
  const Vector& variances = axes.values;
  const Vector noise =
      axes.vectors.cwiseAbs2().transpose() * scales.cwiseAbs2().cwiseProduct(signals.noise_variances());
  Index rank = 0;
  while (rank < n && variances[n - 1 - rank] > std::max(1e-11 * variances[n - 1], 4 * noise[n - 1 - rank]))
    ++rank;
  if (rank == 0) throw input_error("no channel of {} varies", name);
  const Index kept = components.value_or(rank);
  if (kept > rank)
    throw input_error("the channels of {} vary in {} directions, too few for {} {}", name, rank,
                      key("components"), kept);
  return variances.tail(kept).cwiseSqrt().cwiseInverse().asDiagonal() *
         axes.vectors.rightCols(kept).transpose() * scales.asDiagonal();
}

/// Near the identity but not at it, which for a symmetric mixture is a saddle.
RowMatrix first_weights(Index order, Index seed) {
  Random random(seed, RandomUse::first_unmixing, 0);
  RowMatrix weights = RowMatrix::Identity(order, order);
  for (Index k = 0; k < weights.size(); ++k) weights.data()[k] += (random.uniform() - 0.5) / std::sqrt(order);
  return weights;
}

}  // namespace

Unmixing::Unmixing(Signals& signals, RowMatrix whitening, RowMatrix weights)
    : signals_(signals), whitening_(std::move(whitening)) {
  SourceMeans means = signals_.measure(product_of(weights, whitening_));
  adopt(std::move(weights), std::move(means));
}

void Unmixing::adopt(RowMatrix weights, SourceMeans means) {
  weights_ = std::move(weights);
  means_ = std::move(means);
  gradient_ = product_of(weights_, weights_.transpose());  // the sources' covariance, so far
  tails_.resize(weights_.rows());
  for (Index i = 0; i < tails_.size(); ++i) {
    tails_[i] = (1 - means_.tanh_squared[i]) * gradient_(i, i) >= means_.tanh_by_source(i, i) ? 1 : -1;
    gradient_.row(i) += tails_[i] * means_.tanh_by_source.row(i);
    gradient_(i, i) -= 1;
  }
}

double Unmixing::loss_of(const RowMatrix& weights, const SourceMeans& means) const {
  const double log_volume = log_abs_determinant(weights);
  return weights.squaredNorm() / 2 + tails_.dot(means.log_cosh) - log_volume;
}

// In the coordinates E of (I + E) W, the Fisher matrix of independent sources couples only E_ij with E_ji
// (Amari, Chen and Cichocki, 1997). Two Gaussian sources make their block singular, so its eigenvalues have a
// floor.
RowMatrix Unmixing::natural_gradient() const {
  constexpr double least_eigenvalue = 0.01;
  const Index k = weights_.rows();
  const Vector variances = weights_.rowwise().squaredNorm();
  const auto information = [&](Index i, Index j) {
    return (1 + tails_[i] * (1 - means_.tanh_squared[i])) * variances[j];
  };
  RowMatrix natural(k, k);
  for (Index i = 0; i < k; ++i) {
    for (Index j = 0; j < k; ++j) {
      const double a = information(i, j);
      const double b = information(j, i);
      const double lift = std::max(least_eigenvalue - (a + b - std::sqrt((a - b) * (a - b) + 4)) / 2, 0.0);
      natural(i, j) = ((b + lift) * gradient_(i, j) - gradient_(j, i)) / ((a + lift) * (b + lift) - 1);
    }
    natural(i, i) = gradient_(i, i) / (1 + std::max(information(i, i), variances[i]));
  }
  return natural;
}

bool Unmixing::improve() {
  const RowMatrix natural = natural_gradient();
  const RowMatrix change = product_of(natural, weights_);
  const double before = loss();
  double step = std::min(1.0, 0.5 / natural.cwiseAbs().maxCoeff());
  for (int attempt = 0; attempt < 20; ++attempt, step /= 2) {
    RowMatrix moved = weights_ - step * change;
    SourceMeans means = signals_.measure(product_of(moved, whitening_));
    if (loss_of(moved, means) < before) {
      adopt(std::move(moved), std::move(means));
      return true;
    }
  }
  return false;
}

Unmixing::Published Unmixing::publish() const {
  const RowMatrix unit = weights_.rowwise().normalized();
  const RowMatrix unmixing = product_of(unit, whitening_);
  // The covariance takes the whitening to its right inverse, within the signals' span.
  const RowMatrix mixing =
      product_of(product_of(signals_.covariance(), whitening_.transpose()), inverse_of(unit));
  const Vector powers = mixing.colwise().squaredNorm();
  std::vector<Index> order(powers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return std::pair(-powers[i], i); });
  Published published{unmixing, mixing};
  for (Index i = 0; i < powers.size(); ++i) {
    const Vector column = mixing.col(order[i]);
    const double sign = column.maxCoeff() >= -column.minCoeff() ? 1 : -1;
    published.unmixing.row(i) = sign * unmixing.row(order[i]);
    published.mixing.col(i) = sign * column;
  }
  return published;
}

Start Start::fresh(const Signals& signals, std::optional<Index> components, const std::string& name,
                   Index seed) {
  Start start{whitening_of(signals, components, name)};
  start.weights = first_weights(start.whitening.rows(), seed);
  return start;
}

Start Start::read(const Hdf5File& checkpoint, Index channels) {
  Start start{read_matrix(checkpoint.dataset("/state/whitening"), {-1, channels})};
  start.weights =
      read_matrix(checkpoint.dataset("/state/weights"), {start.whitening.rows(), start.whitening.rows()});
  checkpoint.dataset("/trace").require_shape({-1, 2});
  start.trace = checkpoint.dataset("/trace").read_all<double>();
  return start;
}

UnmixingJob::UnmixingJob(const TrainOptions& options, const ArrayReader& array, Signals& signals, Start start,
                         Runtime& runtime)
    : options_(options),
      array_(array),
      signals_(signals),
      unmixing_(signals, std::move(start.whitening), std::move(start.weights)),
      runtime_(runtime),
      trace_(std::move(start.trace)) {}

void UnmixingJob::step(StopVotes& votes) {
  votes.count_with(runtime_.ranks(), 0);
  has_stalled_ = !unmixing_.improve();
  if (!has_stalled_) trace_.insert(trace_.end(), {unmixing_.loss(), unmixing_.largest_gradient()});
}

std::function<void(const OutputFile&)> UnmixingJob::snapshot(const RunStatus& status) {
  Attributes attributes = status.attributes();
  attributes.insert({{"seed", runtime_.seed()},
                     {"steps_done", steps_done()},
                     {"device", runtime_.device().name()},
                     {"samples", array_.items()},
                     {"fingerprint", signals_.fingerprint()}});
  return [this, attributes, published = unmixing_.publish(), weights = unmixing_.weights(),
          trace = trace_](const OutputFile& output) {
    Hdf5File file = Hdf5File::create(output, model_format);
    const auto write = [&](const char* path, const RowMatrix& matrix) {
      file.write(path, values_of(matrix), {matrix.rows(), matrix.cols()});
    };
    file.set_attributes(attributes);
    write("/unmixing", published.unmixing);
    write("/mixing", published.mixing);
    file.write("/mean", values_of(signals_.mean()));
    if (const auto names = array_.column_names(); !names.empty()) file.write_strings("/columns", names);
    file.write("/trace", trace, {std::ssize(trace) / 2, 2});
    file.set_attributes({{"columns", "loss,gradient"}}, "/trace");
    write("/state/whitening", unmixing_.whitening());
    write("/state/weights", weights);
    file.close();
  };
}

Separation Separation::read(const Hdf5File& model, bool is_inverse) {
  Separation separation{is_inverse, read_matrix(model.dataset("/mean"), {-1})};
  const Index channels = separation.mean.size();
  separation.map = is_inverse ? read_matrix(model.dataset("/mixing"), {channels, -1})
                              : read_matrix(model.dataset("/unmixing"), {-1, channels});
  if (model.has("/columns")) {
    model.dataset("/columns").require_shape({channels});
    separation.channels = model.dataset("/columns").read_strings();
  }
  return separation;
}

void Separation::apply(const Items& rows, ResultStream& stream) const {
  constexpr Index tile_rows = 4096;  // of one product, whose rounding may depend on them
  HostFeed<double> feed(checked_samples(rows));
  const auto map_batch = [&]<class Real>(BatchRanges turn, std::span<Real> out) {
    const Eigen::Map<const RowMatrix> batch(feed.take(turn).data(), turn.now.size(), map.cols());
    for (Index first = 0; first < batch.rows(); first += tile_rows) {
      RowMatrix samples = batch.middleRows(first, std::min(tile_rows, batch.rows() - first));
      if (!is_inverse) samples.rowwise() -= mean.transpose();
      samples = samples * map.transpose();
      if (is_inverse) samples.rowwise() += mean.transpose();
      std::copy_n(samples.data(), samples.size(), &out[first * map.rows()]);
    }
  };
  const Index batch = tile_rows * ceil_div(Index{32}, std::max(map.rows(), map.cols()));
  stream.for_whole_batches("separating", "samples", rows.size(), batch, [&](BatchRanges turn) {
    const Index size = turn.now.size() * map.rows();
    rows.array().precision() == Element::float32 ? map_batch(turn, stream.stage<float>("result", size))
                                                 : map_batch(turn, stream.stage<double>("result", size));
  });
}

}  // namespace infogeo::ica
