#include "engine/evolution/objectives/journal.hpp"
#include "engine/io/array/array_reader.hpp"
#include "tests/engine/objective_fixture.hpp"

namespace infogeo::test {
namespace {

class Journalled : public OwnObjective {
 protected:
  void SetUp() override {
    OwnObjective::SetUp();
    write_script("count", R"(while read -r x y; do echo >>calls; [ "$y" = 0 ] || exit 1; echo "$x"; done)");
    output = "state.h5";
    open(counting);
  }
  void resume() {
    resumes = true;
    open(counting);
  }

  const evolution::UserObjective counting{.command = "./count"};
  const std::string first_file = "state.h5.journal/rank-0.bin";
};

TEST_F(Journalled, NothingIsRepeatedAfterAKill) {
  should_stop = [] { return lines_in("calls") == 3 && std::raise(SIGKILL) == 0; };
  EXPECT_EXIT((evaluate({1, 0, 2, 1}), evaluate({3, 0, 4, 0}, 2)), testing::KilledBySignal(SIGKILL), "");
  should_stop = {};
  resume();
  EXPECT_THAT(evaluate({1, 0, 2, 1}), ElementsAre(1, IsNan()));
  EXPECT_EQ(lines_in("calls"), 3);
  EXPECT_THAT(objective->last_failure(), HasSubstr("crashed"));
}

TEST_F(Journalled, TheKeyIsNumberAndBitsWhicheverRankWroteIt) {
  evaluate({1, 0, 2, 0});
  objective.reset();
  std::filesystem::rename(first_file, "state.h5.journal/rank-7.bin");
  resume();
  EXPECT_THAT(evaluate({2, 0}, 1), ElementsAre(2));
  EXPECT_EQ(lines_in("calls"), 2);
  evaluate({std::nextafter(1.0, 2.0), 0, 1, 0});
  EXPECT_EQ(lines_in("calls"), 4);
}

TEST_F(Journalled, OnlyTornAndDamagedRecordsAreEvaluatedAgain) {
  const std::vector<double> points{1, 0, 2, 0, 3, 0};
  evaluate(points);
  objective.reset();
  std::string bytes = read_file(first_file);
  bytes[bytes.size() - 3 * 56 + 9] ^= 1;  // the first value
  write_file(first_file, bytes.substr(0, bytes.size() - 5));
  for (int time = 0; time < 2; ++time) {
    resume();
    EXPECT_THAT(evaluate(points), ElementsAre(1, 2, 3));
    EXPECT_EQ(lines_in("calls"), 5);
  }
  bytes[45] ^= 1;
  write_file(first_file, bytes);
  EXPECT_THAT(input_error([&] { resume(); }), HasSubstr("rank-0.bin is damaged"));
  bytes[8] = 2;
  write_file(first_file, bytes);
  EXPECT_THAT(input_error([&] { resume(); }), HasSubstr("format version 2"));
}

TEST_F(Journalled, AnOldOneIsNeitherMisusedNorLost) {
  evaluate({1, 0});
  EXPECT_THAT(input_error([&] { open(counting); }), HasSubstr("--overwrite"));
  resumes = true;
  EXPECT_THAT(input_error([&] { open({.command = "cat"}); }), HasSubstr("./count has changed"));
  resumes = false;
  overwrite = true;
  open(counting);
  evaluate({1, 0});
  EXPECT_EQ(lines_in("calls"), 2);
}

TEST_F(Journalled, ExportsAreInTheOrderOfTheNumbers) {
  space.names = {"mass", "drag"};
  open(counting);
  evaluate({3.5, 0}, 7);
  evaluate({1, 0, 2, 1});
  const auto summary = evolution::export_journal("state.h5", {"all.csv"}, runtime);
  EXPECT_EQ(summary.evaluations, 3);
  EXPECT_EQ(summary.failures, 1);
  EXPECT_THAT(read_file("all.csv"),
              testing::MatchesRegex("item,number,value,status,seconds,mass,drag\n"
                                    "0,0,1,\"?ok\"?,[^,]+,1,0\n1,1,nan,\"?crashed\"?,[^,]+,2,1\n"
                                    "2,7,3.5,\"?ok\"?,[^,]+,3.5,0\n"));
  for (const auto& [file, points] : {std::pair("all.h5", "all.h5:/x"), {"all.npy", "all.x.npy"}}) {
    evolution::export_journal("state.h5", {file}, runtime);
    std::vector<double> read(6);
    ArrayReader(points, {1}).read(0, 3, read.data());
    EXPECT_THAT(read, ElementsAre(1, 0, 2, 1, 3.5, 0));
  }
  EXPECT_THAT(input_error([&] { evolution::export_journal("other.h5", {"none.csv"}, runtime); }),
              HasSubstr("no journal"));
}

}  // namespace
}  // namespace infogeo::test
