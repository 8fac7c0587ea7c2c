#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace nnferry {

/// A file of JSON lines that a run over a folder adds to, and that a later one takes up after any interruption.
/// A row starts with a stamp, which tells the job and the version of its input file:
///
///     {"stamp":"JOB-VERSION","file":"a.png","outputs":...}
///     {"stamp":"JOB-VERSION","file":"b.png","error":...}
class ResultsFile {
 public:
  /// Whether the results for a file, whose name is in JSON, still hold. It may be asked twice about a row.
  using Holds = std::function<bool(std::string_view file, uint64_t version)>;

  /// Opens or creates the file, and locks it. Drops the rows that are torn, have an error or no longer hold.
  /// Throws Error, and changes nothing, if there are results of another job, or anything but rows.
  ResultsFile(std::filesystem::path path, uint64_t job, const Holds& holds);

  /// `members` starts with "outputs" or "error", in quotes.
  std::string row(std::string_view file, uint64_t version, std::string_view members) const;
  void append(std::string_view row);
  /// Waits until the disk has all rows.
  void save();

 private:
  void lock();
  bool keeps(std::string_view line, const Holds& holds) const;
  /// False if that took a new file, which is not locked yet.
  bool drop_rows(const Holds& holds);
  void expect(bool succeeded) const;

  std::filesystem::path path_;
  uint64_t job_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, std::fclose};
};

}  // namespace nnferry
