#include "engine/evolution/objectives/worker.hpp"
#include "engine/runtime/child.hpp"
#include "tests/engine/objective_fixture.hpp"

namespace infogeo::test {
namespace {

using ProgramObjective = OwnObjective;

TEST_F(ProgramObjective, LinesAreSplitAsByAShellButNeverRunByOne) {
  EXPECT_THAT(split_words(R"( a  'b $c' "d\"e"f\ g '' {x0} )"),
              ElementsAre("a", "b $c", "d\"ef g", "", "{x0}"));
  EXPECT_THAT(input_error([&] { open({.command = "cat | cat"}); }), HasSubstr("needs a shell"));
  EXPECT_THAT(input_error([&] { open({.command = "cat 'a"}); }), HasSubstr("never closed"));
  space.names = {"$(touch hit)", "b"};
  EXPECT_THAT(input_error([&] { open({.run = "echo '{$(touch hit)}' {B}"}); }), HasSubstr("has {b}"));
  open({.run = "printf '%s\\n' {b} '{$(touch hit)}'"});
  EXPECT_THAT(evaluate({1.5, 0}), ElementsAre(1.5));
}

TEST_F(ProgramObjective, MistakesAreRefusedAtOnce) {
  const auto refusal = [&](const evolution::UserObjective& settings) {
    return input_error([&] { open(settings); });
  };
  write_file("plain", "echo 1\n");
  EXPECT_THAT(refusal({}), HasSubstr("nothing to minimise"));
  EXPECT_THAT(refusal({.command = "cat", .run = "cat"}), HasSubstr("several"));
  EXPECT_THAT(refusal({.command = "cat", .value_regex = "x"}), HasSubstr("only for --run"));
  EXPECT_THAT(refusal({.command = "no-such-program"}), HasSubstr("not in PATH"));
  EXPECT_THAT(refusal({.run = "./plain"}), HasSubstr("chmod"));
  EXPECT_THAT(refusal({.run = "echo", .value_regex = "("}), HasSubstr("not valid"));
  std::filesystem::permissions("plain", std::filesystem::perms::owner_all);
  open({.command = "./plain"});
  EXPECT_THAT(input_error([&] { evaluate({0, 0}); }), HasSubstr("#!"));
}

TEST_F(ProgramObjective, UnsetTextsDoNotHinderAResume) {
  evolution::ObjectiveChoice settings{.user = {.command = "cat", .workers = 2}};
  SettingList list;
  settings.declare(list);
  const Attributes stored = list.recorded();
  settings.user.workers = 3;
  EXPECT_NO_THROW(list.require_same(stored, "state.h5"));
  settings.user.value_file = "out";
  EXPECT_THROW(list.require_same(stored, "state.h5"), InputError);
}

TEST_F(ProgramObjective, ValuesMayBeSpeltAsFortranDoes) {
  EXPECT_EQ(evolution::parse_answer(" +1.5D+02 ").value, 150);
  EXPECT_EQ(evolution::parse_answer("1e-400").value, 0);
  EXPECT_EQ(evolution::parse_answer("-Infinity").status, evolution::EvaluationStatus::not_finite);
  EXPECT_EQ(evolution::parse_answer("1,5").status, evolution::EvaluationStatus::unreadable);
}

TEST_F(ProgramObjective, TheExamplesWork) {
  open({.command = "python3 " + example("rosenbrock_command.py"), .workers = 2});
  EXPECT_THAT(evaluate({1, 1, 0, 0, 2, 1}), ElementsAre(0, 1, 901));
  space = evolution::read_search_space({.parameters = example("spring.csv")}, {});
  open({.run = example("spring.sh spring.in"),
        .input_template = example("spring.in.template"),
        .value_regex = R"(misfit = (\S+))"});
  EXPECT_THAT(evaluate({1973.92088, 25.13274}), ElementsAre(testing::DoubleNear(0, 1e-12)));
}

TEST_F(ProgramObjective, ACommandStaysRunningAndGetsEveryDigit) {
  write_script("first", R"(echo $$ >>started; while read -r x _; do printf '%s\r\n\n' "$x"; done)");
  open({.command = "./first"});
  EXPECT_THAT(evaluate({0.1 + 0.2, 0, -5e-324, 0}), ElementsAre(0.1 + 0.2, -5e-324));
  EXPECT_THAT(evaluate({}), ElementsAre());
  EXPECT_THAT(evaluate({3, 0}), ElementsAre(3));
  EXPECT_EQ(lines_in("started"), 1);
}

TEST_F(ProgramObjective, CandidatesGoToWhicheverWorkerIsFree) {
  // The first candidate ends only after the last has begun.
  write_script("gate", R"sh(while read -r x _; do touch "seen$x"
    while [ "$x" = 0 ] && [ ! -e seen4 ]; do sleep 0.01; done; echo "$x"; done)sh");
  open({.command = "./gate", .workers = 2, .eval_timeout = 60});
  EXPECT_THAT(evaluate({0, 0, 1, 0, 2, 0, 3, 0, 4, 0}), ElementsAre(0, 1, 2, 3, 4));
}

TEST_F(ProgramObjective, WhatHangsOrAbortsIsEndedWithItsChildrenAndTheRunGoesOn) {
  write_script("once", "ulimit -c 0; ids='" + std::filesystem::absolute("ids").string() + R"('
    sleep 600 & echo $$ $! >>"$ids"
    if [ "$1" -gt 2 ]; then setsid sleep 600 & echo $! >>"$ids"; wait; fi
    if [ "$2" -gt 2 ]; then kill -s ABRT $$; fi
    echo "$1")");
  write_script("loop", R"(while read -r x y; do set -- "$x" "$y"; . ./once; done)");
  output = "state.h5";
  overwrite = true;
  for (evolution::UserObjective settings :
       {evolution::UserObjective{.command = "./loop"}, {.run = "./once {x0} {x1}"}}) {
    settings.workers = 2;
    settings.eval_timeout = 2;
    open(settings);
    EXPECT_THAT(evaluate({1, 0, 3, 0, 0, 3, 2, 0}), ElementsAre(1, IsNan(), IsNan(), 2));
    EXPECT_THAT(evaluate({0, 3, 1, 1}, 4), ElementsAre(IsNan(), 1));
    EXPECT_THAT(objective->last_failure(), HasSubstr("signal 6"));
    objective.reset();
    EXPECT_TRUE(all_end("ids"));
  }
  EXPECT_THAT(read_file("state.h5.runs/1/failure.txt"), HasSubstr("within 2 s"));
  EXPECT_FALSE(std::filesystem::exists("state.h5.runs/0"));
}

TEST_F(ProgramObjective, AFailuresFileNamesSettingsAsFlags) {
  output = "state.h5";
  open({.run = "echo {x0} {x1}", .value_regex = "cost = (.*)"});
  EXPECT_THAT(evaluate({1, 0}), ElementsAre(IsNan()));
  EXPECT_THAT(read_file("state.h5.runs/0/failure.txt"), HasSubstr("matches --value-regex to"));
}

TEST_F(ProgramObjective, BadOutputAndLongLinesNeitherHangNorKillUs) {
  space = evolution::SearchSpace::around(std::vector(100'000, 0.0), 1);
  const std::vector point(100'000, 0.125);
  for (const char* command : {"true", "cat", "yes no", "cat /dev/zero", "sh -c 'exec <&- >&-; sleep 600'"}) {
    open({.command = command});
    EXPECT_THAT(evaluate(point), ElementsAre(IsNan())) << command;
  }
  open({.command = "sh -c 'head -n 1 | wc -w'"});  // it also leaves after each answer
  for (Index number = 0; number < 3; ++number) EXPECT_THAT(evaluate(point, number), ElementsAre(100'000));
}

TEST_F(ProgramObjective, ASecondLineIsNeverTakenForTheNextValue) {
  write_script("twice", R"(while read -r _; do printf '1\n2\n'; done)");
  open({.command = "./twice"});
  EXPECT_THAT(input_error([&] { evaluate({0, 0, 0, 0}); }), HasSubstr("'2' after its answer"));
}

TEST_F(ProgramObjective, FailuresMayBeRetriedOrEndTheJob) {
  write_script("flaky",
               R"sh(while read -r _; do echo >>tries; [ "$(wc -l <tries)" = 3 ] || exit 3; echo 7; done)sh");
  open({.command = "./flaky", .on_failure = evolution::OnFailure::retry});
  EXPECT_THAT(evaluate({0, 0, 0, 0}), ElementsAre(7, IsNan()));
  EXPECT_EQ(lines_in("tries"), 6);
  open({.command = "./flaky", .on_failure = evolution::OnFailure::stop});
  EXPECT_THAT([&] { evaluate({0, 0}, 5); },
              testing::ThrowsMessage<Error>(HasSubstr("evaluation 5: the program exited with status 3")));
}

TEST_F(ProgramObjective, AStopLeavesNoProcess) {
  write_script("hang", "sleep 600 & echo $$ $! >>ids; wait");
  should_stop = [] { return lines_in("ids") == 2; };
  open({.command = "./hang", .workers = 2});
  EXPECT_THAT(evaluate({0, 0, 1, 1, 2, 2}), ElementsAre());
  EXPECT_TRUE(all_end("ids"));
}

TEST_F(ProgramObjective, ProgramsEndWhenWeAreKilled) {
  write_script("hang", "sleep 600 & echo $$ $! >>ids; wait");
  should_stop = [] { return lines_in("ids") == 2 && std::raise(SIGKILL) == 0; };
  open({.command = "./hang", .workers = 2});
  EXPECT_EXIT(evaluate({0, 0, 1, 1}), testing::KilledBySignal(SIGKILL), "");
  EXPECT_TRUE(all_end("ids"));
}

TEST_F(ProgramObjective, ProgramsInheritNeitherTheLauncherNorIgnoredSignals) {
  setenv("PMIX_PLANTED", "1", 1);
  const auto before = std::signal(SIGHUP, SIG_IGN);
  output = "state.h5";
  open({.run = "sh -c 'echo ${PMIX_PLANTED:-0}; if [ {x0} = 1 ]; then kill -s HUP $$; fi' {x1}"});
  EXPECT_THAT(evaluate({0, 0, 1, 0}), ElementsAre(0, IsNan()));
  std::signal(SIGHUP, before);
  unsetenv("PMIX_PLANTED");
}

TEST_F(ProgramObjective, PathsAreThoseOfTheFolderInWhichWeStarted) {
  std::filesystem::create_directory("in");
  write_file("in/offset", "10");
  write_file("in/deck", "a={x0}; b={x1}; c=${a}; d='{other}'\n");
  write_file(
      "solver.sh",
      R"sh(. "./$1"; [ "$d" = '{other}' ] && [ "$3" = "$PWD" ] && echo $((b + c + $(cat "${2#*=}"))) >out)sh");
  output = "state.h5";
  open({.run = "sh solver.sh in/deck --offset=in/offset {folder}",
        .input_template = "in/deck",
        .value_file = "out"});
  EXPECT_THAT(evaluate({1, 2}), ElementsAre(13)) << objective->last_failure();
  objective.reset();
  EXPECT_THAT(files_here(), ElementsAre("in", "solver.sh", "state.h5.journal"));
}

TEST_F(ProgramObjective, TheLastMatchCountsInLinesOfAnyLength) {
  for (const int padding : {0, 2040, 4085, 500'000}) {
    write_file("log", "cost=1\n" + std::string(padding, 'x') + " cost=2 cost=34567 " +
                          std::string(padding, 'y') + "\nend\n");
    open({.run = "sh -c 'cat $0' log {x0} {x1}", .value_regex = R"(cost=(\d+))"});
    EXPECT_THAT(evaluate({0, 0}), ElementsAre(34567)) << padding;
  }
}

}  // namespace
}  // namespace infogeo::test
