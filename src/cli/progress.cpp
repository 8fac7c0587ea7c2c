#include "progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "table.h"

namespace nnferry::cli {
namespace {

constexpr size_t kBarWidth = 24, kUsualColumns = 80;
constexpr std::chrono::milliseconds kRedrawPause(100);

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsualColumns;
}

std::string pace(size_t made, size_t left, double seconds) {
  if (made == 0) return "";
  const double rate = static_cast<double>(made) / seconds;
  const auto wait = static_cast<int64_t>(static_cast<double>(left) / rate);
  return fmt::format("  {:.{}f}/s  {}:{:02}:{:02} left", rate, rate < 10 ? 2 : 0, wait / 3600, wait / 60 % 60,
                     wait % 60);
}

}  // namespace

Progress::Progress(std::string activity) : activity_(std::move(activity)), is_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() { erase(); }

void Progress::update(size_t done, size_t total) {
  if (!is_terminal_ || total == 0) return;
  const Clock::time_point now = Clock::now();
  if (started_ == Clock::time_point() || done < done_at_start_) {
    started_ = now;
    done_at_start_ = done;
  }
  if (is_shown_ && now - drawn_ < kRedrawPause) return;
  const size_t left = total - std::min(done, total);
  const std::string line = fmt::format(
      "{} [{:<{}}] {}/{}{}", activity_, std::string(kBarWidth * (total - left) / total, '#'), kBarWidth, done, total,
      pace(done - done_at_start_, left, std::chrono::duration<double>(now - started_).count()));
  // A line that wraps could not be drawn over.
  fmt::print(stderr, "\r{}\x1b[K", line.substr(0, terminal_columns() - 1));
  drawn_ = now;
  is_shown_ = true;
}

void Progress::note(std::string_view line) {
  erase();
  fmt::print(stderr, "{}\n", harmless(line));
}

void Progress::erase() {
  if (is_shown_) std::fputs("\r\x1b[K", stderr);
  is_shown_ = false;
}

}  // namespace nnferry::cli
