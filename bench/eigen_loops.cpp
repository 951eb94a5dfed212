// A loop over Eigen's SelfAdjointEigenSolver, with sizes fixed at compile time where that helps, and compiled
// for this very CPU.

#include <benchmark/benchmark.h>

#include <Eigen/Eigenvalues>

#include "bench/spd_cases.hpp"

namespace infogeo {
namespace {

template <int fixed_size>
void eigen_function(const std::vector<double>& in, int n, bool exponential, std::vector<double>& out) {
  using Matrix = Eigen::Matrix<double, fixed_size, fixed_size>;
  Eigen::SelfAdjointEigenSolver<Matrix> solver(n);
  for (std::size_t first = 0; first < in.size(); first += n * n) {
    solver.compute(Eigen::Map<const Matrix>(&in[first], n, n));
    auto values = solver.eigenvalues().array().eval();
    values = exponential ? values.exp().eval() : values.log().eval();
    Eigen::Map<Matrix>(&out[first], n, n).noalias() =
        solver.eigenvectors() * values.matrix().asDiagonal() * solver.eigenvectors().transpose();
  }
}

void time_eigen(benchmark::State& state, bool exponential) {
  const auto n = static_cast<int>(state.range(0));
  auto* function = eigen_function<Eigen::Dynamic>;
  if (n == 3) function = eigen_function<3>;
  if (n == 5) function = eigen_function<5>;
  std::vector<double> in = spd_bench_input<double>(n, false);
  std::vector<double> out(in.size());
  if (exponential) {
    function(in, n, false, out);
    in.swap(out);
  }
  while (state.KeepRunning()) {
    function(in, n, exponential, out);
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations() * std::ssize(in) / (n * n));
}

}  // namespace
}  // namespace infogeo

int main(int count, char** arguments) {
  benchmark::Initialize(&count, arguments);
  for (const bool exponential : {false, true}) {
    benchmark::RegisterBenchmark(exponential ? "eigen/spd_exp_f64" : "eigen/spd_log_f64", infogeo::time_eigen,
                                 exponential)
        ->ArgName("n")
        ->ArgsProduct({infogeo::spd_bench_sizes})
        ->UseRealTime();
  }
  benchmark::RunSpecifiedBenchmarks();
}
