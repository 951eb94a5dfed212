#pragma once

#include <optional>

#include "engine/data/result_stream.hpp"
#include "engine/ica/signals.hpp"
#include "engine/runtime/run_loop.hpp"

namespace infogeo::ica {

inline constexpr FileFormat model_format{"infogeo-ica", 1, "a model of independent components"};

/// A square matrix that takes whitened signals to sources, under the likelihood of extended Infomax (Lee,
/// Girolami and Sejnowski, 1999): each source's density is exp(-y^2 / 2) / cosh(y) if its tails are heavy,
/// and exp(-y^2 / 2) cosh(y) if they are light.
class Unmixing {
 public:
  /// Collective.
  Unmixing(Signals& signals, RowMatrix whitening, RowMatrix weights);

  /// Takes a natural-gradient step, unless none lowers the loss. Collective.
  bool improve();

  const RowMatrix& whitening() const { return whitening_; }
  const RowMatrix& weights() const { return weights_; }
  double loss() const { return loss_of(weights_, means_); }
  double largest_gradient() const { return gradient_.cwiseAbs().maxCoeff(); }

  /// The model in the signals' units, for sources of variance 1 with the strongest first.
  struct Published {
    RowMatrix unmixing;
    RowMatrix mixing;
  };
  Published publish() const;

 private:
  void adopt(RowMatrix weights, SourceMeans means);
  double loss_of(const RowMatrix& weights, const SourceMeans& means) const;
  RowMatrix natural_gradient() const;

  Signals& signals_;
  RowMatrix whitening_;
  RowMatrix weights_;
  SourceMeans means_;
  Vector tails_;  // 1 for heavy, -1 for light
  RowMatrix gradient_;
};

struct TrainOptions {
  std::optional<Index> components;
  double tolerance = 1e-6;
  std::optional<Index> iterations;
};

/// What a fit starts from.
struct Start {
  RowMatrix whitening;
  RowMatrix weights;
  std::vector<double> trace;  // each step's loss and largest gradient

  /// Whitens the `components` strongest directions of the signals, or as many as there are. `name` is for
  /// messages.
  static Start fresh(const Signals& signals, std::optional<Index> components, const std::string& name,
                     Index seed);
  static Start read(const Hdf5File& checkpoint, Index channels);
};

class UnmixingJob final : public Job {
 public:
  /// The options have their iterations filled in. Collective.
  UnmixingJob(const TrainOptions& options, const ArrayReader& array, Signals& signals, Start start,
              Runtime& runtime);

  const Unmixing& unmixing() const { return unmixing_; }

  Index steps_done() const override { return std::ssize(trace_) / 2; }
  Index last_step() const override { return *options_.iterations; }
  std::string budget_name() const override { return "iterations"; }
  std::string ending() const override {
    if (unmixing_.largest_gradient() <= options_.tolerance) return "converged";
    return has_stalled_ ? "stalled" : "";
  }
  std::string item_name() const override { return "iterations"; }
  Index items_in(Index steps) const override { return steps; }
  void step(StopVotes& votes) override;
  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override;

 private:
  TrainOptions options_;
  const ArrayReader& array_;
  const Signals& signals_;
  Unmixing unmixing_;
  Runtime& runtime_;
  std::vector<double> trace_;
  bool has_stalled_ = false;
};

/// A fitted model's map from signals to sources or, if it `is_inverse`, from sources back to signals.
struct Separation {
  bool is_inverse = false;
  Vector mean;
  RowMatrix map;
  std::vector<std::string> channels;  // their names, or none

  static Separation read(const Hdf5File& model, bool is_inverse);
  /// Streams the result, in the rows' precision. It computes on the host, since reading takes longer than the
  /// product. Collective.
  void apply(const Items& rows, ResultStream& stream) const;
};

}  // namespace infogeo::ica
