// What a step may cost a GPU, counted by the emulator.

#include <cstdlib>

#include "drivers/commands/topics/training.hpp"
#include "engine/evolution/optimiser.hpp"
#include "engine/networks/detail/trainer.hpp"
#include "engine/topics/generate.hpp"
#include "engine/topics/lda.hpp"
#include "engine/topics/topic_job.hpp"
#include "infogeo/session.hpp"
#include "kernels/core/error.hpp"
#include "kernels/matrices.hpp"
#include "kernels/matrices/planted.hpp"
#include "kernels/test_functions.hpp"

#include "tests/emulator/control.hpp"
#include "tests/support/scratch.hpp"

namespace infogeo::test {
namespace {

class GpuBudget : public InScratchFolder {
 protected:
  GpuBudget() {
    setenv("INFOGEO_CUDA_MODULE", INFOGEO_TEST_MODULES "/libinfogeo_cuda_emulated.so", 1);
    settings.corpus = "c.h5";
    settings.topics = 20;
    settings.alpha = 0.05;
    settings.eta = 0.01;
  }

  /// What the fourth epoch of ten steps costs, when the buffers have grown and the graphs are built.
  emulator::Counters cost_of_an_epoch(topics::Resident resident, Index waits = 0) {
    Runtime runtime(ranks, {DeviceChoice::cuda, 1, 0, true});
    size = topics::generate_corpus({{"c.h5", true}, 160, 5000, 12, 20}, runtime);
    settings.fit.iterations = 3;
    settings.svi = {16, 5};
    settings.resident = resident;
    const CorpusFile corpus("c.h5");
    topics::LdaModel model({*settings.alpha, *settings.eta, settings.learn_alpha}, runtime);
    topics::TopicJob job(settings, model, corpus, runtime);
    job.start();
    for (int step = 0; step < 40; ++step) {
      if (step == 30) emulator::reset_counters();
      StopVotes votes;
      job.step(votes);
    }
    const emulator::Counters spent = emulator::counters();
    EXPECT_EQ(spent.device_allocations + spent.pinned_allocations, 0);
    EXPECT_EQ(spent.synchronisations, waits);
    EXPECT_EQ(spent.graph_launches, 10 + waits);  // one before a wait, and one after it
    EXPECT_EQ(spent.graphs_built, 0);
    return spent;
  }

