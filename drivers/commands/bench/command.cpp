
#include "drivers/commands/bench/report.hpp"
#include "drivers/commands/bench/workloads.hpp"
#include "engine/io/byte_sink.hpp"
#include "engine/io/choices.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::drivers {
namespace {

enum class WorkloadChoice { all, fisher, lda, nes, spd };
constexpr auto names_of(WorkloadChoice /*unused*/) {
  return std::array{"all", "fisher", "lda", "nes", "spd"};
}

struct BenchSettings {
  WorkloadChoice workload = WorkloadChoice::all;
  Index rounds = 5;
  RoundSize size;
  Source baseline;
  double tolerance = 0.1;
  Sink output;
  topics::LdaBenchSettings lda;
  geometry::SpdBenchSettings spd;
  evolution::NesBenchSettings nes;
  networks::FisherBenchSettings fisher;

  using Opener = std::function<std::unique_ptr<Workload>(Runtime&)>;
  std::map<WorkloadChoice, Opener> workloads() const {
    return {{WorkloadChoice::fisher,
             [this](Runtime& runtime) { return networks::open_fisher_workload(fisher, size, runtime); }},
            {WorkloadChoice::lda,
             [this](Runtime& runtime) { return topics::open_lda_workload(lda, size, runtime); }},
            {WorkloadChoice::nes,
             [this](Runtime& runtime) { return evolution::open_nes_workload(nes, size, runtime); }},
            {WorkloadChoice::spd,
             [this](Runtime& runtime) { return geometry::open_spd_workload(spd, size, runtime); }}};
  }

  void declare(SettingList& list) {
    list.choice("workload", workload, "What to time");
    list.integer("rounds", rounds, {1, 10000}, "Timed rounds, each of the same steps");
    list.integer("steps", size.steps, {1, 100000}, "Steps in a round").by_default("100 on GPUs, 16 on CPUs");
    list.integer("batch", size.batch, {1, INT32_MAX}, "Items in a step, over all ranks")
        .by_default(
            "for each GPU rank 16384 documents or examples, 2^25 matrix entries or 65536 candidates; for "
            "each CPU rank "
            "2048, 2^19 or 4096; for SVI 16384 at most");
    list.input("baseline", baseline, "FILE",
               "Exit 1 if the job or a rank is slower than in this earlier JSON")
        .by_default("none");
    list.real("tolerance", tolerance, {0, 1}, "By what fraction it may be slower");
    list.output(output, "Also write the JSON to this file").by_default("none");
    list.include(lda);
    list.include(spd);
    list.include(nes);
    list.include(fisher);
  }
};

Benchmark run_benchmark(const BenchSettings& settings, const std::optional<BaselineFile>& earlier,
                        Runtime& runtime) {
  std::map<std::string, std::unique_ptr<Workload>> chosen;
  for (const auto& [choice, open] : settings.workloads()) {
    if (settings.workload == WorkloadChoice::all || settings.workload == choice)
      chosen[name_of(choice)] = open(runtime);
  }
  runtime.ranks().on_root([&] {
    if (!earlier) return;
    bool comparable = false;
    for (const auto& [name, workload] : chosen)
      comparable |= earlier->require_problem(name, workload->problem());
    if (!comparable) throw input_error("the baseline {} has none of these workloads", settings.baseline);
  });
  Benchmark benchmark = Benchmark::of_machine(runtime);
  for (const auto& [name, workload] : chosen) {
    Measurement& measured =
        benchmark.measurements.emplace_back(measure(name, *workload, settings.rounds, runtime));
    measured.item_name = workload->item_name();
    measured.problem = workload->problem();
  }
  return benchmark;
}

Report bench(const BenchSettings& settings, Runtime& runtime) {
  if (runtime.gpu() != nullptr && runtime.gpu()->card().is_emulated())
    throw input_error("the emulated GPU is never timed\nUse {}, or a real GPU.", key("device", "cpu"));
  runtime.collective();
  std::optional<OutputFile> output;
  std::optional<BaselineFile> earlier;
  runtime.ranks().on_root([&] {
    if (!settings.baseline.empty())
      earlier.emplace(settings.baseline.path()).require_setup(bench_setup(runtime));
    if (!settings.output.empty())
      output.emplace(settings.output, std::vector<Source>{settings.baseline, settings.lda.corpus});
  });
  const Benchmark benchmark = run_benchmark(settings, earlier, runtime);

  Report report;
  runtime.ranks().on_root([&] {
    report = {bench_json(benchmark, runtime), bench_text(benchmark, runtime)};
    const std::vector<std::string> slow =
        shortfalls(benchmark, earlier ? earlier->baseline() : Baseline::of(benchmark), settings.tolerance);
    report.json["shortfalls"] = slow;
    const std::string reference = earlier ? printable(settings.baseline.label()) : "the median rank";
    if (earlier && slow.empty())
      report.text += fmt::format("\nNothing is more than {:g}% slower than in {}.\n",
                                 100 * settings.tolerance, reference);
    if (earlier && !slow.empty()) report.status = failure;
    for (const std::string& line : slow)
      report.warnings.push_back(fmt::format("{} than {}", line, reference));
    if (!output) return;
    ByteSink file(*output);
    file.write(report.json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
    file.finish();
  });
  return report;
}

}  // namespace

Command bench_command() {
  return make_command("bench",
                      "Time each workload on the launched ranks, against ceilings measured on the spot",
                      "--rounds 3 --steps 4", bench);
}

}  // namespace infogeo::drivers
