// An MPI program in which each rank brings its own documents, matrices, activations and objective to the
// typed calls. It checks each result against a closed form.

#include <mpi.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <infogeo/infogeo.hpp>
#include <vector>

namespace {

using infogeo::Index;
using infogeo::View;

/// Rank r has one document, with the word r, r + 1 times. A whole step gives a lone topic those counts.
bool learns_the_topic(infogeo::Device& device, const infogeo::Communicator& world, int rank, int size) {
  infogeo::topics::Lda lda(
      device, {.terms = size, .total_documents = size, .topics = 1, .eta = 0.5, .kappa = 0}, world);
  lda.update({std::array<Index, 2>{0, 1}, std::array{rank}, std::array{rank + 1}});
  return std::abs(lda.lambda(0, size).back() - (size + 0.5)) < 1e-5;
}

/// Rank r has r matrices diag(2^r, 1), whose mean is the geometric one.
bool takes_the_mean(infogeo::Device& device, const infogeo::Communicator& world, int rank, int size) {
  std::vector<double> matrices;
  for (int i = 0; i < rank; ++i) matrices.insert(matrices.end(), {std::exp2(rank), 0, 0, 1});
  std::array<double, 4> mean{};
  infogeo::spd::mean<double>(device, {matrices.data(), {rank, 2, 2}}, {mean.data(), {2, 2}},
                             {.communicator = world});
  return std::abs(mean[0] - std::exp2((2.0 * size - 1) / 3)) < 1e-10;
}

/// Rank r has one row, with the inputs (r, 1) and the delta 3.
bool assembles_the_factors(infogeo::Device& device, const infogeo::Communicator& world, int rank, int size) {
  const std::array layers{infogeo::fisher::Layer{.outputs = 1, .inputs = 2}};
  infogeo::fisher::Assembly<float> assembly(device, infogeo::fisher::Form::kronecker, layers, world);
  const std::array<float, 3> row{static_cast<float>(rank), 1, 3};
  const std::array inputs{View<const float, 2>{row.data(), {1, 2}}};
  const std::array deltas{View<const float, 2>{&row[2], {1, 1}}};
  assembly.add(inputs, deltas);
  std::array<float, 5> factors{};
  const std::array out{View<float, 2>{factors.data(), {2, 2}}, View<float, 2>{&factors[4], {1, 1}}};
  const Index rows = assembly.finish(out);
  return rows == size && std::abs(factors[1] - (size - 1) / 2.0) < 1e-5 && std::abs(factors[4] - 9) < 1e-5;
}

/// Each rank evaluates its share of the candidates.
bool finds_the_least(infogeo::Device& device, const infogeo::Communicator& world) {
  infogeo::Optimiser optimiser(device, {.start = {0, 0}, .target = 1e-12}, world);
  while (optimiser.stop_reason().empty()) {
    const View<const double, 2> x = optimiser.ask_on_device();
    std::vector<double> values(x.extents[0]);
    for (Index i = 0; i < x.extents[0]; ++i) values[i] = std::pow(x[i][0] - 3, 2) + std::pow(x[i][1], 2);
    optimiser.tell_on_device({values.data(), {x.extents[0]}});
  }
  return std::abs(optimiser.best_x()[0] - 3) < 1e-5;
}

/// Every rank hears of one rank's bad matrix.
bool all_ranks_throw(infogeo::Device& device, const infogeo::Communicator& world, int rank) {
  const double matrix = rank == 1 ? -1 : 1;
  double mean = 0;
  try {
    infogeo::spd::mean<double>(device, {&matrix, {1, 1, 1}}, {&mean, {1, 1}}, {.communicator = world});
  } catch (const infogeo::InputError&) {
    return true;
  }
  return false;
}

}  // namespace

int main(int count, char** arguments) try {
  int level = 0;
  int rank = 0;
  int size = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const infogeo::Communicator world{MPI_Comm_c2f(MPI_COMM_WORLD)};
  const auto device = infogeo::open_cpu(1);
  const std::array are_right{learns_the_topic(*device, world, rank, size),
                             takes_the_mean(*device, world, rank, size),
                             assembles_the_factors(*device, world, rank, size),
                             finds_the_least(*device, world), all_ranks_throw(*device, world, rank)};
  MPI_Finalize();
  return are_right == std::array{true, true, true, true, true} ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
