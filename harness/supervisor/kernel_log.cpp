#include "harness/supervisor/kernel_log.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/text.hpp"

namespace pairqual {

KernelLog::KernelLog()
    : log_{open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC)}, error_{errno} {}

void KernelLog::skip_to_now() {
  if (!log_ || lseek(log_.get(), 0, SEEK_END) >= 0) return;
  error_ = errno;
  log_ = {};
}

void KernelLog::add_to(EndEvidence& evidence, std::span<const std::string> subjects) {
  constexpr std::size_t max_lines = 50;
  constexpr int max_records = 10000;
  if (!log_) {
    evidence.unavailable["kernel_log"] = "/dev/kmsg: " + error_text(error_);
    return;
  }
  std::array<char, 8192> record;
  for (int count = 0; count < max_records; ++count) {
    const ssize_t length = read(log_.get(), record.data(), record.size());
    if (length < 0 && errno == EPIPE) continue;  // the kernel overwrote some
    if (length <= 0) return;
    auto line = driver_line({record.data(), static_cast<std::size_t>(length)}, subjects);
    if (line && evidence.kernel_log.size() < max_lines) {
      evidence.kernel_log.push_back(std::move(*line));
    } else if (line) {
      ++evidence.kernel_log_omitted;
    }
  }
}

std::optional<std::string> driver_line(std::string_view record,
                                       std::span<const std::string> subjects) {
  constexpr auto topics = names("infiniband", "rdma", "roce ", "ib_core", "ib_uverbs", "iommu",
                                "dmar", "aer:", "out of memory");
  const std::string lower = lower_case(record);
  const auto mentioned = [&](std::string_view word) {
    return lower.find(lower_case(word)) != std::string::npos;
  };
  // "priority,sequence,microseconds,flags;text", then lines that name the device.
  const std::size_t text_at = record.find(';');
  const std::vector<std::string> head = split(record.substr(0, text_at), ',');
  if (text_at == std::string_view::npos || head.size() < 3 ||
      !(std::ranges::any_of(topics, mentioned) || std::ranges::any_of(subjects, mentioned))) {
    return std::nullopt;
  }
  const std::uint64_t microseconds = to_number(head[2]).value_or(0);
  record.remove_prefix(text_at + 1);
  return fmt::format("[{}.{:06}] {}", microseconds / 1000000, microseconds % 1000000,
                     record.substr(0, record.find('\n')));
}

}  // namespace pairqual
