#include "formats/samediff/numbering.h"

#include <array>
#include <map>

#include "formats/samediff/table.h"

namespace nnferry::samediff {
namespace {

const std::map<int8_t, std::map<int64_t, std::string_view>>& numbered() {
  // clang-format off
  static const std::map<int8_t, std::map<int64_t, std::string_view>> families{
      {0, {{1, "sqrt"}, {3, "rsqrt"}}},
      {1, {{0, "abs"}, {1, "sign"}, {3, "neg"}, {4, "round"}, {5, "timesoneminus"}, {6, "cube"}, {7, "oneminus"},
           {11, "Reciprocal"}, {12, "square"}, {17, "ceil"}, {18, "floor"}}},
      {2, {{1, "isinf"}, {2, "isnan"}, {3, "isfinite"}, {7, "bool_not"}}},
      {3, {{22, "cos"}, {23, "exp"}, {24, "log"}, {26, "sigmoid"}, {27, "sin"}, {28, "softplus"}, {29, "tanh"},
           {30, "acos"}, {31, "asin"}, {32, "atan"}, {33, "hardtanh"}, {34, "softsign"}, {36, "hard_sigmoid"},
           {38, "rectified_tanh"}, {39, "sinh"}, {40, "cosh"}, {41, "tan"}, {42, "selu"}, {43, "swish"}, {44, "log1p"},
           {45, "erf"}, {46, "acosh"}, {47, "asinh"}, {48, "rint"}, {49, "logsigmoid"}, {50, "erfc"}, {51, "expm1"},
           {52, "atanh"}, {53, "gelu"}, {55, "precise_gelu"}, {57, "mish"}}},
      {5, {{0, "reduce_mean"}, {1, "amean"}, {2, "reduce_norm1"}, {3, "reduce_norm2"}, {4, "reduce_normmax"},
           {7, "reduce_sqnorm"}}},
      {6, {{0, "reduce_sum"}, {1, "reduce_max"}, {2, "reduce_min"}, {3, "reduce_prod"}, {4, "asum"}, {5, "amax"},
           {6, "amin"}}},
      {7, {{0, "countNonZero"}}},
      {8, {{0, "any"}, {1, "all"}}},
      {9, {{0, "imax"}, {1, "imin"}}},
      {10, {{0, "add_scalar"}, {1, "sub_scalar"}, {2, "mul_scalar"}, {3, "div_scalar"}, {4, "rdiv_scalar"},
           {5, "rsub_scalar"}, {6, "max_scalar"}, {13, "scalar_min"}, {31, "pow"}, {35, "leakyrelu"}, {39, "relu"},
           {40, "relu6"}, {41, "step"}}},
      {11, {{0, "equals_scalar"}, {1, "greaterthan_scalar"}, {2, "lessthan_scalar"}, {4, "greaterthanorequal_scalar"},
           {6, "notequals_scalar"}, {11, "lessthanorequal_scalar"}}},
      {15, {{7, "and"}, {8, "or"}, {9, "xor"}}},
      {17, {{0, "var"}, {1, "std"}}},
      {20, {{4, "linspace"}}},
      {kLogicFamily, {{30, "switch"}, {60, "merge"}, {70, "loop_cond"}, {80, "next_iteration"}, {90, "exit"},
           {100, "enter"}}},
  };
  // clang-format on
  return families;
}

constexpr std::array<uint64_t, 256> hash_table() {
  std::array<uint64_t, 256> entries{};
  uint64_t state = 0x544B2FBACAAF1684;
  for (uint64_t& entry : entries) {
    for (int round = 0; round < 31; ++round) {
      state ^= state >> 7;
      state ^= state << 11;
      state ^= state >> 10;
    }
    entry = state;
  }
  return entries;
}

int64_t hash(std::string_view name) {
  static constexpr std::array kTable = hash_table();
  constexpr uint64_t kFactor = 7664345821815920749;
  uint64_t sum = 0xBB40E64DA205B064;
  for (const unsigned char letter : name) sum = (((sum * kFactor) ^ kTable[letter]) * kFactor) ^ kTable[0];
  return static_cast<int64_t>(sum);
}

}  // namespace

OperatorCode code_of(std::string_view name) {
  for (const auto& [family, members] : numbered()) {
    for (const auto& [number, member] : members) {
      if (member == name) return {family, number};
    }
  }
  return {kCustomFamily, hash(name)};
}

std::string name_of(OperatorCode code, std::string_view stated_name) {
  if (code.family == kCustomFamily) {
    static const auto by_hash = [] {
      std::map<int64_t, std::string> names;
      for (const auto& [name, row] : table()) names.emplace(hash(name), name);
      return names;
    }();
    const auto found = by_hash.find(code.number);
    return found != by_hash.end() ? found->second : std::string(stated_name);
  }
  if (code.family == kLogicFamily && !stated_name.empty()) return std::string(stated_name);
  const auto family = numbered().find(code.family);
  const bool is_known = family != numbered().end() && family->second.contains(code.number);
  return is_known ? std::string(family->second.at(code.number)) : "";
}

}  // namespace nnferry::samediff
