#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gnu/libc-version.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "drivers/commands/command.hpp"
#include "drivers/commands/doctor/findings.hpp"
#include "engine/io/hdf5.hpp"
#include "engine/runtime/environment.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/ceilings.hpp"
#include "kernels/core/affinity.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/core/error.hpp"
#include "kernels/cpu_device.hpp"

namespace infogeo::drivers {
namespace {

struct Diagnosis {
  std::vector<std::pair<std::string, std::string>> versions;  // on the root's node; empty if it has none
  std::string device;                                         // "cpu" or "cuda"; empty if none can be opened
  std::string simd;                                           // the level that CPU kernels take
  std::string collective;                                     // empty if none can be started
  std::vector<RankFacts> ranks;
  std::vector<Finding> findings;  // the worst first
  bool refused = false;           // an error is in how the job was launched or asked for
};

using Level = Finding::Severity;

std::string first_word_of(const std::filesystem::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

bool has_nvidia_card() {
  std::error_code unknown;
  return std::ranges::any_of(std::filesystem::directory_iterator("/sys/bus/pci/devices", unknown),
                             [](const auto& card) {
                               return first_word_of(card.path() / "vendor") == "0x10de" &&
                                      first_word_of(card.path() / "class").starts_with("0x03");
                             });
}

int core_of(int cpu) {
  std::ifstream(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)) >> cpu;
  return cpu;
}

/// The parent is mpirun or its daemon.
int cpus_before_binding() {
  const bool bound = environment("OMPI_MCA_orte_bound_at_launch") || environment("PRTE_LAUNCHED");
  cpu_set_t mask;
  return bound && sched_getaffinity(getppid(), sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 0;
}

RankFacts facts_of_this_rank(int threads, const Gpu* gpu) {
  RankFacts facts{host_name(), INFOGEO_VERSION, cpu::simd_levels().front(), allowed_cpus(),
                  {},          threads,         cpus_before_binding()};
  for (const int cpu : facts.cpus) facts.cores.push_back(core_of(cpu));
  if (gpu != nullptr) {
    facts.gpu = gpu->name();
    facts.gpu_model = gpu->card().model;
    facts.gpu_uuid = gpu->card().uuid;
    facts.visible_gpus = static_cast<int>(cuda_module().visible_gpus().size());
  }
  return facts;
}

std::vector<RankFacts> facts_of_each_rank(const Ranks& ranks, const RankFacts& mine) {
  std::vector<RankFacts> all(ranks.size());
  for (const auto fact : {&RankFacts::host, &RankFacts::version, &RankFacts::simd, &RankFacts::gpu,
                          &RankFacts::gpu_model, &RankFacts::gpu_uuid}) {
    for (int rank = 0; std::string & text : ranks.from_each(mine.*fact)) all[rank++].*fact = std::move(text);
  }
  for (const auto fact : {&RankFacts::threads, &RankFacts::cpus_before_binding, &RankFacts::visible_gpus}) {
    for (int rank = 0; const std::int64_t number : ranks.from_each(mine.*fact))
      all[rank++].*fact = static_cast<int>(number);
  }
  for (const auto fact : {&RankFacts::cpus, &RankFacts::cores}) {
    for (int rank = 0;
         const std::string& list : ranks.from_each(fmt::format("{}", fmt::join(mine.*fact, " ")))) {
      std::istringstream numbers(list);
      (all[rank++].*fact).assign(std::istream_iterator<int>(numbers), {});
    }
  }
  return all;
}

/// Returns what to do if there is no GPU.
std::string survey_cuda(Diagnosis& diagnosis) {
  const CudaModule* module = nullptr;
  try {
    module = &cuda_module();
  } catch (const Error&) {
    if (environment("INFOGEO_CUDA_MODULE")) return "Correct INFOGEO_CUDA_MODULE, or unset it.";
    return "Use a build or a bundle that was made with nvcc 12.4 or newer on PATH.";
  }
  const std::string driver = module->driver_version();
  diagnosis.versions.emplace_back("CUDA runtime", module->runtime_version());
  diagnosis.versions.emplace_back("CUDA driver", driver);
  for (const auto& [library, name] : {std::pair{CudaLibrary::cublas, "cuBLAS"},
                                      {CudaLibrary::cusolver, "cuSOLVER"},
                                      {CudaLibrary::nccl, "NCCL"}}) {
    try {
      const FoundLibrary found = module->find(library);
      diagnosis.versions.emplace_back(name, fmt::format("{} ({})", found.version, found.path));
    } catch (const Error& error) {
      diagnosis.versions.emplace_back(name, "");
      diagnosis.findings.push_back(Finding::of_message(Level::note, error.what()));
    }
  }
  if (driver.empty() || std::stoi(driver) < std::stoi(module->runtime_version())) {
    return fmt::format(
        "For GPUs, run on a node whose driver is for CUDA {} or newer; nvidia-smi shows which it is for.",
        module->runtime_version());
  }
  return "Ask for GPUs, as with --gpus-per-node, and check CUDA_VISIBLE_DEVICES and nvidia-smi.";
}

/// A GPU opens even if the build has no code for it, or code that is too new for its driver.
void run_a_kernel(Device& device) {
  const Buffer<float> values(device, std::vector<float>(CeilingKernels::granule, 1));
  device.ceilings().multiply_add(values.view(), 2.0F, 1.0F, 3);
  if (std::ranges::count(values.to_host(), 15.0F) != CeilingKernels::granule)
    throw Error(fmt::format("a test kernel gives wrong values on {}\nReport the node.", device.name()));
}

/// Returns the GPU, if the job has one.
const Gpu* start_job(Runtime& runtime, Diagnosis& diagnosis) {
  const Gpu* gpu = nullptr;
  try {
    diagnosis.device = runtime.device().kind();
    gpu = runtime.gpu();
    runtime.ranks().try_on_each([&] { run_a_kernel(runtime.device()); });
    diagnosis.collective = name_of(runtime.collective().method());
    if (const std::string& why_not = runtime.collective().why_not_nccl(); !why_not.empty())
      diagnosis.findings.push_back(
          Finding::of_message(Level::warning, "the GPUs sum without NCCL: " + why_not));
  } catch (const Error& error) {
    diagnosis.findings.push_back(Finding::of_message(Level::error, error.what()));
    diagnosis.refused = diagnosis.refused || dynamic_cast<const InputError*>(&error) != nullptr;
  }
  return gpu;
}

/// Starts what a job would start, and reports rather than throws. Collective.
Diagnosis diagnose(Runtime& runtime) {
  Diagnosis diagnosis;
  diagnosis.versions = {{"infogeo", INFOGEO_VERSION},
                        {"compiler", __VERSION__},
                        {"glibc", gnu_get_libc_version()},
                        {"MPI", mpi_version()},
                        {"HDF5", hdf5_version()}};
  if (const std::optional<std::string>& problem = runtime.ranks().launch_problem()) {
    diagnosis.findings.push_back(Finding::of_message(Level::error, *problem));
    diagnosis.refused = true;
  }
  diagnosis.simd = runtime.simd_level();
  const Gpu* gpu = start_job(runtime, diagnosis);

  diagnosis.ranks = facts_of_each_rank(runtime.ranks(), facts_of_this_rank(runtime.threads(), gpu));
  runtime.ranks().on_root([&] {
    const std::string advice = survey_cuda(diagnosis);
    if (!runtime.why_no_gpu().empty()) {
      const bool card_idles = has_nvidia_card();
      diagnosis.findings.push_back(
          {card_idles || environment("INFOGEO_CUDA_MODULE") ? Level::warning : Level::note,
           (card_idles ? "this node has an NVIDIA card, but no GPU is in use: " : "no GPU is in use: ") +
               runtime.why_no_gpu(),
           advice});
    }
    std::ranges::move(judge_placement(diagnosis.ranks), std::back_inserter(diagnosis.findings));
    std::ranges::stable_sort(diagnosis.findings, std::greater(), &Finding::severity);
  });
  return diagnosis;
}

struct DoctorSettings {
  bool strict = false;

  void declare(SettingList& list) { list.flag("strict", strict, "Exit 1 on a warning too"); }
};

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

void add_setup(const Diagnosis& diagnosis, Report& report) {
  TextTable table;
  for (const auto& [name, version] : diagnosis.versions) {
    report.json["versions"][name] = text_or_null(version);
    table.add({name, version.empty() ? "not found" : version});
  }
  report.json["simd"] = diagnosis.simd;
  report.json["device"] = text_or_null(diagnosis.device);
  report.json["collective"] = text_or_null(diagnosis.collective);
  table.add({"SIMD level", diagnosis.simd});
  table.add({"device", diagnosis.device.empty() ? "cannot be opened" : diagnosis.device});
  table.add({"collective", diagnosis.collective.empty() ? "cannot be started" : diagnosis.collective});
  report.text += table.text();
}

void add_ranks(const Diagnosis& diagnosis, Report& report) {
  TextTable table;
  table.add({"rank", "host", "CPUs", "threads", "GPU", "UUID"});
  report.json["ranks"] = diagnosis.ranks.size();
  for (int rank = 0; const RankFacts& facts : diagnosis.ranks) {
    report.json["by_rank"].push_back({{"rank", rank},
                                      {"host", facts.host},
                                      {"cpus", facts.cpus},
                                      {"threads", facts.threads},
                                      {"gpu", text_or_null(facts.gpu)},
                                      {"gpu_uuid", text_or_null(facts.gpu_uuid)},
                                      {"visible_gpus", facts.visible_gpus}});
    table.add({std::to_string(rank++), facts.host, number_ranges(facts.cpus), std::to_string(facts.threads),
               facts.gpu.empty() ? "none" : facts.gpu, facts.gpu.empty() ? "-" : facts.gpu_uuid});
  }
  report.text += "\n" + table.text();
}

Report doctor(const DoctorSettings& settings, Runtime& runtime) {
  const Diagnosis diagnosis = diagnose(runtime);
  Report report;
  add_setup(diagnosis, report);
  add_ranks(diagnosis, report);

  report.json["findings"] = Json::array();
  report.text += "\n";
  auto worst = Finding::Severity::note;
  for (const Finding& finding : diagnosis.findings) {
    const char* severity = std::array{"note", "warning", "error"}[static_cast<int>(finding.severity)];
    report.json["findings"].push_back(
        {{"severity", severity}, {"problem", finding.problem}, {"cure", finding.advice}});
    report.text +=
        fmt::format("{}: {}\n  {}\n", severity, printable(finding.problem), printable(finding.advice));
    worst = std::max(worst, finding.severity);
  }
  if (worst == Finding::Severity::note) report.text += "Nothing is wrong.\n";
  if (worst == Finding::Severity::error || (worst == Finding::Severity::warning && settings.strict))
    report.status = diagnosis.refused ? bad_input : failure;
  return report;
}

}  // namespace

Command doctor_command() {
  return make_command("doctor", "Show where a job would run, what is wrong with that, and the cure",
                      "--device auto", doctor);
}

}  // namespace infogeo::drivers
