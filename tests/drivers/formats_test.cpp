// Each format, the words of text, checkpoints, and new corpora from old ones.

#include <fmt/format.h>

#include <set>

#include "engine/corpus/corpus_file.hpp"
#include "engine/corpus/document_notes.hpp"
#include "tests/support/program.hpp"

namespace infogeo::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Formats : public InScratchFolder {
 protected:
  static std::string import(const std::string& arguments) {
    return "infogeo corpus import -o c.h5 --overwrite " + arguments;
  }

  /// A line a document: its notes, and its words in the alphabet's order.
  static std::string shown(const std::string& path = "c.h5") {
    const CorpusFile corpus(path);
    const std::vector<std::string> words = corpus.vocabulary();
    const DocumentNotes notes = DocumentNotes::read(Hdf5File::open(path), corpus.documents());
    std::string text;
    for_each_document(corpus, [&](Index row, const Document& document) {
      for (const auto& column : notes.columns) text += column.empty() ? "" : column[row] + "|";
      std::map<std::string, int> bag;
      for (Index k = 0; k < document.size(); ++k) bag[words[document.words[k]]] = document.counts[k];
      for (const auto& [word, count] : bag) text += fmt::format("{}:{} ", word, count);
      text += '\n';
    });
    return text;
  }
  static std::string read(const std::string& name, const std::string& content,
                          const std::string& flags = "") {
    write_file(name, content);
    const Outcome outcome = run(import(name + " " + flags));
    return outcome.status == 0 ? shown() : outcome.err;
  }
  static void expect_bad(const std::string& name, const std::string& content,
                         const std::vector<std::string>& phrases, const std::string& flags = "") {
    write_file(name, content);
    expect_refusal(import(name + " " + flags), phrases);
  }
};

TEST_F(Formats, CountsAreTheSameInEachAndAreGuessedFromContent) {
  write_file("v", "a\nb\nc\n");
  for (const char* content :
       {"2 0:2 2:1\n0\n1 1:3\n", "3\n3\n3\n1 1 2\n1 3 1\n3 2 3\n", "| 2 0:2\n|\n| 1:3.0\n",
        "%%matrixmarket matrix coordinate real general\n%\n3 3 4  \n1 1 1.0\n1 1 1\n3 2 3e0\n1 3 1\n\n",
        "|x c a:2\n|\n| b:3\n"})
    EXPECT_EQ(read("in", content, "--vocabulary v"), "a:2 c:1 \n\nb:3 \n") << content;
  for (const char* content :
       {"+1 1:2 3:1\n-1\n7 qid:2 2:3\n", "# dump_svmlight_file\n+1 0:2 2:1\n-1\n7 1:3\n"})
    EXPECT_EQ(read("in", content, "--vocabulary v"), "+1|a:2 c:1 \n-1|\n7|b:3 \n") << content;
  EXPECT_EQ(read("in.low", "3\na The a\n\nb\n"), "The:1 a:2 \n\nb:1 \n");
  EXPECT_EQ(read("in.vw", "1 2.0 'first| a\n0 second|ns b\n"), "first|1|a:1 \nsecond|0|b:1 \n");
  EXPECT_EQ(read("in.mallet", "one en Some cats\nthe second\tde\tKatzen\n"),
            "one|en|cats:1 \nthe second|de|katzen:1 \n");
  const std::string by_words = "%%MatrixMarket matrix coordinate pattern general\n3 2 2\n3 1\n1 2\n";
  expect_bad("in", by_words, {"--transpose"}, "--vocabulary v");
  EXPECT_EQ(read("in", by_words, "--vocabulary v --transpose"), "c:1 \na:1 \n");
}

