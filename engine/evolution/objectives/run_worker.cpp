// A program that is started for each candidate, in a folder of its own: its input, its run and its answer.

#include <fcntl.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/evolution/objectives/worker.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/runtime/child.hpp"
#include "engine/runtime/environment.hpp"

namespace infogeo::evolution {
namespace {

/// A text in which each {name} stands for a parameter's value, and {folder} for the candidate's folder. Other
/// braces, and a shell's ${name}, stay as they are.
class TextTemplate {
 public:
  using Places = std::unordered_map<std::string, Index>;

  TextTemplate(std::string_view text, const Places& parameters);

  bool is_constant() const { return gaps_.empty(); }
  void mark_parameters(std::vector<bool>& used) const;
  /// Values keep every digit.
  std::string fill(Point point, const std::string& folder) const;

 private:
  static constexpr Index folder_gap = -1;

  std::vector<std::string> pieces_{1};  // around the gaps
  std::vector<Index> gaps_;
};

TextTemplate::TextTemplate(std::string_view text, const Places& parameters) {
  std::size_t taken = 0;
  for (std::size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{', open + 1)) {
    const std::size_t close = text.find_first_of("{}", open + 1);
    if (close == std::string_view::npos || text[close] == '{' || (open > 0 && text[open - 1] == '$'))
      continue;
    const std::string name(text.substr(open + 1, close - open - 1));
    const auto found = parameters.find(name);
    if (found == parameters.end() && name != "folder") continue;
    pieces_.back() = text.substr(taken, open - taken);
    pieces_.emplace_back();
    gaps_.push_back(found == parameters.end() ? folder_gap : found->second);
    taken = close + 1;
  }
  pieces_.back() = text.substr(taken);
}

void TextTemplate::mark_parameters(std::vector<bool>& used) const {
  for (const Index gap : gaps_) {
    if (gap != folder_gap) used[gap] = true;
  }
}

std::string TextTemplate::fill(Point point, const std::string& folder) const {
  std::string text = pieces_[0];
  for (std::size_t i = 0; i < gaps_.size(); ++i) {
    text += gaps_[i] == folder_gap ? folder : fmt::format("{}", point[gaps_[i]]);
    text += pieces_[i + 1];
  }
  return text;
}

constexpr std::uintmax_t most_bytes_searched = 1U << 26U;

/// A pattern such as [0-9.]+ must not make 3.2 of -3.2e-07, or of Fortran's 3.2+107.
std::string_view whole_number(std::string_view value, std::string_view match, std::string_view line) {
  static const RE2 exponent(R"([eEdD][-+]?[0-9]+|[-+][0-9]{3}\b)");
  std::size_t first = value.data() - line.data();
  std::size_t end = first + value.size();
  re2::StringPiece rest;
  if (exponent.Match({line.data(), line.size()}, end, line.size(), RE2::ANCHOR_START, &rest, 1) &&
      (std::isalpha(rest[0]) != 0 || value.find('.') != std::string_view::npos))
    end += rest.size();
  const bool follows_minus = value.data() == match.data() && first > 0 && line[first - 1] == '-';
  if (follows_minus && (first == 1 || std::strchr(" \t=:(", line[first - 2]) != nullptr)) --first;
  return line.substr(first, end - first);
}

std::optional<std::string> last_match(std::string_view line, const RE2& regex) {
  std::optional<std::string> found;
  const int count = std::min(regex.NumberOfCapturingGroups(), 1) + 1;
  std::array<re2::StringPiece, 2> parts;
  for (std::size_t from = 0; from < line.size() && regex.Match({line.data(), line.size()}, from, line.size(),
                                                               RE2::UNANCHORED, parts.data(), count);) {
    const std::string_view match(parts[0].data(), parts[0].size());
    std::string_view value(parts[count - 1].data(), parts[count - 1].size());
    from = match.data() - line.data() + std::max<std::size_t>(match.size(), 1);
    if (match.empty()) continue;
    if (!value.empty()) {
      value = whole_number(value, match, line);
      from = std::max<std::size_t>(from, value.data() - line.data() + value.size());
    }
    found = value;
  }
  return found;
}

std::string end_of_file(const std::filesystem::path& path) {
  std::error_code absent;
  const std::uintmax_t size = std::filesystem::file_size(path, absent);
  if (absent) return "";
  std::string text(std::min(size, most_bytes_searched), '\0');
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(size - text.size())).read(text.data(), std::ssize(text));
  text.resize(file.gcount());
  return text;
}

/// Finds the text of a value in what a program has written.
class ValueFinder {
 public:
  /// The value is the last match's first group, or all of it. With an empty `regex` it is the last line.
  explicit ValueFinder(const std::string& regex);

  /// Looks at the end of the file, if that is very long.
  std::optional<std::string> find_in(const std::filesystem::path& file) const;

