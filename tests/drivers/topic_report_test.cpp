// The figures that a report embeds. tests/browser checks what the page makes of them.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "tests/support/made_models.hpp"
#include "tests/support/training.hpp"

namespace infogeo::test {
namespace {

using nlohmann::json;
using reference::Matrix;
using reference::Vector;

class TopicReport : public InScratchFolder {
 protected:
  static json page_data(const std::string& arguments, const std::string& launcher = "") {
    succeed(launcher + " infogeo topics report -o r.html --overwrite " + arguments);
    const std::string page = read_file("r.html");
    const std::string opening = "type=\"application/json\">";
    const std::size_t first = page.find(opening) + opening.size();
    return json::parse(page.substr(first, page.find('<', first) - first));
  }

  static double apart(const json& a, const json& b) {
    return std::hypot(a["x"].get<double>() - b["x"].get<double>(),
                      a["y"].get<double>() - b["y"].get<double>());
  }
};

TEST_F(TopicReport, ThreeTopicsLieAtTheirFisherRaoDistances) {
  MadeModel model({{0, 1, 0}, {5, 5, 5}, {4, 0, 0}, {1, 0.5, 0.5}});
  model.in_use = {1, 0, 1, 1};
  model.save("m.h5");
  const json data = page_data("m.h5 --device cpu");
  const json& topics = data["topics"];
  ASSERT_EQ(topics.size(), 3U);
  EXPECT_EQ(topics[0]["id"], 2);
  EXPECT_NEAR(topics[0]["share"], 4.0 / 22, 1e-6);
  EXPECT_NEAR(apart(topics[0], topics[1]), M_PI / 2, 1e-5);
  EXPECT_NEAR(apart(topics[0], topics[2]), M_PI, 1e-5);
  EXPECT_NEAR(apart(topics[1], topics[2]), 2 * M_PI / 3, 1e-5);
  EXPECT_EQ(data["mapShare"], 1);
  EXPECT_EQ(data["words"]["topics"][0], json({0, 800, 1, 200}));

  if (!std::filesystem::exists(INFOGEO_TEST_MODULES "/libinfogeo_cuda_emulated.so")) return;
  const json on_gpu =
      page_data("m.h5 --device cuda", with_gpus(1) + "INFOGEO_CUDA_LIBRARIES=/nowhere")["topics"];
  EXPECT_NEAR(apart(on_gpu[1], on_gpu[2]), 2 * M_PI / 3, 1e-5);
}

TEST_F(TopicReport, NearestTopicsGoByTheAngleAtTheBackground) {
  // The background is uniform, and the roots of these leave it along (3, -1, -1, -1), (1, 1, -1, -1) and so
  // on.
  MadeModel({{5, 0, 0, 0}, {0, 5, 0, 0}, {1, 1, 0, 0}, {0, 0, 6, 6}}).save("m.h5");
  const json topics = page_data("m.h5 --device cpu")["topics"];
  const json& nearest = topics[1]["neighbours"];
  EXPECT_EQ(topics[nearest[0]["topic"].get<int>()]["id"], 2);
  EXPECT_NEAR(nearest[0]["similarity"], 1 / std::sqrt(3), 1e-5);
  EXPECT_NEAR(nearest[1]["similarity"], -1.0 / 3, 1e-5);
  EXPECT_NEAR(nearest[2]["similarity"], -1 / std::sqrt(3), 1e-5);
}

TEST_F(TopicReport, ManyTopicsArePlacedByLandmarksAndFindTheirNeighbours) {
  // On a curve whose topics each have two words of the 41, distances add up.
  constexpr int count = 1500;
  const auto along = [](int topic) { return 40 * (topic + 0.5) / count; };
  const auto model_on = [&](const std::function<void(Vector&, double)>& fill) {
    Matrix lambda(count, Vector(41));
    for (int t = 0; t < count; ++t) {
      fill(lambda[t], along(t));
      for (double& value : lambda[t]) value *= 1 + t * 37 % 101;  // so that their order is not the curve's
    }
    MadeModel(lambda).save("m.h5");
    return page_data("m.h5 --device cpu");
  };
  const auto share_out = [](Vector& topic, int word, double angle) {
    topic[word] = std::pow(std::cos(angle), 2);
    topic[word + 1] = std::pow(std::sin(angle), 2);
  };

  const json chain = model_on([&](Vector& topic, double x) {
    share_out(topic, static_cast<int>(x), M_PI / 2 * (x - std::floor(x)));
  });
  EXPECT_EQ(chain["landmarks"], 1024);
  for (const json& topic : chain["topics"]) {
    const int id = topic["id"];
    if (const double part = along(id) - std::floor(along(id)); part < 0.1 || part > 0.9) continue;
    std::set<int> found;
    for (const json& other : topic["neighbours"])
      found.insert(chain["topics"][other["topic"].get<int>()]["id"].get<int>());
    ASSERT_EQ(found, std::set({id - 2, id - 1, id + 1, id + 2}));
    // Away from the ends the background is nearly uniform, and holds a twentieth of each topic or less.
    if (along(id) < 2 || along(id) > 38) continue;
    ASSERT_NEAR(topic["neighbours"][0]["similarity"], std::cos(M_PI * 20 / count), 1e-4);
  }

  // One great circle is a straight line, which the map must give exactly.
  const json line = model_on([&](Vector& topic, double x) { share_out(topic, 0, x / 40); })["topics"];
  for (const json& topic : line) {
    ASSERT_NEAR(apart(topic, line[0]), std::abs(along(topic["id"]) - along(line[0]["id"])) / 20, 1e-4);
  }
}

TEST_F(TopicReport, TheWordsServeEveryPositionOfTheSlider) {
  constexpr int terms = 5000;
  std::mt19937 random(2);
  std::lognormal_distribution<float> spread(0, 1);
  Matrix lambda(4, Vector(terms));
  Vector overall(terms);
  for (Vector& topic : lambda) {
    for (int v = 0; v < terms; ++v) overall[v] += topic[v] = spread(random) / static_cast<float>(terms - v);
  }
  MadeModel(lambda).save("m.h5");
  const json data = page_data("m.h5");
  ASSERT_EQ(data["topics"].size(), 4U);
  for (const json& topic : data["topics"]) {
    const Vector& own = lambda[topic["id"]];
    std::set<int> needed;
    for (int step = 0; step <= 20; ++step) {
      std::vector<std::pair<double, int>> order;
      for (int v = 0; v < terms; ++v)
        order.emplace_back(std::pow(own[v], step / 20.0) * std::pow(own[v] / overall[v], 1 - step / 20.0), v);
      std::ranges::partial_sort(order, order.begin() + 20, std::greater());
      for (int i = 0; i < 20; ++i) needed.insert(order[i].second);
    }
    std::set<int> embedded;
    for (const json& word : topic["words"]) embedded.insert(word[0].get<int>());
    EXPECT_EQ(embedded, needed);
  }
}

TEST_F(TopicReport, AHugeVocabularyKeepsItsFrequentWordsAndThoseShown) {
  Matrix lambda(2, Vector(110000));
  for (Vector& topic : lambda) std::iota(topic.begin(), topic.end(), 1000);
  lambda[0][5] = 0;  // the rarest word, and the most distinctive of the other topic
  MadeModel(lambda).save("m.h5");
  const std::set<std::string> words = page_data("m.h5")["words"]["text"];
  EXPECT_THAT(words.size(), testing::AllOf(testing::Gt(100000U), testing::Lt(100100U)));
  for (const char* word : {"w5", "w10000", "w109999"}) EXPECT_TRUE(words.contains(word)) << word;
}

TEST_F(TopicReport, TopDocumentsAreInfersOnAnyNumberOfRanks) {
  succeed("infogeo corpus generate -o c.h5 --documents 300 --terms 200 --topics 5");
  succeed("infogeo lda train c.h5 -o m.h5 --topics 5");
  const std::string inputs = "m.h5 c.h5 --device cpu --doc-tolerance 1e-5 --doc-iterations 200";
  succeed("infogeo topics infer -o theta.h5 " + inputs);
  const Matrix theta = read_matrix("theta.h5", "/result");
  const json data = page_data(inputs);
  double coherence = 0;
  for (const json& topic : data["topics"]) {
    std::vector<int> rows(theta.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::sort(rows, {}, [&](int row) { return std::pair(-theta[row][topic["id"]], row); });
    ASSERT_EQ(topic["documents"].size(), 10U);
    for (int i = 0; i < 10; ++i) EXPECT_EQ(topic["documents"][i]["row"], rows[i]);
    coherence += topic["coherence"].get<double>() / 5;
  }
  EXPECT_NEAR(succeed("infogeo topics compare m.h5 --test c.h5 --allow-seen")["models"][0]["coherence"],
              coherence, 1e-5);
  EXPECT_EQ(page_data(inputs, "mpi 3"), data);
}

TEST_F(TopicReport, DocumentsGoByTitleThenIdAndEmptyOnesAreLeftOut) {
  write_file("in.csv", "id,title,text\na,First,w0 w0 w0\nb,,w0 w0\nc,Empty,other\nd,Twin,w0 w0\n");
  write_file("v.txt", "w0\nw1\n");
  succeed("infogeo corpus import in.csv --vocabulary v.txt --tokens spaces -o c.h5");
  MadeModel({{9, 0}, {0, 1}}).save("m.h5");
  const json topics = page_data("m.h5 c.h5", "mpi 5")["topics"];
  std::vector<std::string> names;
  for (const json& document : topics[0]["documents"]) names.push_back(document["name"]);
  EXPECT_THAT(names, testing::ElementsAre("First", "b", "Twin"));
  EXPECT_EQ(topics[1]["documents"], json::array());
}

TEST_F(TopicReport, LongCurvesAreThinnedToMeans) {
  MadeModel model({{1, 2}});
  for (int step = 1; step <= 1001; ++step)
    model.trace.insert(model.trace.end(), {1.0 * step, 0, 0, -1.0 * step});
  model.trace[3] = NAN;
  model.validation = {500, 5000, -8, 1000, 10000, -7.5};
  model.save("m.h5");
  const json data = page_data("m.h5");
  const json& points = data["training"]["points"];
  ASSERT_EQ(points.size(), 334U);
  EXPECT_EQ(points[0], json({2.5, -2.5}));
  EXPECT_EQ(points[1], json({5, -5}));
  EXPECT_EQ(points[333], json({1000.5, -1000.5}));
  EXPECT_EQ(data["validation"]["points"], json({{500, -8}, {1000, -7.5}}));
}

TEST_F(TopicReport, AnyBytesMayBeAWord) {
  MadeModel model({{1, 2, 3}});
  model.vocabulary = {"</script><!--", "a\u2028b", "bad\xFF"};
  model.save("m.h5");
  EXPECT_EQ(page_data("m.h5")["words"]["text"], json({"</script><!--", "a\u2028b", "bad\uFFFD"}));
}

TEST_F(TopicReport, AModelMayUseNoTopic) {
  MadeModel model({{1, 2}, {2, 1}});
  model.in_use = {0, 0};
  model.save("m.h5");
  make_corpus("c.h5", "2 0:1 1:1\n", 2);
  EXPECT_EQ(page_data("m.h5 c.h5")["topics"], json::array());
  const json result = succeed("infogeo topics compare m.h5 m.h5 --test c.h5");
  EXPECT_TRUE(result["models"][0]["coherence"].is_null());
  EXPECT_TRUE(result["stability"][0]["mean_similarity"].is_null());
}

TEST_F(TopicReport, BadInputLeavesNoPage) {
  MadeModel({{1, 2}}).save("m.h5");
  MadeModel({{1, NAN}}).save("damaged.h5");
  make_corpus("c.h5", "1 0:1\n", 3);
  expect_refusal("infogeo topics report m.h5 c.h5 -o r.html", {"c.h5 does not have the vocabulary"});
  expect_refusal("infogeo topics report c.h5 m.h5 -o r.html", {"c.h5 is not a topic model"});
  expect_refusal("infogeo topics report m.h5 -o r.pdf", {"must end in .html"});
  expect_refusal("infogeo topics report damaged.h5 -o r.html", {"damaged.h5:/lambda[0, 1]"});
}

}  // namespace
}  // namespace infogeo::test
