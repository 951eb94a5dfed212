#include "engine/io/array/npz_writer.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include "engine/io/array/detail/result_formats.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {

NpzWriter::NpzWriter(const OutputFile& output)
    : output_(output), archive_(archive_write_new(), archive_write_free) {
  check(archive_write_set_format_zip(archive_.get()));
  check(archive_write_set_options(archive_.get(), "zip:compression-level=1"));
  check(archive_write_set_bytes_in_last_block(archive_.get(), 1));
  check(archive_write_open_filename(archive_.get(), output.draft().c_str()));
}

void NpzWriter::begin(const std::string& name, const std::string& type, const Shape& shape) {
  const std::string preamble = arrays::npy_preamble(type, shape);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_set_pathname(entry.get(), (name + ".npy").c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  archive_entry_set_size(entry.get(),
                         std::ssize(preamble) + (type[1] - '0') * (shape.empty() ? 1 : shape[0]));
  check(archive_write_header(archive_.get(), entry.get()));
  write(preamble);
}

void NpzWriter::write(std::string_view bytes) {
  if (!bytes.empty()) check(archive_write_data(archive_.get(), bytes.data(), bytes.size()));
}

void NpzWriter::finish() {
  check(archive_write_close(archive_.get()));
  output_.publish();
}

void NpzWriter::check(Index status) const {
  const char* reason = archive_error_string(archive_.get());
  if (status < 0)
    throw Error(
        fmt::format("cannot write {}: {}", output_.name(), reason != nullptr ? reason : "zip failed"));
}

}  // namespace infogeo
