// A read-only HTTP server that no client can make hold much memory, many files or much CPU.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace pairqual {

struct HttpAnswer {
  unsigned status = 200;
  std::string_view type = "text/plain; charset=utf-8";  // a constant
  // The body is these two. Many clients share the first, which may be absent.
  std::shared_ptr<const std::string> shared;
  std::string own;
  std::string tag;  // if not empty, it changes whenever the body does
};

// It gets the target of a GET or a HEAD as the client wrote it, and must not wait.
using HttpHandler = std::function<HttpAnswer(std::string_view target)>;

// Serves a socket that listens, in this thread.
[[noreturn]] void serve_http(const FileDescriptor& listener, const HttpHandler& handler);

}  // namespace pairqual
