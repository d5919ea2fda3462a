#include "tests/doubles/cards/faults.hpp"

#include <sys/stat.h>

#include <set>

namespace card_double {
namespace {

Fault parse_fault(const std::string& text) {
  const std::set<std::string> call_kinds{"fail", "hang", "crash", "slow"};
  const std::set<std::string> other_kinds{
      "stall", "corrupt", "lose", "abort", "no-peer", "corrupt-upload", "corrupt-download"};
  const std::set<std::string> keys{"card", "peer", "from", "to", "min",
                                   "nth",  "once", "code", "ms"};
  const std::vector<std::string> words = split(text, ':');
  Fault fault{.kind = words.at(0)};
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::vector<std::string> setting = split(words[i], '=');
    if (setting.size() == 2 && setting[0] == "call") {
      fault.call = setting[1];
    } else if (setting.size() == 2 && keys.contains(setting[0])) {
      fault.keys[setting[0]] = std::stoll(setting[1]);
    } else {
      give_up("cannot read " + words[i]);
    }
  }
  if (!(fault.call.empty() ? other_kinds : call_kinds).contains(fault.kind)) {
    give_up("no such fault: " + text);
  }
  return fault;
}

bool applies_to(const Fault& fault, const Entry& entry) {
  const Card peer = entry.from == entry.card ? entry.to : entry.from;
  const auto fits = [&](const char* key, Card card) { return fault.value_of(key, card) == card; };
  return (fault.call.empty() || fault.call == entry.call) && fits("card", entry.card) &&
         fits("peer", peer) && fits("from", entry.from) && fits("to", entry.to) &&
         static_cast<std::int64_t>(entry.bytes) >= fault.value_of("min", 0);
}

bool first_of_all_processes(std::size_t fault) {
  const std::string log = variable("CARD_DOUBLE_LOG");
  if (log.empty()) give_up("once=1 needs CARD_DOUBLE_LOG");
  return mkdir((log + ".struck" + std::to_string(fault)).c_str(), 0777) == 0;
}

}  // namespace

std::int64_t Fault::value_of(const std::string& key, std::int64_t otherwise) const {
  const auto found = keys.find(key);
  return found != keys.end() ? found->second : otherwise;
}

Faults::Faults() {
  for (const std::string& text : split(variable("CARD_DOUBLE_FAULTS"), ',')) {
    faults_.push_back(parse_fault(text));
  }
}

const Fault* Faults::striking(const std::string& kind, const Entry& entry) {
  for (std::size_t i = 0; i < faults_.size(); ++i) {
    Fault& fault = faults_[i];
    if (fault.kind != kind || !applies_to(fault, entry)) continue;
    ++fault.matches;
    if (fault.value_of("nth", fault.matches) != fault.matches) continue;
    if (fault.value_of("once", 0) == 0 || first_of_all_processes(i)) return &fault;
  }
  return nullptr;
}

}  // namespace card_double
