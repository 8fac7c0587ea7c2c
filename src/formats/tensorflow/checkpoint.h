// The variables of a SavedModel: an index, which is a sorted table in LevelDB's layout, and shards of raw bytes.
#pragma once

#include <filesystem>
#include <map>

#include "graph/foreign.h"
#include "graph/input_file.h"
#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

/// Throws Error if the file is missing, lies outside the folder, or is a stand-in such as a Git LFS pointer.
Buffer read_inside(const std::filesystem::path& folder, const std::string& name);

class Checkpoint {
 public:
  explicit Checkpoint(std::filesystem::path folder);

  /// A Tensor whose checksum is verified, or an Opaque that says why there is none. A `slice` such as "6 4 2,3:-" gives
  /// the whole shape and then, for each axis, a start and a length or all of it. An empty one means the whole tensor.
  Attribute value(const std::string& key, const std::string& slice);

 private:
  pb::CheckpointEntry entry_for(const std::string& key, const std::string& shown) const;
  Tensor stored(const pb::CheckpointEntry& entry, const std::string& shown);
  const InputFile& shard(int number);

  std::filesystem::path folder_;
  std::map<std::string, std::string> entries_;
  int shard_count_ = 0;
  /// Tensors are read one by one, since most of a shard may serve training alone.
  std::map<int, InputFile> shards_;
};

}  // namespace nnferry::tensorflow
