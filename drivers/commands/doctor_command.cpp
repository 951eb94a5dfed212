#include <fmt/format.h>

#include <algorithm>

#include "drivers/commands/command.hpp"
#include "engine/doctor/diagnosis.hpp"

namespace infogeo::drivers {
namespace {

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
        {{"severity", severity}, {"problem", finding.problem}, {"cure", finding.cure}});
    report.text +=
        fmt::format("{}: {}\n  {}\n", severity, printable(finding.problem), printable(finding.cure));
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
