#include "engine/io/array/detail/stored_array.hpp"

#include <fmt/ranges.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <fstream>
#include <numeric>

#include "engine/io/errors.hpp"

namespace infogeo::arrays {

Index ArrayInfo::bytes() const {
  auto most = static_cast<double>(type.bytes);
  for (const Index extent : shape) most *= extent < 0 ? 0x1p63 : std::max(static_cast<double>(extent), 1.0);
  if (most >= 0x1p62) refuse_damaged(name, "it claims the shape " + shape_text(shape));
  return product(shape) * type.bytes;
}

std::size_t choose_member(const ArrayRequest& request, const std::vector<Member>& members,
                          std::string_view noun) {
  if (members.empty()) throw input_error("{} holds no {}s", request.path, noun);
  if (request.member.empty() && members.size() == 1) return 0;
  const auto found = std::ranges::find(members, request.member, &Member::name);
  if (!request.member.empty() && found != members.end()) return found - members.begin();

  constexpr std::size_t most_listed = 20;
  std::vector<std::string> listed;
  for (const Member& member : std::span(members).first(std::min(members.size(), most_listed))) {
    listed.push_back(member.shape.empty() ? member.name : member.name + " " + member.shape);
  }
  if (members.size() > most_listed) listed.emplace_back("...");
  const std::string cause = request.member.empty() ? fmt::format("holds {} {}s", members.size(), noun)
                                                   : fmt::format("has no {} '{}'", noun, request.member);
  throw input_error("{0} {1}\nName one, as in {0}:{2}. It has: {3}", request.path, cause, members[0].name,
                    fmt::join(listed, ", "));
}

void refuse_content(const std::string& name, std::string_view content, std::string_view advice) {
  throw input_error("{} holds {}, not an array of real numbers\n{}", name, content, advice);
}

void refuse_complex(const std::string& name) {
  refuse_content(name, "complex numbers", "Save the real part, if that is what you mean.");
}

void refuse_text(const std::string& name) {
  refuse_content(name, "text", "Convert it to numbers, or name another array.");
}

void refuse_damaged(const std::string& name, std::string_view reason) {
  throw input_error("cannot read {}: {}\nThe file is cut short or damaged.", name, reason);
}

std::string file_head(const std::string& path, Index bytes) {
  std::string head(bytes, '\0');
  std::ifstream file(path, std::ios::binary);
  head.resize(file.read(head.data(), bytes).gcount());
  return head;
}

Index product(std::span<const Index> extents) {
  return std::accumulate(extents.begin(), extents.end(), Index{1}, std::multiplies<>());
}

std::string shape_text(const Shape& shape) { return fmt::format("({})", fmt::join(shape, ", ")); }

std::string utf8_from(std::u32string_view units) {
  icu::UnicodeString text;
  for (const char32_t unit : units.substr(0, units.find_last_not_of(U'\0') + 1)) {
    text.append(static_cast<UChar32>(unit));
  }
  std::string bytes;
  return text.toUTF8String(bytes);
}

std::vector<std::string> char_matrix_rows(std::u32string_view units, Index rows) {
  std::vector<std::string> texts;
  for (Index row = 0; row < rows; ++row) {
    std::u32string line;
    for (Index i = row; i < std::ssize(units); i += rows) line += units[i];
    line.resize(line.find_last_not_of(std::u32string_view(U" \0", 2)) + 1);
    texts.push_back(utf8_from(line));
  }
  return texts;
}

}  // namespace infogeo::arrays
