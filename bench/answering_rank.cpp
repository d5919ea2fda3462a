// A rank that has no workers, and passes every attempt at once. With many of these, a real rank 0
// is the slowest part of its job, as in a large cluster. Each is a host named "h" and its rank.
#include <fmt/format.h>

#include <thread>

#include "harness/backends/backends.hpp"
#include "harness/inventory/build_info.hpp"
#include "harness/protocol/rank_messages.hpp"
#include "harness/supervisor/mpi_job.hpp"
#include "harness/worker/description.hpp"

namespace pairqual {
namespace {

EndReport pass_of(const Assignment& assignment) {
  EndReport report{.serial = assignment.serial, .end = assignment.end};
  const std::uint64_t bytes = payload_bytes(assignment.workload);
  report.measured.address_kind = AddressKind::shared_memory;
  if (assignment.end == End::initiator) report.measured.request_bytes = bytes;
  if (assignment.end == End::target) report.measured.bytes_verified = bytes;
  return report;
}

class AnsweringRank {
 public:
  void serve() {
    constexpr int longest_silence = 120'000;
    tell(Hello{.host = name_,
               .boot_id = name_,
               .version = fmt::format("{} ({})", pairqual_version(), pairqual_commit())});
    for (int pauses = 0; pauses < longest_silence; ++pauses) {
      while (const auto received = job_.receive()) {
        pauses = 0;
        const RankMessage message = decode_rank_message(received->second);
        if (std::holds_alternative<Finish>(message)) return job_.finalize(0);
        answer(message);
      }
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    throw std::runtime_error{"rank 0 is silent"};
  }

 private:
  void tell(const RankMessage& message) { job_.send(conductor_rank, encode(message)); }

  void answer(const RankMessage& message) {
    if (const auto* const order = std::get_if<ToWorker>(&message)) return answer(*order);
    if (std::holds_alternative<Heartbeat>(message)) return tell(message);
    if (const auto* const request = std::get_if<SurveyRequest>(&message)) {
      HostSurvey survey = survey_host(*request);
      survey.host.boot_id = name_;
      tell(survey);
    }
  }

  void answer(const ToWorker& message) {
    if (const auto* const assignment = std::get_if<Assignment>(&message.order)) {
      tell(FromWorker{message.worker, pass_of(*assignment)});
    } else if (const auto* const spec = std::get_if<PortSpec>(&message.order)) {
      ports_[message.worker] = *spec;
    } else if (std::get<DeviceOrder>(message.order) == DeviceOrder::describe) {
      tell(FromWorker{message.worker, describe_device(*make_transport(ports_.at(message.worker)))});
    } else {
      tell(FromWorker{message.worker, DeviceReply{}});
    }
  }

  MpiJob job_;
  std::string name_ = fmt::format("h{}", job_.rank());
  std::map<std::uint32_t, PortSpec> ports_;
};

}  // namespace
}  // namespace pairqual

int main() {
  pairqual::AnsweringRank{}.serve();
}
