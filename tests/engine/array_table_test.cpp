#include <cmath>

#include "engine/io/array/labels.hpp"
#include "tests/engine/array_files.hpp"

namespace infogeo::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Tables : public InScratchFolder {
 protected:
  static std::string saved(const std::string& text) {
    write_file("t.csv", text);
    return "t.csv";
  }
};

TEST_F(Tables, EveryDialectGivesTheSameValues) {
  for (const char* text : {
           "1.5,2,-3\n4,0.25,6",
           "\xEF\xBB\xBFx,y,z\r\n1.5,2,-3\r\n\r\n4,0.25,6\r\n,,\r\n",
           "# x y z\n 1.5e0  +2 -3\n# a note\n 4 2.5D-1\t6 \n",
           "x\ty, in m\tz\n1.5\t2\t-3\t\n4\t0.25\t6\t\n",
           "sep=;\nx;y;z\n1,5;2;-3\n4;0,25;6\n",
           "\"1,5\",2,-3\n4,\"0,25\",6\n",
           "1.5,\t2,\t-3\n4,\t0.25,\t6\n",
           "\"1\",\"2\",\"3\"\n1.5,2,-3\n4,0.25,6\n",
           ",0,1,2\n0,1.5,2.0,-3.0\n1,4.0,0.25,6.0\n",
           ",Unnamed: 0,a,b,c\n0,0,1.5,2.0,-3.0\n1,1,4.0,0.25,6.0\n",
           "trial,0,1,2\n0,1.5,2.0,-3.0\n1,4.0,0.25,6.0\n",
           "0,1,2\n1.5,2.0,-3.0\n4.0,0.25,6.0\n",
       }) {
    const ArrayReader reader(saved(text), vectors);
    EXPECT_EQ(reader.batch_shape(), Shape{2}) << text;
    EXPECT_THAT(values_of(reader), ElementsAre(1.5, 2, -3, 4, 0.25, 6)) << text;
    EXPECT_TRUE(reader.ids().empty()) << text;
  }
  EXPECT_THAT(values_of(saved("nan,NA,-Inf\n"), scalars),
              ElementsAre(testing::IsNan(), testing::IsNan(), -INFINITY));
  EXPECT_THAT(values_of(saved("# sample points\n3 4\n5 6\n"), vectors), ElementsAre(3, 4, 5, 6));
  EXPECT_EQ(ArrayReader(saved("x,y\n"), vectors).items(), 0);
}

TEST_F(Tables, RowNamesBecomeIds) {
  for (const char* text :
       {"a,1,2\nb c,3,4\n", "who,x,y\na,1,2\nb c,3,4\n", "\"x\" \"y\"\n\"a\" 1 2\n\"b c\" 3 4\n",
        "\"\",\"V1\",\"V2\"\n\"a\",1,2\n\"b c\",3,4\n", "id,400,410\na,1,2\nb c,3,4\n"}) {
    const ArrayReader reader(saved(text), vectors);
    EXPECT_THAT(values_of(reader), ElementsAre(1, 2, 3, 4)) << text;
    EXPECT_THAT(reader.ids(), ElementsAre("a", "b c")) << text;
    EXPECT_TRUE(ArrayReader("t.csv", matrices).ids().empty());
  }
  EXPECT_THAT(ArrayReader(saved("id,x\n17,1\n5,2\n"), scalars).ids(), ElementsAre("17", "5"));
  EXPECT_THAT(ArrayReader(saved("#1,5\n#2,6\n"), scalars).ids(), ElementsAre("#1", "#2"));
}

TEST_F(Tables, ATimeColumnOrNumberedHeadingsAreNeverTakenForValues) {
  EXPECT_THAT(refusal(saved("Time,Fz,Cz\n0.0,1,2\n0.004,3,4\n"), vectors), HasSubstr("--id-column Time"));
  EXPECT_THAT(values_of(saved("time,cost\n9.5,1\n2.5,3\n"), vectors), ElementsAre(9.5, 1, 2.5, 3));
  const std::string rows = ".1,.2\n.3,.4\n.5,.6\n.7,.8\n.9,.1\n";
  EXPECT_THAT(refusal(saved("7203,6758\n" + rows), vectors), HasSubstr("a header or values"));
  EXPECT_EQ(ArrayReader(saved("0,0\n" + rows), vectors).items(), 6);
  EXPECT_THAT(refusal(saved("9,(1),(2)\n(1),8,3\n(2),3,7\n")), HasSubstr("'(1)'"));
}

TEST_F(Tables, PaddedLabelsAreTextAndARecurringSubjectIsNoId) {
  EXPECT_THAT(labels_of(saved("label\n01\n1\n02\n"), 3), ElementsAre("01", "1", "02"));
  EXPECT_THAT(input_error([] { labels_of(saved("subject,label\n1,a\n1,b\n2,a\n"), 3); }),
              HasSubstr("t.csv:label"));
}