TEST_F(Formats, BadCountsAndBombsAreNamed) {
  const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
  expect_bad("in", banner + "2 2 22000000000\n1 1 1\n", {"in:2", "22000000000 entries", "there are 1"});
  expect_bad("in", banner + "22000000000 2 1\n1 1 1\n", {"header is damaged"});
  expect_bad("in", banner + "1 1 1\n1 2 1\n", {"in:3", "outside", "size"});
  expect_bad("in", banner + "2 2 1\n2 1\n", {"in:3", "'document word count'"});
  expect_bad("in", banner + "2 2 1\n2 1 0.5\n", {"in:3", "tf-idf"});
  expect_bad("in.low", "3\na\n", {"announces 3"});
  expect_bad("in", "2\nsome words\nmore words\n", {"--format low"});
  expect_bad("in.vw", "|cat:2 dog\n", {"in.vw:1", "space after the bar"});
  write_file("v", "a\nb\n");
  expect_bad("in.svm", "0 0:1 2:1\n", {"from 0 to 2", "2 terms"}, "--vocabulary v");
  expect_bad("in.ldac", "1 0:1\n", {"--text-column does not go with the format ldac"}, "--text-column x");
  ASSERT_EQ(run("yes 'a b' | tr -d '\\n' | head -c 200000000 | zstd -1 >bomb.zst").status, 0);
  expect_refusal(import("bomb.zst"), {"900 times"});
}

TEST_F(Formats, TablesAsPeopleSaveThemGiveTheCleanResult) {
  const std::string clean = "7|One, two|x|café:1 cats:1 dogs:1 \n8||y|\n9|Third|x|birds:2 \n";
  for (const char* content :
       {"id,title,text,label\n7,\"One, two\",Café cats and dogs,x\n8,,,y\n9,Third,birds birds,x",
        "\xEF\xBB\xBFMy export;;;\r\n\r\n;;;\r\nID;Title;TEXT;Label\r\n7;One, two;\"Café "
        "\"\"cats\"\";\r\n\r\ndogs\";x\r\n\r\n8;;;y\r\n9;Third;birds birds;x\r\n;;;\r\n",
        "Comments\nlabel\tstory\ttitle\tid\nx\tCafé cats and the dogs of a\tOne, "
        "two\t7\ny\t\t\t8\nlabel\tstory\ttitle\tid\nx\tbirds or birds\tThird\t9\t\n",
        "sep=;\n\"\";\"title\";\"body\";\"class\"\n\"7\";\"One, two\";\"Café cats "
        "dogs\";\"x\"\n\"8\";\"\";\"\";\"y\"\n\"9\";\"Third\";\"birds birds\";\"x\"\n"})
    EXPECT_EQ(read("in.csv", content), clean) << content;
  ASSERT_EQ(run("iconv -t utf-16 in.csv >wide.txt && iconv -t windows-1252 in.csv >narrow.CSV").status, 0);
  expect_refusal(import("narrow.CSV"), {"narrow.CSV:3", "--encoding"});
  for (const char* arguments : {"wide.txt", "narrow.CSV --encoding windows-1252"}) {
    succeed(import(arguments));
    EXPECT_EQ(shown(), clean) << arguments;
  }
  EXPECT_EQ(read("in.csv", "text\ncats, dogs\n\"\"\nbirds\n"), "cats:1 dogs:1 \n\nbirds:1 \n");
  EXPECT_EQ(read("in.csv", "title,text\ncats,dogs\n", "--text-column title,text --title-column none"),
            "cats:1 dogs:1 \n");

  const std::string bare = "1,cats and dogs\n2,birds of the air\n";
  expect_bad("in.csv", bare, {"--no-header"});
  EXPECT_EQ(read("in.csv", bare, "--no-header --label-column 1"), "1|cats:1 dogs:1 \n2|air:1 birds:1 \n");
  expect_bad("in.csv", "question,answer\nis it so,it is so\n", {"no obvious", "'question', 'answer'"});
  expect_bad("in.csv", "id,text\n1,cats\n2,cats, dogs\n", {"in.csv:3", "found 3 columns"});
  expect_bad("in.csv", "id,text\n1,cats\nand dogs\n", {"in.csv:3", "found 1 columns"});
  expect_bad("in.csv", "id,text\n1,\"cats\n2,dogs\n", {"in.csv:2", "never closed"});
  const std::string raw = "id\ttext\n1\t\"cats\n2\tdogs\"\n";
  expect_bad("in.tsv", raw, {"in.tsv:2", "--no-quotes"});
  EXPECT_EQ(read("in.tsv", raw, "--no-quotes"), "1|cats:1 \n2|dogs:1 \n");
}

