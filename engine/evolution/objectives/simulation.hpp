#pragma once

#include "engine/evolution/objectives/choice.hpp"
#include "engine/evolution/objectives/text_template.hpp"
#include "engine/evolution/objectives/value_finder.hpp"
#include "engine/evolution/objectives/worker.hpp"
#include "engine/runtime/command_line.hpp"

namespace infogeo::evolution {

/// What a rank's workers of --run share: how a candidate's folder is prepared, and how it is read afterwards.
class Simulation {
 public:
  static constexpr const char* output_log = "stdout.log";
  static constexpr const char* error_log = "stderr.log";

  /// `input` is the template's text.
  Simulation(const ObjectiveSettings& settings, const ObjectiveContext& context, const std::string& input);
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

}  // namespace infogeo::evolution
