#include <hdf5.h>

#include <cmath>
#include <numeric>
#include <random>

#include "engine/corpus/corpus_file.hpp"
#include "engine/io/byte_sink.hpp"
#include "engine/io/output_file.hpp"
#include "engine/topics/detail/model_state.hpp"
#include "kernels/core/error.hpp"
#include "kernels/cpu_device.hpp"
#include "tests/support/scratch.hpp"

namespace infogeo::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr FileFormat test_format{"infogeo-test", 2, "a test file"};

class FilesTest : public InScratchFolder {
 protected:
  template <class Count = std::int32_t>
  static void write_corpus(const std::vector<Index>& indptr, const std::vector<Index>& indices,
                           const std::vector<Count>& data) {
    Hdf5File file = Hdf5File::create("c.h5", "c.h5", corpus_format);
    file.write("/counts/indptr", indptr);
    file.write("/counts/indices", indices);
    file.write("/counts/data", data);
    file.set_array_attribute("/counts", "shape", {std::ssize(indptr) - 1, 3});
    file.write_strings("/vocabulary", std::vector<std::string>{"a", "b", "c"});
    file.close();
  }
  static std::string corpus_error() {
    return input_error([] { CorpusFile("c.h5").measure(); });
  }
};

TEST_F(FilesTest, Hdf5KeepsValuesAndTypes) {
  const Attributes attributes = {{"flag", true}, {"big", INT64_MAX}, {"real", 0.1}, {"text", "naïve"}};
  const std::vector<std::string> words = {"", "日本語", std::string(300, 'x')};
  Hdf5File written = Hdf5File::create("f.h5", "f.h5", test_format);
  written.set_attributes(attributes, "/group");
  written.write("/group/matrix", std::vector<float>{1, 2, 3, 4, 5, 6}, {2, 3});
  written.write("/nothing", std::vector<double>{});
  written.write_strings("/words", words);
  written.close();

  const Hdf5File file = Hdf5File::open("f.h5", test_format);
  EXPECT_EQ(file.attributes("/group"), attributes);
  EXPECT_EQ(file.dataset("/words").read_strings(), words);
  EXPECT_THAT(file.dataset_names(), ElementsAre("/group/matrix", "/nothing", "/words"));
  std::vector<double> column(2);
  file.dataset("/group/matrix").read({0, 1}, {2, 1}, column.data());
  EXPECT_THAT(column, ElementsAre(2, 5));
  EXPECT_THAT(input_error([] { Hdf5File::open("f.h5", {"infogeo-test", 1, ""}); }),
              HasSubstr("format version 2"));
  EXPECT_THAT(input_error([] { Hdf5File::open("f.h5", corpus_format); }), HasSubstr("f.h5 is not a corpus"));
}

