#include "engine/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <fstream>
#include <memory>
#include <system_error>
#include <thread>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace nnferry {
namespace {

using Clock = std::chrono::steady_clock;

/// Long enough to bridge back-to-back runs, and short enough that an idle session costs nothing.
constexpr auto kSpinAfterRun = std::chrono::microseconds(200);
/// A longer wait within a run means a long serial step, or fewer CPUs than threads.
constexpr auto kSpinBeforeYield = std::chrono::microseconds(50);

/// Threads do not survive fork, so a crew from an earlier count is abandoned.
int fork_count() {
  static std::atomic<int> count = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count;
}

class Spinner {
 public:
  /// Pauses for a moment. Returns about how long this spinner has been waiting.
  Clock::duration pause() {
#ifdef __x86_64__
    _mm_pause();
#else
    asm volatile("yield");
#endif
    if (++turns_ % 64 != 0) return waited_;
    if (turns_ == 64) start_ = Clock::now();
    waited_ = Clock::now() - start_;
    if (waited_ > kSpinBeforeYield) std::this_thread::yield();
    return waited_;
  }

 private:
  int64_t turns_ = 0;
  Clock::time_point start_;
  Clock::duration waited_{};
};

/// In CPUs, rounded up, or 0 if there is none.
int cpu_quota() {
  int64_t quota = 0, period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>((quota + period - 1) / period) : 0;
}

}  // namespace

int available_cpus() {
  cpu_set_t set;
  const int allowed = sched_getaffinity(0, sizeof set, &set) == 0
                          ? CPU_COUNT(&set)
                          : static_cast<int>(std::thread::hardware_concurrency());
  const int quota = cpu_quota();
  return std::max(1, quota > 0 ? std::min(allowed, quota) : allowed);
}

struct ThreadPool::Crew {
  enum State { Idle, Posted, Running };

  /// A cache line each. Setting Posted publishes the job and its inputs; setting Idle publishes the results.
  struct alignas(64) Worker {
    std::atomic<State> state = Idle;
    const std::function<void(int)>* job = nullptr;
    std::thread thread;

    bool try_run(int part) {
      State expected = Posted;
      if (state.load(std::memory_order_relaxed) != Posted || !state.compare_exchange_strong(expected, Running))
        return false;
      (*job)(part);
      state.store(Idle, std::memory_order_release);
      return true;
    }
  };

  enum Duty : int { Off, On, Dismissed };
  alignas(64) std::atomic<Duty> duty = Off;
  const int forks = fork_count();
  std::deque<Worker> workers;

  explicit Crew(int count) : workers(count) {
    try {
      for (int i = 0; i < count; ++i) workers[i].thread = std::thread([this, i] { serve(workers[i], i + 1); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the caller does the parts that nobody takes
    }
  }

  ~Crew() {
    duty = Dismissed;
    duty.notify_all();
    for (Worker& worker : workers) {
      if (worker.thread.joinable()) worker.thread.join();
    }
  }

  void serve(Worker& worker, int part) {
    const DenormalsAsZero mode;
    for (Spinner spinner; duty.load(std::memory_order_relaxed) != Dismissed;) {
      if (worker.try_run(part)) {
        spinner = {};
      } else if (spinner.pause() > kSpinAfterRun && duty == Off) {
        duty.wait(Off);
        spinner = {};
      }
    }
  }
};

ThreadPool::ThreadPool(int threads) : threads_(threads) {}

ThreadPool::~ThreadPool() {
  if (Crew* last = crew_; last != nullptr && last->forks == fork_count()) delete last;
}

/// Without a mutex, which a fork might find locked.
ThreadPool::Crew* ThreadPool::crew() {
  Crew* current = crew_;
  if (current != nullptr && current->forks == fork_count()) return current;
  auto fresh = std::make_unique<Crew>(threads_ - 1);
  return crew_.compare_exchange_strong(current, fresh.get()) ? fresh.release() : current;
}

ThreadPool::Shift::Shift(ThreadPool& pool, bool wanted) {
  if (!wanted) return;
  Crew* crew = pool.crew();
  Crew::Duty expected = Crew::Off;
  if (!crew->duty.compare_exchange_strong(expected, Crew::On)) return;
  crew_ = crew;
  crew->duty.notify_all();
}

ThreadPool::Shift::~Shift() {
  if (crew_ != nullptr) crew_->duty = Crew::Off;
}

void ThreadPool::Shift::run(int parts, const std::function<void(int)>& job) const {
  if (crew_ == nullptr) {
    for (int part = 0; part < parts; ++part) job(part);
    return;
  }
  for (int part = 1; part < parts; ++part) {
    crew_->workers[part - 1].job = &job;
    crew_->workers[part - 1].state.store(Crew::Posted, std::memory_order_release);
  }
  job(0);
  for (int part = 1; part < parts; ++part) crew_->workers[part - 1].try_run(part);
  for (int part = 1; part < parts; ++part) {
    for (Spinner spinner; crew_->workers[part - 1].state.load(std::memory_order_acquire) != Crew::Idle;)
      spinner.pause();
  }
}

#ifdef __x86_64__
DenormalsAsZero::DenormalsAsZero() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | 0x8040); }
DenormalsAsZero::~DenormalsAsZero() { _mm_setcsr(saved_); }
#else  // Arm computes with them at full speed.
DenormalsAsZero::DenormalsAsZero() = default;
DenormalsAsZero::~DenormalsAsZero() = default;
#endif

}  // namespace nnferry
