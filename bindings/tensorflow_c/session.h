#pragma once

#include "nnferry/tensorflow/session.h"

struct TF_DeviceList {
  std::vector<nnferry::tensorflow::Device> devices;
};
