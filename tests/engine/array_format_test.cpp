// What is particular to .npy, .npz, .mat and HDF5.

#include <hdf5.h>

#include "engine/io/array/labels.hpp"
#include "tests/engine/array_files.hpp"

namespace infogeo::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ArrayFormats : public InScratchFolder {};

/// An HDF5 file of a user's.
class ForeignFile {
 public:
  explicit ForeignFile(const char* path, hsize_t user_block = 0) {
    const Hdf5Id creation(H5Pcreate(H5P_FILE_CREATE));
    H5Pset_userblock(creation, user_block);
    file_ = Hdf5Id(H5Fcreate(path, H5F_ACC_TRUNC, creation, H5P_DEFAULT));
  }

  /// Empty `bytes` leave it unwritten.
  Hdf5Id add(const char* name, hid_t type, const std::vector<hsize_t>& shape, const std::string& bytes,
             hid_t creation = H5P_DEFAULT) const {
    const Hdf5Id space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
    Hdf5Id dataset(H5Dcreate2(file_, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    if (!bytes.empty()) H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data());
    return dataset;
  }

 private:
  Hdf5Id file_;
};

void expect_every_cut_refused(const std::string& path) {
  const std::string whole = read_file(path);
  for (std::size_t size = 0; size < whole.size(); size += 1 + whole.size() / 200) {
    write_file("cut" + path, whole.substr(0, size));
    EXPECT_NE(input_error([&] { const ArrayReader opened("cut" + path, scalars); }), "no error")
        << path << size;
  }
}

TEST_F(ArrayFormats, NpyOfOtherThingsIsRefused) {
  const auto refusal_of = [](const std::string& bytes) {
    write_file("a.npy", bytes);
    return refusal("a.npy", scalars);
  };
  EXPECT_THAT(refusal_of(npy("<c16", {0}, "")), HasSubstr("complex"));
  EXPECT_THAT(refusal_of(npy("|O", {1}, "pickle")), HasSubstr("pickled"));
  EXPECT_THAT(refusal_of(npy("[('shape', '<f4')]", {0}, "")), HasSubstr("records"));
  EXPECT_THAT(refusal_of(npy("<U1", {0}, "")), HasSubstr("text"));
  EXPECT_THAT(refusal_of(npy("<M8[s]", {0}, "")), HasSubstr("<M8[s]"));
  EXPECT_THAT(refusal_of(npy("<f8", {Index{1} << 40}, "")), HasSubstr("cut short"));
  EXPECT_THAT(refusal_of(npy("<f8", {Index{1} << 32, Index{1} << 32}, "")), HasSubstr("claims the shape"));
  const std::string one = npy("<f8", {3}, bytes_of(counting(3)));
  EXPECT_THAT(refusal_of(one + one), HasSubstr("one after another"));
  write_file("a.npy", one);
  expect_every_cut_refused("a.npy");
}

TEST_F(ArrayFormats, NpzIsChosenFromAndChecked) {
  const std::string six = npy("<f8", {6}, bytes_of(counting(6)));
  for (const bool deflated : {false, true}) {
    write_file("a.npz", zip({{"x.npy", npy("<f8", {0}, "")}, {"y.npy", six}}, deflated));
    EXPECT_EQ(values_of("a.npz:y", scalars), counting(6));
    EXPECT_THAT(refusal("a.npz"), HasSubstr("It has: x, y"));
    std::string bytes = zip({{"y.npy", six}}, deflated);
    write_file("a.npz", bytes);
    EXPECT_EQ(ArrayReader("a.npz", scalars).name(), "a.npz:y");
    expect_every_cut_refused("a.npz");
    bytes[14] ^= 1;  // the CRC, which is there twice
    bytes[bytes.find("PK\x01\x02") + 16] ^= 1;
    write_file("a.npz", bytes);
    EXPECT_THAT(refusal("a.npz", scalars), HasSubstr("bad CRC"));
  }
}

TEST_F(ArrayFormats, MatHasMatlabsShapeAndClasses) {
  // Doubles that are stored as bytes, as MATLAB does when they fit.
  const std::string x = mat_variable("x", 6, {2, 2, 2}, mat_element(2, std::string("\0\2\1\3\4\6\5\7", 8)));
  const auto text = [](const std::string& name, Index rows, const std::u16string& units) {
    return mat_variable(name, 4, {rows, std::ssize(units) / rows},
                        mat_element(4, bytes_of<char16_t>({units.begin(), units.end()})));
  };
  const std::string one = mat_element(9, bytes_of<double>({1}));
  for (const bool compressed : {false, true}) {
    write_file("a.mat", mat_file({text("rows", 2, u"aéb "), x, mat_variable("z", 0x806, {1, 1}, one + one),
                                  mat_variable("cells", 1, {2, 1}, text("", 1, u"left") + text("", 1, u"up")),
                                  mat_variable("vast", 6, {30000, 30000}, one)},
                                 compressed));
    EXPECT_EQ(values_of("a.mat:x", matrices_last), counting(8));
    EXPECT_THAT(labels_of("a.mat:rows", 2), ElementsAre("ab", "é"));
    EXPECT_THAT(labels_of("a.mat:cells", 2), ElementsAre("left", "up"));
    EXPECT_THAT(refusal("a.mat"), HasSubstr("x (2, 2, 2)"));
    EXPECT_THAT(refusal("a.mat:z"), HasSubstr("complex"));
    EXPECT_THAT(refusal("a.mat:cells"), HasSubstr("cell array"));
    EXPECT_THAT(refusal("a.mat:vast"), HasSubstr("claims the shape"));
    write_file("a.mat", mat_file({x}, compressed));
    expect_every_cut_refused("a.mat");
  }
  std::string damaged = read_file("a.mat");
  damaged.back() ^= 1;
  write_file("a.mat", damaged);
  EXPECT_THAT(refusal("a.mat"), HasSubstr("damaged"));

  write_file("old.mat", bytes_of<std::int32_t>({0, 2, 2, 0, 2}) + std::string("x\0", 2) +
                            bytes_of<double>({0, 2, 1, 3}));
  EXPECT_EQ(values_of("old.mat:x", matrices), counting(4));
  expect_every_cut_refused("old.mat");
  write_file("text.mat", "# Created by Octave 8\n# name: x\n1 2\n");
  EXPECT_THAT(refusal("text.mat"), HasSubstr("save -v7"));
}

TEST_F(ArrayFormats, Mat73HasItsAxesReversed) {
  ForeignFile("a.mat", 512).add("x", H5T_NATIVE_DOUBLE, {3, 2}, bytes_of<double>({0, 3, 1, 4, 2, 5}));
  write_file("a.mat", read_file("a.mat").replace(0, 10, "MATLAB 7.3"));
  const ArrayReader reader("a.mat", vectors);
  EXPECT_EQ(reader.name(), "a.mat:x");
  EXPECT_EQ(reader.batch_shape(), Shape{2});
  EXPECT_EQ(values_of(reader), counting(6));
}

TEST_F(ArrayFormats, Hdf5OfEveryLayoutIsRead) {
  const std::vector<hsize_t> shape{10, 2, 2};
  const std::string bytes = bytes_of(counting(40));
  ForeignFile("source.h5").add("x", H5T_NATIVE_DOUBLE, shape, bytes);
  {
    const ForeignFile file("a.h5");
    const Hdf5Id chunked(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_chunk(chunked, 3, std::vector<hsize_t>{4, 1, 2}.data());
    H5Pset_deflate(chunked, 6);
    file.add("chunked", H5T_NATIVE_DOUBLE, shape, bytes, chunked);
    const Hdf5Id external(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_external(external, "raw.bin", 0, bytes.size());
    file.add("external", H5T_NATIVE_DOUBLE, shape, bytes, external);
    const Hdf5Id mapped(H5Pcreate(H5P_DATASET_CREATE));
    const Hdf5Id space(H5Screate_simple(3, shape.data(), nullptr));
    H5Pset_virtual(mapped, space, "source.h5", "/x", space);
    file.add("virtual", H5T_NATIVE_DOUBLE, shape, "", mapped);
    file.add("unwritten", H5T_NATIVE_DOUBLE, shape, "");
  }
  for (const char* name : {"source.h5", "source.h5:x", "a.h5:/chunked", "a.h5:external", "a.h5:virtual"}) {
    EXPECT_EQ(values_of(name, matrices), counting(40)) << name;
  }
  EXPECT_EQ(values_of("a.h5:chunked", {1, true}), values_of("source.h5", {1, true}));
  EXPECT_EQ(ArrayReader("source.h5", matrices).item_name(7), "source.h5:/x[7]");
  EXPECT_THAT(refusal("a.h5"), HasSubstr("/chunked (10, 2, 2), /external"));
  EXPECT_THAT(refusal("a.h5:/y"), HasSubstr("has no dataset '/y'"));
  EXPECT_THAT(refusal("a.h5:unwritten"), HasSubstr("no values"));
  expect_every_cut_refused("source.h5");

  // HDF5 itself would read zeros from these.
  std::filesystem::remove("source.h5");
  std::filesystem::resize_file("raw.bin", 100);
  EXPECT_THAT(refusal("a.h5:virtual"), HasSubstr("source.h5:/x, which is missing"));
  EXPECT_THAT(refusal("a.h5:external"), HasSubstr("raw.bin, which is missing or cut short"));
}

TEST_F(ArrayFormats, Hdf5OfEveryTypeIsReadOrRefused) {
  {
    const ForeignFile file("a.h5");
    file.add("big", H5T_STD_I16BE, {2}, "\x01\x02\xFF\xFE");
    file.add("long", H5T_NATIVE_LDOUBLE, {1}, bytes_of<long double>({1.5}));
    const Hdf5Id flag(H5Tenum_create(H5T_NATIVE_INT8));
    for (const std::int8_t value : {0, 1}) H5Tenum_insert(flag, value == 0 ? "FALSE" : "TRUE", &value);
    file.add("flags", flag, {2}, std::string("\1\0", 2));
    const Hdf5Id text(H5Tcopy(H5T_C_S1));
    H5Tset_size(text, H5T_VARIABLE);
    file.add("text", text, {2}, bytes_of<const char*>({"b", "a"}));
    const Hdf5Id complex(H5Tcreate(H5T_COMPOUND, 16));
    H5Tinsert(complex, "r", 0, H5T_NATIVE_DOUBLE);
    H5Tinsert(complex, "i", 8, H5T_NATIVE_DOUBLE);
    file.add("complex", complex, {1}, bytes_of(counting(2)));
  }
  EXPECT_THAT(values_of("a.h5:big", scalars), ElementsAre(258, -2));
  EXPECT_THAT(values_of("a.h5:long", scalars), ElementsAre(1.5));
  EXPECT_THAT(labels_of("a.h5:flags", 2), ElementsAre("1", "0"));
  EXPECT_THAT(labels_of("a.h5:text", 2), ElementsAre("b", "a"));
  EXPECT_THAT(refusal("a.h5:text"), HasSubstr("holds text"));
  EXPECT_THAT(refusal("a.h5:complex"), HasSubstr("complex"));
}

}  // namespace
}  // namespace infogeo::test
