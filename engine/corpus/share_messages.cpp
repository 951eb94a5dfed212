#include "engine/corpus/share_messages.hpp"

namespace infogeo {
namespace {

// Each message lists its fields once, for a Packer or an Unpacker.

struct Packer {
  std::string bytes;

  void operator()(const std::string& text) { pack_text(bytes, text); }
  template <class T>
  void operator()(const T& value) {
    pack(bytes, value);
  }
  template <class List, class Visit>
  void list(const List& items, const Visit& visit) {
    pack(bytes, items.size());
    for (const auto& item : items) visit(item, *this);
  }
};

struct Unpacker {
  std::string_view bytes;

  void operator()(std::string& text) { text = unpack_text(bytes); }
  template <class T>
  void operator()(T& value) {
    value = unpack<T>(bytes);
  }
  template <class List, class Visit>
  void list(List& items, const Visit& visit) {
    for (auto left = unpack<std::size_t>(bytes); left > 0; --left) {
      typename List::value_type item{};
      visit(item, *this);
      items.insert(items.end(), std::move(item));
    }
  }
};

constexpr auto visit_fields = [](auto& archive, auto&... fields) { (archive(fields), ...); };
constexpr auto visit_value = [](auto& value, auto& archive) { archive(value); };

void visit_order(auto& order, auto& archive) {
  auto& rules = order.rules;
  visit_fields(archive, order.entry, order.exit, order.format, order.format_settings, order.named_terms,
               order.scratch);
  visit_fields(archive, rules.tokens, rules.stem, rules.letter_case, rules.phrases);
  archive.list(rules.stop_words, visit_value);
  archive.list(order.inputs, visit_value);
}

void visit_report(auto& report, auto& archive) {
  visit_fields(archive, report.entered_at, report.left_at, report.documents, report.skipped, report.failure);
  archive.list(report.hashes, visit_value);
  archive.list(report.findings, [](auto& found, auto& to) {
    visit_fields(to, found.kind, found.declared_terms, found.declared_first_id, found.remark);
    to.list(found.words, visit_value);
  });
}

}  // namespace

std::string ShareOrder::packed() const {
  Packer packer;
  visit_order(*this, packer);
  return packer.bytes;
}

ShareOrder ShareOrder::unpacked(std::string_view bytes) {
  ShareOrder order;
  Unpacker unpacker{bytes};
  visit_order(order, unpacker);
  return order;
}

std::string ShareReport::packed() const {
  Packer packer;
  visit_report(*this, packer);
  return packer.bytes;
}

ShareReport ShareReport::unpacked(std::string_view bytes) {
  ShareReport report;
  Unpacker unpacker{bytes};
  visit_report(report, unpacker);
  return report;
}

}  // namespace infogeo
