#include "tests/doubles/cards/faults.hpp"

#include <fcntl.h>
#include <unistd.h>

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

// Each match adds one byte to a file, whose length is then the count.
std::int64_t count_among_all_processes(std::size_t fault) {
  const std::string log = variable("CARD_DOUBLE_LOG");
  if (log.empty()) give_up("once=N needs CARD_DOUBLE_LOG");
  const std::string path = log + ".matches" + std::to_string(fault);
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0 || write(file, ".", 1) != 1) give_up("cannot write to " + path);
  const std::int64_t count = lseek(file, 0, SEEK_CUR);
  close(file);
  return count;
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
    const std::int64_t once = fault.value_of("once", 0);
    if (once == 0 || once == count_among_all_processes(i)) return &fault;
  }
  return nullptr;
}

}  // namespace card_double
