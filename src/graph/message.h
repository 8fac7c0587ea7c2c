// Formatting, and throwing errors that say where they happened.
#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <string>
#include <type_traits>
#include <vector>

#include "nnferry/error.h"
#include "nnferry/tensor.h"

namespace nnferry {
namespace detail {

/// Out of line, so that the body of fmt is compiled once.
std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (std::is_same_v<T, std::filesystem::path>) {
    return value.string();
  } else if constexpr (requires { to_string(value); } || std::is_same_v<T, Shape>) {
    return to_string(value);
  } else {
    return (value);
  }
}

template <class... Args>
using Pattern = fmt::format_string<std::decay_t<decltype(printable(std::declval<const Args&>()))>...>;

}  // namespace detail

/// fmt::format, which also prints paths, shapes and whatever has a to_string.
template <class... Args>
std::string message(detail::Pattern<Args...> pattern, const Args&... args) {
  return [&](const auto&... shown) {
    return detail::format_arguments(pattern, fmt::make_format_args(shown...));
  }(detail::printable(args)...);
}

template <class... Args>
[[noreturn]] void fail(detail::Pattern<Args...> pattern, const Args&... args) {
  throw Error(message<Args...>(pattern, args...));
}

template <class... Args>
void require(bool holds, detail::Pattern<Args...> pattern, const Args&... args) {
  if (!holds) [[unlikely]]
    fail<Args...>(pattern, args...);
}

template <class... Args>
[[noreturn]] void refuse(detail::Pattern<Args...> pattern, const Args&... args) {
  throw Unsupported(message<Args...>(pattern, args...));
}

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// Call in a catch block: throws the same kind of error with `place` in front of its message.
[[noreturn]] void rethrow_at(const std::string& place);

/// Runs `work`, and names `place` in any Error that it throws.
template <class Work>
decltype(auto) at_place(const std::string& place, Work&& work) {
  try {
    return work();
  } catch (const Error&) {
    rethrow_at(place);
  }
}

}  // namespace nnferry
