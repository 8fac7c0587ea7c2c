// ND4J's SameDiff graphs: .fb files.
#pragma once

#include "formats/format.h"

namespace nnferry::samediff {

const Format& format();

/// Whether a zip archive is an .sdz file, which `format()` refuses by name.
bool is_archive(std::string_view bytes);

/// Writes what a cut graph keeps of the file that it was read from, table by table, so that trainable variables,
/// control dependencies, devices and the state of training stay as they are.
void write_excerpt(const Buffer& original, const Graph& kept, const Sink& sink);

}  // namespace nnferry::samediff
