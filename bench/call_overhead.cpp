// What a typed call adds to its kernel, for one matrix on one thread. Prints a Markdown table.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "bench/spd_cases.hpp"
#include "infogeo/spd.hpp"
#include "kernels/matrices.hpp"

namespace {

double microseconds_of(const auto& call) {
  constexpr int calls = 50;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / calls;
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): that fails the run
  using namespace infogeo;
  const std::unique_ptr<Device> cpu = open_cpu();
  fmt::print("| One logarithm | The call, µs | More than its kernel, µs |\n|---|---|---|\n");
  for (const int n : {3, 22}) {
    const std::vector<double> a = spd_bench_input<double>(n, false);
    std::vector<double> out(a.size());
    Status status{};
    std::vector<double> calls;
    std::vector<double> added;
    for (int round = 0; round < 401; ++round) {
      const double kernel = microseconds_of([&] {
        cpu->matrices<double>().decompose({{a.data()}, 1, n, epsilon_of<double>, &status},
                                          {SpectralFunction::log}, {{out.data()}});
      });
      calls.push_back(
          microseconds_of([&] { spd::logm<double>(*cpu, {a.data(), {1, n, n}}, {out.data(), {1, n, n}}); }));
      added.push_back(calls.back() - kernel);
    }
    fmt::print("| n = {} | {:.2f} | {:.2f} |\n", n, median_of(calls), median_of(added));
  }
}
