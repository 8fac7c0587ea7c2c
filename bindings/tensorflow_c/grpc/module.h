// All that the gRPC module exports.
#pragma once

#include "nnferry/tensorflow/channel.h"

/// The caller owns the channel. It connects to "host:port" when it is first used.
extern "C" NNFERRY_API nnferry::tensorflow::Channel* nnferry_grpc_channel(const char* address);
