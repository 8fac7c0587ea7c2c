#include "nnferry/folder.h"

#include <farmhash.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <unordered_map>

#include "api/in_order.h"
#include "data/json_text.h"
#include "data/results_file.h"
#include "engine/thread_pool.h"
#include "graph/message.h"
#include "nnferry/classes.h"
#include "nnferry/host.h"
#include "nnferry/samples.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

/// Of a series of values, and the same on every machine.
class Fingerprint {
 public:
  template <class... Parts>
  explicit Fingerprint(const Parts&... parts) {
    (add(parts), ...);
  }
  uint64_t value() const { return value_; }

  template <class T>
  void add(const T& part) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      const std::string_view text = part;
      value_ = util::Fingerprint(util::Uint128(value_, util::Fingerprint64(text.data(), text.size())));
    } else if constexpr (std::ranges::range<T>) {
      add(part.size());
      for (const auto& element : part) add(element);
    } else if constexpr (requires { part.second; }) {
      add(Fingerprint(part.first, part.second).value());
    } else if constexpr (requires { part.has_value(); }) {
      part ? add(*part) : add("none");
    } else {
      static_assert(std::is_scalar_v<T>);
      add(std::string_view(reinterpret_cast<const char*>(&part), sizeof part));
    }
  }

  void add_content(const fs::path& file) {
    std::ifstream stream(file, std::ios::binary);
    std::string chunk(size_t{1} << 20, '\0');
    while (stream.read(chunk.data(), std::ssize(chunk)).gcount() > 0)
      add(std::string_view(chunk.data(), stream.gcount()));
    require(stream.eof(), "{}: the file cannot be read", file);
  }

 private:
  uint64_t value_ = 0;
};

/// Of all the options that results depend on. The bindings stop compiling when an option is added, so that none is
/// missed.
uint64_t fingerprint(const FolderOptions& options) {
  const auto& [inputs, outputs, shapes, signature, expose_state, guess_fused] = options.load;
  const auto& [threads, max_loop_seconds, rounding, precision] = options.session;
  const auto& [range, mean, deviation, layout] = options.pictures;
  return Fingerprint(inputs, outputs, shapes, signature, expose_state, guess_fused, rounding, precision, range, mean,
                     deviation, layout, options.sample_rate)
      .value();
}

/// Changes when the file does. 0 if it is not there.
uint64_t version_of(const fs::path& file) {
  struct stat facts {};
  if (stat(file.c_str(), &facts) != 0) return 0;
  return Fingerprint(facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec).value();
}

std::string json_classes(const BestClasses& best) {
  std::vector<std::string> samples;
  for (const std::vector<ScoredClass>& sample : best) {
    std::vector<std::string> classes;
    for (const auto& [label, score] : sample) {
      classes.push_back(message(R"({{"label":{},"score":{}}})", json_string(label),
                                json_lists(Tensor::scalar(static_cast<float>(score)))));
    }
    samples.push_back(message("[{}]", join(classes, ",")));
  }
  return message("[{}]", join(samples, ","));
}

template <class Named, class Write>
std::string json_object(const Named& named, const Write& write) {
  std::vector<std::string> members;
  for (const auto& [name, value] : named) members.push_back(json_string(name) + ':' + write(value));
  return message("{{{}}}", join(members, ","));
}

class FolderRun {
 public:
  FolderRun(const fs::path& model, fs::path folder, const FolderOptions& options)
      : folder_(std::move(folder)), options_(options), files_(list_files(folder_)) {
    require(options.session.threads >= 0, "the number of threads is {}", options.session.threads);
    const FileWatch watch([&](const fs::path& file) { own_files_.push_back(file); });
    const Model loaded = Model::load(model, options.load);
    if (options.on_load) options.on_load(loaded);
    require(!loaded.inputs().empty(), "{}: the model has no inputs to give files to", model);
    SessionOptions one_thread = options.session;
    one_thread.threads = 1;
    session_.emplace(loaded, one_thread);
    if (!options.labels.empty()) labels_ = read_labels(options.labels);
  }

