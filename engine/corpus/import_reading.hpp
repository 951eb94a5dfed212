#pragma once

// The first phase of an import, which brings the inputs into a spool. RawCorpus reads them back from there.

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "engine/corpus/shares.hpp"

namespace infogeo {

/// How far an import has come. A checkpoint holds it.
struct ImportState {
  struct Numbers {
    Index input = 0;
    Bookmark bookmark;
    Index documents = 0;
    Index skipped = 0;
    TermKind kind = TermKind::text;
    Index declared_terms = 0;
  };

  std::string key;  // by which the caller knows its import again
  Format format = Format::automatic;
  Numbers at;
  bool spools_forms = true;  // an earlier release's spool has the stems alone

  std::string packed() const {
    std::string bytes;
    pack_text(bytes, key);
    pack_text(bytes, name_of(format));
    pack(bytes, at);
    pack(bytes, spools_forms);
    return bytes;
  }

  static ImportState unpacked(std::string_view bytes) {
    return {std::string(unpack_text(bytes)),
            choice_named<Format>(unpack_text(bytes)).value_or(Format::automatic), unpack<Numbers>(bytes),
            unpack<bool>(bytes)};
  }
};

/// What the reading asks of its caller.
struct ImportHooks {
  /// How many terms the ids of a count format may refer to; 0 for any number.
  std::function<Index(Format format)> named_terms;
  /// Is told what each input held, and throws if that does not suit the import.
  std::function<void(Findings& findings, const std::string& input)> accept;

  std::function<bool()> must_stop;
  std::optional<double> checkpoint_every;  // in seconds
  /// Saves the state, which the spool then matches.
  std::function<void()> save;
  /// Saves the state if the format has checkpoints, and throws.
  std::function<void()> stop;
};

/// Appends the inputs to the spool in their order, from where `state` stands. The root calls it, while the
/// other ranks are in `serve_shares`. `scratch` is a free name for a nameless file. Returns how many ranks
/// have read a share.
int spool_inputs(const ImportInputs& inputs, const WordRules& rules, const ImportHooks& hooks,
                 const std::filesystem::path& scratch, const Runtime& runtime, ShareReaders& readers,
                 Spool& spool, ImportState& state);

}  // namespace infogeo
