#include "engine/policies/detail/batch.hpp"

namespace infogeo::policies {

Batch::Batch(const Policy& policy, const Player& player, Runtime& runtime)
    : policy_(policy),
      player_(player),
      runtime_(runtime),
      device_(runtime.device()),
      kernels_(device_.networks<double>()),
      firsts_(device_),
      places_(device_),
      discounts_(device_),
      inputs_(device_, policy.spaces.observations + 1),
      actions_(device_, policy.spaces.action_size()),
      rewards_(device_, 1),
      by_log_sigmas_(device_, std::ssize(policy.spaces.lower)),
      divergences_(device_, 1),
      parameters_(device_),
      other_(device_),
      sums_(device_),
      passes_(policy.architecture, device_),
      other_passes_(policy.architecture, device_) {}

void Batch::take(Index all_steps, double discount, double baseline) {
  all_steps_ = all_steps;
  std::vector<std::int32_t> places;
  std::vector<double> discounts;
  host_firsts_ = {0};
  for (Index first = 0; const EpisodeSummary& episode : player_.summaries()) {
    for (Index t = 0; t < episode.length; ++t) places.push_back(static_cast<std::int32_t>(first + t));
    discounts.resize(places.size(), discount);
    if (episode.is_terminal != 0) discounts.back() = 0;
    host_firsts_.push_back(static_cast<std::int32_t>(places.size()));
    first += player_.pitch();
  }
  refill(firsts_, host_firsts_, device_);
  refill(discounts_, discounts, device_);
  const std::int32_t* logged = refill(places_, places, device_).data;

  const Index count = std::ssize(places);
  const auto gather = [&](Rows& out, const Buffer<double>& log) {
    const Block<double> block = out.resize(count);
    kernels_.for_each_cell(cells::Gather<double>{{block}, {log.view().data, 0, block.columns}, logged});
  };
  gather(actions_, player_.actions());
  gather(rewards_, player_.rewards());
  const Actor& actor = player_.actor();
  device_.policies().for_each_cell(count, steps::Standardise{{inputs_.resize(count)},
                                                             player_.observations().view().data,
                                                             logged,
                                                             actor.offset,
                                                             actor.scale,
                                                             false});
  kernels_.for_each_cell(cells::Add<double>{{rewards_.block()}, -baseline, ones()});
  passes_.forward(inputs_.block(), refill(parameters_, span_of(policy_.parameters), device_).data);
}

void Batch::observe(Block<double> out, bool next) const {
  if (rows() == 0) return;
  const double* log = player_.observations().view().data + (next ? policy_.spaces.observations : 0);
  device_.policies().for_each_cell(
      rows(), steps::Standardise{
                  {out}, log, places_.view().data, player_.actor().offset, player_.actor().scale, true});
}

void Batch::trace(Block<double> values, double decay, bool backwards) const {
  device_.policies().for_each_cell(std::ssize(host_firsts_) - 1,
                                   steps::Traces{{values}, firsts_.view().data, decay, backwards});
}

steps::Choices Batch::choices(const networks::Passes<double>& passes,
                              const Buffer<double>& parameters) const {
  return {passes.outputs(),
          policy_.spaces.is_discrete() ? nullptr : parameters.view().data + policy_.weights()};
}

void Batch::find_scores(const double* weights) {
  device_.policies().for_each_cell(
      rows(), steps::Scores{choices(passes_, parameters_), actions_.block(), weights, passes_.deltas().back(),
                            by_log_sigmas_.resize(rows())});
  passes_.backward();
}

void Batch::write_scores(Block<double> out) {
  find_scores(nullptr);
  const networks::Architecture& architecture = policy_.architecture;
  for (Index layer = 0; layer < architecture.layers(); ++layer) {
    const Block<double> part = out.some_columns(architecture.parameters_before(layer),
                                                architecture.outputs(layer) * architecture.inputs(layer));
    kernels_.for_each_cell(cells::Outer<double>{{part}, passes_.deltas()[layer], passes_.inputs()[layer]});
  }
  if (policy_.spaces.is_discrete()) return;
  kernels_.for_each_cell(cells::Scale<double>{
      {out.some_columns(policy_.weights(), policy_.spaces.outputs)}, 1, by_log_sigmas_.block()});
}

Vector Batch::gradient(const double* advantages) {
  find_scores(advantages);
  double* sums = sums_.resize(policy_.size()).data;
  passes_.gradient(sums);
  if (!policy_.spaces.is_discrete())
    kernels_.dense().gemm(ones().transposed(), by_log_sigmas_.block(),
                          {sums + policy_.weights(), 1, policy_.spaces.outputs});
  return mean_of_sums();
}

Vector Batch::times_fisher(const Vector& direction) {
  passes_.push_forward(refill(other_, span_of(direction), device_).data);
  device_.policies().for_each_cell(
      rows(), steps::TimesMetric{choices(passes_, parameters_), passes_.deltas().back()});
  passes_.backward();
  passes_.gradient(sums_.resize(policy_.weights()).data);
  Vector product = 2.0 * direction;  // which is right for the log standard deviations
  product.head(policy_.weights()) = mean_of_sums();
  return product;
}

double Batch::divergence_to(const Vector& other) {
  other_passes_.forward(inputs_.block(), refill(other_, span_of(other), device_).data);
  device_.policies().for_each_cell(
      rows(), steps::Divergence{choices(passes_, parameters_), choices(other_passes_, other_),
                                divergences_.resize(rows()).data});
  return mean_products(ones(), divergences_.block())[0];
}

Vector Batch::mean_products(Block<const double> a, Block<const double> b) {
  kernels_.dense().gemm(a.transposed(), b, {sums_.resize(a.columns * b.columns).data, a.columns, b.columns});
  return mean_of_sums();
}

Vector Batch::mean_of_sums() {
  runtime_.collective().sum(sums_.view());
  return vector_of(sums_.to_host()) / static_cast<double>(all_steps_);
}

}  // namespace infogeo::policies
