#include "formats/tflite/runtime.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "formats/tflite/runtime_rules.h"
#include "formats/tflite/table.h"

namespace nnferry::tflite {
namespace {

constexpr Release kLastOfSeries1 = 115, kFirstOfSeries2 = 200;

/// "2.3", or "2.3.1": a patch adds no operator.
std::optional<Release> parse_release(std::string_view text) {
  std::vector<unsigned> numbers;
  for (const char *at = text.data(), *end = at + text.size();; ++at) {
    const auto [next, error] = std::from_chars(at, end, numbers.emplace_back());
    if (error != std::errc() || numbers.back() > 99 || (next != end && *next != '.')) return {};
    if ((at = next) == end) break;
  }
  if (numbers.size() < 2 || numbers.size() > 3) return {};
  return 100 * numbers[0] + numbers[1];
}

void add_needs(const Graph& graph, std::vector<Need>& needs, std::set<const Graph*>& seen) {
  if (!seen.insert(&graph).second) return;
  for (const Node& node : graph.nodes) {
    const Operation operation(graph, node);
    if (node.op.name().starts_with(kCustomPrefix)) continue;
    std::ranges::move(needs_of(operation), std::back_inserter(needs));
    for (const auto& [name, attribute] : operation.op().attributes) {
      if (const auto* body = std::get_if<Subgraph>(&attribute)) add_needs(**body, needs, seen);
    }
  }
}

}  // namespace

std::string release_name(Release release) {
  if (release > kNewestRelease) return "one after " + release_name(kNewestRelease);
  return message("{}.{}", release / 100, release % 100);
}

const Type& Operation::type(ValueId id) const {
  static const Type unknown;
  return id == kNone ? unknown : graph_.type(id);
}

std::vector<const Type*> Operation::tensors() const {
  std::vector<const Type*> types;
  for (const ValueIds* ids : {&node_.inputs, &node_.outputs}) {
    for (const ValueId id : *ids) {
      if (id != kNone) types.push_back(&graph_.type(id));
    }
  }
  return types;
}

int64_t Operation::option(std::string_view name) const {
  const auto found = op().attributes.find(name);
  if (found == op().attributes.end()) return 0;
  if (const auto* flag = std::get_if<bool>(&found->second)) return *flag ? 1 : 0;
  const auto* number = std::get_if<int64_t>(&found->second);
  return number != nullptr ? *number : 0;
}

int Operation::rank() const {
  int most = 0;
  for (const Type* tensor : tensors()) most = std::max(most, tensor->rank());
  return most;
}

bool Operation::clamps() const {
  constexpr std::array kClamps{Clamp{}, Clamp::relu(), Clamp{-1, 1}, Clamp::relu6()};
  const auto code = static_cast<size_t>(option("fused_activation_function"));
  return code >= kClamps.size() || !is_idle(kClamps[code], output());
}

Runtime::Runtime(std::string_view word) : is_micro(word == "tflite-micro") {
  constexpr std::string_view kPrefix = "tflite:";
  if (word.empty() || is_micro) return;
  if (word.starts_with(kPrefix)) release = parse_release(word.substr(kPrefix.size()));
  require(release.has_value(), "the runtime \"{}\" is not known; give a release such as tflite:2.3, or tflite-micro",
          word);
  require(*release >= kOldestRelease && *release <= kNewestRelease &&
              (*release <= kLastOfSeries1 || *release >= kFirstOfSeries2),
          "nnferry knows the releases of TFLite from {} to {} and from {} to {}, but not {}{}",
          release_name(kOldestRelease), release_name(kLastOfSeries1), release_name(kFirstOfSeries2),
          release_name(kNewestRelease), word.substr(kPrefix.size()),
          *release > kNewestRelease ? "; a file for one release runs in all later ones" : "");
}

std::string Runtime::name() const {
  return is_micro ? "TFLite Micro" : release ? "TFLite " + release_name(*release) : "TFLite";
}

std::string Runtime::obstacle(const Operation& operation) const {
  if (!release) return is_micro ? micro_obstacle(operation) : "";
  const std::vector<Need> needs = needs_of(operation);
  const auto newest = std::ranges::max_element(needs, {}, &Need::since);
  if (newest == needs.end() || newest->since <= *release) return "";
  if (newest->since == kLater)
    return message("{} is in no release up to {}", newest->what, release_name(kNewestRelease));
  return message("{} {} {}", newest->what, newest->is_silent ? "is miscomputed before" : "needs",
                 release_name(newest->since));
}

Facts release_facts(const Graph& graph, std::vector<Need> needs) {
  std::set<const Graph*> seen;
  add_needs(graph, needs, seen);
  Release oldest = kOldestRelease;
  for (const Need& need : needs) oldest = std::max(oldest, need.is_silent ? oldest : need.since);
  std::set<std::string> causes;
  std::map<std::string, Release> misread;
  for (const Need& need : needs) {
    if (!need.is_silent && need.since == oldest && oldest > kOldestRelease) causes.insert(need.what);
    if (need.is_silent && need.since > oldest) misread[need.what] = need.since;
  }
  Facts facts{{"oldest_release", oldest == kLater ? Fact() : Fact(release_name(oldest))}};
  if (!causes.empty()) facts.push_back({"older_releases_lack", FactList(causes.begin(), causes.end())});
  Facts silent;
  for (const auto& [what, since] : misread) silent.push_back({what, release_name(since)});
  if (!silent.empty()) facts.push_back({"miscomputed_before", silent});
  return facts;
}

}  // namespace nnferry::tflite
