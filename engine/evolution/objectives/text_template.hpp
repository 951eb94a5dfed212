#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "engine/evolution/objectives/evaluation.hpp"

namespace infogeo::evolution {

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

}  // namespace infogeo::evolution
