// tensorname:NAME,ID:NAME,ID:customer:input,POSITION,ID:output,POSITION,ID:
#include <charconv>
#include <optional>
#include <vector>

#include "formats/nbg/wrapping.h"

namespace nnferry::nbg {
namespace {

struct Entry {
  std::string_view text;
  size_t number;
};

/// "TEXT,NUMBER".
std::optional<Entry> numbered(std::string_view entry) {
  const size_t comma = entry.find_last_not_of("0123456789");
  if (comma == std::string_view::npos || entry[comma] != ',') return {};
  size_t number = 0;
  if (std::from_chars(entry.data() + comma + 1, entry.data() + entry.size(), number).ec != std::errc()) return {};
  return Entry{entry.substr(0, comma), number};
}

/// A colon ends an entry only after its number, since names such as "logits:0" hold colons too.
std::vector<Entry> entries_in(std::string_view list) {
  std::vector<Entry> entries;
  size_t start = 0;
  for (size_t colon = list.find(':'); colon != std::string_view::npos; colon = list.find(':', colon + 1)) {
    if (const std::optional<Entry> entry = numbered(list.substr(start, colon - start))) {
      entries.push_back(*entry);
      start = colon + 1;
    }
  }
  return entries;
}

}  // namespace

SourceNames names_in_trailer(std::string_view trailer) {
  constexpr std::string_view kTensors = "tensorname:", kPorts = "customer:";
  const size_t ports = trailer.rfind(kPorts);
  if (!trailer.starts_with(kTensors) || ports == std::string_view::npos) return {};
  std::map<size_t, std::string_view> tensors;
  for (const auto& [name, id] : entries_in(trailer.substr(0, ports).substr(kTensors.size()))) tensors[id] = name;
  SourceNames names;
  for (const auto& [text, id] : entries_in(trailer.substr(ports + kPorts.size()))) {
    const std::optional<Entry> port = numbered(text);
    // Each name is used once, so that the result is no larger than the file.
    const auto tensor = tensors.extract(id);
    if (!port || !tensor) continue;
    if (port->text == "input") names.inputs[port->number] = tensor.mapped();
    if (port->text == "output") names.outputs[port->number] = tensor.mapped();
  }
  return names;
}

}  // namespace nnferry::nbg
