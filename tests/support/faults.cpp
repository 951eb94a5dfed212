// Preloaded into the program, this makes the system misbehave as $INFOGEO_FAULT says, once the call in
// question has gone well $INFOGEO_FAULT_AFTER times.

#include <dlfcn.h>
#include <sys/file.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

bool strikes(const char* fault) {
  static std::atomic<long> calls;
  const char* planted = std::getenv("INFOGEO_FAULT");
  const char* after = std::getenv("INFOGEO_FAULT_AFTER");
  return planted != nullptr && std::strcmp(planted, fault) == 0 &&
         calls++ >= (after != nullptr ? std::strtol(after, nullptr, 10) : 0);
}

int fail_with(int error) {
  errno = error;
  return -1;
}

}  // namespace

#define INFOGEO_REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
int flock(int file, int operation) noexcept {
  if (strikes("no-locks")) return fail_with(ENOLCK);
  return strikes("locks-within-a-node") ? 0 : INFOGEO_REAL(flock)(file, operation);
}

ssize_t pread(int file, void* bytes, size_t count, off_t offset) {
  if (strikes("slow-reads")) usleep(1000);
  if (strikes("stuck-reads")) sleep(100);
  return strikes("read-error") ? fail_with(EIO) : INFOGEO_REAL(pread)(file, bytes, count, offset);
}

ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
  if (strikes("kill-in-write")) std::raise(SIGKILL);
  return strikes("full-disk") ? fail_with(ENOSPC) : INFOGEO_REAL(pwrite)(file, bytes, count, offset);
}

int fsync(int file) {
  if (strikes("kill-in-sync")) std::raise(SIGKILL);
  return strikes("full-disk-at-sync") ? fail_with(ENOSPC) : INFOGEO_REAL(fsync)(file);
}

long sysconf(int name) noexcept {
  const bool counts_cpus = name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF;
  return counts_cpus && strikes("sixteen-cpus") ? 16 : INFOGEO_REAL(sysconf)(name);
}

// HDF5 calls either, by how it was built.
[[gnu::alias("pread")]] ssize_t pread64(int file, void* bytes, size_t count, off64_t offset);
[[gnu::alias("pwrite")]] ssize_t pwrite64(int file, const void* bytes, size_t count, off64_t offset);

int get_nprocs() noexcept { return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
