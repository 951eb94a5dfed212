#pragma once

// How the commands that read a model open their files. Both are collective.

#include <string>

#include "engine/corpus/corpus_file.hpp"
#include "engine/runtime/run_loop.hpp"
#include "engine/runtime/shared_input.hpp"
#include "engine/topics/model_file.hpp"

namespace infogeo::topics {

inline ModelFile open_model(const std::string& path, const Runtime& runtime) {
  require_same_on_all_ranks(runtime.ranks(), path);
  ModelFile model(path);
  warn_if_unfinished(model.file(), runtime);
  return model;
}

/// Throws unless the corpus has the model's vocabulary.
inline CorpusFile open_corpus(const std::string& path, const ModelFile& model, const Runtime& runtime) {
  require_same_on_all_ranks(runtime.ranks(), path);
  CorpusFile corpus(path);
  runtime.ranks().on_root([&] { model.require_vocabulary(corpus.vocabulary(), corpus.name()); });
  return corpus;
}

}  // namespace infogeo::topics
