#pragma once

// Which files an import reads.

#include "engine/corpus/import.hpp"

namespace infogeo {

bool is_on_disk(const std::string& path);
bool can_be_read_again(const std::string& input);

/// Replaces a folder of tables, dumps or counts by its files, and checks the files of any other.
void open_folders(ImportSettings& settings, int threads);
/// Every file that is read for these inputs.
std::vector<std::string> files_of(const std::vector<std::string>& inputs, const FolderFilter& filter);
/// The vocabulary, the stop lists and the corpus of --like, as far as they are files.
std::vector<std::string> word_lists_of(const ImportSettings& settings);
/// The code, such as "de", with which the first input begins if it is a wiki's dump.
std::string declared_language(const ImportSettings& settings);
/// gensim and `corpus export` put the words of counts beside them.
void find_vocabulary(ImportSettings& settings, const Runtime& runtime);

}  // namespace infogeo
