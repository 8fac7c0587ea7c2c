// Help for a user who typed a name that does not exist.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nnferry {

/// The few names that are most like the one typed, quoted and joined.
std::string nearest_names(std::string_view typed, const std::vector<std::string>& names);

}  // namespace nnferry
