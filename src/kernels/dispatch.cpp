#include "kernels/dispatch.h"

#include <cstdlib>
#include <string>

#include "nnferry/error.h"

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

namespace nnferry::kernels {

// clang-format off
#ifdef __x86_64__
namespace baseline { extern const Kernels kKernels; }
namespace avx2 { extern const Kernels kKernels; }
namespace avx512 { extern const Kernels kKernels; }
namespace avx512_vnni { extern const Kernels kKernels; }
#else
namespace neon { extern const Kernels kKernels; }
namespace neon_dot { extern const Kernels kKernels; }
#endif
// clang-format on

namespace {

struct Candidate {
  const Kernels* kernels;
  bool supported;
};

std::vector<Candidate> candidates() {
#ifdef __x86_64__
  const bool has_avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  return {{&baseline::kKernels, __builtin_cpu_supports("ssse3") != 0},
          {&avx2::kKernels, has_avx2},
          {&avx512::kKernels, has_avx512},
          {&avx512_vnni::kKernels, has_avx512 && __builtin_cpu_supports("avx512vnni")}};
#else
  const auto needed = HWCAP_ASIMDDP | HWCAP_ATOMICS | HWCAP_ASIMDRDM;
  return {{&neon::kKernels, true}, {&neon_dot::kKernels, (getauxval(AT_HWCAP) & needed) == needed}};
#endif
}

}  // namespace

std::vector<const Kernels*> supported() {
  std::vector<const Kernels*> found;
  for (const Candidate& candidate : candidates()) {
    if (candidate.supported) found.push_back(candidate.kernels);
  }
  return found;
}

const Kernels& best() {
  const char* variable = std::getenv("NNFERRY_MAX_ISA");
  const std::string cap = variable != nullptr && *variable != 0 ? variable : candidates().back().kernels->name;
  const Kernels* chosen = nullptr;
  std::string names;
  for (const Candidate& candidate : candidates()) {
    if (candidate.supported) chosen = candidate.kernels;
    names += std::string(" ") + candidate.kernels->name;
    if (cap != candidate.kernels->name) continue;
    if (chosen == nullptr) throw Unsupported("this CPU lacks SSSE3, which the kernels need");
    return *chosen;
  }
  throw Error("NNFERRY_MAX_ISA is \"" + cap + "\"; unset it, or set it to one of" + names);
}

}  // namespace nnferry::kernels
