#pragma once

#include <vector>

#include "kernels/kernels.h"

namespace nnferry::kernels {

/// The kernels of every instruction set that this CPU has, slowest first.
std::vector<const Kernels*> supported();

/// The fastest of them, or the fastest up to the one that the environment variable NNFERRY_MAX_ISA names.
const Kernels& best();

}  // namespace nnferry::kernels
