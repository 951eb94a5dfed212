// Types, axis orders and shapes, which are the same for every format.

#include <algorithm>
#include <cmath>
#include <limits>
#include <thread>

#include "engine/io/array/labels.hpp"
#include "tests/engine/array_files.hpp"

namespace infogeo::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Arrays : public InScratchFolder {};

/// Saves the array whose value at each place is that place when the batch comes first, in row-major order.
void save_counting(const Shape& batch, const Shape& item, bool batch_last, bool fortran) {
  Shape shape = batch;
  shape.insert(shape.end(), item.begin(), item.end());
  Shape steps(shape.size());
  Index size = 1;
  for (auto axis = shape.size(); axis-- > 0; size *= shape[axis]) steps[axis] = size;
  if (batch_last) {
    std::ranges::rotate(shape, shape.begin() + std::ssize(batch));
    std::ranges::rotate(steps, steps.begin() + std::ssize(batch));
  }
  std::vector<double> values(size);
  for (Index place = 0; place < size; ++place) {
    Index rest = place;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const std::size_t axis = fortran ? i : shape.size() - 1 - i;
      values[place] += static_cast<double>(rest % shape[axis] * steps[axis]);
      rest /= shape[axis];
    }
  }
  write_file("a.npy", npy("<f8", shape, bytes_of(values), fortran));
}

TEST_F(Arrays, EveryAxisOrderGivesTheSameItems) {
  // The last is larger than any window but the permuted one.
  for (const Shape& batch : {Shape{}, Shape{0}, Shape{1}, Shape{7}, Shape{4, 1, 5, 3}, Shape{30000}}) {
    for (const int order : {0, 1, 2, 3}) {
      const bool batch_last = order / 2 == 1;
      save_counting(batch, {2, 3}, batch_last, order % 2 == 1);
      const ArrayReader reader("a.npy", {2, batch_last});
      EXPECT_EQ(reader.batch_shape(), batch);
      EXPECT_EQ(reader.item_shape(), (Shape{2, 3}));
      for (const Index block : {Index{7}, Index{25000}}) {
        EXPECT_TRUE(values_of(reader, block) == counting(reader.items() * 6))
            << order << " " << reader.items();
      }
    }
  }
}

TEST_F(Arrays, ItemsMayBeReadInAnyOrderFromAnotherThread) {
  save_counting({6, 5}, {2}, false, true);
  const ArrayReader reader("a.npy", vectors);
  std::vector<float> values(4);
  std::thread([&] {
    reader.read(28, 1, values.data());
    reader.read(3, 1, &values[2]);
  }).join();
  EXPECT_THAT(values, ElementsAre(56, 57, 6, 7));
  EXPECT_EQ(reader.item_name(28), "a.npy[5, 3]");
  EXPECT_THROW(reader.read(29, 2, values.data()), std::exception);
}

TEST_F(Arrays, EveryNumberTypeIsConverted) {
  const auto expect = [](const std::string& code, const auto& stored, const std::vector<double>& wanted) {
    std::string bytes = bytes_of(stored);
    for (const char* order : {"<", ">"}) {
      write_file("a.npy", npy(order + code, {std::ssize(stored)}, bytes));
      const ArrayReader reader("a.npy", scalars);
      EXPECT_EQ(values_of(reader), wanted) << order << code;
      EXPECT_EQ(reader.precision(), code == "f2" || code == "f4" ? Element::float32 : Element::float64);
      for (auto at = bytes.begin(); at != bytes.end(); at += sizeof stored[0])
        std::reverse(at, at + sizeof stored[0]);
    }
  };
  const double infinity = std::numeric_limits<double>::infinity();
  expect("f2", std::vector<std::uint16_t>{0x3E00, 0x0001, 0xFBFF, 0x7C00}, {1.5, 0x1p-24, -65504, infinity});
  expect("f4", std::vector<float>{0.25F, -3}, {0.25, -3});
  expect("f8", std::vector<double>{0.1, -3}, {0.1, -3});
  expect("b1", std::vector<char>{1, 0}, {1, 0});
  expect("i1", std::vector<std::int8_t>{-128, 5}, {-128, 5});
  expect("u1", std::vector<std::uint8_t>{255, 5}, {255, 5});
  expect("i2", std::vector<std::int16_t>{-300}, {-300});
  expect("u2", std::vector<std::uint16_t>{65000}, {65000});
  expect("i4", std::vector<std::int32_t>{-70000}, {-70000});
  expect("u4", std::vector<std::uint32_t>{4000000000}, {4e9});
  expect("i8", std::vector<std::int64_t>{-5000000000}, {-5e9});
  expect("u8", std::vector<std::uint64_t>{std::uint64_t{1} << 63U}, {0x1p63});
}