  Ranks ranks;
  drivers::LdaTrainSettings settings;
  CorpusSize size;
};

TEST_F(GpuBudget, ACallersMatricesAndTheirResultsNeverLeaveTheGpu) {
  constexpr Index count = 200;
  std::vector<double> diagonals(count * 9);
  for (Index cell = 0; cell < count * 9; ++cell) diagonals[cell] = cell % 9 % 4 == 0 ? 4 : 0;
  Session session;
  const Array matrices = session.copy({diagonals.data(), {count, 3, 3}}, 0);
  emulator::reset_counters();
  const Array roots =
      session.run("spd sqrt", {{"array", matrices}, {"output", InMemory()}}).arrays.at("result");
  session.run("manifold geodesic",
              {{"from", matrices}, {"to", roots}, {"on", "spd"}, {"output", InMemory()}});
  EXPECT_EQ(emulator::counters().bytes_to_device, 2 * 9 * sizeof(double));  // an identity for each call
  // Statuses, which points are graded, and 256 values of each input for its precision.
  EXPECT_EQ(emulator::counters().bytes_from_device,
            (2 + 3 + 2) * count * sizeof(Status) + 3 * 29 * 9 * sizeof(double));
  EXPECT_EQ(roots.gpu, 0);
  EXPECT_EQ(session.copy(roots).values<double>().back(), 2);

  ArrayView every_other = roots;
  every_other.shape[0] = count / 2;
  every_other.strides = {-18, 1, 3};
  every_other.data = &roots.values<double>()[(count - 1) * 9];
  const Result squares =
      session.run("spd pow", {{"array", every_other}, {"exponent", 2}, {"output", InMemory()}});
  EXPECT_NEAR(session.copy(squares.arrays.at("result")).values<double>().back(), 4, 1e-14);
}

TEST_F(GpuBudget, AStepAllocatesNothingAndNeverWaitsForAResult) {
  const emulator::Counters spent = cost_of_an_epoch(topics::Resident::host);
  EXPECT_EQ(spent.bytes_from_device, 0);
  EXPECT_EQ(spent.launches, 10);         // the step's numbers, and all else is in its graph
  EXPECT_LE(spent.event_waits, 10 * 4);  // each upload waits for its buffer of three steps before
  EXPECT_GE(spent.bytes_to_device, 7 * size.nonzeros);  // 8, but uploads run a step ahead
  EXPECT_LE(spent.bytes_to_device, 12 * size.nonzeros + 13 * size.documents);
}

TEST_F(GpuBudget, AShardOnTheGpuIsNotSentAgain) {
  const emulator::Counters spent = cost_of_an_epoch(topics::Resident::automatic);
  EXPECT_EQ(spent.launches, 10 * 3 + 3);  // two more to pack, and an epoch's shuffle
  EXPECT_LE(spent.event_waits, 10 * 3 + 1);
  EXPECT_EQ(spent.bytes_from_device, 10 * 8 * (ceil_div(5000, 64) + 2));  // the batch's words and size
  EXPECT_LE(spent.bytes_to_device, 4 * size.nonzeros + 24 * 40);          // the list of words, and the blocks
}

TEST_F(GpuBudget, AStepOfShardedTopicsWaitsOnceAndKeepsItsPostingsOnTheGpu) {
  setenv("INFOGEO_REPLICATED_CELLS", "0", 1);
  settings.learn_alpha = true;
  const emulator::Counters spent = cost_of_an_epoch(topics::Resident::automatic, 10);
  unsetenv("INFOGEO_REPLICATED_CELLS");
  // The batch's words and size, alpha's statistics, and three numbers.
  EXPECT_EQ(spent.bytes_from_device, 10 * 8 * (ceil_div(5000, 64) + 2 + 21 + 3));
}

TEST_F(GpuBudget, ASweepIsOneGraphAndOneWaitAndTheTokensStayOnTheGpu) {
  Runtime runtime(ranks, {DeviceChoice::cuda, 1, 0, true});
  size = topics::generate_corpus({{"c.h5"}, 20, 10, 200, 2}, runtime);
  const CorpusFile corpus("c.h5");
  topics::Chain chain({.topics = 3, .alpha = 0.1, .eta = 0.01, .learns_alpha = true, .learns_eta = true},
                      corpus, runtime);
  emulator::reset_counters();
  chain.start();
  EXPECT_LT(emulator::counters().bytes_to_device, 3 * size.tokens);  // their words alone, in 16 bits
  while (chain.sweeps() < 5) chain.sweep();
  emulator::reset_counters();
  chain.sweep();
  const emulator::Counters spent = emulator::counters();
  EXPECT_EQ(spent.device_allocations + spent.pinned_allocations + spent.graphs_built, 0);
  EXPECT_EQ(spent.graph_launches, 1);
  EXPECT_EQ(spent.launches, 2);  // its numbers, and the average
  EXPECT_EQ(spent.synchronisations, 1);
  EXPECT_EQ(spent.bytes_from_device, 8 * (2 * 3 + 1));
}

TEST_F(GpuBudget, AModelThatDoesNotFitSaysSo) {
  Runtime runtime(ranks, {DeviceChoice::cuda, 1, 0, true});
  topics::generate_corpus({{"c.h5"}, 5, 100000, 5, 2}, runtime);
  settings.topics = 8192;
  settings.run.output.label = "m.h5";
  EXPECT_THAT([&] { drivers::train_lda(settings, runtime); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("out of memory on cuda:0 (emulated)")));
  EXPECT_THAT(files_here(), testing::ElementsAre("c.h5"));
}

/// What a call costs once its buffers have grown.
template <class Call>
emulator::Counters steady_cost(Device& device, const Call& call) {
  call();
  device.synchronize();
  emulator::reset_counters();
  call();
  return emulator::counters();
}

TEST_F(GpuBudget, SmallMatricesTakeOneLaunchAndLargeOnesNeverWait) {
  Runtime runtime(ranks, {DeviceChoice::cuda, 1, 0, true});
  Device& device = runtime.device();
  for (const int n : {3, 32, 33}) {
    const Buffer<double> in(device, planted_matrices<double>(n, 2));
    const Buffer<double> out(device, 2 * n * n);
    const Buffer<Status> statuses(device, 2);
    const emulator::Counters spent = steady_cost(device, [&] {
      device.matrices<double>().decompose({{in.view().data, n * n}, 2, n, 1e-16, statuses.view().data},
                                          {SpectralFunction::log}, {{out.view().data, n * n}});
    });
    EXPECT_EQ(spent.launches, n > 32 ? 3 : 1) << n;
    EXPECT_EQ(spent.device_allocations + spent.pinned_allocations + spent.synchronisations, 0) << n;
    EXPECT_EQ(spent.bytes_from_device + spent.bytes_to_device, 0) << n;
  }
}

TEST_F(GpuBudget, AGenerationAllocatesNothingAndKeepsItsPopulationOnTheGpu) {
  Runtime runtime(ranks, {DeviceChoice::cuda, 1, 0, true});
  constexpr Index d = 6;
  for (const Index population : {5, 300}) {
    evolution::Optimiser optimiser(evolution::SearchSpace::around(std::vector<double>(d, 3), 2),
                                   {.method = evolution::Method::xnes, .population = population}, runtime);
    const TestProblem problem = open_test_problem("rotated-ellipsoid", d, runtime.device());
    const Buffer<double> values(runtime.device(), population);
    const emulator::Counters spent = steady_cost(runtime.device(), [&] {
      problem.function->evaluate(optimiser.ask_on_device(), values.view().data);
      optimiser.tell_on_device(values.view().data);
    });
    EXPECT_EQ(spent.device_allocations + spent.pinned_allocations + spent.bytes_to_device, 0);
    EXPECT_EQ(spent.synchronisations, 2 * 2);  // two reads, each a copy to pageable memory and a wait
    EXPECT_LE(spent.bytes_from_device, 40 + 16 * d);
    EXPECT_LE(spent.launches, 32);
  }
}

TEST_F(GpuBudget, AKroneckerStepSendsItsRowNumbersAndWaitsOnlyForInverses) {
  Runtime runtime(ranks, {DeviceChoice::cuda, 1, 0, true});
  const networks::Architecture architecture{{3, 4, 4, 2}};
  const networks::Model model{architecture, {}, networks::initial_weights(architecture, 0)};
  networks::LearningSettings learning{.batch = 8};
  learning.complete(architecture, 16);
  networks::Examples examples(16, architecture, runtime);
  runtime.device().networks<float>().for_each_cell(cells::Fill<float>{{examples.inputs()}, 1});
  runtime.device().networks<float>().for_each_cell(cells::Fill<float>{{examples.targets()}});
  networks::Curriculum curriculum(16, 0, 8, 0);
  curriculum.extend_to(10);
  networks::Trainer trainer(model, learning, examples, curriculum, runtime);
  Index step = 0;
  while (step < 8) trainer.step(step++);

  const emulator::Counters plain = steady_cost(runtime.device(), [&] { trainer.step(step++); });
  EXPECT_EQ(plain.device_allocations + plain.pinned_allocations + plain.synchronisations, 0);
  EXPECT_EQ(plain.bytes_from_device, 0);
  EXPECT_EQ(plain.bytes_to_device, 4 * 8);
  emulator::reset_counters();
  trainer.step(step);
  const emulator::Counters refresh = emulator::counters();
  EXPECT_EQ(refresh.device_allocations + refresh.pinned_allocations, 0);
  EXPECT_EQ(refresh.bytes_from_device, 4 * 5);  // a status for each factor
}

}  // namespace
}  // namespace infogeo::test