TEST_F(Tables, ARowThatCountsIsAHeaderOnlyOnEvidence) {
  EXPECT_THAT(refusal(saved("0,1,2\n3,4,5\n"), vectors), HasSubstr("t.csv:1: this row counts from 0"));
  EXPECT_THAT(refusal(saved("0,1\n0.6,0.8\n"), vectors), HasSubstr("--header=t.csv"));
  EXPECT_THAT(refusal(saved("0\n0.5\n0.25\n"), scalars), HasSubstr("--header=t.csv"));
  EXPECT_THAT(values_of("t.csv", {0, false, false, 2}), ElementsAre(0.5, 0.25));
  EXPECT_THAT(refusal("t.csv", {0, false, false, 3}), HasSubstr("--no-header=t.csv"));
  EXPECT_THAT(values_of("t.csv:0", scalars), ElementsAre(0.5, 0.25));
  EXPECT_THAT(values_of(saved("0,1\n1,0\n"), matrices), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(values_of(saved("0,1\n2,1\n1,2\n"), matrices), ElementsAre(2, 1, 1, 2));
  EXPECT_THAT(values_of(saved("0.0,1.0\n0.6,0.8\n"), vectors), ElementsAre(0, 1, 0.6, 0.8));
}

TEST_F(Tables, FaultsAreNamedByLineAndColumn) {
  for (const auto& [text, message] : std::vector<std::pair<const char*, const char*>>{
           {"1,2\n\n3\n", "t.csv:3: found 1 columns, but line 1 has 2"},
           {"x,y\n1,2\n3,oops\n", "t.csv:3: column 2 holds 'oops'"},
           {"1,2.x\n3,4\n", "t.csv:1: column 2 holds '2.x'"},
           {"1.O\n2\n", "t.csv:1: column 1 holds '1.O'"},
           {"1,2\n#N/A,4\n", "t.csv:2: column 1 holds '#N/A'"},
           {"1,5,3\n4,,6\n", "t.csv:2: column 2 is empty"},
           {",5,7\n4,5,6\n", "t.csv:1: column 1 is empty"},
           {"1,2\n,\n3,4\n", "t.csv:2: column 1 is empty"},
           {"1,234\t5\n6\t7\n", "decimals or thousands"},
           {"1,5;2.000\n", "decimals or thousands"},
           {"weight\n0,5\n0,25\n", "t.csv:2: found 2 columns"},
           {"1,2\n\"3,4\n", "t.csv:2: a quotation mark is never closed"},
           {"n,x\n1,5\n2,5\n3,5\n4,5\n5,5\n", "--id-column n"},
           {"a,1\nb,2\nTotal,3\n", "t.csv:3: this row seems to add up"},
           {"caf\xE9,x\n1,2\n", "--encoding"},
           {"", "has no rows"},
       }) {
    EXPECT_THAT(refusal(saved(text), vectors), HasSubstr(message));
  }
}

TEST_F(Tables, AColumnIsPickedByItsHeading) {
  saved("who,group,weight\na,left hand,0.5\nb,feet,2\n");
  EXPECT_THAT(values_of("t.csv:weight", scalars), ElementsAre(0.5, 2));
  EXPECT_THAT(labels_of("t.csv:group", 2), ElementsAre("left hand", "feet"));
  EXPECT_THAT(refusal("t.csv:mass", scalars), HasSubstr("It has 'who', 'group', 'weight'"));
  EXPECT_THAT(input_error([] { read_labels("t.csv", 2); }), HasSubstr("Name the one with the labels"));
  EXPECT_THAT(values_of(saved("# x y\n1 2\n3 4\n") + ":y", scalars), ElementsAre(2, 4));
}

TEST_F(Tables, TheNumberOfItemsTellsAHeaderFromALabel) {
  for (const char* text : {"a b\nc\na b\n", "kind\na b\nc\na b\n", "0\na b\nc\na b\n",
                           ",0\n0,a b\n1,c\n2,a b\n", "a b,c,a b\n", "x,a b\ny,c\nz,a b\n"}) {
    EXPECT_THAT(labels_of(saved(text), 3), ElementsAre("a b", "c", "a b")) << text;
  }
  for (const char* text : {"0\n0\n1\n0\n", "y\n0.0\n1e0\n0\n", "False\nTrue\nFalse\n", "0 1 0\n"}) {
    EXPECT_THAT(labels_of(saved(text), 3), ElementsAre("0", "1", "0")) << text;
  }
  for (const char* text : {"y\n1\n2\n", "label\na\nb\n", "a\nb\na\nb\n", "1\n1\n2\n2\n"}) {
    EXPECT_THAT(input_error([&] { read_labels(saved(text), 3); }), HasSubstr("but there are 3 items"))
        << text;
  }
  EXPECT_THAT(labels_of(saved("9007199254740993\n"), 1), ElementsAre("9007199254740993"));
  EXPECT_THAT(input_error([] { read_labels(saved("1\n1.5\n"), 2); }), HasSubstr("t.csv[1] is 1.5"));
}

}  // namespace
}  // namespace infogeo::test
