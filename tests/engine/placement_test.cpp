// Which rank takes which GPU, and what the doctor makes of a placement.

#include <gmock/gmock.h>

#include <numeric>

#include "drivers/commands/doctor/findings.hpp"
#include "engine/runtime/placement.hpp"

namespace infogeo::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(GpuChoice, RanksThatSeeTheSameTakeTurnsOnEachNode) {
  const std::vector<std::string> first = {"a", "b"};
  const std::vector<std::string> second = {"c", "d"};
  EXPECT_THAT(assign_gpus({first, first, first, second, second}), ElementsAre(0, 1, 0, 0, 1));
  EXPECT_THAT(assign_gpus({first, second, first, second}), ElementsAre(0, 0, 1, 1));
}

TEST(GpuChoice, RanksThatSeeDifferentListsDoNotCollide) {
  EXPECT_THAT(assign_gpus({{"a"}, {"b"}}), ElementsAre(0, 0));
  EXPECT_THAT(assign_gpus({{"a", "b"}, {"b", "a"}}), ElementsAre(0, 0));
  EXPECT_THAT(assign_gpus({{"a", "b"}, {"a"}}), ElementsAre(1, 0));
}

TEST(GpuChoice, SharingGoesByUuid) {
  EXPECT_THAT(ranks_sharing_a_gpu({"a", "b"}), IsEmpty());
  EXPECT_THAT(ranks_sharing_a_gpu({"z", "a", "z", "c", "a"}),
              ElementsAre(ElementsAre(0, 2), ElementsAre(1, 4)));
}

/// On a node of 8 cores, whose second hardware threads are CPUs 8 to 15.
RankFacts bound_to(int first_cpu, int cpus, int threads, const std::string& host = "n1") {
  RankFacts facts{.host = host, .cpus = std::vector<int>(cpus), .threads = threads};
  std::iota(facts.cpus.begin(), facts.cpus.end(), first_cpu);
  for (const int cpu : facts.cpus) facts.cores.push_back(cpu % 8);
  return facts;
}

RankFacts on_gpu(int cpu, const std::string& uuid, int visible, const std::string& model = "H100") {
  RankFacts facts = bound_to(cpu, 1, 1);
  facts.gpu = facts.gpu_model = model;
  facts.gpu_uuid = uuid;
  facts.visible_gpus = visible;
  return facts;
}

std::vector<std::string> problems(const std::vector<RankFacts>& ranks) {
  std::vector<std::string> found;
  for (const Finding& finding : judge_placement(ranks)) {
    EXPECT_NE(finding.advice, "");
    found.push_back(finding.problem);
  }
  return found;
}

TEST(Placement, SoundOnesPass) {
  EXPECT_THAT(problems({bound_to(0, 4, 4), bound_to(4, 4, 4)}), IsEmpty());
  EXPECT_THAT(problems({bound_to(0, 16, 5), bound_to(0, 16, 5), bound_to(0, 16, 5)}), IsEmpty());
  EXPECT_THAT(problems({bound_to(0, 1, 1), bound_to(0, 1, 1, "n2")}), IsEmpty());
  EXPECT_THAT(problems({on_gpu(0, "a", 2), on_gpu(1, "b", 2)}), IsEmpty());
}

TEST(Placement, SharedCoresAreNamed) {
  EXPECT_THAT(problems({bound_to(3, 1, 1), bound_to(4, 2, 2), bound_to(3, 1, 1)}),
              ElementsAre("2 threads of ranks 0,2 share 1 core on n1 (CPU 3)"));
  EXPECT_THAT(problems({bound_to(0, 2, 8)}),
              ElementsAre("8 threads of rank 0 share 2 cores on n1 (CPU 0-1)"));
  EXPECT_THAT(problems({bound_to(0, 1, 1), bound_to(1, 1, 1), bound_to(9, 1, 1)}),
              ElementsAre(HasSubstr("ranks 1-2 share cores on n1, each on another hardware thread")));
}

TEST(Placement, SharedIdleAndUnlikeHardwareIsNamed) {
  EXPECT_THAT(problems({on_gpu(0, "a", 1), on_gpu(1, "b", 1), on_gpu(2, "a", 1)}),
              ElementsAre("ranks 0,2 share a GPU on n1 (a)"));
  EXPECT_THAT(problems({on_gpu(0, "a", 4)}), ElementsAre(HasSubstr("uses 1 of the 4 GPUs")));
  EXPECT_THAT(problems({on_gpu(0, "a", 1), on_gpu(1, "b", 1, "A100")}),
              ElementsAre("rank 1 has the GPU A100, and rank 0 has H100"));
  RankFacts narrow = bound_to(0, 1, 1);
  narrow.cpus_before_binding = 16;
  EXPECT_THAT(problems({narrow}), ElementsAre("mpirun bound the ranks on n1 to 1 of its 16 CPUs"));
}

}  // namespace
}  // namespace infogeo::test
