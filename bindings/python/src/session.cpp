#include "nnferry/session.h"

#include <pthread.h>

#include <memory>

#include "arrays.h"
#include "calls.h"
#include "feed.h"
#include "parts.h"

namespace nnferry::python {
namespace {

/// How many forks lie between the first process and this one.
int generation = 0;

/// Its members are guarded by the GIL.
class PythonSession {
 public:
  PythonSession(const Model& model, int threads, double max_loop_seconds, Rounding rounding, Precision precision)
      : model_(model),
        options_{
            .threads = threads, .max_loop_seconds = max_loop_seconds, .rounding = rounding, .precision = precision},
        live_(start()) {
    for (const std::string& name : model.output_names()) output_names_.push_back(to_str(name));
  }

  nb::dict run(nb::handle inputs) {
    const Feed feed(model_, inputs);
    const std::vector<Tensor> results = use([&](const Session& session) { return session.run(feed.tensors()); });
    if (state_is_lost_) expect_no_state();
    nb::dict arrays;
    for (size_t i = 0; i < results.size(); ++i) arrays[output_names_[i]] = to_array(results[i]);
    if (arrays.size() != results.size()) name_outputs(model_, results);  // throws if unlike outputs have one name
    return arrays;
  }

  /// By name, the type and the array: NumPy lacks some types.
  nb::dict state() {
    nb::dict saved;
    const NamedTensors tensors = use([](const Session& session) { return session.state(); });
    if (state_is_lost_) expect_no_state();
    for (const auto& [name, tensor] : tensors)
      saved[to_str(name)] = nb::make_tuple(static_cast<int>(tensor.dtype()), to_array(tensor));
    return saved;
  }

  void restore(const nb::dict& saved) {
    NamedTensors tensors;
    for (const auto& [name, entry] : saved) {
      tensors[from_str(name)] = copy_tensor(entry[1]).converted(static_cast<DataType>(nb::cast<uint8_t>(entry[0])));
    }
    use([&](const Session& session) { session.restore(tensors); });
    state_is_lost_ = false;
  }

 private:
  struct Live {
    Session session;
    int born_in = generation;
    int users = 0;
  };

  std::shared_ptr<Live> start() const {
    return std::make_shared<Live>(released([&] { return Session(model_, options_); }));
  }

  template <class Work>
  std::invoke_result_t<Work, Session> use(const Work& work) {
    if (live_->born_in != generation) recover_from_fork();
    const std::shared_ptr<Live> live = live_;
    ++live->users;
    const std::unique_ptr<Live, void (*)(Live*)> leave(live.get(), [](Live* used) { --used->users; });
    return released([&] { return work(live->session); });
  }

  /// A thread that was using the session at the fork is gone, and may have left it locked. That thread's reference is
  /// never dropped, so nothing touches the old session again.
  void recover_from_fork() {
    if (live_->users == 0) {
      live_->born_in = generation;
      return;
    }
    std::shared_ptr<Live> fresh = start();
    if (live_->born_in == generation) return;  // another thread was quicker
    live_ = std::move(fresh);
    state_is_lost_ = true;
  }

  /// Only a run shows whether the model has any.
  void expect_no_state() {
    if (use([](const Session& session) { return session.state(); }).empty()) return;
    throw Error("the process forked while another thread ran this session, so the model's state is lost; call reset()");
  }

  const Model model_;
  const SessionOptions options_;
  std::shared_ptr<Live> live_;
  std::vector<nb::object> output_names_;
  bool state_is_lost_ = false;
};

}  // namespace

void bind_session(nb::module_& module) {
  pthread_atfork(nullptr, nullptr, [] { ++generation; });
  nb::enum_<Rounding>(module, "Rounding").value("nearest", Rounding::Nearest).value("reference", Rounding::Reference);
  nb::enum_<Precision>(module, "Precision").value("float32", Precision::Float32).value("bf16", Precision::BFloat16);
  nb::class_<PythonSession>(module, "Session")
      .def(nb::init<const Model&, int, double, Rounding, Precision>())
      .def("run", &PythonSession::run, nb::arg("inputs"),
           "Runs the model on a dict of arrays by input name, a list in the model's order, or its only input.\n"
           "Returns new arrays by output name, in the model's own types: quantised ones are integers.")
      .def("_state", &PythonSession::state)
      .def("_restore", &PythonSession::restore);
}

}  // namespace nnferry::python
