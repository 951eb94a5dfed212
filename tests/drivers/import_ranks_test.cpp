// An import that several ranks share.

#include <fmt/format.h>

#include "engine/corpus/corpus_file.hpp"
#include "engine/corpus/document_notes.hpp"
#include "tests/support/program.hpp"

namespace infogeo::test {
namespace {

using testing::HasSubstr;

class SharedImport : public InScratchFolder {
 protected:
  static constexpr int pages = 3000;
  static constexpr const char* header =
      "<mediawiki>\n<namespaces><namespace key=\"14\">Kind</namespace></namespaces>\n";

  /// Each has four lines, and every tenth is a redirect. Only the header says that the link is no text.
  static std::string page(int k) {
    return fmt::format(
        "  <page>\n<id>{}</id>{}\n<revision><text>é{} b{} b{} [[Kind:x]]{}</text></revision>\n  </page>\n", k,
        k % 10 == 0 ? "<redirect/>" : "", k, k % 7, k % 7, std::string(900, ' '));
  }
  static std::string pages_between(int first, int last) {
    std::string text;
    for (int k = first; k < last; ++k) text += page(k);
    return text;
  }
  static std::string dump() { return header + pages_between(0, pages) + "</mediawiki>\n"; }
  /// A stream for each piece that `split` makes.
  static void write_streams(const std::string& name, const std::string& text, const std::string& pieces) {
    write_file("whole", text);
    ASSERT_EQ(run(fmt::format("split {} --filter 'bzip2 -1' whole >{}", pieces, name)).status, 0);
  }

  static std::string import(int ranks, const std::string& arguments) {
    return fmt::format("{}infogeo corpus import -o c.h5 --min-documents 1 {}",
                       ranks > 1 ? fmt::format("mpi {} ", ranks) : "", arguments);
  }

  /// Checks c.h5 against what `page` wrote, and removes it.
  static void expect_the_pages() {
    const CorpusFile corpus("c.h5");
    ASSERT_EQ(corpus.documents(), pages - pages / 10);
    const std::vector<std::string> words = corpus.vocabulary();
    const std::vector<std::string> ids = corpus.notes().columns[id_note];
    for_each_document(corpus, [&](Index row, const Document& document) {
      const Index k = row + row / 9 + 1;
      std::string found = ids[row];
      for (Index entry = 0; entry < document.size(); ++entry)
        found += fmt::format(" {}:{}", words[document.words[entry]], document.counts[entry]);
      ASSERT_EQ(found, fmt::format("{0} b{1}:2 é{0}:1", k, k % 7));
    });
    std::filesystem::remove("c.h5");
  }
};

TEST_F(SharedImport, ADumpIsCutWhereverItCanBe) {
  write_file("plain.xml", dump());
  write_streams("streams.bz2", dump(), "-b 100001");  // they start anywhere in a page
  write_streams("pages.bz2", pages_between(0, pages) + "</mediawiki>\n", "-l 400");
  write_file("header", header);
  write_file("a.xml", header + pages_between(0, 1300) + "</mediawiki>\n");
  write_file("b.xml", header + pages_between(1300, pages) + "</mediawiki>\n");
  ASSERT_EQ(run("bzip2 -c header | cat - pages.bz2 >multistream.bz2 && gzip -k plain.xml").status, 0);
  for (const auto& [inputs, readers] : {std::pair{"plain.xml", 3},
                                        {"streams.bz2 --threads 2", 3},
                                        {"multistream.bz2", 3},
                                        {"a.xml b.xml", 3},
                                        {"plain.xml.gz", 1}}) {
    const nlohmann::json report = succeed(import(3, inputs));
    EXPECT_EQ(report["reading_ranks"], readers) << inputs;
    EXPECT_EQ(report["skipped_pages"], pages / 10) << inputs;
    expect_the_pages();
  }
}

TEST_F(SharedImport, ManyFilesGiveTheBitsOfOneRank) {
  std::filesystem::create_directory("in");
  for (int file = 0; file < 7; ++file) {
    std::string text;
    for (int k = 0; k < 40 * file; ++k)
      text += fmt::format("{{\"id\":{},\"text\":\"New York is w{} running w{}\"}}\n", k, k % 50, file);
    write_file(fmt::format("in/{}.jsonl", file), text);
  }
  const std::string arguments = "in --phrases --stem english --max-share 1 --overwrite";
  succeed(import(1, arguments));
  std::filesystem::rename("c.h5", "one.h5");
  EXPECT_EQ(succeed(import(3, arguments))["reading_ranks"], 3);
  EXPECT_THAT(CorpusFile("c.h5").vocabulary(), testing::Contains("new_york"));
  EXPECT_EQ(CorpusFile("c.h5").vocabulary(), CorpusFile("one.h5").vocabulary());
  EXPECT_EQ(CorpusFile("c.h5").notes().columns, CorpusFile("one.h5").notes().columns);
  EXPECT_EQ(read_corpus("c.h5"), read_corpus("one.h5"));
}

TEST_F(SharedImport, TheFirstErrorIsPrintedOnceWithItsLine) {
  for (const int bad : {100, 2500}) {
    std::string text = dump();
    for (const int k : {bad, 2900}) text.replace(text.find(fmt::format("<id>{}<", k)), 4, "<di>");
    write_streams("bad.bz2", text, "-b 100001");
    expect_refusal(import(3, "bad.bz2"), {fmt::format("bad.bz2:{}: the XML", 3 + 4 * bad)});
  }
  write_file("a.ldac", "1 0:1\n");
  write_file("b.jsonl", "{}   \n");
  expect_refusal(import(2, "a.ldac b.jsonl"), {"b.jsonl looks like jsonl"});
}

TEST_F(SharedImport, AStoppedImportResumesOnOtherRanks) {
  write_streams("in.bz2", dump(), "-b 100001");
  for (const auto& [before, after] : {std::pair{2, 1}, {1, 3}}) {
    const Outcome stopped = run(import(before, "in.bz2 --threads 1 --time-limit 0.01s"));
    ASSERT_EQ(stopped.status, 75) << stopped.err;
    EXPECT_EQ(succeed(import(after, "in.bz2 --resume"))["reading_ranks"], after);
    expect_the_pages();
  }
}

TEST_F(SharedImport, TheRootReadsForARankThatHasAnotherFile) {
  std::filesystem::create_directory("node");
  write_file("in.xml", dump());
  write_file("node/in.xml", header + pages_between(0, pages - 1) + "</mediawiki>\n");
  const Outcome outcome = run(fmt::format(
      "mpi 2 sh -c '[ ${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}} = 0 ] || cd node; exec {}'", import(1, "in.xml")));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("rank 0 read the rest alone: it finds another file at in.xml"));
  expect_the_pages();
}

}  // namespace
}  // namespace infogeo::test
