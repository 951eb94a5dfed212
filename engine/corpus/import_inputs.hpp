#pragma once

// Which files an import reads.

#include "engine/corpus/import.hpp"

namespace infogeo {

bool is_on_disk(const std::string& path);
bool can_be_read_again(const std::string& input);

/// A folder of tables, dumps or counts stands for its files.
void open_folders(ImportSettings& settings);
/// gensim and `corpus export` put the words of counts beside them.
void find_vocabulary(ImportSettings& settings, const Runtime& runtime);

}  // namespace infogeo
