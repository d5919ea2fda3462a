// Device lists as users type them: mlx5_0,mlx5_1:2  5,6  0,2-4  node1/mlx5_0  mlx5_*  ^mlx5_3
// gpu[01-16,20]/mlx5_0  =mlx5_0,mlx5_1  ^=mlx5_2
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "base/errors.hpp"
#include "matrix/records/pair_set.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {

class UnknownDevice : public InputError {
 public:
  using InputError::InputError;
};

struct ListTerm {
  std::string text;  // without the marks before it
  bool excludes = false;
  bool any_port = false;  // unless it names one. NCCL_IB_HCA's `=` means this
};

// A mark holds for the terms after it too.
std::vector<ListTerm> terms_of(std::string_view list);

struct Selected {
  DeviceIndex device = 0;  // within `available`
  bool by_name = false;    // named or numbered, and not only matched by a wildcard

  bool operator==(const Selected&) const = default;
};

// In the order of `available`. An empty list selects all. A `^` excludes its term and those after
// it, from what came before or else from all. A bare number is the device whose name ends in it,
// never a position: positions shift when a card drops off the bus. Throws InputError, listing the
// valid devices, for a term that matches nothing or a number that matches several on a host.
std::vector<Selected> select_devices(std::string_view list, std::span<const DeviceName> available);

// Whether a term's `hosts` take in the host. They are `exact` if they are the very name of one of
// the job's hosts. They then mean no other, although a job may have both a and a.site1.
bool is_on_host(const std::string& hosts, bool exact, const std::string& host);

// Whether the list has no place for a device of that host, whatever devices the host may have.
bool leaves_out_host(std::string_view list, const std::string& host);

// Reads lists against a run's chosen devices. A list may also name ports that were not chosen, as a
// host's card groups or a reproducing command do; those are ignored.
class DeviceLists {
 public:
  DeviceLists(std::span<const DeviceName> chosen, std::span<const DeviceName> all_ports);

  [[nodiscard]] std::vector<DeviceIndex> indexes(std::string_view list) const;
  [[nodiscard]] std::vector<bool> mask(std::string_view list) const;

 private:
  // Nothing unless the list is one term about one host, which has such a device.
  [[nodiscard]] std::optional<std::vector<DeviceIndex>> on_one_host(std::string_view list) const;

  std::size_t chosen_;
  std::vector<DeviceName> known_;  // the chosen ones first
  std::map<std::string, std::vector<DeviceIndex>> of_host_;
};

}  // namespace pairqual
