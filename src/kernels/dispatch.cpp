#include "kernels/dispatch.h"

#include <cstdlib>
#include <string>

#include "nnferry/error.h"

#ifdef __aarch64__
#include <sys/auxv.h>
#else
#include <cpuid.h>
#endif

namespace nnferry::kernels {

// clang-format off
#ifdef __x86_64__
namespace baseline { extern const Kernels kKernels; void add_byte_products(Kernels&); }
namespace avx2 { extern const Kernels kKernels; void add_byte_products(Kernels&); }
namespace avx2_vnni { void add_byte_products(Kernels&); }
namespace avx512 { extern const Kernels kKernels; void add_byte_products(Kernels&); void add_bf16_and_vbmi(Kernels&); }
namespace avx512_vnni { void add_byte_products(Kernels&); }
#else
namespace neon { extern const Kernels kKernels; void add_byte_products(Kernels&); }
namespace neon_dot { void add_byte_products(Kernels&); }
#endif
// clang-format on

namespace {

struct Candidate {
  /// The additions run only if the CPU has the set, since they are compiled for it.
  Candidate(const char* name, bool is_supported, const Kernels& base,
            std::initializer_list<void (*)(Kernels&)> additions)
      : kernels(base), supported(is_supported) {
    kernels.name = name;
    for (const auto add : additions) {
      if (supported) add(kernels);
    }
  }

  Kernels kernels;
  bool supported;
};

std::vector<Candidate> find_candidates() {
#ifdef __x86_64__
  const bool has_avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  const bool has_vnni = has_avx512 && __builtin_cpu_supports("avx512vnni");
  const bool has_bf16 = has_vnni && __builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("avx512vbmi");
  unsigned features = 0, unused = 0;
  __get_cpuid_count(7, 1, &features, &unused, &unused, &unused);
  return {{"baseline", __builtin_cpu_supports("ssse3") != 0, baseline::kKernels, {baseline::add_byte_products}},
          {"avx2", has_avx2, avx2::kKernels, {avx2::add_byte_products}},
          {"avx2_vnni", has_avx2 && (features & bit_AVXVNNI) != 0, avx2::kKernels, {avx2_vnni::add_byte_products}},
          {"avx512", has_avx512, avx512::kKernels, {avx512::add_byte_products}},
          {"avx512_vnni", has_vnni, avx512::kKernels, {avx512_vnni::add_byte_products}},
          {"avx512_bf16", has_bf16, avx512::kKernels, {avx512_vnni::add_byte_products, avx512::add_bf16_and_vbmi}}};
#else
  const auto needed = HWCAP_ASIMDDP | HWCAP_ATOMICS | HWCAP_ASIMDRDM;
  return {{"neon", true, neon::kKernels, {neon::add_byte_products}},
          {"neon_dot", (getauxval(AT_HWCAP) & needed) == needed, neon::kKernels, {neon_dot::add_byte_products}}};
#endif
}

const std::vector<Candidate>& candidates() {
  static const auto* const all = new std::vector(find_candidates());  // outlives every engine
  return *all;
}

}  // namespace

std::vector<const Kernels*> supported() {
  std::vector<const Kernels*> found;
  for (const Candidate& candidate : candidates()) {
    if (candidate.supported) found.push_back(&candidate.kernels);
  }
  return found;
}

const Kernels& best() {
  const char* variable = std::getenv("NNFERRY_MAX_ISA");
  const std::string cap = variable != nullptr && *variable != 0 ? variable : candidates().back().kernels.name;
  const Kernels* chosen = nullptr;
  std::string names;
  for (const Candidate& candidate : candidates()) {
    if (candidate.supported) chosen = &candidate.kernels;
    names += std::string(" ") + candidate.kernels.name;
    if (cap != candidate.kernels.name) continue;
    if (chosen == nullptr) throw Unsupported("this CPU lacks SSSE3, which the kernels need");
    return *chosen;
  }
  throw Error("NNFERRY_MAX_ISA is \"" + cap + "\"; unset it, or set it to one of" + names);
}

}  // namespace nnferry::kernels
