// What a device shows of itself: counters, mlx5 rings laid out as in <infiniband/mlx5dv.h>, and
// netlink replies built with libmnl.
#include <gmock/gmock.h>
#include <infiniband/mlx5dv.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#include <cstring>

#include "harness/transport/counters.hpp"
#include "harness/transport/verbs/mlx5_rings.hpp"
#include "harness/transport/verbs/netlink.hpp"

namespace pairqual {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

TEST(Counters, ListsWhatChangedWithFailuresFirst) {
  const Counts before{{"a_new_kind", 1},
                      {"out_of_sequence", 5},
                      {"port_xmit_data", 0},
                      {"symbol_error", 2},
                      {"link_downed", 3}};
  const Counts after{{"a_new_kind", 0},   {"out_of_sequence", 9}, {"port_xmit_data", 64},
                     {"symbol_error", 3}, {"link_downed", 3},     {"not_there_before", 1}};
  EXPECT_THAT(counter_changes(before, after),
              ElementsAre(FieldsAre("symbol_error", CounterClass::failure, 2, 3),
                          FieldsAre("out_of_sequence", CounterClass::retry, 5, 9),
                          FieldsAre("port_xmit_data", CounterClass::information, 0, 64),
                          FieldsAre("a_new_kind", CounterClass::unclassified, 1, 0)));
}

TEST(Counters, SumsRetriesAndPassesOverOneThatWasReset) {
  EXPECT_EQ(retransmissions_between({{"dup_req", 1}, {"missing_resp", 90}, {"rcvd_seq_err", 0}},
                                    {{"dup_req", 4}, {"missing_resp", 2}, {"rcvd_seq_err", 10}}),
            13);
  EXPECT_EQ(retransmissions_between({{"sent_pkts", 1}}, {{"sent_pkts", 9}}), std::nullopt);
}

TEST(Counters, ALinkFlapShowsInACounterOrAnEvent) {
  EXPECT_TRUE(link_went_down({{"link_downed", 1}}, {{"link_downed", 2}}));
  EXPECT_FALSE(link_went_down({{"link_downed", 1}}, {{"link_downed", 1}}));
  EXPECT_TRUE(is_link_down({.event = ibv_event_type_str(IBV_EVENT_PORT_ERR)}));
  EXPECT_FALSE(is_link_down({.event = ibv_event_type_str(IBV_EVENT_GID_CHANGE)}));
}

constexpr std::uint32_t qpn = 0x1a2b3c;

// Rings of 16 entries, written as the provider and the card write them.
class Mlx5Test : public testing::TestWithParam<std::uint32_t> {
 protected:
  static constexpr std::uint32_t entries = 16;

  Mlx5Test() {
    for (std::uint32_t number = 0; number < entries; ++number) complete(number, MLX5_CQE_INVALID);
  }

  void post(std::uint32_t number) {
    mlx5_wqe_ctrl_seg control{};
    mlx5dv_set_ctrl_seg(&control, static_cast<std::uint16_t>(number), MLX5_OPCODE_RDMA_WRITE, 0,
                        qpn, 0, 3, 0, 0);
    std::memcpy(&sends[number % entries * sizeof(mlx5_cqe64)], &control, sizeof control);
    queue_doorbell[MLX5_SND_DBR] = htobe32((number + 1) & 0xffffU);
  }

  void complete(std::uint32_t number, unsigned opcode, std::uint8_t syndrome = 0) {
    const mlx5_err_cqe entry{
        .vendor_err_synd = 129,
        .syndrome = syndrome,
        .s_wqe_opcode_qpn = htobe32(MLX5_OPCODE_RDMA_WRITE << 24U | qpn),
        .wqe_counter = htobe16(static_cast<std::uint16_t>(number)),
        .op_own = static_cast<std::uint8_t>(opcode << 4U | number / entries % 2)};
    std::memcpy(&completions[std::size_t{number % entries + 1} * GetParam() - sizeof entry], &entry,
                sizeof entry);
  }

  // By name, without "mlx5 ".
  std::map<std::string, Counts> decode(std::uint32_t consumed) {
    const __be32 completion_doorbell = htobe32(consumed & 0xffffffU);
    std::map<std::string, Counts> found;
    for (const DeviceRecord& record : decode_mlx5_rings(
             {sends, completions, GetParam(), queue_doorbell.data(), &completion_doorbell})) {
      EXPECT_EQ(record.source, "ring");
      EXPECT_EQ(record.raw_hex.size(), record.name == "mlx5 doorbells" ? 0 : 128);
      found[record.name.substr(5)] = record.values;
    }
    return found;
  }

