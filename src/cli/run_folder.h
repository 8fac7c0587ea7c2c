// nnferry run MODEL FOLDER -o results.jsonl
#pragma once

#include "commands.h"

namespace nnferry::cli {

/// Whether there is a folder among the inputs, or the output is a .jsonl.
bool names_a_folder_run(const Arguments& arguments);
Status run_folder(const Arguments& arguments);

}  // namespace nnferry::cli
