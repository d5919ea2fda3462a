# shellcheck shell=bash
# The lab's network, for the commands that run in the guest. Device N is rxeN or siwN on the interface
# eN, with the address 192.0.2.N+1, cabled to port pN of a bridge called "switch".

# cable COUNT: the interfaces and the switch, with no addresses and no devices.
cable() {
  local n
  {
    echo "link add switch up type bridge mcast_snooping 0"
    for ((n = 0; n < $1; n++)); do
      echo "link add e$n mtu 4200 address $(printf '02:00:00:00:00:%02x' $((n + 1))) type veth peer name p$n mtu 4200"
      echo "link set p$n master switch up"
      echo "link set e$n up"
    done
  } | ip -batch -
  nft 'add table bridge lab; add chain bridge lab wire { type filter hook forward priority 0; }'
}

# address_ports COUNT PREFIX BITS [SUFFIX]: addresses on eN, or eN with that suffix, with rules that
# send traffic between two of them through the switch. Linux would take the loopback shortcut.
address_ports() {
  local n family=-4
  [[ $2 != *:* ]] || family=-6
  {
    for ((n = 0; n < $1; n++)); do
      echo "address add $2$((n + 1))/$3 dev e$n${4:-}"
      echo "route add ${2}0/$3 dev e$n${4:-} table $((100 + n))"
      echo "rule add pref 10 iif lo from $2$((n + 1)) to $2$((n + 1)) lookup local"
      echo "rule add pref 20 iif lo from $2$((n + 1)) lookup $((100 + n))"
    done
    echo "rule add pref 100 lookup local"
    echo "rule del pref 0"
  } | ip "$family" -batch -
}

# add_devices COUNT [rxe|siw]
add_devices() {
  local n type=${2:-rxe}
  for ((n = 0; n < $1; n++)); do rdma link add "$type$n" type "$type" netdev "e$n"; done
}

# Lets ports of this one host answer each other's ARP requests.
allow_local_pairs() {
  sysctl -qw net.ipv4.conf.{all,default}.rp_filter=0 \
    net.ipv4.conf.all.{accept_local=1,arp_ignore=1,arp_announce=2}
}

# fabric COUNT [rxe|siw]: that many healthy devices on one switch.
fabric() {
  allow_local_pairs
  cable "$1"
  address_ports "$1" 192.0.2. 24
  add_devices "$@"
}

# fabric_ipv6 COUNT [rxe|siw]: the same with no IPv4 address.
fabric_ipv6() {
  sysctl -qw net.ipv6.conf.{all,default}.accept_dad=0
  cable "$1"
  address_ports "$1" 2001:db8:: 64
  add_devices "$@"
}

# fabric_vlan COUNT [rxe|siw]: the same with the addresses on VLAN 7.
fabric_vlan() {
  local n
  allow_local_pairs
  cable "$1"
  for ((n = 0; n < $1; n++)); do echo "link add e$n.7 link e$n up type vlan id 7"; done | ip -batch -
  address_ports "$1" 192.0.2. 24 .7
  add_devices "$@"
}

# stock_fabric COUNT [rxe|siw]: addresses only, with Linux's own routing and ARP settings.
stock_fabric() {
  local n
  cable "$1"
  for ((n = 0; n < $1; n++)); do echo "address add 192.0.2.$((n + 1))/24 dev e$n"; done | ip -batch -
  add_devices "$@"
}

# drop A B [MATCH]: the switch drops what A sends to B. A or B may be '*'.
drop() { nft add rule bridge lab wire iifname "\"p$1\"" oifname "\"p$2\"" "${3:-}" drop; }

# A RoCE packet's opcode is the byte after its UDP header. Responses are 0x0d to 0x12.
drop_requests() { drop "$1" "$2" 'udp dport 4791 @th,64,8 != 0x0d-0x12'; } # A B: only A -> B fails
drop_replies() { drop "$2" "$1" 'udp dport 4791 @th,64,8 0x0d-0x12'; } # A B: A's PUT lands unacknowledged
cut_pair() { drop "$1" "$2" && drop "$2" "$1"; }                       # A B: ARP too

