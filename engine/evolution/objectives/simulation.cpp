#include "engine/evolution/objectives/simulation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "engine/runtime/environment.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::evolution {
namespace {

namespace fs = std::filesystem;

/// A bare word that happens to be a folder's name, as in `solver run`, is more likely no path.
bool names_something_here(const std::string& text) {
  if (text.empty() || text.starts_with('/') || text == "./") return false;
  std::error_code ignored;
  return text.find('/') != std::string::npos ? fs::exists(text, ignored) : fs::is_regular_file(text, ignored);
}

}  // namespace

Simulation::Simulation(const ObjectiveSettings& settings, const ObjectiveContext& context,
                       const std::string& input)
    : has_regex_(!settings.value_regex.empty()),
      finder_(settings.value_regex),
      value_file_(settings.value_file) {
  TextTemplate::Places parameters;
  for (Index i = 0; i < context.space.size(); ++i) parameters.emplace(context.space.name_of(i), i);
  if (!settings.input_template.empty()) {
    const fs::path path = settings.input_template;
    input_.emplace(input, parameters);
    input_name_ = path.extension() == ".template" ? path.stem() : path.filename();
    input_permissions_ = fs::status(path).permissions() | fs::perms::owner_write;
  }
  for (const std::string& word : split_words(settings.run))
    add_word(word, settings.input_template, parameters, context.runtime);
  require_parameters(context);
  if (!context.output.empty()) root_ = fs::absolute(context.output + ".runs");
}

Simulation::~Simulation() {
  if (!root_.empty()) rmdir(root_.c_str());  // which fails if failures are kept there
}

/// The program starts in another folder, so paths from ours are made absolute.
void Simulation::add_word(const std::string& word, const std::string& template_path,
                          const TextTemplate::Places& parameters, const Runtime& runtime) {
  const auto add = [&](std::string constant) { words_.push_back({std::move(constant), {"", parameters}}); };
  const auto is_input = [&](const std::string& path) {
    std::error_code ignored;
    return input_ &&
           (fs::path(path).lexically_normal() == input_name_ || fs::equivalent(path, template_path, ignored));
  };
  if (words_.empty()) return add(is_input(word) ? "./" + input_name_ : find_program(word));
  if (TextTemplate filled(word, parameters); !filled.is_constant())
    return words_.push_back({"", std::move(filled)});

  const std::size_t start = names_something_here(word) ? 0 : word.find('=') + 1;  // as in --mesh=wing.msh
  const std::string path = word.substr(start);
  if (is_input(path)) return add(word.substr(0, start) + input_name_);
  if (fs::path(path).lexically_normal() == value_file_ || !names_something_here(path)) return add(word);
  runtime.note(fmt::format("every run shares {}", fs::absolute(path).string()));
  add(word.substr(0, start) + fs::absolute(path).string());
}

/// The search would report a parameter that the program never sees at a random value.
void Simulation::require_parameters(const ObjectiveContext& context) const {
  const SearchSpace& space = context.space;
  std::vector<bool> used(space.size());
  for (const Word& word : words_) word.rest.mark_parameters(used);
  if (input_) input_->mark_parameters(used);
  std::vector<Index> unused;
  for (Index j = 0; j < space.size(); ++j) {
    if (!used[j] && !space.is_fixed(j)) unused.push_back(j);
  }
  if (unused.empty()) return;
  const std::string finding = fmt::format(
      "neither {} nor {} has {{{}}}, so the program never sees it{}", key("run"), key("template"),
      space.name_of(unused[0]), unused.size() == 1 ? "" : fmt::format(", nor {} more", unused.size() - 1));
  // A program that sees none is only being tried out, and the search ends as flat. One that is under way can
  // still be finished.
  if (context.continues || (std::ssize(unused) == space.size() && space.names.empty()))
    return context.runtime.warn(finding);
  throw InputError(finding + "\nCheck its spelling, or fix the parameter by equal bounds.");
}

fs::path Simulation::make_folder(Index number, Index attempt) {
  if (root_.empty()) {
    std::string name = fs::absolute(environment("TMPDIR").value_or("/tmp")) / "infogeo-runs-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      throw Error(fmt::format("cannot make {}: {}\nGive {}, or set TMPDIR.", name, std::strerror(errno),
                              key("output")));
    root_ = name;
  }
  fs::path folder =
      root_ / (attempt == 0 ? fmt::format("{}", number) : fmt::format("{}-retry-{}", number, attempt));
  std::error_code failure;
  fs::remove_all(folder, failure);  // a killed job's
  if (!failure) fs::create_directories(folder, failure);
  // A rank that has stopped may just have removed the empty root.
  if (failure == std::errc::no_such_file_or_directory) fs::create_directories(folder, failure);
  if (failure) throw Error(fmt::format("cannot make {}: {}", folder.string(), failure.message()));
  return folder;
}

std::vector<std::string> Simulation::prepare(const fs::path& folder, Point point) const {
  if (input_) {
    const fs::path path = folder / input_name_;
    std::ofstream file(path, std::ios::binary);
    file << input_->fill(point, folder);
    file.close();
    if (!file) throw Error(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
    std::error_code not_everywhere;
    fs::permissions(path, input_permissions_, not_everywhere);
  }
  std::vector<std::string> words;
  for (const Word& word : words_) words.push_back(word.prefix + word.rest.fill(point, folder));
  return words;
}

Answer Simulation::read_answer(const fs::path& folder) const {
  std::optional<std::string> text =
      finder_.find_in(folder / (value_file_.empty() ? output_log : value_file_));
  if (!text && has_regex_ && value_file_.empty()) text = finder_.find_in(folder / error_log);
  if (text) return parse_answer(*text);
  return {no_value, EvaluationStatus::unreadable,
          fmt::format("the program wrote nothing {}to {}",
                      has_regex_ ? fmt::format("that matches {} ", key("value-regex")) : "",
                      value_file_.empty() ? "its output" : value_file_)};
}

}  // namespace infogeo::evolution
