// What bw.put or bw.get asks of libfabric, with nothing around it: two processes, the same
// endpoints, flags and memory, and no records or checks. Prints the Gb/s.
//
//   bench_libfabric_loop PROVIDER DEVICE put|get BYTES QUEUES DEPTH SECONDS
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <stdexcept>

#include "harness/transport/libfabric/fabric_domain.hpp"

namespace pairqual {
namespace {

using Clock = std::chrono::steady_clock;

struct Settings {
  std::string provider;
  std::string device;
  bool reads = false;
  std::uint64_t bytes = 0;
  std::uint64_t queues = 0;
  std::uint64_t depth = 0;
  Seconds time{};
};

void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error{std::string{what} + " failed"};
}

template <class Plain>
Plain swap_with_peer(int socket, Plain value) {
  require(send(socket, &value, sizeof value, 0) == sizeof value &&
              recv(socket, &value, sizeof value, MSG_WAITALL) == sizeof value,
          "talking to the other process");
  return value;
}

class OneEnd {
 public:
  OneEnd(const Settings& settings, int socket) : settings_{settings}, domain_{find(settings)} {
    require(domain_.open().ok(), "opening the domain");
    block_ = *host_memory().allocate(settings.bytes * settings.queues * settings.depth);
    std::memset(reinterpret_cast<void*>(block_.address), 1, block_.bytes);
    region_ = *domain_.register_block(block_, nullptr);
    peers_ = swap_with_peer(
        socket, fi_rma_iov{has_mr_mode(domain_.info(), FI_MR_VIRT_ADDR) ? block_.address : 0,
                           settings.bytes, fi_mr_key(region_)});
    lanes_.resize(settings.queues);
    for (Lane& lane : lanes_) open(lane, socket);
  }

  // The first request of each queue connects it, and is not timed.
  double measure() {
    send(settings_.queues, Seconds{});
    return send(settings_.queues * settings_.depth, settings_.time);
  }

  // Until the socket has a word. A peer that dies ends this process too.
  void serve(int socket) {
    for (char word = 0; recv(socket, &word, 1, MSG_DONTWAIT | MSG_PEEK) < 0;) {
      for (int round = 0; round < 1000; ++round) {
        for (Lane& lane : lanes_) poll(lane);
      }
    }
  }

  // That removes the files of shm.
  void close() {
    for (Lane& lane : lanes_) require(close_fid(lane.endpoint).ok(), "fi_close");
  }

 private:
  struct Lane {
    fid_cq* completions = nullptr;
    fid_ep* endpoint = nullptr;
    fi_addr_t peer = FI_ADDR_NOTAVAIL;
    std::vector<fi_context2> contexts;
    std::vector<void*> unused;
  };

  static Info find(const Settings& settings) {
    require(load_libfabric().ok(), "loading libfabric");
    const Features features = best_features(settings.provider, settings.device);
    const std::vector<Info> found = *find_domain(settings.provider, settings.device, features);
    const auto ipv4 = std::ranges::find(found, std::uint32_t{FI_SOCKADDR_IN},
                                        [](const Info& info) { return info->addr_format; });
    return ipv4 == found.end() ? found.at(0) : *ipv4;
  }

  void open(Lane& lane, int socket) {
    fi_cq_attr cq_wanted{.size = settings_.depth, .format = FI_CQ_FORMAT_DATA};
    fi_av_attr av_wanted{.type = FI_AV_TABLE, .count = 1};
    fid_av* addresses = nullptr;
    std::array<char, 256> name{};
    std::size_t size = name.size();
    require(fi_cq_open(domain_.get(), &cq_wanted, &lane.completions, nullptr) == 0 &&
                fi_av_open(domain_.get(), &av_wanted, &addresses, nullptr) == 0 &&
                fi_endpoint(domain_.get(), &domain_.info(), &lane.endpoint, nullptr) == 0 &&
                fi_ep_bind(lane.endpoint, &lane.completions->fid, FI_TRANSMIT | FI_RECV) == 0 &&
                fi_ep_bind(lane.endpoint, &addresses->fid, 0) == 0 &&
                fi_enable(lane.endpoint) == 0 &&
                fi_getname(&lane.endpoint->fid, name.data(), &size) == 0,
            "opening an endpoint");
    name = swap_with_peer(socket, name);
    require(addresses != nullptr &&
                fi_av_insert(addresses, name.data(), 1, &lane.peer, 0, nullptr) == 1,
            "fi_av_insert");
    lane.contexts.resize(settings_.depth);
    for (fi_context2& context : lane.contexts) lane.unused.push_back(&context);
  }

