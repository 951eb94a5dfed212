#include "engine/io/array/result_writer.hpp"
#include "kernels/core/error.hpp"
#include "tests/engine/array_files.hpp"

namespace infogeo::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Results : public InScratchFolder {
 protected:
  static void write_parts(const std::string& path) {
    const auto writer = ResultWriter::open({path}, {},
                                           {{2},
                                            {{"result", Element::float64, {2, 2}},
                                             {"base", Element::float32, {2, 2}, false},
                                             {"kind", Element::int32, {}, true, {}, {"é,\"", "=x"}},
                                             {"status", Element::int32}},
                                            "item",
                                            {"-a", "b\nc"},
                                            {{"steps", std::int64_t{0}}}});
    writer->append("status", std::vector<std::int32_t>{0, 3});
    writer->append("result", std::vector<double>{0.1, 1e300, -3});
    writer->append("kind", std::vector<std::int32_t>{1, 0});
    writer->append("base", std::vector<float>{0.1F, 2, 3, 4});
    writer->append("result", std::vector<double>{4, 5, 6, 7, 1.0 / 3});
    writer->add_attributes({{"steps", std::int64_t{7}}});
    EXPECT_FALSE(std::filesystem::exists(path));
    writer->finish();
  }
};

TEST_F(Results, EveryFormatReadsBack) {
  for (const auto& [path, kind, base] :
       std::vector<std::array<std::string, 3>>{{"o.h5", "o.h5:kind", "o.h5:base"},
                                               {"o.npy", "o.kind.npy", "o.base.npy"},
                                               {"o.csv", "o.csv:kind", "o.base.csv"},
                                               {"o.csv.gz", "o.csv.gz:kind", "o.base.csv.gz"}}) {
    write_parts(path);
    const ArrayReader reader(path, {2});
    EXPECT_EQ(reader.batch_shape(), Shape{2}) << path;
    EXPECT_EQ(reader.item_shape(), (Shape{2, 2}));
    EXPECT_THAT(values_of(reader), ElementsAre(0.1, 1e300, -3, 4, 5, 6, 7, 1.0 / 3));
    EXPECT_EQ(reader.ids(),
              (path == "o.npy" ? std::vector<std::string>{} : std::vector<std::string>{"-a", "b\nc"}));
    EXPECT_THAT(labels_of(kind, 2), ElementsAre("=x", "é,\""));
    EXPECT_THAT(values_of(base, matrices), ElementsAre(testing::DoubleNear(0.1, 1e-8), 2, 3, 4));
  }
  EXPECT_EQ(Hdf5File::open("o.h5").attribute<std::int64_t>("steps"), 7);
  EXPECT_EQ(read_file("o.base.csv"), "base_0,base_1\n0.1,2\n3,4\n");
  EXPECT_THAT(read_file("o.csv"),
              testing::StartsWith("item,id,result_0_0,result_0_1,result_1_0,result_1_1,kind,status\n"
                                  "0,\"'-a\",0.1,1e+300,-3,4,\"'=x\",0\n"));
}

TEST_F(Results, AnyShapeFillsItsChunks) {
  // Chunks of many items, of part of an item, and of part of an inner batch axis, each with a short last one.
  for (const auto& [batch, item] : std::vector<std::pair<Shape, Shape>>{
           {{50001}, {3}}, {{2}, {401, 401}}, {{2, 70001}, {2}}, {{0}, {3}}, {{3, 0}, {2}}, {{}, {}}}) {
    for (const char* path : {"o.h5", "o.npy"}) {
      Index size = 1;
      for (const Shape& shape : {batch, item}) {
        for (const Index extent : shape) size *= extent;
      }
      const std::vector<double> values = counting(size);
      const auto writer = ResultWriter::open({path, true}, {}, {batch, {{"result", Element::float64, item}}});
      for (Index first = 0; first < size; first += 99991) {
        writer->append("result", std::span(values).subspan(first, std::min<Index>(99991, size - first)));
      }
      writer->finish();
      const ArrayReader reader(path, {static_cast<int>(item.size())});
      EXPECT_EQ(reader.batch_shape(), batch.empty() ? Shape{1} : batch);
      EXPECT_TRUE(values_of(reader, 10000) == values) << path << size;
    }
  }
}

TEST_F(Results, ADamagedChunkIsNoticed) {
  write_parts("o.h5");
  std::string bytes = read_file("o.h5");
  bytes[bytes.find(bytes_of<double>({1e300}))] ^= 1;
  write_file("o.h5", bytes);
  EXPECT_THAT(refusal("o.h5"), HasSubstr("damaged"));
}

TEST_F(Results, NothingAppearsUnlessEveryPartIsWhole) {
  for (const char* path : {"o.h5", "o.npy", "o.csv"}) {
    const auto writer = ResultWriter::open({path}, {}, {{2}, {{"result"}, {"status", Element::int32}}});
    writer->append("status", std::vector<std::int32_t>{0, 0});
    EXPECT_THROW(writer->append("result", counting(3)), Error);
    EXPECT_THROW(writer->append("other", counting(1)), Error);
    EXPECT_THROW(writer->finish(), Error);
  }
  EXPECT_TRUE(files_here().empty());
}

TEST_F(Results, EveryFileIsCheckedBeforeTheWork) {
  const auto refusal_of = [](const Sink& output, Index items) {
    return input_error([&] {
      ResultWriter::open(output, {"in.status.npy"}, {{items}, {{"result"}, {"status", Element::int32}}});
    });
  };
  write_file("in.status.npy", "");
  EXPECT_THAT(refusal_of({"in.npy", true}, 1), HasSubstr("both an input and the output"));
  EXPECT_THAT(refusal_of({"o.mat"}, 1), HasSubstr("cannot write .mat files"));
  for (const char* path : {"o.h5", "o.npy", "o.csv"})
    EXPECT_THAT(refusal_of({path}, Index{1} << 55), HasSubstr("MiB free"));
  EXPECT_THAT(files_here(), ElementsAre("in.status.npy"));
}

}  // namespace
}  // namespace infogeo::test