TEST_F(Formats, JsonComesInLinesOrInAnArray) {
  for (const char* content : {"{\"id\":1,\"text\":\"Caf\\u00e9 "
                              "\\\"}\\\\\"}\n\n{\"text\":null,\"id\":\"b\"}\n{\"text\":[\"cats\",\"dogs\"]}",
                              "[\n {\n  \"id\": 1,\n  \"Body\": \"café\"\n },\n "
                              "{\"id\":\"b\",\"Body\":\"\"},{\"Body\":\"cats dogs\"}\n]\n"})
    EXPECT_EQ(read("in", content), "1|café:1 \nb|\n|cats:1 dogs:1 \n") << content;
  EXPECT_EQ(read("in", R"({"a":"cats","meta":{"kind":"x"}})", "--text-column a --label-column meta.kind"),
            "x|cats:1 \n");
  expect_bad("in", "{\"text\":\"a\"}\n{\"txet\":\"b\"}\n", {"in:2", "no text under 'text'"});
  expect_bad("in", "{\"text\":\"a\"}\n{\"text\":None}\n", {"in:2", "not valid JSON"});
  expect_bad("in", "[{\"text\":\"cats\"},\n", {"cut short"});
  expect_bad("in", "{\"id\":\"a\"}\n{\"id\":\"b\",\"text\":\"cats\"}\n", {"in:1", "no text under"});
  expect_bad("in", R"({"text":{"0":"a","1":"b"}})", {"orient"});
}

TEST_F(Formats, AFolderHoldsDocumentsOrShards) {
  ASSERT_EQ(run("mkdir -p d/pets d/.git s && echo cats >d/pets/a.txt && printf 'birds\\nbirds' | gzip "
                ">d/b.gz && echo x >d/.git/c")
                .status,
            0);
  succeed(import("d/"));
  EXPECT_EQ(shown(), "b.gz||birds:2 \npets/a.txt|pets|cats:1 \n");
  write_file("d/list.csv", "a,b\n");
  expect_refusal(import("d"), {"list.csv", "--match"});
  EXPECT_EQ(succeed(import("d --match '*.TXT'"))["documents"], 1);
  write_file("s/part_1", "{\"text\":\"cats\"}\n{\"text\":\"dogs\"}\n");
  write_file("s/part_0", "{\"text\":\"birds\"}\n");
  succeed(import("s"));
  EXPECT_EQ(shown(), "birds:1 \ncats:1 \ndogs:1 \n");
}

TEST_F(Formats, AShortFirstTextIsNotTakenForAHeader) {
  const std::string lone = "hello\ncats of the sea\n";
  expect_bad("in.csv", lone, {"short text", "--no-header", "--header"});
  EXPECT_EQ(read("in.csv", lone, "--no-header"), "hello:1 \ncats:1 sea:1 \n");
  EXPECT_EQ(read("in.csv", lone, "--header"), "cats:1 sea:1 \n");
  expect_bad("in.csv", "great,a\ncats of the sea,b\nbirds of the air,c\n", {"short text"});
  EXPECT_EQ(read("in.csv", "day,story\n2020-05-01,cats of the sea\n"), "cats:1 sea:1 \n");

  std::string many = "author,speech\n";
  std::string expected;
  for (int row = 0; row < 20; ++row) {
    many += "smith,cats of the sea\n";
    expected += "cats:1 sea:1 \n";
  }
  EXPECT_EQ(read("in.csv", many), expected);
  expect_bad("in.csv", many + "jones,dogs\n", {"short text"});
}