 private:
  std::function<std::optional<std::string>(std::string_view line)> find_in_line_;
};

ValueFinder::ValueFinder(const std::string& regex) {
  if (regex.empty()) {
    find_in_line_ = [](std::string_view line) { return std::optional<std::string>(line); };
    return;
  }
  const auto compiled = std::make_shared<const RE2>(regex, RE2::Quiet);
  if (!compiled->ok())
    throw input_error(
        "{} '{}' is not valid: {}\nWrite it in RE2's syntax, which has no look-ahead, as in 'cost = (\\S+)'.",
        key("value-regex"), regex, compiled->error());
  find_in_line_ = [compiled](std::string_view line) { return last_match(line, *compiled); };
}

std::optional<std::string> ValueFinder::find_in(const std::filesystem::path& file) const {
  const std::string text = end_of_file(file);
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t start = rest.find_last_of("\r\n") + 1;
    if (const std::string_view line = rest.substr(start); !trim(line).empty()) {
      if (std::optional<std::string> found = find_in_line_(line)) return found;
    }
    rest = rest.substr(0, start > 0 ? start - 1 : 0);
  }
  return std::nullopt;
}

namespace fs = std::filesystem;

/// A bare word that happens to be a folder's name, as in `solver run`, is more likely no path.
bool names_something_here(const std::string& text) {
  if (text.empty() || text.starts_with('/') || text == "./") return false;
  std::error_code ignored;
  return text.find('/') != std::string::npos ? fs::exists(text, ignored) : fs::is_regular_file(text, ignored);
}

/// What a rank's workers share: how a candidate's folder is prepared, and how it is read afterwards.
class Simulation {
 public:
  static constexpr const char* output_log = "stdout.log";
  static constexpr const char* error_log = "stderr.log";

  /// `input` is the template's text.
  Simulation(const UserObjective& settings, const ObjectiveContext& context, const std::string& input);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  /// An empty one, by its absolute path.
  std::filesystem::path make_folder(Index number, Index attempt);
  /// Writes the input file, and returns the command line.
  std::vector<std::string> prepare(const std::filesystem::path& folder, Point point) const;
  /// After the program has succeeded.
  Answer read_answer(const std::filesystem::path& folder) const;

 private:
  void add_word(const std::string& word, const std::string& template_path,
                const TextTemplate::Places& parameters, const Runtime& runtime);
  void require_parameters(const ObjectiveContext& context) const;

  struct Word {
    std::string prefix;  // not searched for names, since it may hold the working folder's path
    TextTemplate rest;
  };

  std::vector<Word> words_;
  std::optional<TextTemplate> input_;
  std::string input_name_;
  std::filesystem::perms input_permissions_{};
  bool has_regex_;
  ValueFinder finder_;
  std::string value_file_;
  std::filesystem::path root_;  // of the folders; without an output, made at first use
};

Simulation::Simulation(const UserObjective& settings, const ObjectiveContext& context,
                       const std::string& input)
    : has_regex_(!settings.value_regex.empty()),
      finder_(settings.value_regex),
      value_file_(settings.value_file) {
  TextTemplate::Places parameters;
  for (Index i = 0; i < context.space.size(); ++i) parameters.emplace(context.space.name_of(i), i);
  if (!settings.input_template.empty()) {
    const fs::path path = settings.input_template.path();
    input_.emplace(input, parameters);
    input_name_ = path.extension() == ".template" ? path.stem() : path.filename();
    input_permissions_ = fs::status(path).permissions() | fs::perms::owner_write;
  }
  for (const std::string& word : split_words(settings.run))
    add_word(word, settings.input_template.path(), parameters, context.runtime);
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

Descriptor create_log(const std::filesystem::path& path) {
  Descriptor log(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!log.is_open()) throw Error(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
  return log;
}

class RunWorker final : public Worker {
 public:
  explicit RunWorker(std::shared_ptr<Simulation> simulation) : simulation_(std::move(simulation)) {}

  void begin(Index number, Index attempt, Point point) override {
    folder_.clear();  // a failure's is kept, whatever happens next
    folder_ = simulation_->make_folder(number, attempt);
    words_ = simulation_->prepare(folder_, point);
    const Descriptor output = create_log(folder_ / Simulation::output_log);
    const Descriptor errors = create_log(folder_ / Simulation::error_log);
    child_.emplace(ChildSetup{words_, -1, output.get(), errors.get(), folder_});
  }

  void watch(std::vector<pollfd>& descriptors) const override {
    descriptors.push_back({child_->exit_descriptor(), POLLIN, 0});
  }

  std::optional<Answer> advance() override {
    if (!child_->exits_within(0)) return std::nullopt;
    Answer answer = child_->succeeded() ? simulation_->read_answer(folder_)
                                        : Answer{no_value, EvaluationStatus::crashed,
                                                 "the program " + child_->fate(), child_->was_told_to_stop()};
    if (answer.status == EvaluationStatus::ok) {
      cancel();
    } else {
      give_up(answer);
    }
    return answer;
  }

  void give_up(Answer& answer) override {
    child_.reset();
    std::ofstream(folder_ / "failure.txt")
        << fmt::format("{}\n{}\n", worded(answer.failure), fmt::join(words_, " "));
    if (const auto last_words = ValueFinder("").find_in(folder_ / Simulation::error_log))
      answer.failure += fmt::format(", and last said '{}'", last_words->substr(0, 200));
    answer.failure += fmt::format("; its logs are in {}", folder_.string());
  }

  void cancel() override {
    child_.reset();
    std::error_code ignored;
    if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
    folder_.clear();
  }

 private:
  std::shared_ptr<Simulation> simulation_;
  std::filesystem::path folder_;
  std::vector<std::string> words_;
  std::optional<Child> child_;
};

}  // namespace

Workers make_run_workers(const UserObjective& settings, const ObjectiveContext& context,
                         const std::string& input) {
  const auto simulation = std::make_shared<Simulation>(settings, context, input);
  Workers workers(settings.workers.value_or(1));
  for (auto& worker : workers) worker = std::make_unique<RunWorker>(simulation);
  return workers;
}

}  // namespace infogeo::evolution
