// The typed calls of the installed library, on a CPU.

#include <thread>

#include "infogeo/infogeo.hpp"
#include "tests/reference/spd.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/spd_batches.hpp"

namespace infogeo::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <class Real>
View<Real, 3> as_matrices(std::vector<Real>& values, Index n) {
  return {values.data(), {std::ssize(values) / (n * n), n, n}};
}

template <class Real>
std::vector<Real> of_command(const std::string& command, Options options) {
  options.emplace_back("output", InMemory());
  options.emplace_back("device", "cpu");
  const Result result = Session(Session::Alone()).run(command, options);
  const std::span<Real> values = result.arrays.at("result").values<Real>();
  return {values.begin(), values.end()};
}

template <class Real>
ArrayView as_array(const std::vector<Real>& values, Index n) {
  return {values.data(), {std::ssize(values) / (n * n), n, n}};
}

template <class Real>
void expect_the_commands_bits(Index n) {
  SCOPED_TRACE(n);
  const std::unique_ptr<Device> cpu = open_cpu(2);
  std::vector<Real> a = spd_batch<Real>(19, n, 1);
  std::vector<Real> out(a.size());
  for (const auto& [command, call] : {std::pair("spd log", &spd::logm<Real>),
                                      {"spd exp", &spd::expm<Real>},
                                      {"spd sqrt", &spd::sqrtm<Real>},
                                      {"spd invsqrt", &spd::invsqrtm<Real>}}) {
    call(*cpu, as_matrices(a, n), as_matrices(out, n), {});
    EXPECT_TRUE(out == of_command<Real>(command, {{"array", as_array(a, n)}})) << command;
  }
  spd::powm(*cpu, as_matrices(a, n), -0.3, as_matrices(out, n));
  EXPECT_TRUE(out == of_command<Real>("spd pow", {{"array", as_array(a, n)}, {"exponent", -0.3}}));

  std::vector<Real> distances(19);
  for (const Index others : {19, 1}) {
    std::vector<Real> b = spd_batch<Real>(others, n, 2);
    spd::distance<Real>(*cpu, as_matrices(a, n), as_matrices(b, n), {distances.data(), {19}});
    EXPECT_EQ(distances,
              of_command<Real>("manifold distance",
                               {{"first", as_array(a, n)}, {"second", as_array(b, n)}, {"on", "spd"}}));
  }
}

TEST(SpdCalls, GiveTheBitsOfTheCommands) {
  for (const Index n : {1, 3, 22, 70}) {
    expect_the_commands_bits<double>(n);
    expect_the_commands_bits<float>(n);
  }
}

TEST(SpdCalls, CrossGradedPairsKeepTheirDistancesInEitherOrder) {
  constexpr int n = 4;
  std::vector<double> a = spd_batch<double>(5, n, 1, -0.8);
  std::vector<double> b = spd_batch<double>(5, n, 2, 0.8);
  std::vector<double> there(5);
  std::vector<double> back(5);
  const std::unique_ptr<Device> cpu = open_cpu();
  spd::distance<double>(*cpu, as_matrices(a, n), as_matrices(b, n), {there.data(), {5}});
  spd::distance<double>(*cpu, as_matrices(b, n), as_matrices(a, n), {back.data(), {5}});
  for (Index i = 0; i < 5; ++i) {
    const double expected = reference::affine_distance({n, &a[i * n * n]}, {n, &b[i * n * n]});
    EXPECT_NEAR(there[i], expected, 1e-13 * expected);
    EXPECT_NEAR(back[i], expected, 1e-13 * expected);
  }

  // Too graded for the reference.
  a = spd_batch<double>(5, n, 1, -9);
  b = spd_batch<double>(5, n, 2, 9);
  spd::distance<double>(*cpu, as_matrices(a, n), as_matrices(b, n), {there.data(), {5}});
  spd::distance<double>(*cpu, as_matrices(b, n), as_matrices(a, n), {back.data(), {5}});
  for (Index i = 0; i < 5; ++i) EXPECT_NEAR(there[i], back[i], 1e-13 * back[i]);
}