# drop_data A B: on iWARP, only A -> B fails. The handshake passes, and so does what A answers when B
# has connected to it. A set remembers which connections A began.
drop_data() {
  nft -f - <<RULES
add set bridge lab callers { type ifname . inet_service; flags dynamic; }
add rule bridge lab wire iifname "p$1" oifname "p$2" tcp flags == syn add @callers { iifname . tcp sport }
RULES
  # The data follows a TCP header of 32 bytes. That of the handshake begins with "MPA ".
  drop "$1" "$2" 'iifname . tcp sport @callers tcp doff 8 @th,256,32 != 0x4d504120'
}

# These act on what the switch delivers to device N.
lossy() { tc qdisc replace dev "p$1" root netem limit 100000 loss "$2"; } # N 1%
slow() { tc qdisc replace dev "p$1" root netem limit 100000 rate "$2"; }  # N 20mbit
small_mtu() { ip link set "p$1" mtu 1500; }                               # N: 1 KiB passes, 64 KiB fails
unplug() { ip link set "p$1" down; }                                      # N

# second_switch FIRST RATE: devices from FIRST on move to a second switch, which one link of that
# rate joins to the first. The drop rules do not see across it.
second_switch() {
  local n end
  ip link add switch2 up type bridge mcast_snooping 0
  ip link add trunk mtu 4200 type veth peer name trunk2 mtu 4200
  ip link set trunk master switch up
  ip link set trunk2 master switch2 up
  for ((n = $1; ; n++)); do
    [[ -e /sys/class/net/p$n ]] || break
    ip link set "p$n" master switch2
  done
  for end in trunk trunk2; do tc qdisc replace dev "$end" root netem limit 100000 rate "$2"; done
}

# Undoes every fault above.
heal() {
  local port
  nft flush chain bridge lab wire
  for port in /sys/class/net/switch*/brif/*; do echo "link set ${port##*/} mtu 4200 up"; done | ip -batch -
  tc qdisc show | awk '$2 == "netem" { print "qdisc del dev", $5, "root" }' | tc -batch -
}

# container N NAME ADDRESS: another network namespace adds its own entries to rxeN's GID table.
container() {
  ip netns add "$2"
  ip link add "$2" link "e$1" type macvlan mode bridge
  ip link set "$2" netns "$2"
  ip -netns "$2" address add "$3/24" dev "$2"
  ip -netns "$2" link set "$2" up
}

# mpirun_hosts ARGUMENTS: mpirun, where each name in --host becomes a "host" with its own host name
# and launcher daemon, and MPI runs over TCP. All see every device, so give each its own.
mpirun_hosts() {
  cat >/tmp/host-shell <<'SHELL'
#!/bin/bash
mkdir -p "/tmp/$1"
TMPDIR=/tmp/$1 exec unshare --uts bash -c "/lab/busybox hostname $1; ${*:2}"
SHELL
  chmod +x /tmp/host-shell
  ip address replace 198.51.100.1/24 dev switch
  mpirun --mca plm_rsh_agent /tmp/host-shell --mca plm_rsh_no_tree_spawn 1 --mca btl self,tcp \
    --mca oob_tcp_if_include switch --mca btl_tcp_if_include "${MPI_INTERFACES:-switch}" \
    --bind-to none "$@"
}

# Removes every device, cable, container and setting, so that another fabric can be built.
clear_fabric() {
  local family path
  for path in /sys/class/infiniband/*; do [[ ! -e $path ]] || rdma link delete "${path##*/}"; done
  ip -all netns delete
  for path in /sys/class/net/{e[0-9]*,switch*,trunk}; do
    [[ ! -e $path ]] || echo "link set ${path##*/} group 1"
  done | ip -batch -
  ip link delete group 1 2>/dev/null || true
  nft flush ruleset
  for family in -4 -6; do
    ip "$family" rule flush
    ip "$family" rule del pref 0 2>/dev/null || true
    printf 'rule add pref 0 lookup local\nrule add pref 32766 lookup main\n' | ip "$family" -batch -
  done
  sysctl -qw net.ipv4.conf.all.{accept_local,arp_ignore,arp_announce}=0
}
