#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace nnferry::cli {

/// A bar on the standard error, with the rate and the time left. It shows only on a terminal, and goes when it ends.
/// One thread at a time may use it.
class Progress {
 public:
  /// `activity` is a word such as "calibrating".
  explicit Progress(std::string activity);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Cheap enough to call for each item. The rate counts from the first call.
  void update(size_t done, size_t total);
  /// Prints a line that stays, on a terminal or not.
  void note(std::string_view line);

 private:
  using Clock = std::chrono::steady_clock;

  void erase();

  std::string activity_;
  bool is_terminal_, is_shown_ = false;
  Clock::time_point started_, drawn_;
  size_t done_at_start_ = 0;
};

}  // namespace nnferry::cli
