#include "engine/io/input_path.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "engine/io/loans.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {

void require_readable_file(const std::filesystem::path& path) {
  if (Loans::find(path) != nullptr)
    Loans::refuse(path, "a path, since this command cannot read it from memory");
  if (access(path.c_str(), R_OK) != 0) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  }
  if (std::filesystem::is_directory(path)) {
    throw InputError(fmt::format("{} is a folder, and a file is needed", path.string()));
  }
}

}  // namespace infogeo
