#pragma once

#include <atomic>
#include <functional>

namespace nnferry {

/// How many threads the process can run at once: its affinity, capped by its cgroup's CPU quota.
int available_cpus();

/// Workers that start at the first need and serve one run at a time.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

  struct Crew;

  /// The workers for one run. They wake once, spin between its jobs, and go back to sleep soon after it ends.
  /// While another run has them, this one does all parts itself.
  class Shift {
   public:
    Shift(ThreadPool& pool, bool wanted);
    ~Shift();

    /// Calls job(part) for each part, at most one per thread of the pool, and waits. A part goes to the same thread
    /// each time, whose cache holds its rows, unless that thread is late. Only part 0 may throw, and only if alone.
    void run(int parts, const std::function<void(int)>& job) const;

   private:
    Crew* crew_ = nullptr;
  };

 private:
  Crew* crew();

  int threads_;
  std::atomic<Crew*> crew_ = nullptr;
};

/// While it lives, this thread takes denormal floats as zero, as the runtimes do: some CPUs crawl on them.
class DenormalsAsZero {
 public:
  DenormalsAsZero();
  ~DenormalsAsZero();

 private:
  unsigned saved_ = 0;
};

}  // namespace nnferry
