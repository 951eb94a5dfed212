// Runs one hot kernel on a GPU: once, for a profiler, or with every combination of its knobs.
//
//   hot_kernels                 lists the cases, each with its kernel's name
//   hot_kernels CASE            runs it once
//   hot_kernels CASE variants   prints a line of JSON for each combination, with its time and its output's
//   hash

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <cstdlib>
#include <functional>

#include "bench/spd_cases.hpp"
#include "bench/topic_step.hpp"
#include "kernels/core/error.hpp"
#include "kernels/cuda/knobs.hpp"
#include "kernels/cuda_module.hpp"
#include "kernels/evolution.hpp"
#include "kernels/matrices.hpp"

namespace infogeo {
namespace {

namespace knobs = cuda::knobs;

/// Gets a kernel's launch, and what hashes its output.
using Trial =
    std::function<void(const std::function<void()>& launch, const std::function<std::size_t()>& hash)>;
/// Puts the input on a device, and hands it to a trial. It keeps the host's copy for the next.
using Problem = std::function<void(Device&, const Trial&)>;

struct Case {
  std::string name;
  std::string kernel;
  std::vector<cuda::Knob> knobs;
  std::function<Problem()> prepare;
  int idle_launches = 0;  // of that kernel, before the one that a profiler should see
};

template <class T>
std::size_t hash_of(const Buffer<T>& buffer) {
  const std::vector<T> values = buffer.to_host();
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

template <class T>
Problem topic_problem(HostBatch batch, void (Step::*kernel)(), const Buffer<T>& (Step::*output)() const) {
  return [=, batch = std::move(batch)](Device& device, const Trial& trial) {
    Step step(device, batch);
    trial([&] { (step.*kernel)(); }, [&] { return hash_of((step.*output)()); });
  };
}

template <class Real>
Problem logarithm_problem(int n, Index count) {
  return [=, matrices = repeated_spd_input<Real>(n, count)](Device& device, const Trial& trial) {
    const Buffer<Real> in(device, matrices);
    const Buffer<Real> out(device, count * n * n);
    const Buffer<Status> statuses(device, count);
    const SymmetricInput<Real> input{
        {in.view().data, n * n}, count, n, epsilon_of<Real>, statuses.view().data};
    trial(
        [&] {
          device.matrices<Real>().decompose(input, {SpectralFunction::log}, {{out.view().data, n * n}});
        },
        [&] { return hash_of(out); });
  };
}

/// xNES's sampling: a population's noise times the shape matrix.
Problem product_problem(int population, int dimension) {
  std::vector<double> values(Index{population + dimension} * dimension);
  Random random(0, RandomUse::search_noise, 0);
  for (double& value : values) value = random.uniform() - 0.5;
  return [=, values = std::move(values)](Device& device, const Trial& trial) {
    const Buffer<double> in(device, values);
    const Buffer<double> out(device, Index{population} * dimension);
    const Product<double> product{{in.view().data, 0},
                                  false,
                                  {in.matrix(dimension)[population], 0},
                                  true,
                                  {out.view().data, 0},
                                  population,
                                  dimension,
                                  dimension};
    trial([&] { device.dense<double>().gemm_batched(1, product, GemmRounding::by_tile); },
          [&] { return hash_of(out); });
  };
}

/// The emulator gets small inputs, which take the same kernels.
std::vector<Case> hot_cases(bool small) {
  const auto size = [small](int on_a_card, int emulated) { return small ? emulated : on_a_card; };
  const auto e_step = [=](int topics, int terms, int length, double spread) {
    return [=] {
      return topic_problem({topics, size(terms, 60), size(16384, 2), size(length, 9), spread},
                           &Step::expected_counts, &Step::counted);
    };
  };
  const auto rows = [=] { return HostBatch(size(1000, 40), size(100000, 60), size(16384, 2), size(300, 9)); };
  const auto logarithms = [=]<class Real>(Real /*precision*/, int n) {
    return [=] { return logarithm_problem<Real>(n, size((1 << 25) / (n * n), n > 5 ? 9 : 200)); };
  };
  const std::vector tiled = {knobs::split_sweeps, knobs::column_loads};
  const std::vector product = {knobs::product_side, knobs::product_depth};
  return {{"e_step_k100",
           "fit_in_registers_kernel",
           {knobs::trade_unroll, knobs::fit_streams, knobs::fit_waves},
           e_step(100, 7700, 127, 0),
           2},
          {"e_step_k100_skewed", "fit_in_tiles_kernel", tiled, e_step(size(100, 257), 100000, 300, 1)},
          {"e_step_k1000_skewed", "fit_in_tiles_kernel", tiled, e_step(size(1000, 300), 100000, 300, 1)},
          {"weigh_words",
           "weigh_rows_kernel",
           {knobs::row_blocks},
           [=] { return topic_problem(rows(), &Step::weigh_words, &Step::word_weights); }},
          {"add_counts",
           "add_count_rows",
           {knobs::row_blocks, knobs::count_rows},
           [=] { return topic_problem(rows(), &Step::add_counts, &Step::mass); }},
          {"log_n3_f32", "decompose_in_registers", {knobs::spd_threads}, logarithms(0.0F, 3)},
          {"log_n5_f64", "decompose_in_registers", {knobs::spd_threads}, logarithms(0.0, 5)},
          {"log_n8_f64", "decompose_in_shared", {knobs::spd_block_bytes}, logarithms(0.0, 8)},
          {"log_n32_f64", "decompose_in_shared", {knobs::spd_block_bytes}, logarithms(0.0, size(32, 17))},
          {"product_d100", "gemm_tiles", product,
           [=] { return product_problem(size(65536, 100), size(100, 35)); }},
          {"product_d1000", "gemm_tiles", product, [=] { return product_problem(24, size(1000, 100)); }}};
}

/// Noise only slows, so the best launch counts.
double best_seconds(Device& device, const std::function<void()>& launch) {
  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double> best = std::chrono::hours(1);
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(150);
  for (int round = 0; round < 3 || Clock::now() < end; ++round) {
    const Clock::time_point start = Clock::now();
    launch();
    device.synchronize();
    best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
  }
  return best.count();
}

/// The first combination has each knob's first candidate. A device reads its tuning when it opens.
void try_variants(const Case& chosen, const Problem& problem) {
  std::vector<std::vector<std::string>> combinations(1);
  for (const cuda::Knob& knob : chosen.knobs) {
    std::vector<std::vector<std::string>> longer;
    for (const std::vector<std::string>& start : combinations) {
      for (const int value : knob.candidates)
        longer.emplace_back(start).push_back(fmt::format("{}={}", knob.name, value));
    }
    combinations = std::move(longer);
  }
  for (const std::vector<std::string>& combination : combinations) {
    const std::string tuning = fmt::format("{}", fmt::join(combination, ","));
    setenv("INFOGEO_TUNING", tuning.c_str(), 1);
    const std::unique_ptr<Gpu> gpu = open_first_gpu();
    problem(*gpu, [&](const auto& launch, const auto& hash) {
      launch();
      const std::size_t first_output = hash();
      const std::string seconds =
          gpu->card().is_emulated() ? "null" : fmt::format("{}", best_seconds(*gpu, launch));
      fmt::print(
          R"({{"case": "{}", "card": "{}", "capability": {}, "tuning": "{}", "seconds": {}, "hash": "{:016x}"}})"
          "\n",
          chosen.name, gpu->card().model, gpu->card().capability, tuning, seconds, first_output);
      std::fflush(stdout);
    });
  }
}

void run(const std::vector<std::string>& words) {
  const std::vector<Case> cases = hot_cases(cuda_module().visible_gpus().front().is_emulated());
  if (words.empty()) {
    for (const Case& each : cases) fmt::print("{} {} {}\n", each.name, each.kernel, each.idle_launches);
    return;
  }
  const auto chosen = std::ranges::find(cases, words[0], &Case::name);
  if (chosen == cases.end()) throw Error("there is no case " + words[0]);
  const Problem problem = chosen->prepare();
  if (words.back() == "variants") return try_variants(*chosen, problem);
  const std::unique_ptr<Gpu> gpu = open_first_gpu();
  problem(*gpu, [](const auto& launch, const auto& hash) {
    launch();
    fmt::print("{:016x}\n", hash());
  });
}

}  // namespace
}  // namespace infogeo

int main(int count, char** arguments) {
  try {
    infogeo::run({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "hot_kernels: %s\n", error.what());
    return 1;
  }
}
