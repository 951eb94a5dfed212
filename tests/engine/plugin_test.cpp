#include "engine/evolution/objectives/journal_file.hpp"
#include "kernels/core/buffer.hpp"
#include "tests/engine/objective_fixture.hpp"

namespace infogeo::test {
namespace {

class Plugin : public OwnObjective {
 protected:
  static void compile(const std::string& source, const std::string& library) {
    const std::string line = INFOGEO_C_COMPILER
                             " -std=c99 -Wall -Wextra -Werror -shared -fPIC -I '" INFOGEO_TOP_FOLDER
                             "/engine/evolution/objectives' '" +
                             source + "' -o " + library;
    ASSERT_EQ(std::system(line.c_str()), 0);
  }

  std::string refusal_of(const std::string& name, const std::string& members) {
    write_file("bad.c",
               "#include \"infogeo_plugin.h\"\nconst infogeo_plugin* infogeo_get_plugin(void) {"
               "static const infogeo_plugin plugin = {" +
                   members + "}; return &plugin; }\n");
    compile("bad.c", name);
    return input_error([&] { open({.plugin = name}); });
  }

  void expect_valley_on_gpu(const std::string& library, Runtime& on_gpu) {
    const auto opened = evolution::open_user_objective({.plugin = library}, {space, 8, "", false, on_gpu});
    ASSERT_TRUE(opened.objective->on_device());
    std::vector<double> host(2 * 130, 1);  // more than a block
    host[2 * 129] = 2;
    const Buffer<double> points(on_gpu.device(), host);
    const Buffer<double> values(on_gpu.device(), 130);
    EXPECT_TRUE(opened.objective->evaluate({points.matrix(2)}, values.view().data));
    std::vector<double> expected(130);
    expected[129] = 901;
    EXPECT_EQ(values.to_host(), expected);
  }
};

TEST_F(Plugin, TheHostExampleTakesItsArgumentAndStops) {
  compile(example("host_plugin.c"), "valley.so");
  open({.plugin = "valley.so", .plugin_argument = "10"});
  EXPECT_FALSE(objective->on_device());
  EXPECT_THAT(evaluate({1, 1, 2, 1}), ElementsAre(0, 91));
  should_stop = [] { return true; };
  EXPECT_THAT(evaluate({1, 1}), ElementsAre());
  EXPECT_THAT(input_error([&] { open({.plugin = "valley.so", .plugin_argument = "steep"}); }),
              HasSubstr("must be a number"));
}

TEST_F(Plugin, AHostPluginIsJournalledOnRequest) {
  compile(example("host_plugin.c"), "valley.so");
  output = "state.h5";
  resumes = true;
  for (int time = 0; time < 2; ++time) {
    open({.plugin = "valley.so", .journal = true});
    EXPECT_THAT(evaluate({1, 1, 2, 1}), ElementsAre(0, 901));
    EXPECT_EQ(evolution::JournalReader(evolution::journal_file(output, 0)).records(), 2);
  }
}

TEST_F(Plugin, OtherFilesAndVersionsAreRefused) {
  write_file("text.so", "no library");
  EXPECT_THAT(input_error([&] { open({.plugin = "text.so"}); }), HasSubstr("cannot load"));
  EXPECT_THAT(refusal_of("later.so", ".version = 99"), HasSubstr("version 99"));
  EXPECT_THAT(refusal_of("idle.so", ".version = INFOGEO_PLUGIN_VERSION"), HasSubstr("evaluates nothing"));
}

TEST_F(Plugin, TheDeviceExampleRunsInTheEmulatorButNotOnACpu) {
  const std::string library = INFOGEO_TEST_MODULES "/libdevice_plugin_emulated.so";
  if (!std::filesystem::exists(library)) GTEST_SKIP() << "built without CUDA";
  EXPECT_THAT(input_error([&] { open({.plugin = library}); }), HasSubstr("on a GPU alone"));
  setenv("INFOGEO_CUDA_MODULE", INFOGEO_TEST_MODULES "/libinfogeo_cuda_emulated.so", 1);
  Runtime emulated(ranks, {DeviceChoice::cuda, 1, 0, true});
  expect_valley_on_gpu(library, emulated);
  unsetenv("INFOGEO_CUDA_MODULE");
}

TEST_F(Plugin, TheDeviceExampleRunsOnARealGpu) {
  Runtime real(ranks, {DeviceChoice::automatic, 1, 0, true});
  if (real.gpu() == nullptr) GTEST_SKIP() << real.why_no_gpu();
  expect_valley_on_gpu(INFOGEO_TEST_MODULES "/libdevice_plugin.so", real);
}

}  // namespace
}  // namespace infogeo::test
