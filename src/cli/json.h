#pragma once

#include <cstdio>
#include <nlohmann/json.hpp>

namespace nnferry::cli {

using Json = nlohmann::ordered_json;

/// Names come from files and need not be UTF-8: a byte that is not becomes U+FFFD.
inline void print_json(const Json& json) {
  std::puts(json.dump(2, ' ', false, Json::error_handler_t::replace).c_str());
}

}  // namespace nnferry::cli
