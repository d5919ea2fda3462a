#include "harness/doctor/checks.hpp"

#include <algorithm>
#include <tuple>

#include "base/sorted.hpp"

namespace pairqual::doctor {

Complaints check_all(std::span<const HostFacts> hosts, const MemoryNeeds& needs) {
  Complaints found;
  const PortModels models{transformed(hosts, &HostFacts::inventory)};
  for (const HostFacts& host : hosts) {
    check_ports(host, models, found);
    check_bus(host, models, found);
    check_host(host, needs, found);
  }
  check_likeness(hosts, found);
  check_partitions(hosts, found);
  return found;
}

Complaints merged(const Complaints& complaints) {
  Complaints distinct;
  std::map<std::tuple<Severity, std::string, std::string>, std::size_t> places;
  for (const Complaint& complaint : complaints) {
    const auto [place, added] = places.try_emplace(
        {complaint.severity, complaint.summary, complaint.remedy}, distinct.size());
    if (added) {
      distinct.push_back(complaint);
      continue;
    }
    std::vector<std::string>& subjects = distinct[place->second].subjects;
    subjects.insert(subjects.end(), complaint.subjects.begin(), complaint.subjects.end());
  }
  std::ranges::stable_sort(distinct, {}, [](const Complaint& complaint) {
    return std::pair{complaint.severity, complaint.check};
  });
  return distinct;
}

}  // namespace pairqual::doctor