TEST_F(Formats, LookAlikesAreNotMisread) {
  EXPECT_EQ(read("in.csv", "id,type,story\n1,comment,cats of the sea\n2,post,dogs\n"),
            "1|cats:1 sea:1 \n2|dogs:1 \n");
  expect_bad("in.csv", "pos,great film\nneg,dull film\npos,good film\n", {"--no-header"});
  EXPECT_EQ(read("in", "{\"text\":\"\",\"date\":\"1 May\"}\n{\"text\":\"cats\"}\n"), "\ncats:1 \n");
  expect_bad("in", R"({"text":["some cats","some dogs"],"label":[0,1]})", {"columns, not records"});
  EXPECT_EQ(read("in", "1984\nrate; comment; share\n"), "\ncomment:1 rate:1 share:1 \n");

  ASSERT_EQ(run("mkdir d && cd d && echo 1 0:2 >a.ldac && echo 1 0:3 | bzip2 >b.ldac.bz2 && echo cat | tee "
                "a.ldac.vocab >b.ldac.vocab")
                .status,
            0);
  for (int twice = 0; twice < 2; ++twice) succeed("infogeo corpus import d -o d/c.h5 --resume");
  EXPECT_EQ(shown("d/c.h5"), "cat:2 \ncat:3 \n");
  write_file("d/b.ldac.vocab", "dog\n");
  expect_refusal(import("d"), {"b.ldac.vocab differ"});
  write_file("z.h5", "mine");
  write_file("z.h5.partial", "");
  expect_refusal("infogeo corpus import in -o z.h5 --resume", {"--overwrite"});
}

TEST_F(Formats, ADumpGivesItsArticlesWithTheirTitles) {
  const std::string pages =
      "<mediawiki><siteinfo><namespaces><namespace key=\"14\">Kategorie</namespace></namespaces></siteinfo>\n"
      "<page><title>=A &amp; B</title><ns>0</ns><id>5</id><revision><id>9</id><text>old</text></revision>\n"
      "<revision><text>[[cat|Cats]] {{box}}\n[[Kategorie:Tiere]]</text></revision></page>\n"
      "<page><title>R</title><ns>0</ns><redirect "
      "title=\"A\"/></page><page><title>Kategorie:X</title></page>\n";
  EXPECT_EQ(read("in", pages + "</mediawiki>"), "5|=A & B|cats:1 \n");
  succeed("infogeo lda train c.h5 -o m.h5 --topics 1 --steps 1");
  succeed("infogeo topics infer m.h5 c.h5 -o theta.csv");
  EXPECT_EQ(read_file("theta.csv"), "document,id,topic_0,title\n0,\"5\",1,\"'=A & B\"\n");
  const std::string hidden = "<page><title>X</title><revision><text>dogs</text></revision></page>";
  EXPECT_EQ(read("in", pages + "<!--\n" + hidden + "\n--><!-- " + hidden + " --></mediawiki>"),
            "5|=A & B|cats:1 \n");
  expect_bad("in", pages, {"cut short"});
  expect_bad("in", "<!DOCTYPE x [<!ENTITY a \"b\">]>" + pages + "<page><title>&a;</title></page></mediawiki>",
             {"in:6", "undefined entity"});
}

TEST_F(Formats, StemsAndPhrasesCarryOverToLaterText) {
  std::string text;
  for (int k = 0; k < 6; ++k)
    text += fmt::format("New York w{0}a w{0}b, running. Cats, of w{0}c several severe\n", k);
  write_file("train", text + "new. york runs\n");
  succeed("infogeo corpus import train -o like.h5 --stem english --phrases");
  EXPECT_THAT(shown("like.h5"),
              testing::AllOf(testing::StartsWith("cats:1 new_york:1 running:1 severe:1 w0a:1"),
                             testing::EndsWith("\nnew:1 running:1 york:1 \n")));
  EXPECT_EQ(read("in", "several new-york cats ran, new and york\n", "--like like.h5"),
            "cats:1 new:1 new_york:1 york:1 \n");
  expect_bad("in", "cats\n", {"--like brings"}, "--like like.h5 --stem german");
  EXPECT_EQ(read("in", "\n= One =\nThe a\n= Two =\n", "--tokens spaces --heading '^= '"),
            "= One =|=:2 One:1 The:1 a:1 \n= Two =|=:2 Two:1 \n");
}

