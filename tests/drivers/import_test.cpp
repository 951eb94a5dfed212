#include "engine/corpus/corpus_file.hpp"
#include "tests/support/program.hpp"

namespace infogeo::test {
namespace {

using reference::Bag;
using testing::ElementsAre;

class Import : public InScratchFolder {
 protected:
  static nlohmann::json import(const std::string& text, const std::string& flags = "") {
    write_file("in.dat", text);
    return succeed("infogeo corpus import in.dat -o c.h5 --overwrite " + flags);
  }
  static void expect_bad(const std::string& text, const std::vector<std::string>& phrases,
                         const std::string& flags = "") {
    write_file("in.dat", text);
    expect_refusal("infogeo corpus import in.dat -o bad.h5 " + flags, phrases);
  }
  static std::vector<std::string> vocabulary() { return CorpusFile("c.h5").vocabulary(); }
};

TEST_F(Import, CountsComeAsTheyAre) {
  const nlohmann::json result = import("3 4:1 0:2.0 4:2 \r\n0\r\n2\t1:3 2:0\r\n\r\n");
  EXPECT_THAT(read_corpus("c.h5"), ElementsAre(Bag{{0, 2}, {4, 3}}, Bag{}, Bag{{1, 3}}));
  EXPECT_THAT(vocabulary(), ElementsAre("0", "1", "2", "3", "4"));
  const nlohmann::json info = succeed("infogeo info c.h5");
  const nlohmann::json expected = {
      {"documents", 3}, {"terms", 5}, {"nonzeros", 3}, {"tokens", 8}, {"empty_documents", 1}};
  for (const auto& item : expected.items()) {
    EXPECT_EQ(result[item.key()], item.value());
    EXPECT_EQ(info[item.key()], item.value());
  }
}

TEST_F(Import, BillionsOfTokensAreCountedExactly) {
  EXPECT_EQ(import("1 0:1000000000\n1 0:1000000000\n1 0:1000000000\n")["tokens"], 3'000'000'000);
  succeed("infogeo lda train c.h5 -o m.h5 --topics 1 --kappa 0 --steps 1");
  EXPECT_FLOAT_EQ(read_matrix("m.h5", "/lambda")[0][0], 3e9F);
}

TEST_F(Import, BadCountsAreRefusedByLine) {
  write_file("v.txt", "a\nb\nc\n");
  expect_bad("1 0:1\n1 3:1\n", {"in.dat:2", "word id 3", "3 terms"}, "--vocabulary v.txt");
  expect_bad("1 0:1\n2 1:1\n", {"in.dat:2", "announces 2", "has 1"});
  expect_bad("2 0:1 1\n", {"in.dat:1", "expected id:count, found '1'"});
  expect_bad("1 0:0.5\n", {"in.dat:1", "'0:0.5'", "whole number"});
  expect_bad("1 0:-1\n", {"in.dat:1", "'0:-1'"});
  expect_bad("1 0:3000000000\n", {"in.dat:1", "2147483647"});
  expect_bad("2 0:2000000000 0:2000000000\n", {"in.dat:1", "add up"});
  expect_bad("1 22000000000:1\n", {"in.dat:1", "word id 22000000000"});
  expect_bad("1 0:1\n\n1 0:1\n", {"in.dat:2", "empty"});
  expect_bad("words\n", {"in.dat:1", "'words'"}, "--format ldac");
  expect_bad("", {"in.dat has no documents"});
  write_file("v.txt", "a\n\nc\n");
  expect_bad("1 0:1\n", {"v.txt:2", "empty"}, "--vocabulary v.txt");
  write_file("v.txt", "a\t10\n");
  expect_bad("1 0:1\n", {"v.txt:1", "one word"}, "--vocabulary v.txt");
  expect_bad("# my corpus\n2 0:2 1:1\n", {"in.dat:1", "'#'"});
}

TEST_F(Import, WordListsHaveTheEncodingGivenAndShowWhenTheyAreTooLong) {
  const std::string flags = "--encoding windows-1252 --vocabulary v.txt";
  for (const auto& [words, more] :
       {std::pair("caf\xE9\nlait\n", ""), {"café\nlait\n", " --encoding v.txt=utf-8"}}) {
    write_file("v.txt", words);
    EXPECT_EQ(import("Caf\xE9 au lait\n", flags + more)["tokens"], 2);
    EXPECT_THAT(vocabulary(), ElementsAre("café", "lait"));
  }
  expect_bad("Caf\xE9\n", {"v.txt is UTF-8", "--encoding v.txt=utf-8"}, flags);
  write_file("v.txt", "word\na\nb\n");
  expect_bad("1 1:1\n", {"one word more", "starts with 'word'"}, "--vocabulary v.txt");
  write_file("v.txt", "cat\na\nb\n");
  EXPECT_THAT(run("echo 1 1:1 | infogeo corpus import - -o n.h5 --vocabulary v.txt").err,
              testing::HasSubstr("first 2 of the 3 words of v.txt, in which id 0 is 'cat'"));
}

TEST_F(Import, OtherFormatsAreNotTakenForProse) {
  expect_bad("<?xml version='1.0'?>\n<news/>\n", {"XML", "--format lines"});
  expect_bad("1 1 4\n2 3 1\n", {"table of numbers"});
  expect_bad("PK\x03\x04", {"zip archive"});
  EXPECT_EQ(import("{\"text\": \"some cats\"}\n", "--format lines")["tokens"], 2);
  EXPECT_EQ(import("ID;\"Text\"\r\n1;some cats\r\n")["input_format"], "csv");
  EXPECT_EQ(import("3 12:30 trains were late\n")["input_format"], "lines");
}

TEST_F(Import, TextLosesStopWordsAndKeepsItsRows) {
  import("The Café and the cat.\n\nCAFÉ x café dog\nof the\n");
  EXPECT_THAT(vocabulary(), ElementsAre("café", "cat", "dog"));
  EXPECT_THAT(read_corpus("c.h5"), ElementsAre(Bag{{0, 1}, {1, 1}}, Bag{}, Bag{{0, 2}, {2, 1}}, Bag{}));
}

TEST_F(Import, PruningFollowsItsFlags) {
  const std::string text = "all two two a\nall two one the\nall three\nall three\nall three\n";
  write_file("stop.txt", "# two stays\nALL | and so does one\nThree\n");
  const auto kept = [&](const std::string& flags) {
    import(text, flags);
    return vocabulary();
  };
  EXPECT_THAT(kept("--stop-words none --min-length 1"),
              ElementsAre("all", "three", "two", "a", "one", "the"));
  EXPECT_THAT(kept("--stop-words stop.txt"), ElementsAre("two", "one", "the"));
  EXPECT_THAT(kept("--stop-words none --min-documents 2 --max-share 0.6"), ElementsAre("three", "two"));
  EXPECT_THAT(kept("--stop-words none --max-terms 1"), ElementsAre("all"));
  expect_bad(text, {"pruning leaves none", "--min-documents 1"}, "--min-documents 9");
}

TEST_F(Import, LikeTakesTheVocabularyOfACorpusOrModel) {
  import("cat cat dog\nbird\n");
  succeed("infogeo lda train c.h5 -o m.h5 --steps 1");
  for (const std::string like : {"c.h5", "m.h5"}) {
    const nlohmann::json result =
        succeed("echo 'Dog fish dog' | infogeo corpus import - -o new.h5 --overwrite --like " + like);
    EXPECT_EQ(result["dropped_tokens"], 1);
    EXPECT_THAT(CorpusFile("new.h5").vocabulary(), ElementsAre("cat", "bird", "dog"));
    EXPECT_THAT(read_corpus("new.h5"), ElementsAre(Bag{{2, 2}}));
  }
  expect_bad("cat\n", {"--like fixes the vocabulary"}, "--like c.h5 --max-terms 1");
}

TEST_F(Import, CountsLikeAPrunedCorpusKeepTheirMeaning) {
  write_file("v.txt", "a\nb\nc\n");
  write_file("new.ldac", "2 0:7 2:9\n");
  const std::string like = "infogeo corpus import new.ldac --like c.h5 --overwrite -o new.h5";
  import("2 0:1 2:1\n1 2:1\n", "--min-documents 2");
  succeed(like);
  EXPECT_THAT(read_corpus("new.h5"), ElementsAre(Bag{{0, 9}}));
  import("2 0:1 2:1\n1 2:1\n", "--min-documents 2 --vocabulary v.txt");
  expect_refusal(like, {"was pruned", "--vocabulary"});
  succeed(like + " --vocabulary v.txt");
  EXPECT_THAT(read_corpus("new.h5"), ElementsAre(Bag{{0, 9}}));
}

TEST_F(Import, ADictionaryGivesADocumentForEachEntry) {
  write_file("d.dict", "header\ncafé drink\nnaïve tea\n");
  write_file("d.index", "00-database-short\tA\tH\ncafé\tH\tM\ncoffee\tH\tM\nnaive\tT\tL\n");
  ASSERT_EQ(run("gzip -S .dz d.dict").status, 0);
  for (const std::string name : {"d.index", "d.dict.dz", "d"}) {
    succeed("infogeo corpus import -o c.h5 --overwrite " + name);
    EXPECT_THAT(CorpusFile("c.h5").notes().columns[id_note], ElementsAre("café", "naive"));
    EXPECT_THAT(vocabulary(), ElementsAre("café", "drink", "naïve", "tea"));
  }
  write_file("d.index", "one\tH\tM\ntwo\tT\tBA\n");
  expect_refusal("infogeo corpus import d.index -o bad.h5", {"d.index:2", "has 30 bytes"});
  write_file("d.index", "one\tC\tM\n");
  expect_refusal("infogeo corpus import d.index -o bad.h5", {"is not the index of d.dict.dz"});
  write_file("d.index", "one H M\n");
  expect_refusal("infogeo corpus import d.index -o bad.h5", {"d.index:1", "tabs"});
}

}  // namespace
}  // namespace infogeo::test
