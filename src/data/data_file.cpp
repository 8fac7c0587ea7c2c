#include "data/data_file.h"

#include "graph/message.h"

namespace nnferry {

DataFile::DataFile(const std::filesystem::path& model)
    : model_(model), folder_(model.has_parent_path() ? model.parent_path() : ".") {}

DataFile::~DataFile() {
  std::error_code ignored;
  if (is_provisional_) std::filesystem::remove(path_, ignored);
}

std::string DataFile::open() {
  std::error_code ignored;  // creating the file reports it
  path_ = message("{}.data", model_);
  for (int i = 2; exists(symlink_status(path_, ignored)); ++i) path_ = message("{}.{}.data", model_, i);
  file_.emplace(path_);
  return path_.filename();
}

void DataFile::save() {
  if (!file_) return;
  file_->commit();
  is_provisional_ = true;
}

std::filesystem::path DataFile::keep() {
  is_provisional_ = false;
  return path_;
}

}  // namespace nnferry
