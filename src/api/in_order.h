#pragma once

#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace nnferry {

/// Calls `make(i)` for each i below `count` on so many threads, the caller's among them, and hands what it gives to
/// `take` in the order of i, one call at a time. Only a few per thread wait to be taken. The first exception from
/// either ends the work, and is thrown again.
template <class Make, class Take>
void make_in_order(size_t count, size_t threads, const Make& make, const Take& take) {
  constexpr size_t kWaitingPerThread = 8;
  std::mutex mutex;
  std::condition_variable changed;
  std::map<size_t, decltype(make(0))> waiting;
  size_t begun = 0, taken = 0;
  std::exception_ptr failure;

  const auto work = [&] {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return failure || begun < taken + threads * kWaitingPerThread; });
      if (failure || begun == count) return;
      const size_t index = begun++;
      try {
        lock.unlock();
        auto made = make(index);
        lock.lock();
        waiting.emplace(index, std::move(made));
        for (; !failure && waiting.contains(taken); ++taken) take(waiting.extract(taken).mapped());
      } catch (...) {
        if (!lock) lock.lock();
        if (!failure) failure = std::current_exception();
      }
      changed.notify_all();
    }
  };
  {
    std::vector<std::jthread> others;
    for (size_t i = 1; i < std::min(threads, count); ++i) others.emplace_back(work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace nnferry
