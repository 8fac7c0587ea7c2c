#include "facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "table.h"

namespace nnferry::cli {
namespace {

constexpr size_t kMostRows = 20;

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

Json json_of(const Fact& fact) {
  const auto of_list = [](const FactList& list) {
    Json array = Json::array();
    for (const Fact& item : list) array.push_back(json_of(item));
    return array;
  };
  return std::visit(Overloaded{[](std::monostate) { return Json(); }, [](const auto& plain) { return Json(plain); },
                               [](const Facts& members) { return to_json(members); }, of_list},
                    fact.value);
}

std::string text_of(const Fact& fact) {
  const auto of_list = [](const FactList& list) {
    std::vector<std::string> parts;
    for (const Fact& item : list) parts.push_back(text_of(item));
    return fmt::format("[{}]", fmt::join(parts, ", "));
  };
  return std::visit(Overloaded{[](std::monostate) { return std::string("unknown"); },
                               [](const auto& plain) { return fmt::format("{}", plain); },
                               [](const Facts& members) { return "{" + on_one_line(members) + "}"; }, of_list},
                    fact.value);
}

bool has_members(const Fact& fact) { return std::holds_alternative<Facts>(fact.value); }

/// A column for each name that any record has. Numbers stand to the right.
void print_records(std::span<const Fact> records, const std::string& indent) {
  std::vector<Row> rows(1);
  std::string alignment;
  for (const Fact& record : records) {
    Row row;
    for (const auto& [name, fact] : std::get<Facts>(record.value)) {
      const size_t column = std::ranges::find(rows[0], name) - rows[0].begin();
      if (column == rows[0].size()) {
        rows[0].push_back(name);
        alignment += std::holds_alternative<int64_t>(fact.value) ? 'r' : 'l';
      }
      row.resize(rows[0].size());
      row[column] = text_of(fact);
    }
    rows.push_back(std::move(row));
  }
  print_table(rows, alignment, indent);
}

}  // namespace

Json to_json(const Facts& facts) {
  Json::object_t members;
  for (const auto& [name, fact] : facts)
    members.emplace_back(name, json_of(fact));  // with no search: they are distinct
  return members;
}

std::string on_one_line(const Facts& facts) {
  std::vector<std::string> parts;
  for (const auto& [name, fact] : facts) parts.push_back(name + " " + text_of(fact));
  return fmt::format("{}", fmt::join(parts, ", "));
}

void print_facts(const Facts& facts, const std::string& indent) {
  for (const auto& [name, fact] : facts) {
    fmt::print("{}{}:", indent, harmless(name));
    const auto* list = std::get_if<FactList>(&fact.value);
    if (has_members(fact)) {
      fmt::print("\n");
      print_facts(std::get<Facts>(fact.value), indent + "  ");
    } else if (list != nullptr && !list->empty() && std::ranges::all_of(*list, has_members)) {
      fmt::print("\n");
      print_records(std::span(*list).first(std::min(list->size(), kMostRows)), indent);
      if (list->size() > kMostRows) fmt::print("{}  and {} more; --json has all\n", indent, list->size() - kMostRows);
    } else {
      fmt::print(" {}\n", harmless(text_of(fact)));
    }
  }
}

}  // namespace nnferry::cli
