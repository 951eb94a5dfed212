#include "drivers/commands/bench/report.hpp"

#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"

namespace infogeo::drivers {
namespace {

constexpr const char* bench_format = "infogeo-bench";
constexpr int bench_format_version = 1;

constexpr std::array<std::pair<const char*, double Ceilings::*>, 4> ceiling_keys = {
    {{"f32_flops_per_second", &Ceilings::f32_flops},
     {"f64_flops_per_second", &Ceilings::f64_flops},
     {"memory_bytes_per_second", &Ceilings::memory_bytes},
     {"upload_bytes_per_second", &Ceilings::upload_bytes}}};

Json json_of(const Ceilings& ceilings) {
  Json json;
  for (const auto& [key, figure] : ceiling_keys) {
    if (ceilings.*figure > 0) json[key] = ceilings.*figure;
  }
  return json;
}

Json json_of(const Spread& spread) {
  return {{"median", spread.median}, {"least", spread.least}, {"most", spread.most}};
}

Json json_of(const RankRound& round, double seconds, const Ceilings& ceilings) {
  const auto rate = [seconds](Index count) { return static_cast<double>(count) / seconds; };
  return {{"items_per_second", rate(round.work.items)},
          {"flops_per_second", rate(round.work.flops)},
          {"flops_share_of_ceiling",
           rate(round.work.flops) / (round.work.in_doubles ? ceilings.f64_flops : ceilings.f32_flops)},
          {"bytes_per_second", rate(round.work.bytes)},
          {"bytes_share_of_ceiling", rate(round.work.bytes) / ceilings.memory_bytes},
          {"compute_seconds", round.seconds[Phase::compute]},
          {"update_seconds", round.seconds[Phase::update]},
          {"all_reduce_seconds", round.seconds[Phase::all_reduce]},
          {"input_seconds", round.seconds[Phase::input]}};
}

Json json_of(const Measurement& measurement, const Benchmark& benchmark) {
  const RankRound all = measurement.all_ranks();
  Json json = {{"items", measurement.item_name},
               {"problem", to_json(measurement.problem)},
               {"seconds", measurement.seconds}};
  json.update(json_of(all, measurement.seconds, benchmark.total_ceilings()));
  json["reduced_bytes_per_step"] = all.work.reduced_bytes / measurement.steps;
  if (all.work.scattered_bytes > 0) {
    json["scattered_bytes_per_step"] = all.work.scattered_bytes / measurement.steps;
    json["broadcast_bytes_per_step"] = all.work.broadcast_bytes / measurement.steps;
  }
  json["items_per_second_over_rounds"] = json_of(measurement.items_per_second);
  json["own_speed_over_ranks"] = json_of(measurement.across_ranks());
  for (std::size_t rank = 0; rank < measurement.ranks.size(); ++rank) {
    Json mine = json_of(measurement.ranks[rank], measurement.seconds, benchmark.devices[rank].ceilings);
    mine["own_speed_over_rounds"] = json_of(measurement.own_speeds[rank]);
    json["by_rank"].push_back(mine);
  }
  return json;
}

std::string read_text(const std::string& path) {
  LineReader lines(path);
  std::string text;
  while (const std::optional<std::string_view> line = lines.next()) {
    text.append(*line).append("\n");
    if (text.size() > (std::size_t{1} << 26U)) lines.fail("a benchmark is not this large");
  }
  return text;
}

std::string billions(double value) { return value > 0 ? fmt::format("{:.1f}", value / 1e9) : "-"; }
std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string describe_machine(const Benchmark& benchmark) {
  TextTable table(3);
  table.add({"rank", "host", "device", "f32 GFLOP/s", "f64 GFLOP/s", "memory GB/s", "upload GB/s"});
  const auto add = [&](const std::string& rank, const RankDevice& device) {
    const Ceilings& most = device.ceilings;
    table.add({rank, device.host, device.name, billions(most.f32_flops), billions(most.f64_flops),
               billions(most.memory_bytes), billions(most.upload_bytes)});
  };
  for (int rank = 0; const RankDevice& device : benchmark.devices) add(std::to_string(rank++), device);
  if (benchmark.devices.size() > 1) add("all", {.ceilings = benchmark.total_ceilings()});
  return "Ceilings, measured now\n" + table.text();
}

std::string describe_workload(const Measurement& measurement, const Benchmark& benchmark) {
  std::string text = "\n" + measurement.workload + ":";
  for (const auto& [key, value] : measurement.problem) text += fmt::format(" {} {},", key, to_text(value));
  text.back() = '\n';

  TextTable table(1);
  table.add({"rank", measurement.item_name + "/s", "own speed", "GFLOP/s", "of ceiling", "GB/s", "of ceiling",
             "compute", "update", "all-reduce", "input"});
  const auto add = [&](const std::string& rank, const RankRound& round, const Ceilings& most) {
    const auto rate = [&](Index count) { return static_cast<double>(count) / measurement.seconds; };
    const auto share = [&](Phase phase) { return percent(round.seconds[phase] / round.seconds.total()); };
    table.add({rank, fmt::format("{:.0f}", rate(round.work.items)),
               rank == "all" ? "" : fmt::format("{:.0f}", round.own_speed()),
               billions(rate(round.work.flops)),
               percent(rate(round.work.flops) / (round.work.in_doubles ? most.f64_flops : most.f32_flops)),
               billions(rate(round.work.bytes)), percent(rate(round.work.bytes) / most.memory_bytes),
               share(Phase::compute), share(Phase::update), share(Phase::all_reduce), share(Phase::input)});
  };
  const std::size_t ranks = measurement.ranks.size();
  for (std::size_t rank = 0; rank < ranks; ++rank)
    add(std::to_string(rank), measurement.ranks[rank], benchmark.devices[rank].ceilings);
  if (ranks > 1) add("all", measurement.all_ranks(), benchmark.total_ceilings());

  const Spread& rounds = measurement.items_per_second;
  text +=
      table.text() + fmt::format("The median round is shown; the rounds did {:.0f} to {:.0f} {} a second.\n",
                                 rounds.least, rounds.most, measurement.item_name);
  if (ranks > 1) {
    const Spread own = measurement.across_ranks();
    text += fmt::format("The ranks' own speeds, in compute alone, lie within {}. A step sums {:.2f} MB.\n",
                        percent(1 - own.least / own.most),
                        1e-6 * static_cast<double>(measurement.all_ranks().work.reduced_bytes) /
                            static_cast<double>(measurement.steps));
  }
  return text;
}

}  // namespace

std::string bench_text(const Benchmark& benchmark, Runtime& runtime) {
  std::string text = describe_machine(benchmark);
  if (benchmark.link) {
    text += fmt::format("All-reduce ({}): {:.1f} us for one value, {} GB/s for 8 MiB\n",
                        runtime.collective().method(), 1e6 * benchmark.link->latency_seconds,
                        billions(benchmark.link->bytes_per_second));
  }
  for (const Measurement& measurement : benchmark.measurements)
    text += describe_workload(measurement, benchmark);
  return text;
}

Json bench_setup(Runtime& runtime) {
  Json setup = {{"device", runtime.device().kind()}, {"ranks", runtime.ranks().size()}};
  if (runtime.device().is_host())
    setup.update({{"threads", runtime.threads()}, {"device_name", runtime.device().name()}});
  return setup;
}

Json bench_json(const Benchmark& benchmark, Runtime& runtime) {
  Json json = {{"format", bench_format},
               {"format_version", bench_format_version},
               {"program_version", INFOGEO_VERSION}};
  json.update(bench_setup(runtime));
  json["threads"] = runtime.threads();
  json["collective"] = name_of(runtime.collective().method());
  json["ceilings"] = json_of(benchmark.total_ceilings());
  json["median_rank_ceilings"] = json_of(benchmark.median_ceilings());
  if (benchmark.link) {
    json["all_reduce"] = {{"latency_seconds", benchmark.link->latency_seconds},
                          {"bytes_per_second", benchmark.link->bytes_per_second}};
  }
  for (const RankDevice& device : benchmark.devices) {
    json["by_rank"].push_back({{"host", device.host},
                               {"device_name", device.name},
                               {"gpu_uuid", device.uuid.empty() ? Json() : Json(device.uuid)},
                               {"ceilings", json_of(device.ceilings)}});
  }
  for (const Measurement& measurement : benchmark.measurements)
    json["workloads"][measurement.workload] = json_of(measurement, benchmark);
  return json;
}

BaselineFile::BaselineFile(std::string path) : path_(std::move(path)) {
  const auto refuse = [this](const std::string& why) {
    throw input_error("{} is not a benchmark: {}\n'infogeo bench -o FILE' writes one.", path_, why);
  };
  try {
    json_ = Json::parse(read_text(path_), [&](int depth, Json::parse_event_t, Json&) {
      if (depth > 32) refuse("it is nested too deeply");
      return true;
    });
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    refuse(printable(message.substr(message.find("] ") + 2, 160)));
  }
  if (!json_.is_object() || json_["format"] != bench_format)
    refuse(fmt::format("its 'format' is not '{}'", bench_format));
  if (figure("/format_version") > bench_format_version)
    throw input_error("{} has a newer format than this program reads\nUse a newer infogeo.", path_);
  if (!json_["workloads"].is_object()) refuse("it has no 'workloads'");

  for (const auto& [key, ceiling] : ceiling_keys) {
    if (json_["device"] == "cuda")
      baseline_.ceilings.*ceiling = figure(fmt::format("/median_rank_ceilings/{}", key));
  }
  for (const auto& workload : json_["workloads"].items()) {
    const std::string at = (Json::json_pointer("/workloads") / workload.key()).to_string();
    baseline_.workloads[workload.key()] = {figure(at + "/items_per_second"),
                                           figure(at + "/own_speed_over_ranks/median")};
  }
}

double BaselineFile::figure(const std::string& pointer) const {
  const Json::json_pointer at(pointer);
  if (json_.contains(at) && json_[at].is_number() && json_[at] > 0) return json_[at];
  throw input_error("{}: {} must be a positive number", path_, printable(pointer));
}

bool BaselineFile::require_problem(const std::string& workload, const Attributes& problem) const {
  if (!json_["workloads"].contains(workload)) return false;
  require_same(to_json(problem), json_["workloads"][workload].value("problem", Json()));
  return true;
}

void BaselineFile::require_same(const Json& now, const Json& then) const {
  std::string differences;
  for (const auto& item : now.items()) {
    const Json stored = then.contains(item.key()) ? then[item.key()] : Json();
    if (stored != item.value())
      differences +=
          fmt::format("\n{} was {} and is now {}", item.key(), excerpt(stored.dump()), item.value().dump());
  }
  if (differences.empty()) return;
  throw input_error("the baseline {} timed another job{}\nRun the same job, or make a new baseline.", path_,
                    differences);
}

}  // namespace infogeo::drivers
