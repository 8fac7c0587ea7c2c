// Prints the GFLOP/s of one core that does nothing but AVX2's fused multiply-adds.
#include <immintrin.h>
#include <stdio.h>
#include <time.h>

// The sums are independent, and enough to keep two units with a latency of up to six cycles busy.
enum { kSums = 12, kLanes = 8, kSteps = 2000000, kTries = 20 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static volatile float opaque = 0.5f;

static double rate(void) {
  const __m256 factor = _mm256_set1_ps(opaque), term = _mm256_set1_ps(opaque);
  __m256 sums[kSums];
#pragma GCC unroll kSums
  for (int i = 0; i < kSums; ++i) sums[i] = _mm256_set1_ps(opaque);
  const double start = now();
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll kSums
    for (int i = 0; i < kSums; ++i) sums[i] = _mm256_fmadd_ps(factor, term, sums[i]);
  }
  static volatile __m256 sink;
#pragma GCC unroll kSums
  for (int i = 0; i < kSums; ++i) sink = sums[i];
  return 2e-9 * kSums * kLanes * kSteps / (now() - start);
}

int main(void) {
  double best = 0;
  for (int i = 0; i < kTries; ++i) {
    const double found = rate();
    if (found > best) best = found;
  }
  printf("%.1f\n", best);
}
