#include "data/results_file.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <system_error>

#include "data/atomic_file.h"
#include "graph/message.h"

namespace nnferry {
namespace {

constexpr std::string_view kBeforeStamp = R"({"stamp":")", kBeforeFile = R"(","file":)";
constexpr size_t kDigits = 16;
constexpr size_t kJobAt = kBeforeStamp.size(), kVersionAt = kJobAt + kDigits + 1;
constexpr size_t kFileAt = kVersionAt + kDigits + kBeforeFile.size();

uint64_t number_at(std::string_view line, size_t at) {
  uint64_t number = 0;
  std::from_chars(line.data() + at, line.data() + at + kDigits, number, 16);
  return number;
}

/// Whether this much of a line is the beginning of a row.
bool begins_a_row(std::string_view line) {
  const std::string pattern = message("{0}{1}-{1}{2}", kBeforeStamp, std::string(kDigits, '?'), kBeforeFile);
  for (size_t i = 0; i < std::min(line.size(), pattern.size()); ++i) {
    if (pattern[i] == '?' ? std::isxdigit(static_cast<unsigned char>(line[i])) == 0 : pattern[i] != line[i])
      return false;
  }
  return true;
}

/// A line includes its newline, if it has one.
void for_each_line(const std::filesystem::path& path, const std::function<void(std::string_view)>& visit) {
  std::ifstream stream(path, std::ios::binary);
  for (std::string line; std::getline(stream, line);) visit(stream.eof() ? line : line += '\n');
  require(stream.eof() && !stream.bad(), "cannot read {}: {}", path, std::generic_category().message(errno));
}

}  // namespace

ResultsFile::ResultsFile(std::filesystem::path path, uint64_t job, const Holds& holds)
    : path_(std::move(path)), job_(job) {
  std::error_code ignored;  // opening the file reports it
  require(!exists(path_, ignored) || is_regular_file(path_, ignored),
          "{}: it is a folder or a device; name a regular file to write", path_);
  do {
    lock();
  } while (!drop_rows(holds));
}

void ResultsFile::lock() {
  struct stat opened {};
  struct stat named {};
  // Another run may put a new file in its place between the opening and the locking.
  do {
    file_.reset(std::fopen(path_.c_str(), "abe"));
    expect(file_ != nullptr);
    const bool is_locked = flock(fileno(file_.get()), LOCK_EX | LOCK_NB) == 0;
    require(is_locked || errno != EWOULDBLOCK,
            "{}: another run is writing it; wait for that one, or give -o another name", path_);
    expect(is_locked && fstat(fileno(file_.get()), &opened) == 0 && stat(path_.c_str(), &named) == 0);
  } while (opened.st_ino != named.st_ino);
}

bool ResultsFile::keeps(std::string_view line, const Holds& holds) const {
  // After a loss of power, what never reached the disk may read as NULs.
  const std::string_view sound = line.substr(0, line.find('\0'));
  require(begins_a_row(sound), "{}: it has lines that are no results of nnferry's; give -o another name", path_);
  if (!sound.ends_with("}\n")) return false;
  // Within a name or an error, a quote has a backslash before it.
  const size_t end = line.find(R"(,"outputs":)", kFileAt);
  if (end == std::string_view::npos) return false;
  require(
      number_at(line, kJobAt) == job_,
      "{}: its results are of another model, folder, release of nnferry or options; give -o another name, or delete "
      "it to start again",
      path_);
  return holds(line.substr(kFileAt, end - kFileAt), number_at(line, kVersionAt));
}

bool ResultsFile::drop_rows(const Holds& holds) {
  size_t seen = 0, kept = 0;
  bool has_gaps = false;
  for_each_line(path_, [&](std::string_view line) {
    require(seen > 0 || line[0] != '\0', "{}: it is no file of results; give -o another name", path_);
    if (keeps(line, holds)) {
      has_gaps |= kept != seen;
      kept += line.size();
    }
    seen += line.size();
  });
  if (!has_gaps) {
    expect(kept == seen || ftruncate(fileno(file_.get()), static_cast<off_t>(kept)) == 0);
    return true;
  }
  AtomicFile copy(path_);
  for_each_line(path_, [&](std::string_view line) {
    if (keeps(line, holds)) copy.write(line);
  });
  copy.commit();
  return false;
}

std::string ResultsFile::row(std::string_view file, uint64_t version, std::string_view members) const {
  return message("{}{:016x}-{:016x}{}{},{}}}\n", kBeforeStamp, job_, version, kBeforeFile, file, members);
}

void ResultsFile::append(std::string_view row) {
  expect(std::fwrite(row.data(), 1, row.size(), file_.get()) == row.size() && std::fflush(file_.get()) == 0);
}

void ResultsFile::save() { expect(fsync(fileno(file_.get())) == 0); }

void ResultsFile::expect(bool succeeded) const {
  if (succeeded) return;
  fail("cannot write {}: {}; check that its folder exists, may be written and has room, and run again to go on", path_,
       std::generic_category().message(errno));
}

}  // namespace nnferry