TEST_F(Formats, PhrasesEndAtAnyPunctuationAndHideNoCommonWord) {
  const auto first_of = [&](const std::string& pair) {
    std::string text;
    for (int k = 0; k < 10; ++k)
      text += fmt::format("{} w{}a, x{}y, z{}z\n", k < 6 ? pair + "," : "", k, k, k);
    const std::string found = read("in", text, "--phrases");
    return found.substr(0, found.find("w0a"));
  };
  for (const std::string joint : {" ", "-", "\u00A0", "\u2010"})
    EXPECT_EQ(first_of("ab" + joint + "cd"), "ab_cd:1 ");
  for (const std::string joint : {"。", "…", " — ", "، ", "—1984—"})
    EXPECT_EQ(first_of("ab" + joint + "cd"), "ab:1 cd:1 ");
  std::string text = "ab\n";
  for (int k = 0; k < 6; ++k) text += fmt::format("ab cd, w{0}a, x{0}y\n", k);
  EXPECT_THAT(read("in", text, "--phrases --max-share 0.5"), testing::Not(HasSubstr("ab")));
}

TEST_F(Formats, AStoppedImportResumesToTheSameCorpus) {
  std::string table = "title\n\nid,text\n";
  std::string objects = "[";
  std::string dump = "<mediawiki>\n";
  for (int k = 0; k < 3000; ++k) {
    const std::string text = fmt::format("w{} w{} shared{}", k % 101, k % 7, std::string(900, ' '));
    table += fmt::format("{},\"{}\nmore\"\n", k, text);
    objects += fmt::format("{}{{\"id\":{},\n\"text\":\"{}\"}}\n", k > 0 ? "," : "", k, text);
    dump += fmt::format("<page><id>{}</id>\n<revision><text>{}</text></revision></page>\n", k, text);
  }
  write_file("in.csv", table);
  write_file("in.json", objects + "]");
  write_file("in.xml", dump + "</mediawiki>");
  ASSERT_EQ(run("bzip2 -1 in.xml").status, 0);
  for (const std::string input : {"in.csv", "in.json in.json", "in.xml.bz2"}) {
    succeed(import(input + " --threads 3"));
    const std::string job = "infogeo corpus import -o r.h5 --resume --threads 1 " + input;
    for (int stop = 0; stop < 4; ++stop) ASSERT_EQ(run(job + " --time-limit 0.01s").status, 75) << input;
    EXPECT_FALSE(std::filesystem::exists("r.h5"));
    expect_refusal(job + " --stem english", {"stem = english"});
    expect_refusal("infogeo corpus import -o r.h5 " + input, {"--resume"});
    EXPECT_THAT(run(job).err, HasSubstr("resuming"));
    EXPECT_TRUE(shown("r.h5") == shown()) << input;
    EXPECT_FALSE(std::filesystem::exists("r.h5.partial"));
    EXPECT_THAT(run(job).err, HasSubstr("already finished"));
    expect_refusal(job + " in.csv", {"other inputs"});
    std::filesystem::remove("r.h5");
  }
  expect_refusal("cat in.csv | " + import("- --resume"), {"pipe"});
}

TEST_F(Formats, CorporaAreFilteredSplitAndExported) {
  const std::string all = read("in.csv", "id,text\na,cats cats dogs\nb,\nc,cats birds\nd,fish\n");
  succeed("infogeo corpus filter c.h5 -o f.h5 --min-documents 2 --min-tokens 1");
  EXPECT_EQ(shown("f.h5"), "a|cats:2 \nc|cats:1 \n");
  succeed("infogeo corpus filter c.h5 -o l.h5 --like f.h5");
  EXPECT_EQ(shown("l.h5"), "a|cats:2 \nb|\nc|cats:1 \nd|\n");

  std::set<std::string> held_out;
  for (int seed = 0; seed < 6; ++seed) {
    succeed(fmt::format(
        "infogeo corpus split c.h5 -o train.h5 --test test.h5 --test-documents 1 --overwrite --seed {}",
        seed));
    std::string rest = all;
    EXPECT_EQ(rest.erase(all.find(shown("test.h5")), shown("test.h5").size()), shown("train.h5"));
    held_out.insert(shown("test.h5"));
  }
  EXPECT_GT(held_out.size(), 1);
  expect_refusal("infogeo corpus split c.h5 -o x.h5 --test y.h5 --test-documents 4", {"leaves none"});

  for (const std::string name : {"out.ldac", "out.mtx.gz", "out.npz"}) {
    succeed("infogeo corpus export c.h5 -o " + name);
    succeed("infogeo corpus import -o back.h5 --overwrite " + name);
    EXPECT_EQ(shown("back.h5"), "cats:2 dogs:1 \n\nbirds:1 cats:1 \nfish:1 \n") << name;
  }
  EXPECT_EQ(read_file("out.npz.documents.csv"), "document,id\n0,\"a\"\n1,\"b\"\n2,\"c\"\n3,\"d\"\n");
}

