#include <fmt/ranges.h>

#include "drivers/commands/command.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/mixtures/model.hpp"
#include "engine/runtime/run_loop.hpp"
#include "engine/topics/model_file.hpp"

namespace infogeo::drivers {
namespace {

struct InfoSettings {
  Source file;

  void declare(SettingList& list) { list.argument("file", file, "A corpus, a model or a result"); }
};

std::string to_lines(const char* title, const Attributes& attributes) {
  std::string text = fmt::format("{}\n", title);
  for (const auto& [key, value] : attributes) {
    const std::string shown = key == "stop_list" ? excerpt(to_text(value)) : to_text(value);
    text += fmt::format("  {:<22} {}\n", printable(key), printable(shown));
  }
  return text;
}

Report describe_documents(const Source& source) {
  const CorpusFile corpus(source);
  Report report = describe_corpus(source.label(), corpus.measure());
  const std::vector<std::string> columns = corpus.column_names();
  report.json["columns"] = columns;
  if (!columns.empty())
    report.text += fmt::format("Columns: {}\n", printable(fmt::format("{}", fmt::join(columns, ", "))));
  return report;
}

Report describe_model(const Source& source, const Runtime& runtime) {
  const topics::ModelFile model(source);
  warn_if_unfinished(model.file(), runtime);
  Report report{{{"file", source.label()}, {"topics", model.topics()}, {"terms", model.terms()}},
                fmt::format("{}: {} topics over {} terms\n", source, model.topics(), model.terms())};
  if (model.file().has("/corpus")) {
    const Attributes corpus = model.file().attributes("/corpus");
    report.json["corpus"] = to_json(corpus);
    for (const char* key : {"documents", "nonzeros", "tokens"}) report.json[key] = report.json["corpus"][key];
    report.text += to_lines("Trained on", corpus);
  }
  return report;
}

Report describe(const Source& source, const Runtime& runtime) {
  const Hdf5File file = Hdf5File::open(source);
  const Attributes attributes = file.attributes();
  const std::string format = attributes.contains("format") ? to_text(attributes.at("format")) : "";
  if (!format.starts_with("infogeo-"))
    throw input_error("{} is an HDF5 file, but not one of infogeo's", source);

  file.verify();
  Report report{{{"file", source.label()}}, fmt::format("{}\n", source)};
  if (format == corpus_format.name) report = describe_documents(source);
  if (format == topics::model_format.name) report = describe_model(source, runtime);
  if (format == mixtures::model_format.name) report = describe_mixture(source, runtime);
  const Json settings = to_json(attributes);
  report.json.insert(settings.begin(), settings.end());  // keeps a key that it has already
  report.text += to_lines("Attributes", attributes) + "Datasets\n";
  for (const std::string& name : file.dataset_names()) {
    file.attributes(name);  // these have checksums too
    file.attributes(name.substr(0, name.rfind('/') + 1));
    const Shape shape = file.dataset(name).shape();
    report.json["datasets"][name] = shape;
    report.text += fmt::format("  {:<22} ({})\n", printable(name), fmt::join(shape, ", "));
  }
  return report;
}

Report info(const InfoSettings& settings, Runtime& runtime) {
  Report report;
  runtime.ranks().on_root([&] { report = describe(settings.file, runtime); });
  return report;
}

}  // namespace

Command info_command() {
  return make_command("info", "Say what a file holds and how it was made", "corpus.h5", info);
}

}  // namespace infogeo::drivers
