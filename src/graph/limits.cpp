#include "graph/limits.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cstdlib>

#include "graph/type.h"
#include "nnferry/limits.h"

namespace nnferry {
namespace {

struct Definition {
  std::string_view name;
  int64_t usual, highest;
};

constexpr int64_t kGiga = int64_t{1} << 30, kBeyondAnyMachine = int64_t{1} << 50;
/// By Limit. Masks have a bit per axis, and each level of nesting takes stack.
constexpr std::array<Definition, 8> kDefinitions{{{"nodes", 1 << 21, kGiga},
                                                  {"rank", kMaxRank, 31},
                                                  {"nesting", 32, 128},
                                                  {"memory", kGiga / 2, kBeyondAnyMachine},
                                                  {"work", 64 * kGiga, kBeyondAnyMachine << 10},
                                                  {"folding", 1 << 16, kBeyondAnyMachine},
                                                  {"archive", 2 * kGiga, kBeyondAnyMachine},
                                                  {"pixels", 1 << 27, kGiga / 2}}};
constexpr std::string_view kSuffixes = "KMGT";

std::string in_short(int64_t number) {
  size_t suffixes = 0;
  for (; number % 1024 == 0 && number > 0 && suffixes < kSuffixes.size(); number /= 1024) ++suffixes;
  return std::to_string(number) + std::string(suffixes == 0 ? "" : kSuffixes.substr(suffixes - 1, 1));
}

int64_t parse_number(const Definition& definition, std::string_view text) {
  int64_t number = 0;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  const bool has_suffix = end + 1 == text.end() && kSuffixes.find(*end) != std::string_view::npos;
  const size_t shift = has_suffix ? 10 * (kSuffixes.find(*end) + 1) : 0;
  require((end == text.end() || has_suffix) && number > 0 && number <= definition.highest >> shift,
          "the limit {} is \"{}\"; give a whole number from 1 to {}, which may end in K, M, G or T", definition.name,
          text, in_short(definition.highest));
  return number << shift;
}

class Limits {
 public:
  Limits() {
    for (size_t i = 0; i < values_.size(); ++i) values_[i] = kDefinitions[i].usual;
    if (const char* settings = std::getenv("NNFERRY_LIMITS")) at_place("NNFERRY_LIMITS", [&] { set(settings); });
  }

  int64_t operator[](Limit which) const { return values_[static_cast<size_t>(which)].load(std::memory_order_relaxed); }

  void set(std::string_view settings) {
    std::vector<std::pair<size_t, int64_t>> changes;
    while (!settings.empty()) {
      const std::string_view setting = settings.substr(0, settings.find(',')),
                             name = setting.substr(0, setting.find('='));
      settings.remove_prefix(std::min(setting.size() + 1, settings.size()));
      const auto* definition = std::ranges::find(kDefinitions, name, &Definition::name);
      if (definition == kDefinitions.end() || name == setting) {
        std::vector<std::string> names;
        for (const Definition& known : kDefinitions) names.emplace_back(known.name);
        fail("\"{}\" sets no limit; write NAME=NUMBER, with one of {}", setting, join(names));
      }
      changes.emplace_back(definition - kDefinitions.begin(),
                           parse_number(*definition, setting.substr(name.size() + 1)));
    }
    for (const auto& [index, value] : changes) values_[index] = value;
  }

 private:
  std::array<std::atomic<int64_t>, kDefinitions.size()> values_;
};

Limits& limits() {
  static Limits all;
  return all;
}

}  // namespace

void set_limits(std::string_view settings) { limits().set(settings); }

int64_t limit(Limit which) { return limits()[which]; }

std::string past(Limit which) {
  return message("past the limit {}={}; NNFERRY_LIMITS raises it", kDefinitions[static_cast<size_t>(which)].name,
                 in_short(limit(which)));
}

}  // namespace nnferry
