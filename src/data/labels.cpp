#include "data/labels.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>

#include "graph/message.h"
#include "graph/stand_in.h"
#include "nnferry/data.h"

namespace nnferry {
namespace {

using Labels = std::vector<std::string>;

bool is_binary(std::string_view text) { return text.find('\0') != std::string_view::npos; }

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r";
  text.remove_prefix(std::min(text.find_first_not_of(kBlank), text.size()));
  return text.substr(0, text.find_last_not_of(kBlank) + 1);
}

Labels lines_of(std::string_view text) {
  const char newline = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  Labels lines;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(newline, start), text.size());
    lines.emplace_back(trimmed(text.substr(start, end - start)));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

/// For lines such as "0 cat", "1: dog" or "4,bird", whose indices rise from 0 or 1, or are all those from 0 on in any
/// order. None if any line is otherwise.
std::optional<Labels> by_leading_index(const Labels& lines) {
  constexpr size_t kLargestGap = 100;
  std::map<size_t, std::string> found;
  bool rises = true;
  for (const std::string& line : lines) {
    if (line.empty()) continue;
    size_t index = 0;
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), index);
    const size_t digits = end - line.data(), start = line.find_first_not_of(" \t:,", digits);
    if (error != std::errc() || start == digits || start == std::string::npos) return {};
    if (!found.emplace(index, line.substr(start)).second) return {};
    rises &= found.rbegin()->first == index;
  }
  Labels labels;
  for (auto& [index, label] : found) {
    if (index > labels.size() + (!rises ? 0 : labels.empty() ? 1 : kLargestGap)) return {};
    labels.resize(index);
    labels.push_back(std::move(label));
  }
  return labels;
}

bool is_background(std::string label) {
  std::ranges::transform(label, label.begin(), [](unsigned char c) { return std::tolower(c); });
  return label.empty() || label == "dummy" || label == "???" || label.find("background") != std::string::npos;
}

}  // namespace

Labels parse_labels(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (is_binary(text)) return {};
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const Labels lines = lines_of(text);
  return by_leading_index(lines).value_or(lines);
}

Labels read_labels(const std::filesystem::path& path) {
  const Buffer bytes = Buffer::read(path);
  at_place(path, [&] { expect_no_stand_in(bytes.text()); });
  require(!is_binary(bytes.text()), "{}: it is binary or UTF-16; save the labels as UTF-8 text", path);
  Labels labels = parse_labels(bytes.text());
  require(!labels.empty(), "{}: the file is empty; list one label per line", path);
  return labels;
}

std::optional<Labels> fit_labels(Labels labels, size_t classes) {
  constexpr size_t kImageNetClasses = 1000;
  if (labels.size() == classes + 1 && is_background(labels[0])) {
    labels.erase(labels.begin());
  } else if (labels.size() == kImageNetClasses && classes == kImageNetClasses + 1 && !is_background(labels[0])) {
    labels.insert(labels.begin(), "background");
  }
  return labels.size() == classes ? std::optional(std::move(labels)) : std::nullopt;
}

}  // namespace nnferry