TEST(SpdCalls, BadItemsAreNamedCountedAndNotNumbers) {
  std::vector<double> a = {4, 0, 0, 9, 1, 2, 2, 1, 1, 0, 1, 1, NAN, 0, 0, 1, 1e-200, 0, 0, 1e-200};
  std::vector<double> out(a.size());
  std::vector<Status> statuses(5);
  std::int64_t bad = 0;
  const spd::Findings findings{{statuses.data(), {5}}, &bad};
  const std::unique_ptr<Device> cpu = open_cpu();
  spd::powm(*cpu, as_matrices(a, 2), 2, as_matrices(out, 2), findings);
  EXPECT_THAT(statuses, ElementsAre(Status::fine, Status::not_positive, Status::asymmetric,
                                    Status::not_finite, Status::out_of_range));
  EXPECT_EQ(bad, 4);
  EXPECT_NEAR(out[3], 81, 1e-13);
  EXPECT_EQ(std::ranges::count_if(out, [](double value) { return std::isnan(value); }), 16);

  spd::distance<double>(*cpu, {a.data(), {1, 2, 2}}, as_matrices(a, 2), {out.data(), {5}}, findings);
  EXPECT_THAT(statuses, ElementsAre(Status::fine, Status::not_positive, Status::asymmetric,
                                    Status::not_finite, Status::fine));
  EXPECT_EQ(bad, 7);
  EXPECT_EQ(out[0], 0);
  EXPECT_TRUE(std::isnan(out[1]));
  EXPECT_NEAR(out[4], std::hypot(std::log(4e200), std::log(9e200)), 1e-11);
}

TEST(SpdCalls, ABatchInSeveralPiecesKeepsEachItemsPlace) {
  constexpr Index count = 500'000;  // of 76 bytes each
  std::vector<double> a(count);
  for (Index i = 0; i < count; ++i) a[i] = std::exp(static_cast<double>(i % 100));
  a.back() = -1;
  const double one = 1;
  std::vector<double> out(count);
  std::vector<Status> statuses(count);
  spd::distance<double>(*open_cpu(), as_matrices(a, 1), {&one, {1, 1, 1}}, {out.data(), {count}},
                        {{statuses.data(), {count}}});
  for (Index i = 0; i + 1 < count; i += 997) ASSERT_NEAR(out[i], static_cast<double>(i % 100), 1e-12);
  EXPECT_EQ(std::ranges::count(statuses, Status::fine), count - 1);
  EXPECT_EQ(statuses.back(), Status::not_positive);
}

TEST(SpdCalls, MisuseIsRefusedByName) {
  const std::unique_ptr<Device> cpu = open_cpu();
  std::vector<double> memory(40);
  double* in = memory.data();
  double* out = in + 20;
  const auto logm = [&](View<const double, 3> a, View<double, 3> into, spd::Findings findings = {}) {
    return input_error([&] { spd::logm(*cpu, a, into, findings); });
  };
  Status status{};
  EXPECT_EQ(logm({in, {2, 2, 2}}, {out, {1, 2, 2}}),
            "spd::logm: a has the shape [2, 2, 2], and out [1, 2, 2]");
  EXPECT_THAT(logm({in, {1, 2, 3}}, {out, {1, 2, 3}}), HasSubstr("needs square matrices"));
  EXPECT_THAT(logm({in, {2, 2, 2}}, {in + 7, {2, 2, 2}}), HasSubstr("out overlaps a"));
  EXPECT_THAT(logm({nullptr, {2, 2, 2}}, {out, {2, 2, 2}}), HasSubstr("a has no memory"));
  EXPECT_THAT(logm({in, {2, 2, 2}}, {out, {2, 2, 2}}, {{&status, {1}}}),
              HasSubstr("1 statuses for 2 results"));
  EXPECT_EQ(logm({nullptr, {0, 2, 2}}, {nullptr, {0, 2, 2}}), "no error");
  EXPECT_THAT(input_error([&] { spd::powm<double>(*cpu, {in, {1, 2, 2}}, NAN, {out, {1, 2, 2}}); }),
              HasSubstr("the exponent is nan"));
  EXPECT_THAT(input_error([&] { spd::distance<double>(*cpu, {in, {3, 2, 2}}, {in, {2, 2, 2}}, {out, {3}}); }),
              HasSubstr("b has 2 matrices for 3 results"));
  EXPECT_THAT(input_error([] { open_cpu(0); }), HasSubstr("1 to 1024 threads"));
}

TEST(SpdCalls, TwoDevicesInTwoThreadsGiveTheSameBits) {
  std::vector<double> a = spd_batch<double>(3, 70, 1);  // large enough for OpenBLAS
  const std::array devices = {open_cpu(), open_cpu()};
  std::vector<double> expected(a.size());
  spd::logm(*devices[0], as_matrices(a, 70), as_matrices(expected, 70));
  const auto repeat = [&](Device* device) {
    std::vector<double> out(a.size());
    for (int round = 0; round < 20; ++round) {
      spd::logm(*device, as_matrices(a, 70), as_matrices(out, 70));
      EXPECT_TRUE(out == expected);
    }
  };
  const std::jthread other(repeat, devices[1].get());
  repeat(devices[0].get());
}

}  // namespace
}  // namespace infogeo::test
