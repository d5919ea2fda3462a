// What both ends captured at a fault, as tables and lists.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "reports/explain/story.hpp"

namespace pairqual {
namespace {

using Lines = std::vector<std::string>;

// Keeps the first lines, and says how many there were beyond them.
Lines at_most(std::size_t limit, Lines lines, std::uint64_t never_stored = 0) {
  const std::size_t cut = lines.size() - std::min(lines.size(), limit);
  lines.resize(lines.size() - cut);
  if (cut > 0) lines.push_back(fmt::format("{} more in the evidence file", cut));
  if (never_stored > 0) lines.push_back(fmt::format("{} more not kept", never_stored));
  return lines;
}

std::string describe_request(const RequestEvidence& request) {
  // One that was never accepted has no id.
  return fmt::format("{}{} of {}, step {}, local {} key {}, remote {} key {}", request.opcode,
                     request.id == "0x0" ? "" : " " + request.id, format_size(request.length_bytes),
                     request.step, request.local_address, request.local_key, request.remote_address,
                     request.remote_key);
}

Lines requests_of(const EndEvidence& end) {
  Lines failed;
  Lines outstanding;
  std::uint64_t omitted = 0;
  for (const QueueEvidence& queue : end.queues) {
    if (queue.first_error) {
      failed.push_back(fmt::format(
          "QP {} failed with {}: {}", queue.qpn, describe_status(*queue.first_error),
          queue.failed_request ? describe_request(*queue.failed_request) : queue.first_error->id));
    }
    if (const auto& request = queue.unaccepted_request) {
      failed.push_back(fmt::format("QP {} did not accept this in {} tries over {}: {}", queue.qpn,
                                   queue.unaccepted_tries, format_duration(request->age_seconds),
                                   describe_request(*request)));
    }
    for (const RequestEvidence& request : queue.outstanding) {
      outstanding.push_back(fmt::format("QP {} outstanding for {}: {}", queue.qpn,
                                        format_duration(request.age_seconds),
                                        describe_request(request)));
    }
    omitted += queue.outstanding_omitted;
  }
  failed.insert(failed.end(), outstanding.begin(), outstanding.end());
  return at_most(4, std::move(failed), omitted);
}

Lines steps_of(const Evidence& evidence) {
  Lines active;
  std::map<StepState, std::uint64_t> quiet;
  for (const StepEvidence& step : evidence.steps) {
    const bool under_way = step.state == StepState::started || step.state == StepState::posted ||
                           step.state == StepState::failed;
    if (!under_way && step.index != evidence.first_fault.step) {
      ++quiet[step.state];
      continue;
    }
    active.push_back(fmt::format(
        "step {}, {}{} at {}: {}{}", step.index, step.action,
        step.bytes > 0 ? " of " + format_size(step.bytes) : "",
        step.end == "both" ? "both ends" : "the " + step.end, name_of(step.state),
        step.landed_bytes ? fmt::format(", {} landed", format_size(*step.landed_bytes)) : ""));
  }
  Lines lines = at_most(6, std::move(active), evidence.steps_omitted);
  Lines others;
  for (const auto& [state, count] : quiet) {
    others.push_back(fmt::format("{} {}", count, name_of(state)));
  }
  if (!others.empty()) lines.push_back("other steps: " + join(others, ", "));
  return lines;
}

Lines counters_of(const Evidence& evidence) {
  Lines lines;
  bool errors_rose = false;
  for (const End end : both_ends) {
    std::map<CounterClass, Lines> by_class;
    for (const CounterChange& counter : evidence.ends[end].counters) {
      by_class[counter.meaning].push_back(fmt::format(
          "{} {:+}", counter.name, static_cast<std::int64_t>(counter.after - counter.before)));
      errors_rose |=
          counter.meaning == CounterClass::failure || counter.meaning == CounterClass::retry;
    }
    for (const auto& [meaning, changes] : by_class) {
      lines.push_back(
          fmt::format("{}, {}: {}", name_of(end), name_of(meaning), join(changes, ", ")));
    }
  }
  const auto unread = [&](End end) { return evidence.ends[end].unavailable.contains("counters"); };
  if (std::ranges::all_of(both_ends, unread)) return lines;
  lines.emplace_back(errors_rose ? "These count the whole port, other jobs' traffic included."
                                 : "No error or retry counter changed. This does not show that all "
                                   "is well: many faults leave them at zero.");
  return lines;
}

std::string neighbour_of(const RouteEvidence& route) {
  if (route.neighbour_state == "none") return "no neighbour entry";
  if (route.neighbour_mac.empty())
    return "the neighbour entry is " + route.neighbour_state + " and has no MAC address";
  return fmt::format(
      "the neighbour entry is {} with {}{}", route.neighbour_state, route.neighbour_mac,
      route.neighbour_is_not_the_peer ? ", which is not the peer's (" + route.peer_mac + ")" : "");
}

Lines routes_in(const Evidence& evidence) {
  Lines lines;
  for (const End end : both_ends) {
    const std::optional<RouteEvidence>& route = evidence.ends[end].route;
    if (!route) continue;
    const std::string way = route->gateway.empty() ? "on the link" : "through " + route->gateway;
    lines.push_back(fmt::format("{}: {} to {} by {}, {}; {}", name_of(end), route->source,
                                route->destination, route->netdev,
                                route->found ? way : "with no route", neighbour_of(*route)));
  }
  return lines;
}

Lines device_view_of(const EndEvidence& end) {
  Lines lines;
  for (const QueueEvidence& queue : end.queues) {
    for (const DeviceRecord& record : queue.device_view) {
      Lines facts;
      for (const auto& [name, value] : record.values) {
        facts.push_back(fmt::format("{} {}", name, value));
      }
      if (!record.raw_hex.empty()) {
        facts.push_back(count_of(record.raw_hex.size() / 2, "raw byte") + " in the evidence file");
      }
      if (!record.unavailable.empty()) facts.push_back("unavailable: " + record.unavailable);
      lines.push_back(fmt::format("QP {} {} ({}): {}", queue.qpn, record.name, record.source,
                                  join(facts, ", ")));
    }
  }
  return at_most(6, std::move(lines));
}

Passage collector_of(End end, const CollectorEvidence& collector) {
  std::string_view output = collector.output;
  if (output.ends_with('\n')) output.remove_suffix(1);
  Lines lines = output.empty() ? Lines{"(no output)"} : at_most(40, split(output, '\n'));
  if (collector.output_omitted_bytes > 0) {
    lines.push_back(format_size(collector.output_omitted_bytes) + " more not kept");
  }
  return {fmt::format("Collector at the {}: {}", name_of(end), collector.result), lines, true};
}

Lines gaps_of(const Evidence& evidence) {
  Lines lines;
  for (const End end : both_ends) {
    const EndEvidence& captured = evidence.ends[end];
    if (!captured.time) lines.push_back(fmt::format("{}: sent no report", name_of(end)));
    for (const auto& [what, why] : captured.unavailable) {
      lines.push_back(fmt::format("{}, {}: {}", name_of(end), what, why));
    }
    if (captured.async_events_omitted > 0) {
      lines.push_back(fmt::format("{}: {} not kept", name_of(end),
                                  count_of(captured.async_events_omitted, "asynchronous event")));
    }
  }
  return lines;
}

std::string counts_by_kind(const std::map<std::string, std::uint64_t>& counts) {
  Lines parts;
  for (const auto& [kind, count] : counts) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, kind));
  }
  return parts.empty() ? "nothing" : join(parts, ", ");
}

