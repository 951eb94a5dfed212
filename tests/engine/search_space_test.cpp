#include "engine/evolution/search_space.hpp"

#include <cmath>

#include "tests/support/scratch.hpp"

namespace infogeo::test {
namespace {

using evolution::read_search_space;
using evolution::SearchSpace;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;

class Space : public InScratchFolder {
 protected:
  static SearchSpace from_table(const std::string& text) {
    write_file("p.csv", text);
    return read_search_space({.parameters = "p.csv"}, {});
  }
  static std::string refusal(const evolution::SpaceSettings& settings) {
    return input_error([&] { read_search_space(settings, {}); });
  }
  static std::string table_refusal(const std::string& text) {
    return input_error([&] { from_table(text); });
  }
};

TEST_F(Space, RowsThatAreNoParametersAreRefused) {
  for (const std::string row : {"#c,1", "Total,3", "```"})
    EXPECT_THAT(table_refusal("name,start\na,1\n" + row + "\n"), HasSubstr("does not look like a parameter"));
}

TEST_F(Space, NamedValuesInAnotherOrderAreRefused) {
  write_file("p.csv", "name\na\nb\n");
  for (const std::string table : {"b,a\n0.25,1.75\n", "name,value\nb,0.25\na,1.75\n"}) {
    write_file("x.csv", table);
    EXPECT_THAT(refusal({.parameters = "p.csv", .x0 = "x.csv"}), HasSubstr("another order"));
  }
}

TEST_F(Space, ValuesAndArraysMix) {
  write_file("lower.csv", "-1\n4\n-inf\n");
  const SearchSpace space = read_search_space({.lower = "lower.csv", .upper = "+8"}, {3, 2});
  EXPECT_THAT(space.start, ElementsAre(3, 6, 3));
  EXPECT_THAT(space.sigma, ElementsAre(2.25, 1, 2));
  EXPECT_EQ(space.name_of(2), "x2");
  EXPECT_EQ(read_search_space({.dim = 1'000'000, .x0 = "2"}, {}).start.back(), 2);
  EXPECT_THAT(refusal({.dim = 2, .upper = "lower.csv"}), HasSubstr("--dim gives 2 parameters, but --upper"));
  EXPECT_THAT(refusal({.x0 = "1"}), HasSubstr("--dim"));
  EXPECT_THAT(refusal({.dim = 2, .x0 = "1,2"}), HasSubstr("neither a number nor a file"));
  EXPECT_THAT(refusal({.dim = 2, .x0 = "nan"}), HasSubstr("no number"));
  EXPECT_THAT(refusal({.dim = 2, .sigma0 = "0"}), HasSubstr("'x0' has a sigma of 0"));
  EXPECT_THAT(refusal({.dim = 2, .x0 = "2", .upper = "1"}), HasSubstr("outside its bounds"));
}

TEST_F(Space, TablesAreReadAsSpreadsheetsSaveThem) {
  const SearchSpace space = from_table(
      "\xEF\xBB\xBFWing study;;;;;\r\n;;;;;\r\nScale;Name;Upper;LOWER;start;Unit\r\nLog;\"flow "
      "rate\";1e4;100;;l/s\r\n"
      ";;;;;\r\n;angle;;;0,5;\r\nlog;rate;;0;;\r\n");
  EXPECT_THAT(space.names, ElementsAre("flow rate", "angle", "rate"));
  EXPECT_THAT(space.start, ElementsAre(testing::DoubleNear(1000, 1e-9), 0.5, 1));
  EXPECT_THAT(space.sigma, ElementsAre(DoubleEq(std::log(100) / 4), 1, 1));
  EXPECT_THAT(space.is_log, ElementsAre(1, 0, 1));
  EXPECT_NO_THROW(space.check());
  EXPECT_THAT(read_search_space({.parameters = "p.csv", .sigma0 = "3"}, {}).sigma, testing::Each(3));
  EXPECT_THAT(from_table("name\na\nb\n").names, ElementsAre("a", "b"));
}

TEST_F(Space, ATablesFaultsAreNamedByLine) {
  EXPECT_THAT(table_refusal("a,1\n"), HasSubstr("p.csv:1: no column is headed 'name'"));
  EXPECT_THAT(table_refusal("name,uper\na,1\n"), HasSubstr("Did you mean 'upper'"));
  EXPECT_THAT(table_refusal("name,start\n"), HasSubstr("no parameter"));
  EXPECT_THAT(table_refusal("name,start\na,1\nb,one\n"), HasSubstr("p.csv:3: start is 'one'"));
  EXPECT_THAT(table_refusal("name,start\na,nan\n"), HasSubstr("p.csv:2: start is 'nan'"));
  EXPECT_THAT(table_refusal("name,start\na,1\na,2\n"), HasSubstr("p.csv:3: line 2 has the name"));
  EXPECT_THAT(table_refusal("name,start\na,1,5\n"), HasSubstr("p.csv:2: 3 cells"));
  EXPECT_THAT(table_refusal("name,start\na,\"1,500\"\n"), HasSubstr("decimals or thousands"));
  EXPECT_THAT(table_refusal("name,start,scale\na,-1,log\n"), HasSubstr("p.csv:2: parameter 'a' is on a log"));
  EXPECT_THAT(table_refusal("name,lower,upper\na,2,1\n"), HasSubstr("p.csv:2: parameter 'a' has the bounds"));
}

TEST_F(Space, OneMadeInCodeIsChecked) {
  SearchSpace space = SearchSpace::around({1, 2}, 1);
  EXPECT_NO_THROW(space.check());
  space.upper[1] = 0;
  EXPECT_THAT(input_error([&] { space.check(); }), HasSubstr("'x1' starts at 2"));
  space.lower.pop_back();
  EXPECT_THAT(input_error([&] { space.check(); }), HasSubstr("'lower' has 1"));
}

}  // namespace
}  // namespace infogeo::test
