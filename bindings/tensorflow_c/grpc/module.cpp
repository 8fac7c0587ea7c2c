// A Channel on gRPC's core library, which knows nothing of protobuf.
#include "module.h"

#include <grpc/byte_buffer.h>
#include <grpc/byte_buffer_reader.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

#include <array>
#include <mutex>

namespace nnferry::tensorflow {
namespace {

/// Zero means never.
gpr_timespec after(std::chrono::milliseconds time) {
  if (time.count() == 0) return gpr_inf_future(GPR_CLOCK_MONOTONIC);
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_millis(time.count(), GPR_TIMESPAN));
}

std::string_view text_of(const grpc_slice& slice) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)), GRPC_SLICE_LENGTH(slice)};
}

/// One request and its response.
class Call {
 public:
  Call(grpc_channel* channel, const std::string& method, std::string_view request, gpr_timespec deadline) {
    const grpc_slice name = grpc_slice_from_copied_string(method.c_str());
    call_ =
        grpc_channel_create_call(channel, nullptr, GRPC_PROPAGATE_DEFAULTS, queue_, name, nullptr, deadline, nullptr);
    grpc_slice_unref(name);
    grpc_slice bytes = grpc_slice_from_copied_buffer(request.data(), request.size());
    request_ = grpc_raw_byte_buffer_create(&bytes, 1);
    grpc_slice_unref(bytes);

    const std::array steps{
        grpc_op{.op = GRPC_OP_SEND_INITIAL_METADATA},
        grpc_op{.op = GRPC_OP_SEND_MESSAGE, .data = {.send_message = {request_}}},
        grpc_op{.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
        grpc_op{.op = GRPC_OP_RECV_INITIAL_METADATA, .data = {.recv_initial_metadata = {&headers_}}},
        grpc_op{.op = GRPC_OP_RECV_MESSAGE, .data = {.recv_message = {&response_}}},
        grpc_op{.op = GRPC_OP_RECV_STATUS_ON_CLIENT, .data = {.recv_status_on_client = {&trailers_, &code_, &why_}}},
    };
    is_pending_ = grpc_call_start_batch(call_, steps.data(), steps.size(), this, nullptr) == GRPC_CALL_OK;
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  ~Call() {
    cancel();
    grpc_call_unref(call_);
    grpc_completion_queue_destroy(queue_);
    grpc_byte_buffer_destroy(request_);
    grpc_byte_buffer_destroy(response_);
    grpc_metadata_array_destroy(&headers_);
    grpc_metadata_array_destroy(&trailers_);
    grpc_slice_unref(why_);
  }

  bool ends_by(gpr_timespec time) {
    is_pending_ = is_pending_ && grpc_completion_queue_pluck(queue_, this, time, nullptr).type == GRPC_QUEUE_TIMEOUT;
    return !is_pending_;
  }

  /// Returns when gRPC writes to this object no more.
  void cancel() {
    if (is_pending_) grpc_call_cancel(call_, nullptr);
    ends_by(after({}));
  }

  Channel::Reply reply() const {
    if (code_ != GRPC_STATUS_OK) return {code_, std::string(text_of(why_))};
    grpc_byte_buffer_reader reader;
    if (response_ == nullptr || grpc_byte_buffer_reader_init(&reader, response_) == 0) {
      return {GRPC_STATUS_INTERNAL, "the server sent no response"};
    }
    Channel::Reply reply;
    reply.bytes.reserve(grpc_byte_buffer_length(response_));
    for (grpc_slice* part = nullptr; grpc_byte_buffer_reader_peek(&reader, &part) != 0;) reply.bytes += text_of(*part);
    grpc_byte_buffer_reader_destroy(&reader);
    return reply;
  }

 private:
  grpc_completion_queue* queue_ = grpc_completion_queue_create_for_pluck(nullptr);
  grpc_call* call_ = nullptr;
  grpc_byte_buffer* request_ = nullptr;
  grpc_byte_buffer* response_ = nullptr;
  grpc_metadata_array headers_{}, trailers_{};
  grpc_status_code code_ = GRPC_STATUS_INTERNAL;
  grpc_slice why_ = grpc_empty_slice();
  bool is_pending_ = false;
};

grpc_arg setting(const char* key, int value) { return {GRPC_ARG_INTEGER, const_cast<char*>(key), {.integer = value}}; }

class GrpcChannel final : public Channel {
 public:
  explicit GrpcChannel(const std::string& address) {
    // A server that is back should be found at once, and a new session should not inherit an old one's failure.
    std::array settings{setting(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, -1),
                        setting(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000),
                        setting(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1)};
    const grpc_channel_args arguments{settings.size(), settings.data()};
    grpc_channel_credentials* credentials = grpc_insecure_credentials_create();
    // With a scheme, no host's name can be taken for one.
    channel_ = grpc_channel_create(("dns:///" + address).c_str(), credentials, &arguments);
    grpc_channel_credentials_release(credentials);
  }
  GrpcChannel(const GrpcChannel&) = delete;
  GrpcChannel& operator=(const GrpcChannel&) = delete;
  ~GrpcChannel() override { grpc_channel_destroy(channel_); }

  Reply call(const std::string& method, std::string_view request, const Patience& patience) override {
    Call call(channel_, method, request, after(patience.limit));
    while (!call.ends_by(after(patience.interval))) {
      if (patience.keeps_waiting && !patience.keeps_waiting()) call.cancel();
    }
    return call.reply();
  }

 private:
  grpc_channel* channel_ = nullptr;
};

}  // namespace
}  // namespace nnferry::tensorflow

nnferry::tensorflow::Channel* nnferry_grpc_channel(const char* address) {
  static std::once_flag started;
  std::call_once(started, grpc_init);
  return new nnferry::tensorflow::GrpcChannel(address);
}
