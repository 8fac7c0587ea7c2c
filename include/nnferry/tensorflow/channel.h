#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "nnferry/export.h"

namespace nnferry::tensorflow {

/// Carries serialized messages to one gRPC server and back. Many threads may call at once.
class NNFERRY_API Channel {
 public:
  struct Patience {
    std::chrono::milliseconds limit{};  ///< Zero for none.
    /// If set, this is asked after each `interval` without a reply. False cancels the call.
    std::function<bool()> keeps_waiting = {};
    std::chrono::milliseconds interval{};
  };
  struct Reply {
    int code = 0;       ///< gRPC's status.
    std::string bytes;  ///< The response, or after a failure its message.
  };

  virtual ~Channel() = default;
  virtual Reply call(const std::string& method, std::string_view request, const Patience& patience) = 0;
};

}  // namespace nnferry::tensorflow
