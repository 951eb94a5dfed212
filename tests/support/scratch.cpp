#include "tests/support/scratch.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "engine/corpus/corpus_file.hpp"
#include "engine/runtime/environment.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::test {

namespace fs = std::filesystem;

void InScratchFolder::SetUp() {
  std::string name = fs::temp_directory_path() / "infogeo-test-XXXXXX";
  ASSERT_NE(mkdtemp(name.data()), nullptr);
  folder_ = name;
  before_ = fs::current_path();
  fs::current_path(folder_);
}

void InScratchFolder::TearDown() {
  fs::current_path(before_);
  fs::remove_all(folder_);
}

void write_file(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

std::string read_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

std::vector<std::string> files_here() {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator("."))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::string input_error(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

std::vector<reference::Bag> read_corpus(const std::string& path) {
  const CorpusFile file(path);
  const DocumentSet set = file.read(0, file.documents());
  std::vector<reference::Bag> documents(set.size());
  for (Index d = 0; d < set.size(); ++d) {
    for (Index i = 0; i < set[d].size(); ++i) documents[d].emplace_back(set[d].words[i], set[d].counts[i]);
  }
  return documents;
}

void write_ldac(const std::string& path, const std::vector<reference::Bag>& documents) {
  std::ofstream file(path);
  for (const reference::Bag& document : documents) {
    file << document.size();
    for (const auto& [word, count] : document) file << ' ' << word << ':' << count;
    file << '\n';
  }
}

reference::Matrix read_matrix(const std::string& path, const std::string& dataset) {
  const Hdf5File file = Hdf5File::open(path);
  const Dataset stored = file.dataset(dataset);
  const std::vector<double> values = stored.read_all<double>();
  reference::Matrix rows;
  const Index columns = stored.shape().back();
  for (auto row = values.begin(); row != values.end(); row += columns) rows.emplace_back(row, row + columns);
  return rows;
}

std::string data_file(const std::string& name) {
  const fs::path path =
      fs::path(environment("INFOGEO_DATA").value_or(INFOGEO_SOURCE_DIR "/../shared/data")) / name;
  return fs::exists(path) ? path : "";
}

}  // namespace infogeo::test
