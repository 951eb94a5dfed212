#include "engine/runtime/detail/mpi_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "engine/runtime/environment.hpp"
#include "engine/runtime/ranks.hpp"

namespace infogeo {
namespace {

#ifdef OPEN_MPI
constexpr int open_mpi_release = OMPI_MAJOR_VERSION;
#else
constexpr int open_mpi_release = 0;
#endif

std::filesystem::path mpi_folder() {
  Dl_info library{};
  dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &library);
  std::error_code unknown;
  return std::filesystem::canonical(library.dli_fname != nullptr ? library.dli_fname : "", unknown)
      .parent_path();
}

/// A bundle's Open MPI has its plugins beside it, and no launcher tells it so.
void find_bundled_plugins() {
  const std::filesystem::path top = mpi_folder().parent_path();
  std::error_code unknown;
  if (!std::filesystem::exists(top / "libexec/mpirun-here.sh", unknown)) return;
  setenv("OPAL_PREFIX", top.c_str(), 1);
  setenv("OPAL_PKGDATADIR", (top / "share/openmpi").c_str(), 1);
  setenv("OMPI_MCA_mca_base_component_path", (top / "lib/openmpi").c_str(), 1);
  setenv("PMIX_PKGLIBDIR", (top / "lib/pmix").c_str(), 1);
  setenv("HWLOC_PLUGINS_PATH", (top / "lib/hwloc").c_str(), 1);
}

void start_mpi() {
  find_bundled_plugins();
  // With PMIx's default store, in shared memory, the second command of a task dies in MPI_Init.
  if (open_mpi_release > 0 && open_mpi_release < 5) setenv("PMIX_MCA_gds", "hash", 0);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
}

std::string launcher_mismatch(const Launcher& launcher) {
  const char* advice =
      open_mpi_release > 0
          ? "Launch with 'srun --mpi=pmix', or with Open MPI's mpirun if 'srun --mpi=list' lacks it."
          : "Launch with 'srun --mpi=pmi2', or with the mpiexec of that MPI.";
  if (launcher.protocol == Launcher::Protocol::none) {
    return fmt::format("this Slurm step has {} tasks but no {}, so each would run the whole job alone\n{}",
                       *launcher.size, open_mpi_release > 0 ? "PMIx" : "PMI", advice);
  }
  return fmt::format(
      "the launcher ({}) does not match this build's MPI ({}), so each process would run the whole job "
      "alone\n"
      "{}\nOr build infogeo against the launcher's MPI.",
      launcher.protocol == Launcher::Protocol::pmi ? "the mpiexec of MPICH or Intel MPI, or srun --mpi=pmi2"
                                                   : "Open MPI's mpirun, or srun --mpi=pmix",
      mpi_version(), advice);
}

bool may_speak(Launcher::Protocol protocol) {
  if (protocol == Launcher::Protocol::pmi) return open_mpi_release == 0;
  // MPICH can be linked with PMIx, and Intel MPI can be told to load it.
  return protocol == Launcher::Protocol::pmix &&
         (open_mpi_release > 0 || dlsym(RTLD_DEFAULT, "PMIx_Init") != nullptr ||
          environment("I_MPI_PMI_LIBRARY"));
}

/// What is known before MPI_Init, which may abort under the wrong launcher.
std::optional<std::string> obstacle_to_starting(const Launcher& launcher) {
  if (mpi_folder().filename() == "infogeo.libs") {  // auditwheel's name for a wheel's own libraries
    return "this infogeo is the self-contained wheel, which cannot use a site's MPI, so each process would "
           "run the whole job alone\n"
           "For several ranks, load your MPI and build from source: pip install --force-reinstall CHECKOUT";
  }
  if (!may_speak(launcher.protocol)) return launcher_mismatch(launcher);
  return std::nullopt;
}

}  // namespace

bool mpi_has_started() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0;
}

bool mpi_has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

std::optional<std::string> join_launched_job(const Launcher& launcher) {
  if (!launcher.may_have_peers()) return std::nullopt;
  if (!mpi_has_started()) {
    if (std::optional<std::string> obstacle = obstacle_to_starting(launcher)) return obstacle;
    start_mpi();
  }
  // An MPI that does not know the launcher starts as a world of one.
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size == 1 && launcher.has_peers()) return launcher_mismatch(launcher);
  return std::nullopt;
}

/// Open MPI and MPICH both have the query, but not in every version. Open MPI 4 answers how it was built,
/// and keeps in a variable whether the support is switched on.
bool mpi_is_cuda_aware() {
  auto* const query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  const auto* switched_on = static_cast<const bool*>(dlsym(RTLD_DEFAULT, "opal_cuda_support"));
  return query != nullptr && query() == 1 && (switched_on == nullptr || *switched_on);
}

std::string mpi_version() {
  char text[MPI_MAX_LIBRARY_VERSION_STRING] = {};
  int length = 0;
  MPI_Get_library_version(text, &length);
  std::string line(text, std::strcspn(text, ",\n"));
  std::ranges::replace(line, '\t', ' ');
  line.erase(std::ranges::unique(line, [](char a, char b) { return a == ' ' && b == ' '; }).begin(),
             line.end());
  return line;
}

}  // namespace infogeo
