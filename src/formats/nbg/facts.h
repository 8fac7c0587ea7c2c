#pragma once

#include "formats/nbg/binary.h"
#include "nnferry/facts.h"

namespace nnferry::nbg {

/// What `inspect` shows of the whole network: its chip, its needs for memory, and which hardware unit runs what.
Facts network_facts(const Binary& binary);

}  // namespace nnferry::nbg
