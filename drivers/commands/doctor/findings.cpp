#include "drivers/commands/doctor/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/runtime/placement.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

using Severity = Finding::Severity;

/// The ranks of one host.
struct Host {
  std::string name;
  std::map<int, const RankFacts*> ranks;
};

std::string name_ranks(const std::set<int>& ranks) {
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", number_ranges({ranks.begin(), ranks.end()}));
}

/// Ranks that may run on the same CPUs are fine as long as each thread finds one free.
void judge_crowding(const Host& host, std::vector<Finding>& findings) {
  std::map<int, double> load;
  for (const auto& [rank, facts] : host.ranks) {
    for (const int cpu : facts->cpus)
      load[cpu] += static_cast<double>(facts->threads) / std::ssize(facts->cpus);
  }
  std::set<int> crowded;
  std::set<int> cpus;
  int threads = 0;
  for (const auto& [rank, facts] : host.ranks) {
    if (std::ranges::none_of(facts->cpus, [&](int cpu) { return load[cpu] > 1.001; })) continue;
    crowded.insert(rank);
    cpus.insert(facts->cpus.begin(), facts->cpus.end());
    threads += facts->threads;
  }
  if (crowded.empty()) return;
  findings.push_back({Severity::warning,
                      fmt::format("{} threads of {} share {} core{} on {} (CPU {})", threads,
                                  name_ranks(crowded), cpus.size(), cpus.size() == 1 ? "" : "s", host.name,
                                  number_ranges({cpus.begin(), cpus.end()})),
                      fmt::format("Start fewer ranks or {}, or give each rank its own cores: srun "
                                  "--cpus-per-task=N, or mpirun --map-by slot:PE=N.",
                                  key("threads"))});
}

void judge_hardware_threads(const Host& host, std::vector<Finding>& findings) {
  std::set<int> sharing;
  for (const auto& [rank, facts] : host.ranks) {
    for (const auto& [other, theirs] : host.ranks) {
      const auto meet = [](const auto& a, const auto& b) {
        return std::ranges::find_first_of(a, b) != a.end();
      };
      if (other > rank && !meet(facts->cpus, theirs->cpus) && meet(facts->cores, theirs->cores))
        sharing.insert({rank, other});
    }
  }
  if (sharing.empty()) return;
  findings.push_back(
      {Severity::warning,
       fmt::format("{} share cores on {}, each on another hardware thread", name_ranks(sharing), host.name),
       "Bind ranks to whole cores: srun --hint=nomultithread, or mpirun --bind-to core."});
}

void judge_idle_hardware(const Host& host, std::vector<Finding>& findings) {
  std::set<int> cpus;
  std::set<std::string> gpus;
  for (const auto& [rank, facts] : host.ranks) {
    cpus.insert(facts->cpus.begin(), facts->cpus.end());
    gpus.insert(facts->gpu_uuid);
  }
  const RankFacts& first = *host.ranks.begin()->second;
  if (2 * std::ssize(cpus) <= first.cpus_before_binding && first.gpu.empty()) {
    findings.push_back({Severity::warning,
                        fmt::format("mpirun bound the ranks on {} to {} of its {} CPUs", host.name,
                                    cpus.size(), first.cpus_before_binding),
                        "To use the others, add --bind-to none or --map-by slot:PE=N."});
  }
  if (!first.gpu.empty() && std::ssize(gpus) < first.visible_gpus) {
    findings.push_back({Severity::note,
                        fmt::format("the job uses {} of the {} GPUs that it sees on {}", gpus.size(),
                                    first.visible_gpus, host.name),
                        "To use them all, start one rank for each."});
  }
}

void judge_sameness(const std::vector<RankFacts>& ranks, std::vector<Finding>& findings) {
  const auto compare = [&](std::string RankFacts::* fact, const char* name, const char* advice) {
    const auto other =
        std::ranges::find_if(ranks, [&](const RankFacts& rank) { return rank.*fact != ranks[0].*fact; });
    if (other == ranks.end()) return;
    findings.push_back({Severity::warning,
                        fmt::format("rank {} has {} {}, and rank 0 has {}", other - ranks.begin(), name,
                                    (*other).*fact, ranks[0].*fact),
                        advice});
  };
  compare(&RankFacts::version, "infogeo", "Run the same build on every node.");
  compare(&RankFacts::gpu_model, "the GPU",
          "The slowest sets the pace. Ask for one kind, as with --gres=gpu:h100:4.");
  if (ranks[0].gpu.empty())
    compare(&RankFacts::simd, "the SIMD level",
            "All ranks take the lowest. Ask for one kind of node with --constraint.");
}

}  // namespace

Finding Finding::of_message(Severity severity, const std::string& message) {
  const std::size_t end = message.find('\n');
  return {severity, message.substr(0, end), end == std::string::npos ? "" : message.substr(end + 1)};
}

std::vector<Finding> judge_placement(const std::vector<RankFacts>& ranks) {
  std::map<std::string, Host> hosts;
  std::vector<std::string> gpus;
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    hosts.try_emplace(ranks[rank].host, Host{ranks[rank].host}).first->second.ranks[rank] = &ranks[rank];
    if (!ranks[rank].gpu.empty()) gpus.push_back(ranks[rank].gpu_uuid);
  }
  std::vector<Finding> findings;
  for (const std::vector<int>& group : ranks_sharing_a_gpu(gpus)) {
    const RankFacts& first = ranks[group[0]];
    findings.push_back(
        {Severity::warning,
         fmt::format("ranks {} share a GPU on {} ({})", number_ranges(group), first.host, first.gpu_uuid),
         "Start one rank for each GPU, as with --ntasks-per-node=G --gpus-per-node=G, and do not set "
         "CUDA_VISIBLE_DEVICES to one GPU for all."});
  }
  for (const auto& [name, host] : hosts) {
    judge_crowding(host, findings);
    judge_hardware_threads(host, findings);
    judge_idle_hardware(host, findings);
  }
  judge_sameness(ranks, findings);
  return findings;
}

std::string number_ranges(const std::vector<int>& numbers) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", numbers[first]);
    if (last > first) text += fmt::format("-{}", numbers[last]);
  }
  return text;
}

}  // namespace infogeo
