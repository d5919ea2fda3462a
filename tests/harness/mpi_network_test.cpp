// tests/e2e/test_mpi_network.py has what Open MPI itself can show.
#include "harness/supervisor/mpi_network.hpp"

#include <gmock/gmock.h>

namespace pairqual {
namespace {

MpiInterface interface_at(const std::string& name, const std::string& address) {
  return {name, {{parse_address(address).value(), 120}}};
}

TEST(MpiNetwork, IncludesByWholeNameAndExcludesByPrefix) {
  const std::vector all{interface_at("eth10", "192.0.2.130"), interface_at("eth1", "10.1.0.1")};
  for (const char* list : {"eth10", "lo,eth10", "192.0.2.128/25", "192.0.2.1/16"}) {
    EXPECT_TRUE(tcp_may_use({.include = list}, all[0], all)) << list;
    EXPECT_FALSE(tcp_may_use({.exclude = list}, all[0], all)) << list;
  }
  for (const char* list : {"eth", "eth1", "10.1.0.0/24"}) {
    EXPECT_FALSE(tcp_may_use({.include = list}, all[0], all)) << list;
    EXPECT_FALSE(tcp_may_use({.exclude = list}, all[0], all)) << list;
  }
  for (const char* list : {"", ",", "eth100", "192.0.2.0/25", "x/24"})
    EXPECT_TRUE(tcp_may_use({.exclude = list}, all[0], all)) << list;
}

TEST(MpiNetwork, AnRdmaInterfaceIsTakenOnlyForItsRouteOrForWantOfAnother) {
  std::vector all{interface_at("ib0", "10.1.0.1"), interface_at("eno1", "10.2.0.1")};
  all[0].rdma_devices = {"mlx5_0"};
  EXPECT_THAT(management_interfaces(all, true), testing::ElementsAre("eno1"));
  all[0].has_default_route = true;
  EXPECT_THAT(management_interfaces(all, true), testing::ElementsAre("ib0"));
  all[0].has_default_route = false;
  all[1].leads_nowhere = true;
  EXPECT_THAT(management_interfaces(all, true), testing::ElementsAre("ib0"));
}

TEST(MpiNetwork, TheRemedyIsThatOfTheLibrary) {
  const auto warning = [](std::string_view library) {
    return shared_with_mpi_warning(library, std::vector<std::string>{"a/mlx5_0"});
  };
  EXPECT_THAT(warning("Open MPI v4.1.4"), testing::EndsWith("btl_tcp_if_include"));
  EXPECT_THAT(warning("Intel(R) MPI Library 2021.11 for Linux* OS"),
              testing::EndsWith("FI_TCP_IFACE"));
  EXPECT_THAT(warning("MPICH Version:\t4.0.2"), testing::HasSubstr("UCX_NET_DEVICES"));
}

}  // namespace
}  // namespace pairqual