TEST_F(Arrays, ATableOfMatricesIsToldFromOneMatrix) {
  const auto batch_of = [](const Shape& shape, const std::vector<double>& values) {
    write_file("a.npy", npy("<f8", shape, bytes_of(values)));
    return ArrayReader("a.npy", matrices).batch_shape();
  };
  EXPECT_EQ(batch_of({3, 3}, counting(9)), Shape{});
  EXPECT_EQ(batch_of({2, 9}, counting(18)), Shape{2});
  EXPECT_EQ(batch_of({4, 4}, counting(16)), Shape{});
  EXPECT_EQ(batch_of({4, 4}, std::vector<double>(16, 1)), Shape{});
  EXPECT_EQ(batch_of({4, 4}, {2, 1, 1, 2, 3, 0, 0, 3, 4, 1, 1, 5, 6, 2, 2, 7}), Shape{4});
  EXPECT_EQ(ArrayReader("a.npy", matrices).item_shape(), (Shape{2, 2}));
}

TEST_F(Arrays, AWrongShapeIsNamedWithItsCure) {
  save_counting({5}, {3, 3}, true, false);
  EXPECT_THAT(refusal("a.npy"), testing::AllOf(HasSubstr("(3, 3, 5)"), HasSubstr("--batch-axis last")));
  save_counting({5}, {3, 3}, false, false);
  EXPECT_THAT(refusal("a.npy", matrices_last), HasSubstr("--batch-axis first"));
  save_counting({5}, {3}, false, false);
  EXPECT_THAT(refusal("a.npy"), HasSubstr("(5, 3), but square matrices are needed"));
  EXPECT_THAT(refusal("a.npy", {3}), HasSubstr("has 3 axes"));
  save_counting({5}, {0, 0}, false, false);
  EXPECT_THAT(refusal("a.npy"), HasSubstr("items are empty"));
}

TEST_F(Arrays, ARowOrAColumnIsAVectorOfScalars) {
  for (const Shape& shape : {Shape{4, 1}, Shape{1, 4}}) {
    save_counting(shape, {}, false, false);
    EXPECT_EQ(ArrayReader("a.npy", scalars).batch_shape(), Shape{4});
  }
}

TEST_F(Arrays, PathsMayHoldColonsAndAnyExtension) {
  std::filesystem::create_directory("12:30");
  const std::string one = npy("<f8", {2}, bytes_of(counting(2)));
  write_file("12:30/a:b.csv", one);
  write_file("12:30/c", zip({{"x:y.npy", one}}, false));
  EXPECT_EQ(values_of("12:30/a:b.csv", scalars), counting(2));
  EXPECT_EQ(values_of("12:30/c:x:y", scalars), counting(2));
  EXPECT_EQ(array_file("12:30/c:x:y").path(), "12:30/c");
  EXPECT_THAT(refusal("gone.h5:/x"), HasSubstr("cannot read gone.h5: No such file"));
  EXPECT_THAT(refusal("12:30/a:b.csv:x"), HasSubstr("Leave out ':x'"));
}

TEST_F(Arrays, LabelsAreExactAndInOrder) {
  write_file("y.npy", npy("<i8", {4, 1}, bytes_of<std::int64_t>({10, -2, 9007199254740993, 9})));
  const Labels labels = read_labels("y.npy", 4);
  EXPECT_TRUE(labels.are_numbers);
  EXPECT_THAT(labels.names, ElementsAre("-2", "9", "10", "9007199254740993"));
  EXPECT_THAT(labels.codes, ElementsAre(2, 0, 3, 1));
  EXPECT_THAT(input_error([] { read_labels("y.npy", 5); }), HasSubstr("y.npy has 4 labels, but there are 5"));

  write_file("y.npy", npy("<f4", {2}, bytes_of<float>({1, 2.5})));
  EXPECT_THAT(input_error([] { read_labels("y.npy", 2); }), HasSubstr("y.npy[1] is 2.5"));
  write_file("y.npy", npy("<f4", {2}, bytes_of<float>({NAN, 1})));
  EXPECT_THAT(input_error([] { read_labels("y.npy", 2); }), HasSubstr("y.npy[0] is missing"));
  write_file("y.npy", npy("<U2", {2}, bytes_of<char32_t>({U'é', 0, U'a', U'b'})));
  EXPECT_THAT(labels_of("y.npy", 2), ElementsAre("é", "ab"));
  write_file("y.npy", npy("|S2", {2}, std::string("a\0bc", 4)));
  EXPECT_THAT(labels_of("y.npy", 2), ElementsAre("a", "bc"));
  EXPECT_FALSE(read_labels("y.npy", 2).are_numbers);
}

}  // namespace
}  // namespace infogeo::test
