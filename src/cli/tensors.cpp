#include "commands.h"
#include "table.h"

namespace nnferry::cli {
namespace {

void print_files(const std::vector<RawFile>& files) {
  std::vector<Row> rows;
  for (const auto& [path, tensor] : files) {
    rows.push_back({path.string(), tensor.name, to_string(tensor.dtype), to_string(*tensor.shape)});
  }
  print_table(rows, "llll");
}

}  // namespace

Status encode_tensors(const Arguments& arguments) {
  const Model model = arguments.load(arguments.model);
  print_files(encode_inputs(model, arguments.input_files, arguments.output, arguments.picture_options()));
  return Status::Done;
}

Status decode_tensors(const Arguments& arguments) {
  const FileWatch watch = forbid_reading(arguments.output);
  const std::vector<RawFile> files = match_outputs(arguments.load(arguments.model), arguments.input_files);
  NamedTensors results;
  for (const RawFile& file : files) results[file.tensor.name] = read_raw(file);
  write_npz(arguments.output, results);
  print_files(files);
  return Status::Done;
}

}  // namespace nnferry::cli