  FolderSummary write(const fs::path& path) {
    Fingerprint job(version(), canonical(folder_).string(), fingerprint(options_));
    for (const fs::path& file : own_files_) job.add_content(file);
    own_files_.push_back(path);
    leave_out(own_files_);
    require(!files_.empty(), "{}: the folder has no files to run", folder_);

    const size_t total = files_.size();
    ResultsFile results = resume(path, job.value());
    FolderSummary summary{.kept = total - files_.size()};
    const auto report = [&] {
      if (options_.on_progress) options_.on_progress(summary.kept + summary.ran + summary.failed, total);
    };
    report();
    make_in_order(
        files_.size(), options_.session.threads > 0 ? options_.session.threads : available_cpus(),
        [&](size_t index) { return outcome_of(files_[index], results); },
        [&](const Outcome& outcome) {
          results.append(outcome.row);
          ++(outcome.error.empty() ? summary.ran : summary.failed);
          if (!outcome.error.empty() && options_.on_failure) options_.on_failure(outcome.error);
          report();
        });
    results.save();
    return summary;
  }

 private:
  struct Outcome {
    std::string row, error;
  };

  /// The model, its labels and the results may lie among the samples.
  void leave_out(const std::vector<fs::path>& paths) {
    std::set<std::string> within;
    for (const fs::path& path : paths) {
      within.insert((relative(absolute(path).parent_path(), folder_) / path.filename()).lexically_normal());
    }
    std::erase_if(files_, [&](const std::string& file) { return within.contains(file); });
  }

  /// Opens the results, and leaves in `files_` only those that have none.
  ResultsFile resume(const fs::path& path, uint64_t job) {
    std::unordered_map<uint64_t, size_t> places;
    std::vector<bool> is_done(files_.size());
    ResultsFile results(path, job, [&](std::string_view file, uint64_t version) {
      if (places.empty()) {
        for (size_t i = 0; i < files_.size(); ++i) places[Fingerprint(json_string(files_[i])).value()] = i;
      }
      const auto found = places.find(Fingerprint(file).value());
      if (found == places.end()) return true;  // the file has gone, and its row is all that is left of it
      const bool holds = version == version_of(folder_ / files_[found->second]);
      is_done[found->second] = holds;
      return holds;
    });
    for (size_t i = 0; i < files_.size(); ++i) {
      if (is_done[i]) files_[i].clear();
    }
    std::erase(files_, "");
    return results;
  }

  std::string members_for(const fs::path& file) const {
    const Model& model = session_->model();
    const std::vector<Tensor> inputs = read_inputs(model, {file}, options_.pictures, options_.sample_rate);
    return at_place(file, [&] {
      const std::vector<Tensor> outputs = session_->run_afresh(inputs);
      std::string members = R"("outputs":)" + json_object(name_outputs(model, outputs), json_lists);
      if (labels_) members += R"(,"classes":)" + json_object(best_classes(model, outputs, *labels_), json_classes);
      return members;
    });
  }

  Outcome outcome_of(const std::string& file, const ResultsFile& results) const {
    const uint64_t version = version_of(folder_ / file);  // first, so that a change during the run shows later
    std::string error;
    try {
      return {results.row(json_string(file), version, members_for(folder_ / file))};
    } catch (const Error& failure) {
      error = failure.what();
    } catch (const std::bad_alloc&) {
      error = message("{}: out of memory", folder_ / file);
    }
    return {results.row(json_string(file), version, R"("error":)" + json_string(error)), error};
  }

  const fs::path folder_;
  const FolderOptions& options_;
  std::vector<std::string> files_;
  std::vector<fs::path> own_files_;
  std::optional<Session> session_;
  std::optional<std::vector<std::string>> labels_;
};

}  // namespace

FolderSummary run_folder(const fs::path& model, const fs::path& folder, const fs::path& results,
                         const FolderOptions& options) {
  return FolderRun(model, folder, options).write(results);
}

}  // namespace nnferry