Lines cleanup_of(const Evidence& evidence) {
  Lines lines;
  for (const End end : both_ends) {
    const Cleanup& cleanup = evidence.cleanup[end];
    if (is_of_a_command(evidence.first_fault)) {
      if (!cleanup.finished)
        lines.push_back(fmt::format("{}: its processes were not seen to end", name_of(end)));
      continue;
    }
    lines.push_back(fmt::format(
        "{}: {}; {}released {}; unconfirmed: {}", name_of(end),
        cleanup.finished ? "finished" : "did not finish",
        cleanup.flushed > 0 ? fmt::format("flushed {}; ", count_of(cleanup.flushed, "request"))
                            : "",
        counts_by_kind(cleanup.released), counts_by_kind(cleanup.leaked)));
    Lines left = texts_of(cleanup.left, [&](const LeftResource& resource) {
      return fmt::format("{}: {} of domain {} {}: {}", name_of(end), resource.kind, resource.domain,
                         resource.state, resource.reason);
    });
    for (std::string& line : at_most(5, std::move(left))) lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace

std::vector<Passage> captured_details(const Evidence& evidence) {
  std::vector<Passage> passages{{"Requests at the initiator", requests_of(evidence.ends.initiator)},
                                {"Requests at the target", requests_of(evidence.ends.target)},
                                {"Steps", steps_of(evidence)},
                                {"Counters", counters_of(evidence)},
                                {"Routes", routes_in(evidence)}};
  for (const End end : both_ends) {
    if (const std::optional<ProgramEvidence>& program = evidence.ends[end].program) {
      passages.push_back({fmt::format("What the {} printed (more is in {})",
                                      end == End::initiator ? "program" : "server", program->log),
                          program->lines, true});
    }
  }
  for (const End end : both_ends) {
    const EndEvidence& captured = evidence.ends[end];
    passages.push_back(
        {fmt::format("The device's own view at the {}", name_of(end)), device_view_of(captured)});
    passages.push_back({fmt::format("Kernel log at the {}", name_of(end)),
                        at_most(20, captured.kernel_log, captured.kernel_log_omitted), true});
    if (captured.collector) passages.push_back(collector_of(end, *captured.collector));
  }
  passages.push_back({"Not captured", gaps_of(evidence)});
  passages.push_back({"Cleanup", cleanup_of(evidence)});
  std::erase_if(passages, [](const Passage& passage) { return passage.lines.empty(); });
  return passages;
}

}  // namespace pairqual