  std::vector<std::byte> sends = std::vector<std::byte>(std::size_t{entries} * MLX5_SEND_WQE_BB);
  std::vector<std::byte> completions = std::vector<std::byte>(std::size_t{entries} * GetParam());
  std::array<__be32, 2> queue_doorbell{};
};

TEST_P(Mlx5Test, AStallShowsARequestPostedAndNoCompletionWritten) {
  post(0);
  queue_doorbell[MLX5_RCV_DBR] = htobe32(2);
  EXPECT_EQ(
      decode(0),
      (std::map<std::string, Counts>{
          {"doorbells", {{"send_producer_blocks", 1}, {"receive_producer", 2}, {"cq_consumer", 0}}},
          {"send block 0",
           {{"opcode", MLX5_OPCODE_RDMA_WRITE}, {"qpn", qpn}, {"data_segments", 3}}},
          {"cqe 0", {{"written", 0}}}}));
}

TEST_P(Mlx5Test, TheOwnerBitTellsALapOldEntryFromANewOne) {
  for (std::uint32_t number = 0; number < 3 * entries; ++number) {
    EXPECT_EQ(decode(number).at("cqe " + std::to_string(number)).at("written"), 0);
    complete(number, MLX5_CQE_REQ);
    const Counts entry = decode(number).at("cqe " + std::to_string(number));
    EXPECT_EQ(entry.at("wqe_counter"), number);
    EXPECT_FALSE(entry.contains("syndrome"));
  }
}

TEST_P(Mlx5Test, AnErrorIsFoundBehindItsFlushesWhereverTheCountersWrap) {
  for (const std::uint32_t failed : {0U, entries - 2, 0xfffaU, 0xfffffaU}) {
    complete(failed, MLX5_CQE_REQ_ERR, MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR);
    for (std::uint32_t number = failed + 1; number < failed + 10; ++number) {
      complete(number, MLX5_CQE_REQ_ERR, MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
    }
    const auto records = decode(failed + 10);
    EXPECT_EQ(records.at("cqe " + std::to_string(failed)),
              (Counts{{"written", 1},
                      {"opcode", MLX5_CQE_REQ_ERR},
                      {"request_opcode", MLX5_OPCODE_RDMA_WRITE},
                      {"qpn", qpn},
                      {"wqe_counter", failed & 0xffffU},
                      {"syndrome", 0x15},
                      {"vendor_syndrome", 129}}));
    EXPECT_FALSE(records.contains("cqe " + std::to_string(failed + 1))) << "it is only a flush";
  }
}

TEST_P(Mlx5Test, TheLastSendBlocksAreShownAcrossTheWrapOfTheirCounter) {
  for (std::uint32_t number = 0xfff0; number <= 0x10000; ++number) post(number);
  const auto records = decode(0);
  for (const std::string number : {"65533", "65534", "65535", "0"}) {
    EXPECT_EQ(records.at("send block " + number).at("qpn"), qpn);
  }
}

INSTANTIATE_TEST_SUITE_P(CqeBytes, Mlx5Test, testing::Values(64, 128));

std::vector<std::byte> message_of(const std::function<void(nlmsghdr*)>& write) {
  std::vector<std::byte> bytes(1024);
  nlmsghdr* const message = mnl_nlmsg_put_header(bytes.data());
  mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, 1);
  mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_DEV_NAME, "mlx5_0");
  write(message);
  bytes.resize(message->nlmsg_len);
  return bytes;
}

// A CQ of process 4242, and one of the kernel's.
void put_two_queues(nlmsghdr* message) {
  nlattr* const table = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_RES_CQ);
  for (const std::uint32_t number : {7, 8}) {
    nlattr* const entry = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_RES_CQ_ENTRY);
    mnl_attr_put_u64(message, RDMA_NLDEV_ATTR_RES_USECNT, 1);
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_CQN, number);
    if (number == 7) mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_PID, 4242);
    if (number == 8) mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_RES_KERN_NAME, "ib_core");
    mnl_attr_nest_end(message, entry);
  }
  mnl_attr_nest_end(message, table);
}

TEST(ResourceReply, AddsUpTheEntriesOfSeveralMessages) {
  ResourceReplies replies;
  for (int part = 0; part < 2; ++part) parse_resource_reply(message_of(put_two_queues), replies);
  EXPECT_THAT(replies.entries, ElementsAre(FieldsAre(4242, 7), FieldsAre(0, 8), FieldsAre(4242, 7),
                                           FieldsAre(0, 8)));
}

TEST(ResourceReply, KeepsARawContextWithoutItsPadding) {
  const std::vector context(231, std::byte{0xa5});
  ResourceReplies replies;
  parse_resource_reply(message_of([&](nlmsghdr* message) {
                         mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_PID, 1);  // of no entry
                         mnl_attr_put(message, RDMA_NLDEV_ATTR_RES_RAW, context.size(),
                                      context.data());
                       }),
                       replies);
  EXPECT_EQ(replies.raw, context);
  EXPECT_TRUE(replies.entries.empty());
}

TEST(ResourceReply, TakesNothingFromWhatIsCutShort) {
  const std::vector<std::byte> whole = message_of([](nlmsghdr* message) {
    put_two_queues(message);
    mnl_attr_put_u64(message, RDMA_NLDEV_ATTR_RES_RAW, 1);
  });
  const std::size_t raw_at = whole.size() - MNL_ATTR_HDRLEN - 8;
  for (std::size_t size = 0; size < whole.size(); ++size) {
    std::vector<std::byte> cut = whole;
    cut.resize(size);
    cut.shrink_to_fit();  // so that a sanitizer sees a read past its end
    ResourceReplies replies;
    parse_resource_reply(cut, replies);
    EXPECT_TRUE(replies.raw.empty()) << size;
    EXPECT_EQ(replies.entries.size(), size < raw_at ? 0 : 2) << size;
  }
}

}  // namespace
}  // namespace pairqual
