#include "report/words.h"

#include <algorithm>

#include "graph/graph.h"

namespace nnferry::report {
namespace {

constexpr size_t kMostListed = 16, kLongestText = 200;

template <class T>
std::string listed(const T& items);

std::string word(bool truth) { return truth ? "true" : "false"; }
std::string word(int64_t number) { return message("{}", number); }
std::string word(double number) { return message("{:.6g}", number); }
std::string word(DataType dtype) { return to_string(dtype); }
std::string word(const std::string& text) {
  return text.size() > kLongestText ? text.substr(0, kLongestText) + "..." : text;
}
std::string word(const ShapeAttribute& sizes) { return sizes.shape ? to_string(*sizes.shape) : "any shape"; }
std::string word(const Tensor& tensor) { return message("{}: {}", Type::of(tensor), in_words(tensor)); }
std::string word(const Opaque& opaque) { return opaque.what; }
std::string word(const Subgraph& body) { return message("{} operators", body->nodes.size()); }
std::string word(std::monostate /*unknown*/) { return "not known"; }
std::string word(const Fact& fact);
std::string word(const NamedFact& named) { return named.name + " " + word(named.fact); }
template <class T>
std::string word(const std::vector<T>& items) {
  return listed(items);
}
std::string word(const Fact& fact) {
  return std::visit([](const auto& value) { return word(value); }, fact.value);
}

template <class T>
std::string listed(const T& items) {
  std::vector<std::string> words;
  for (size_t i = 0; i < std::min<size_t>(items.size(), kMostListed); ++i) words.push_back(word(items[i]));
  if (items.size() > kMostListed) words.push_back(message("and {} more", items.size() - kMostListed));
  return words.empty() ? "none" : join(words);
}

/// A list of like records, such as the layers of a compiled model, gets a table of its own.
std::optional<Table> table_of(const NamedFact& named) {
  const auto* list = std::get_if<FactList>(&named.fact.value);
  if (list == nullptr || list->empty()) return {};
  Table table{named.name, {{}}};
  for (const Fact& item : *list) {
    const auto* members = std::get_if<Facts>(&item.value);
    if (members == nullptr) return {};
    std::vector<std::string> row(table.rows[0].size());
    for (const auto& [name, fact] : *members) {
      std::vector<std::string>& columns = table.rows[0];
      const size_t column = std::ranges::find(columns, name) - columns.begin();
      if (column == columns.size()) columns.push_back(name);
      row.resize(columns.size());
      row[column] = word(fact);
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

}  // namespace

std::string in_words(const Type& type) {
  if (type.dtype == DataType::Unknown) return "";
  return type.ranked ? to_string(type) : to_string(type.dtype);
}

std::string in_words(const Quantization& q) {
  if (!q.per_channel()) return message("scale {:.6g}, zero point {}", q.scales[0], listed(q.zero_points));
  const auto [least, most] = std::ranges::minmax(q.scales);
  return message("{} scales along axis {}, from {:.3g} to {:.3g}", q.scales.size(), q.axis, least, most);
}

std::string in_words(const Tensor& constant) {
  const DataType dtype = constant.dtype();
  if (dtype == DataType::String) return listed(constant.strings());
  if (!is_float(dtype) && !is_integer(dtype) && dtype != DataType::Bool) return "";
  if (std::cmp_less_equal(constant.size(), kMostListed)) {
    const bool is_whole = !is_float(dtype) && constant.quantization().empty();
    return is_whole ? listed(to_vector<int64_t>(constant)) : listed(to_vector<double>(constant));
  }
  const Tensor numbers = constant.converted(DataType::Float32);
  const auto [least, most] = std::ranges::minmax(numbers.values<const float>());
  return message("from {:.4g} to {:.4g}", least, most);
}

std::string in_words(const Attribute& attribute) {
  return std::visit([](const auto& value) { return word(value); }, attribute);
}

std::vector<Table> tables_of(const Model& model) {
  std::vector<Table> tables{{"Model", {{}, {"format", model.format()}}}, {"Operators", {{}}}};
  if (!model.signatures().empty()) tables[0].rows.push_back({"signatures", listed(model.signatures())});
  if (!model.obstacle().empty()) tables[0].rows.push_back({"cannot run", model.obstacle()});
  const std::map<std::string, int> counts = model.operator_counts();
  std::vector<std::pair<std::string, int>> by_count(counts.begin(), counts.end());
  std::ranges::stable_sort(by_count, std::greater(), &std::pair<std::string, int>::second);
  for (const auto& [name, count] : by_count) tables[1].rows.push_back({name, message("{}", count)});
  for (const NamedFact& named : model.facts()) {
    if (std::optional<Table> table = table_of(named)) {
      tables.push_back(*std::move(table));
    } else {
      tables[0].rows.push_back({named.name, word(named.fact)});
    }
  }
  return tables;
}

}  // namespace nnferry::report
