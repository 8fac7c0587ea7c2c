#include "graph/zip.h"

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <algorithm>
#include <cstring>

#include "graph/limits.h"
#include "graph/message.h"

namespace nnferry {
namespace {

constexpr size_t kLargestTransfer = size_t{1} << 30;  // minizip counts the bytes of one call in an int

/// What minizip takes for a file. The last bytes written are held back, since it returns to fill in their header.
struct MemoryFile {
  std::string_view source;
  std::string held;
  uint64_t passed_on = 0, position = 0;

  static MemoryFile& at(void* stream) { return *static_cast<MemoryFile*>(stream); }

  uLong read(void* target, uLong size) {
    const std::string_view part = source.substr(std::min<uint64_t>(position, source.size()), size);
    position += part.copy(static_cast<char*>(target), part.size());
    return part.size();
  }

  uLong write(const void* data, uLong size) {
    held.replace(position - passed_on, size, static_cast<const char*>(data), size);
    position += size;
    return size;
  }

  void seek(uint64_t offset, int origin) {
    const uint64_t end = source.size() + passed_on + held.size();
    position = offset + (origin == ZLIB_FILEFUNC_SEEK_CUR ? position : origin == ZLIB_FILEFUNC_SEEK_END ? end : 0);
  }

  zlib_filefunc64_def functions() {
    return {
        .zopen64_file = [](void* self, const void*, int) { return self; },
        .zread_file = [](void*, void* self, void* target, uLong size) { return at(self).read(target, size); },
        .zwrite_file = [](void*, void* self, const void* data, uLong size) { return at(self).write(data, size); },
        .ztell64_file = [](void*, void* self) -> ZPOS64_T { return at(self).position; },
        .zseek64_file = [](void*, void* self, ZPOS64_T offset,
                           int origin) { return at(self).seek(offset, origin), 0L; },
        .zclose_file = [](void*, void*) { return 0; },
        .zerror_file = [](void*, void*) { return 0; },
        .opaque = this,
    };
  }
};

Buffer unpack_current(unzFile archive, const std::string& name, size_t size) {
  require(unzOpenCurrentFile(archive) == UNZ_OK, "\"{}\" in the zip archive is damaged, or neither stored nor deflated",
          name);
  Buffer content = Buffer::allocate(size);
  size_t done = 0;
  for (int count = 1; done < size && count > 0; done += std::max(count, 0)) {
    count = unzReadCurrentFile(archive, content.data() + done, std::min(size - done, kLargestTransfer));
  }
  require(unzCloseCurrentFile(archive) == UNZ_OK && done == size, "\"{}\" in the zip archive is damaged", name);
  return content;
}

void store(zipFile archive, const std::string& name, std::string_view content) {
  constexpr uLong kUtf8Names = 1 << 11;
  require(name.size() <= UINT16_MAX, "a name of {} bytes is too long for a zip archive", name.size());
  require(name.find('\0') == std::string::npos, "a name in a zip archive cannot hold a NUL");
  zip_fileinfo info{};
  info.tmz_date = {.tm_mday = 1, .tm_year = 1980};
  int status = zipOpenNewFileInZip4_64(archive, name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr, /*method=*/0, 0,
                                       0, 0, 0, 0, nullptr, 0, 0, kUtf8Names, /*zip64=*/content.size() >= UINT32_MAX);
  for (size_t done = 0; status == ZIP_OK && done < content.size(); done += kLargestTransfer) {
    status = zipWriteInFileInZip(archive, content.data() + done, std::min(content.size() - done, kLargestTransfer));
  }
  require(status == ZIP_OK && zipCloseFileInZip(archive) == ZIP_OK, "cannot put \"{}\" into a zip archive", name);
}

}  // namespace

std::map<std::string, Buffer> read_zip(const Buffer& bytes) {
  if (bytes.text().starts_with("PK\5\6")) return {};  // minizip does not open an archive with nothing in it
  MemoryFile file{.source = bytes.text()};
  zlib_filefunc64_def functions = file.functions();
  const std::unique_ptr<void, int (*)(unzFile)> archive(unzOpen2_64("", &functions), unzClose);
  require(archive != nullptr, "the zip archive is truncated or damaged");
  unz_global_info64 directory{};
  unzGetGlobalInfo64(archive.get(), &directory);

  std::map<std::string, Buffer> files;
  const size_t most = std::max<size_t>(limit(Limit::Archive), bytes.size());
  size_t unpacked = 0;
  std::string name_space(UINT16_MAX + 1, '\0');
  for (uint64_t index = 0; index < directory.number_entry; ++index) {
    unz_file_info64 info{};
    const int moved = index == 0 ? unzGoToFirstFile(archive.get()) : unzGoToNextFile(archive.get());
    require(moved == UNZ_OK && unzGetCurrentFileInfo64(archive.get(), &info, name_space.data(), name_space.size(),
                                                       nullptr, 0, nullptr, 0) == UNZ_OK,
            "the directory of the zip archive is damaged");
    const std::string name = name_space.substr(0, info.size_filename);
    require(info.uncompressed_size <= most - unpacked, "unpacked, the zip archive is {}", past(Limit::Archive));
    unpacked += info.uncompressed_size;
    files[name] = unpack_current(archive.get(), name, info.uncompressed_size);
  }
  return files;
}

void write_zip(const std::map<std::string, Buffer>& files, const std::function<void(std::string_view)>& sink,
               size_t bytes_before) {
  MemoryFile file{.passed_on = bytes_before, .position = bytes_before};
  zlib_filefunc64_def functions = file.functions();
  std::unique_ptr<void, int (*)(zipFile)> archive(zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions),
                                                  [](zipFile open) { return zipClose(open, nullptr); });
  require(archive != nullptr, "cannot start a zip archive");
  const auto pass_on = [&] {
    sink(file.held);
    file.passed_on += file.held.size();
    file.held.clear();
  };
  for (const auto& [name, content] : files) {
    store(archive.get(), name, content.text());
    pass_on();
  }
  require(zipClose(archive.release(), nullptr) == ZIP_OK, "cannot finish a zip archive");
  pass_on();
}

}  // namespace nnferry
