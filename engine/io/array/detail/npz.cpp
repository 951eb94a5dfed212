// NumPy's .npz: a zip archive of .npy files. The one asked for is read whole, which checks its CRC.

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <clocale>

#include "engine/io/array/detail/stored_array.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::arrays {
namespace {

/// libarchive drops a name that the thread's locale cannot spell.
class Utf8Locale {
 public:
  Utf8Locale() : locale_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), before_(uselocale(locale_)) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(before_);
    if (locale_ != nullptr) freelocale(locale_);
  }

 private:
  locale_t locale_;
  locale_t before_;
};

class Zip {
 public:
  explicit Zip(const std::string& path) : path_(path), archive_(archive_read_new(), archive_read_free) {
    // By its directory alone, which is at the end, so that a file cut short is refused.
    archive_read_support_format_zip_seekable(archive_.get());
    if (archive_read_open_filename(archive_.get(), path.c_str(), 1U << 18U) != ARCHIVE_OK) {
      refuse_damaged(path, "the zip archive has no directory");
    }
  }

  /// The name of the next .npy file, without that ending.
  std::optional<std::string> next_array() {
    for (;;) {
      const int status = archive_read_next_header(archive_.get(), &entry_);
      if (status == ARCHIVE_EOF) return std::nullopt;
      if (status < ARCHIVE_WARN) fail();
      const char* spelt = archive_entry_pathname(entry_);
      const std::string name = spelt != nullptr ? spelt : "";
      if (name.ends_with(".npy") && !name.starts_with("__MACOSX/")) return name.substr(0, name.size() - 4);
    }
  }

  std::string content() {
    std::string bytes;
    const auto plausible = 8 * static_cast<Index>(std::filesystem::file_size(path_));
    bytes.reserve(std::clamp<Index>(archive_entry_size(entry_), 0, plausible));
    for (;;) {
      const void* block = nullptr;
      std::size_t size = 0;
      la_int64_t offset = 0;
      const int status = archive_read_data_block(archive_.get(), &block, &size, &offset);
      if (status == ARCHIVE_EOF) return bytes;
      if (status != ARCHIVE_OK) fail();  // a wrong CRC is only a warning
      if (size > 0) bytes.append(static_cast<const char*>(block), size);
    }
  }

 private:
  [[noreturn]] void fail() const {
    const char* text = archive_error_string(archive_.get());
    const std::string_view reason = text != nullptr ? text : "the zip archive is not valid";
    refuse_damaged(path_, reason.substr(0, reason.find('\n')));
  }

  Utf8Locale locale_;
  std::string path_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  archive_entry* entry_ = nullptr;
};

}  // namespace

ArrayPointer open_npz(const ArrayRequest& request) {
  std::vector<Member> members;
  for (Zip zip(request.path); const auto name = zip.next_array();) members.push_back({*name, ""});
  if (members.empty()) {
    throw input_error("{} is a zip archive with no .npy file in it\nUnpack it, or save a spreadsheet as CSV.",
                      request.path);
  }
  const auto has = [&](const char* name) { return std::ranges::count(members, name, &Member::name) > 0; };
  if (request.member.empty() && has("format") && has("shape") && has("data") &&
      (has("indptr") || has("row") || has("offsets") || has("coords"))) {
    refuse_content(request.path, "a sparse matrix", "Save it with numpy.save, after .toarray().");
  }
  const std::size_t chosen = choose_member(request, members, "array");
  Zip zip(request.path);
  for (std::size_t i = 0; i <= chosen; ++i) zip.next_array();
  return npy_from_bytes(request.path + ":" + members[chosen].name, zip.content(), request.labels);
}

}  // namespace infogeo::arrays