  // Requests are dealt to the queues in turn, and go through all of the memory. With no time, it
  // sends only the `fewest`.
  double send(std::uint64_t fewest, Seconds time) {
    const std::uint64_t chunks = settings_.queues * settings_.depth;
    std::uint64_t posted = 0;
    std::uint64_t completed = 0;
    const Clock::time_point begun = Clock::now();
    for (bool more = true; more || completed < posted;) {
      while (more && (posted < fewest || time > Seconds{}) &&
             post(lanes_[posted % settings_.queues], posted % chunks))
        ++posted;
      for (Lane& lane : lanes_) completed += poll(lane);
      more = posted < fewest || Clock::now() - begun < time;
    }
    return static_cast<double>(completed * settings_.bytes) * 8e-9 /
           Seconds{Clock::now() - begun}.count();
  }

  bool post(Lane& lane, std::uint64_t chunk) {
    if (lane.unused.empty()) return false;
    const std::uint64_t offset = chunk * settings_.bytes;
    const iovec local{reinterpret_cast<void*>(block_.address + offset), settings_.bytes};
    const fi_rma_iov remote{peers_.addr + offset, peers_.len, peers_.key};
    void* descriptor = has_mr_mode(domain_.info(), FI_MR_LOCAL) ? fi_mr_desc(region_) : nullptr;
    const fi_msg_rma message{.msg_iov = &local,
                             .desc = &descriptor,
                             .iov_count = 1,
                             .addr = lane.peer,
                             .rma_iov = &remote,
                             .rma_iov_count = 1,
                             .context = lane.unused.back()};
    const ssize_t code = (settings_.reads ? fi_readmsg : fi_writemsg)(
        lane.endpoint, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE);
    if (code == -FI_EAGAIN) return false;
    require(code == 0, "posting");
    lane.unused.pop_back();
    return true;
  }

  static std::uint64_t poll(Lane& lane) {
    std::array<fi_cq_data_entry, 32> entries;
    const ssize_t count = fi_cq_read(lane.completions, entries.data(), entries.size());
    if (count == -FI_EAGAIN) return 0;
    require(count >= 0, "a request");
    for (ssize_t index = 0; index < count; ++index)
      lane.unused.push_back(entries[index].op_context);
    return count;
  }

  Settings settings_;
  FabricDomain domain_;
  Block block_;
  fid_mr* region_ = nullptr;
  fi_rma_iov peers_{};
  std::vector<Lane> lanes_;
};

void measure(const Settings& settings) {
  std::array<int, 2> sockets{};
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()) == 0, "socketpair");
  const pid_t target = fork();
  require(target >= 0, "fork");
  if (target == 0) prctl(PR_SET_PDEATHSIG, SIGTERM);
  const int socket = sockets[target == 0 ? 1 : 0];
  ::close(sockets[target == 0 ? 0 : 1]);
  OneEnd end{settings, socket};
  swap_with_peer(socket, 'r');
  target == 0 ? end.serve(socket) : fmt::print("{}\n", end.measure());
  swap_with_peer(socket, 'e');
  end.close();
  int status = 0;
  require(target == 0 || (waitpid(target, &status, 0) == target && status == 0), "the target");
}

}  // namespace
}  // namespace pairqual

int main(int count, char** arguments) {
  if (count != 8) {
    fmt::print(stderr,
               "usage: bench_libfabric_loop PROVIDER DEVICE put|get BYTES QUEUES DEPTH SECONDS\n");
    return 2;
  }
  pairqual::measure({arguments[1], arguments[2], std::string_view{arguments[3]} == "get",
                     std::stoull(arguments[4]), std::stoull(arguments[5]),
                     std::stoull(arguments[6]), pairqual::Seconds{std::stod(arguments[7])}});
}
