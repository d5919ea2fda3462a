#include <gmock/gmock.h>
#include <libmnl/libmnl.h>
#include <linux/dcbnl.h>

#include <array>
#include <fstream>

#include "harness/inventory/flow_control.hpp"
#include "harness/inventory/gpu_access.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

class HostSettings : public testing::Test {
 protected:
  void write(const std::filesystem::path& path, const std::string& content = "") {
    std::filesystem::create_directories((root() / path).parent_path());
    std::ofstream{root() / path} << content;
  }

  // A card behind one bridge, whose configuration space is `config`.
  PciPath path_behind(const std::string& config) {
    write(bridge / "config", config);
    write(card / "class");
    std::filesystem::create_directories(root() / "sys/bus/pci/devices");
    const auto link = root() / "sys/bus/pci/devices" / card.filename();
    if (!std::filesystem::exists(link)) std::filesystem::create_symlink(root() / card, link);
    return read_pci_path(root(), card.filename()).value_or(PciPath{});
  }
  std::optional<bool> redirects(const std::string& config) {
    return path_behind(config).bridges.at(0).acs_redirects;
  }

  [[nodiscard]] const std::filesystem::path& root() const { return folder.path(); }

  TemporaryFolder folder;
  std::filesystem::path bridge = "sys/devices/pci0000:15/0000:15:01.0";
  std::filesystem::path card = bridge / "0000:16:00.0";
};

// Error reporting at 0x100, then ACS at 0x148 with this control byte.
std::string config_with_acs(char control) {
  std::string config(4096, '\0');
  config.replace(0x100, 4, std::string{'\x01', '\x00', '\x82', '\x14'});
  config.replace(0x148, 7, std::string{'\x0d', '\x00', '\x01', '\x00', '\x5f', '\x00', control});
  return config;
}

TEST_F(HostSettings, AcsIsReadFromTheBridgesCapabilities) {
  EXPECT_EQ(redirects(config_with_acs('\x1d')), true);  // as Linux sets it with an IOMMU
  EXPECT_EQ(redirects(config_with_acs('\x00')), false);
  EXPECT_EQ(redirects(config_with_acs('\x5d')), false);  // translated requests go straight
  EXPECT_EQ(redirects(std::string(4096, '\0')), false);
}

TEST_F(HostSettings, AcsThatCannotBeReadIsNotTakenAsOff) {
  EXPECT_EQ(redirects(config_with_acs('\x1d').substr(0, 64)), std::nullopt);
  EXPECT_EQ(redirects(std::string(4096, '\xff')), std::nullopt);
  std::string circle = config_with_acs('\x1d');
  circle.replace(0x102, 2, "\x02\x10");
  EXPECT_EQ(redirects(circle), std::nullopt);
}

TEST_F(HostSettings, TheSlotAndTheIommuGroupAreRead) {
  EXPECT_EQ(path_behind("").iommu, "none");
  write(card / "iommu_group/type", "DMA-FQ\n");
  write(bridge / "max_link_speed", "32.0 GT/s PCIe\n");
  EXPECT_TRUE(path_behind("").iommu_translates());
  EXPECT_EQ(path_behind("").slot_speed_gts, 32);
  EXPECT_FALSE(read_pci_path(root(), "0000:99:00.0"));
}

TEST_F(HostSettings, PeerMemoryIsAskedOnlyOfAHostWithAGpuDriver) {
  EXPECT_FALSE(read_peer_memory(root()));
  const auto found = [&] { return read_peer_memory(root()).value_or(PeerMemory{{"no driver"}}); };
  write("sys/module/nvidia/version");
  write("proc/kallsyms", "0000000000000000 T _stext\n");
  EXPECT_EQ(found().dma_buf, std::nullopt);
  write("proc/kallsyms", "0000000000000000 T ib_umem_get\t[ib_uverbs]\n");
  EXPECT_EQ(found().dma_buf, false);
  EXPECT_THAT(found().clients, testing::IsEmpty());
  write("proc/kallsyms", "0 T ib_umem_get\t[ib_uverbs]\n0 T ib_umem_dmabuf_get\t[ib_uverbs]\n");
  write("sys/kernel/mm/memory_peers/nv_mem/version");
  EXPECT_EQ(found().dma_buf, true);
  EXPECT_THAT(found().clients, testing::ElementsAre("nv_mem"));
}

TEST_F(HostSettings, EcnIsReadFromEachInterfaceUnderAVlanOnABond) {
  for (const char* link : {"made0.5/lower_made0", "made0/lower_made1", "made0/lower_made2"})
    write(std::string{"sys/class/net/"} + link);
  for (const char priority : std::string_view{"01234567"}) {
    write(std::string{"sys/class/net/made1/ecn/roce_np/enable/"} + priority, "1\n");
    write(std::string{"sys/class/net/made1/ecn/roce_rp/enable/"} + priority,
          priority == '3' ? "1\n" : "0\n");
  }
  const std::vector<FlowControl> found = read_flow_control(root(), "made0.5");
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].ecn_notifies, 0xffU);
  EXPECT_EQ(found[0].ecn_reacts, 0x08U);
  EXPECT_EQ(found[1].interface, "made2");
  EXPECT_FALSE(found[1].pfc || found[1].ecn_notifies || found[1].ecn_reacts);
}

TEST(PfcReply, ThePortsOwnSettingIsReadAndNotItsPeers) {
  alignas(nlmsghdr) std::array<char, 1024> buffer{};
  nlmsghdr* const reply = mnl_nlmsg_put_header(buffer.data());
  mnl_nlmsg_put_extra_header(reply, sizeof(dcbmsg));
  mnl_attr_put_strz(reply, DCB_ATTR_IFNAME, "eth0");
  EXPECT_EQ(pfc_in_reply(reply), std::nullopt);
  const ieee_pfc own{.pfc_cap = 8, .pfc_en = 0x08};
  const ieee_pfc peer{.pfc_cap = 8, .pfc_en = 0x10};
  nlattr* const nest = mnl_attr_nest_start(reply, DCB_ATTR_IEEE);
  mnl_attr_put(reply, DCB_ATTR_IEEE_PFC, sizeof own, &own);
  mnl_attr_put(reply, DCB_ATTR_IEEE_PEER_PFC, sizeof peer, &peer);
  mnl_attr_nest_end(reply, nest);
  EXPECT_EQ(pfc_in_reply(reply), 0x08U);
}

}  // namespace
}  // namespace pairqual
