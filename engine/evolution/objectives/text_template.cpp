#include "engine/evolution/objectives/text_template.hpp"

#include <fmt/format.h>

namespace infogeo::evolution {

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

}  // namespace infogeo::evolution
