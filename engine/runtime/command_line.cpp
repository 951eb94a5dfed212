#include "engine/runtime/command_line.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>
#include <utility>

#include "engine/runtime/environment.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

bool is_runnable(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const std::string_view rest = line.substr(at + 1);
    if (quote != '\'' && letter == '\\' && rest.starts_with('\n')) {
      ++at;
      continue;
    }
    if (quote == 0 && is_among(letter, " \t\r\n")) {
      in_word = false;
      continue;
    }
    const bool begins_word = !std::exchange(in_word, true);
    if (begins_word) words.emplace_back();
    if (quote == 0 ? is_among(letter, "'\"") : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else if (letter == '\\' && !rest.empty() &&
               (quote == 0 || (quote == '"' && is_among(rest[0], "\"\\$`")))) {
      words.back() += line[++at];
    } else if (quote == 0 && is_among(letter, "|&;<>`$")) {
      throw InputError(
          fmt::format("the '{}' in \"{}\" needs a shell, and none is used\nPut the line in a "
                      "script, or quote the character to pass it on.",
                      letter, line));
    } else if (begins_word && letter == '~' && rest.starts_with('/')) {
      words.back() += environment("HOME").value_or("~");
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0)
    throw InputError(fmt::format("a quote is never closed in: {}\nAdd the missing {}.", line, quote));
  if (words.empty()) throw InputError("the objective's command line is blank\nGive 'PROGRAM ARGS'.");
  return words;
}

std::string find_program(const std::string& name) {
  const bool is_path = name.find('/') != std::string::npos;
  if (is_path && is_runnable(name)) return std::filesystem::absolute(name);
  std::istringstream folders(is_path ? "" : environment("PATH").value_or("/usr/bin:/bin"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path candidate = std::filesystem::path(folder) / name;
    if (is_runnable(candidate)) return std::filesystem::absolute(candidate);
  }
  const auto refusal = [&](const std::string& why) {
    return InputError(fmt::format("cannot start '{}': {}", name, why));
  };
  if (is_runnable(name))
    throw refusal(fmt::format("it is not in PATH\nWrite ./{} for the one in this folder.", name));
  if (std::error_code ignored; std::filesystem::exists(name, ignored))
    throw refusal("it is not executable\nUse chmod +x, or put its interpreter before it.");
  if (name.find('=') != std::string::npos)
    throw refusal("it is no program\nTo set a variable, put 'env' before it.");
  throw refusal(is_path ? "there is no such file\nGive its path from the folder in which infogeo starts."
                        : "it is not in PATH\nCheck its name, or give its path.");
}

}  // namespace infogeo
