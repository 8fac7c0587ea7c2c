#define FMT_HEADER_ONLY
#include "graph/message.h"

#include <fmt/format.h>

namespace nnferry {

std::string detail::format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) text.append(&part == parts.data() ? "" : separator).append(part);
  return text;
}

void rethrow_at(const std::string& place) {
  try {
    throw;
  } catch (const Unsupported& error) {
    throw Unsupported(place + ": " + error.what());
  } catch (const Mismatch& error) {
    throw Mismatch(place + ": " + error.what());
  } catch (const Error& error) {
    throw Error(place + ": " + error.what());
  }
}

}  // namespace nnferry
