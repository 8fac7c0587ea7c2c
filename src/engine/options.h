#pragma once

namespace nnferry {

namespace kernels {
struct Kernels;
}

/// For a few runs, transforming weights costs more time than it saves.
enum class Runs { Many, Few };

struct EngineOptions {
  int threads = 1;  ///< 0 means all that the process may use.
  Runs runs = Runs::Many;
  const kernels::Kernels* kernels = nullptr;  ///< By default the best that the CPU has.
  double max_loop_seconds = 0;                ///< 0 means the default.
  bool bf16 = false;  ///< Whether float products may round their factors to bfloat16, where the CPU is faster so.
};

}  // namespace nnferry
