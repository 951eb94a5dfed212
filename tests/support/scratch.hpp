#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "tests/reference/lda.hpp"

namespace infogeo::test {

/// Each test runs in a folder of its own, so files go by short names.
class InScratchFolder : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

 private:
  std::filesystem::path folder_;
  std::filesystem::path before_;
};

void write_file(const std::string& path, const std::string& bytes);
std::string read_file(const std::string& path);
/// Sorted, hidden ones too.
std::vector<std::string> files_here();

/// The message of the InputError that `work` throws, or "no error".
std::string input_error(const std::function<void()>& work);

std::vector<reference::Bag> read_corpus(const std::string& path);
void write_ldac(const std::string& path, const std::vector<reference::Bag>& documents);
reference::Matrix read_matrix(const std::string& path, const std::string& dataset);

/// A file of the public data in $INFOGEO_DATA; "" if it is not there.
std::string data_file(const std::string& name);

}  // namespace infogeo::test
