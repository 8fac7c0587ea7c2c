#pragma once

#include "nnferry/tensorflow/session.h"

namespace nnferry::tensorflow {

/// Runs a graph on a TensorFlow cluster, through the master service at `config.target`. Nothing is sent before the
/// first run or list of devices.
std::unique_ptr<Executor> remote_executor(const SessionConfig& config);

}  // namespace nnferry::tensorflow