TEST_F(FilesTest, Hdf5NoticesAFlippedBitAndAnEmptyClaim) {
  Hdf5File written = Hdf5File::create("f.h5", "f.h5", test_format);
  written.write("/values", std::vector<std::int32_t>(50000, 0x01020304));
  written.create_dataset("/claim", Element::float64, {22'000'000'000});
  written.close();
  std::string bytes = read_file("f.h5");
  bytes[bytes.find("\4\3\2\1\4\3\2\1") + 1000] ^= 1;
  write_file("f.h5", bytes);

  const Hdf5File file = Hdf5File::open("f.h5");
  EXPECT_THAT(input_error([&] { file.dataset("/values").read_all<std::int32_t>(); }),
              HasSubstr("cannot read f.h5:/values"));
  EXPECT_THAT(input_error([&] { file.dataset("/claim"); }), HasSubstr("(22000000000) but only 0 bytes"));
}

TEST_F(FilesTest, EntriesBeyond32BitsAreAddressed) {
  constexpr Index far = (Index{1} << 32) - 1;  // what lies before it is a hole in the file
  Hdf5File file = Hdf5File::create("c.h5", "c.h5", corpus_format);
  file.write("/counts/indptr", std::vector<Index>{0, far, far + 2, far + 3});
  for (const auto& [path, values] :
       {std::pair{"/counts/indices", std::vector{0, 2, 1}}, {"/counts/data", {7, 8, 9}}}) {
    const hsize_t extent = far + 3;
    const Hdf5Id space(H5Screate_simple(1, &extent, nullptr));
    Hdf5Id contiguous(
        H5Dcreate2(file.id(), path, H5T_NATIVE_INT32, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    Dataset(std::move(contiguous), {path, true}).write({far}, {3}, values.data());
  }
  file.set_array_attribute("/counts", "shape", {3, 3});
  file.write_strings("/vocabulary", std::vector<std::string>{"a", "b", "c"});
  file.close();

  const CorpusFile corpus("c.h5");
  EXPECT_EQ(corpus.entries_in(0, 3), far + 3);
  const DocumentSet last = corpus.read(1, 3);
  EXPECT_THAT(last.offsets, ElementsAre(0, 2, 3));
  EXPECT_THAT(last.words, ElementsAre(0, 2, 1));
  EXPECT_THAT(last.counts, ElementsAre(7, 8, 9));
}

TEST_F(FilesTest, ACorpusFromElsewhereIsCheckedEntryByEntry) {
  write_corpus<double>({0, 2, 3}, {0, 2, 1}, {1, 2, 3});
  EXPECT_EQ(CorpusFile("c.h5").measure().tokens, 6);
  write_corpus({0, 2, 3}, {0, 3, 1}, {1, 1, 1});
  EXPECT_THAT(corpus_error(),
              HasSubstr("c.h5:/counts/indices[1] is word id 3, but the vocabulary has 3 terms"));
  write_corpus({0, 2, 3}, {0, 2, 1}, {1, 1, -1});
  EXPECT_THAT(corpus_error(), HasSubstr("c.h5:/counts/data[2] is -1"));
  write_corpus({0, 2, 1, 3}, {0, 2, 1}, {1, 1, 1});
  EXPECT_THAT(corpus_error(), HasSubstr("c.h5:/counts/indptr[2] is 1"));
  write_corpus({0, 2}, {0, 2, 1}, {1, 1, 1});
  EXPECT_THAT(corpus_error(), HasSubstr("must run from 0 to 3"));
  write_corpus<double>({0, 1}, {0}, {0.5});
  EXPECT_THAT(corpus_error(), HasSubstr("c.h5:/counts/data"));
  write_corpus<Index>({0, 1}, {0}, {Index{1} << 40});
  EXPECT_THAT(corpus_error(), HasSubstr("c.h5:/counts/data"));
}

TEST_F(FilesTest, AnOutputAppearsWholeOrNotAtAll) {
  write_file("out", "old");
  {
    const OutputFile abandoned({"out", true}, {});
    write_file(abandoned.draft(), "half");
  }
  EXPECT_EQ(read_file("out"), "old");
  std::filesystem::create_symlink("out", "link");
  std::filesystem::create_symlink("later", "dangling");
  EXPECT_THAT(OutputFile({"dangling", false}, {}).draft().filename(), testing::StartsWith(".later."));
  {
    const OutputFile output({"link", true}, {});
    write_file(output.draft(), "new");
    EXPECT_EQ(read_file("out"), "old");
    output.publish();
  }
  EXPECT_EQ(read_file("out"), "new");
  EXPECT_THAT(files_here(), ElementsAre("dangling", "link", "out"));
}

TEST_F(FilesTest, AnOutputIsRefusedBeforeAnyWork) {
  write_file("out", "old");
  const auto refusal = [](const Sink& settings, const std::string& input = "") {
    return input_error([&] { OutputFile(settings, {input}).require_space(INT64_MAX); });
  };
  EXPECT_THAT(refusal({"out", false}), HasSubstr("--overwrite"));
  EXPECT_THAT(refusal({"out", true}, "./out"), HasSubstr("both an input and the output"));
  EXPECT_THAT(refusal({"missing/out", true}), HasSubstr("folder does not exist"));
  EXPECT_THAT(refusal({".", true}), HasSubstr("not a file"));
  EXPECT_THAT(refusal({"out", true}), HasSubstr("MiB free"));
  const OutputFile first({"out", true}, {});
  EXPECT_THAT(refusal({"out", true}), HasSubstr("another job is writing out"));
}

TEST_F(FilesTest, Hdf5AcceptsOurChecksumOfAWholeChunk) {
  std::mt19937 random(1);
  for (const Index size : {1, 7, 8, 9, 2047, 2048, 2049, 70001}) {
    // Sums of zeros, sums that are multiples of the modulus, and any others.
    for (const std::uint32_t mask : {0U, 1U, ~0U}) {
      std::vector<std::int32_t> values(size);
      for (std::int32_t& value : values) value = mask == 1 ? -1 : static_cast<std::int32_t>(random() & mask);
      Hdf5File written = Hdf5File::create("f.h5", "f.h5", test_format);
      written.create_dataset("/x", Element::int32, {size}, {size}).write_chunk({0}, values);
      written.close();
      EXPECT_EQ(Hdf5File::open("f.h5").dataset("/x").read_all<std::int32_t>(), values);
    }
  }
}

TEST_F(FilesTest, ALongReadSeesEveryValueAndAnyFlippedBit) {
  std::vector<std::int32_t> values(30000);
  std::iota(values.begin(), values.end(), 0x41000000);
  Hdf5File written = Hdf5File::create("f.h5", "f.h5", test_format);
  written.create_growing("/x", Element::int32, 8192).append(values);
  written.close();
  const auto read = [](Index first, Index count) {
    std::vector<std::int32_t> found(count);
    Hdf5File::open("f.h5").dataset("/x").read({first}, {count}, found.data());
    return found;
  };
  for (const auto& [first, count] : {std::pair(0, 30000), {1, 8192}, {8192, 8192}, {8191, 21809}})
    EXPECT_TRUE(std::ranges::equal(read(first, count), std::span(values).subspan(first, count))) << first;
  EXPECT_THROW(read(22000, 8192), Error);  // past the end, but within the last chunk

  std::string bytes = read_file("f.h5");
  bytes.at(bytes.find(std::string_view(reinterpret_cast<const char*>(&values[20000]), 8))) ^= 1;
  write_file("f.h5", bytes);
  EXPECT_EQ(read(0, 16384).back(), values[16383]);
  EXPECT_THAT([&] { read(0, 16385); }, testing::ThrowsMessage<Error>(HasSubstr("damaged")));
}

TEST_F(FilesTest, TopicsThatAreNotFiniteAreNeverSaved) {
  const std::unique_ptr<Device> device = cpu::open_device(1);
  topics::TopicTable table(*device, {3}, 2, 0.01);
  table.load([](Range /*words*/, std::vector<float>& rows) { rows = {1, 2, 3, NAN, 5, 6}; });
  Hdf5File file = Hdf5File::create("m.h5", "m.h5", test_format);
  std::vector<float> memory;
  EXPECT_THAT([&] { topics::write_topics(table.snapshot(memory), file); },
              testing::ThrowsMessage<Error>(HasSubstr("no longer finite")));
}

TEST(CsvField, StaysTextInASpreadsheet) {
  EXPECT_EQ(csv_field("a,\"b\""), R"("a,""b""")");
  EXPECT_EQ(csv_field("=1+1"), "\"'=1+1\"");
  EXPECT_EQ(csv_field("@sum"), "\"'@sum\"");
}

}  // namespace
}  // namespace infogeo::test