TEST_F(Formats, AnnDataBringsItsNamesAndLabels) {
  Hdf5File file = Hdf5File::create("in.h5ad", "in.h5ad", {"anndata", 1, ""});
  file.write("/X", std::vector{0.5, 0.0, 1.0, 0.0, 0.0, 0.0}, {2, 3});
  file.write("/layers/counts/data", std::vector{2.0F, 5.0F, 1.0F});
  file.write("/layers/counts/indices", std::vector{0, 1, 0});
  file.write("/layers/counts/indptr", std::vector{0, 1, 2, 3});
  file.set_attributes({{"encoding-type", "csc_matrix"}}, "/layers/counts");
  file.set_array_attribute("/layers/counts", "shape", {2, 3});
  file.write_strings("/obs/cell", std::vector<std::string>{"c1", "c2"});
  file.write_strings("/obs/kind/categories", std::vector<std::string>{"T", "B"});
  file.write("/obs/kind/codes", std::vector{1, -1});
  file.write_strings("/var/_index", std::vector<std::string>{"g", "e", "f"});
  file.set_attributes({{"_index", "cell"}}, "/obs");
  file.set_attributes({{"_index", "_index"}}, "/var");
  file.close();
  expect_refusal(import("in.h5ad"), {"0.5", "--layer"});
  succeed(import("in.h5ad --layer counts --label-column kind"));
  EXPECT_EQ(shown(), "c1|B|f:1 g:2 \nc2||e:5 \n");
}

TEST_F(Formats, PublicCorporaHaveTheirPublishedCounts) {
  const std::string folder = data_file("topics");
  if (folder.empty()) GTEST_SKIP() << "no corpora in $INFOGEO_DATA";
  std::filesystem::create_directory_symlink(folder, "d");
  std::vector<std::pair<std::string, std::vector<Index>>> cases = {
      {"ap/ap.dat --vocabulary d/ap/vocab.txt", {2246, 10473, 302031, 435838}},
      {"kos/docword.kos.txt.gz --vocabulary d/kos/vocab.kos.txt", {3430, 6906, 353160, 467714}},
      {"20news/train.svmlight.gz --vocabulary d/20news/vocab.txt", {11314, 5000, 866316, 1250680}},
      {"20news/test.svmlight.gz", {7532, 5000, 567193, 803389}},
      {"reuters/reuters.mm.gz", {395, 4258, 60114, 84010}},
      {"wikipedia/wiki1K.dat --vocabulary d/wikipedia/dictnostops.txt", {1000, 7702, 86919, 148643}},
      {"wikipedia/head500.noblanks.cor.bz2 --tokens spaces", {250, 29722, 146519, 331339}},
      {"wikipedia/wikitext-2.valid.txt.gz --tokens spaces --heading '^ = [^=]'", {60, 13776, -1, 213886}},
      {"wikipedia/enwiki-latest-*.bz2", {106, -1, -1, -1}},
      {"wikipedia/enwiki-table-markup.xml.bz2", {5, -1, -1, -1}},
      {"wikipedia/bgwiki-*.bz2", {1, -1, -1, -1}}};
  for (const char* suffix : {"blei", "low", "mallet", "mm", "svmlight", "uci"})
    cases.push_back({fmt::format("formats/testcorpus.{}", suffix), {9, 12, 28, 29}});
  for (const auto& [arguments, counts] : cases) {
    const nlohmann::json report = succeed(import("d/" + arguments));
    for (int k = 0; const char* key : {"documents", "terms", "nonzeros", "tokens"}) {
      EXPECT_TRUE(counts[k] < 0 || report[key] == counts[k]) << arguments << ": " << report;
      ++k;
    }
  }
}

}  // namespace
}  // namespace infogeo::test
