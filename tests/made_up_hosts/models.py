"""The made-up hosts. Each function fills an empty Host, and is healthy with no other argument."""

from dataclasses import replace

from made_up_hosts.host import Card, Driver, Fabric
from made_up_hosts.pci import Chip, Link

GEN4, GEN5, GEN6 = Link(4, 16), Link(5, 16), Link(6, 16)
ETHERNET, INFINIBAND = 0x020000, 0x020700  # PCI classes

MLX5 = Driver(
    "mlx5_ib", "libmlx5.so.1.24.44.0",
    """rx_write_requests rx_read_requests rx_atomic_requests out_of_buffer out_of_sequence
    duplicate_request rnr_nak_retry_err packet_seq_err implied_nak_seq_err local_ack_timeout_err
    resp_local_length_error resp_cqe_error req_cqe_error req_remote_invalid_request
    req_remote_access_errors resp_remote_access_errors roce_adp_retrans np_cnp_sent""",
    has_port_counters=True, inline_bytes=828, segments=30,
    timeouts_to_give_up=11.6, least_timeout=16)  # 3.1 s, as in a public log of a ConnectX-6
HNS = Driver(
    "hns_roce_hw_v2", "libhns-rdmav34.so",
    """rx_rc_pkt rx_ud_pkt rx_pkt rx_err_pkt rx_cnp_pkt tx_rc_pkt tx_ud_pkt tx_pkt tx_err_pkt
    tx_cnp_pkt trp_get_mpt_err_pkt trp_get_irrl_err_pkt ecn_doorbell rx_buf_alloc""",
    has_port_counters=False, inline_bytes=32, segments=32)
BNXT_RE = Driver(
    "bnxt_re", "libbnxt_re-rdmav34.so",
    """active_qps active_mrs rx_pkts rx_bytes tx_pkts tx_bytes recoverable_errors to_retransmits
    seq_err_naks_rcvd max_retry_exceeded rnr_naks_rcvd missing_resp unrecoverable_err dup_req
    oos_drop_count remote_access_err rx_roce_errors rx_roce_discards tx_cnp_pkts rx_cnp_pkts""",
    has_port_counters=False, inline_bytes=96, segments=13)


def connectx(device, kind, link, firmware, board):
    return Card(Chip(0x15B3, device, kind, link, "mlx5_core"), MLX5, firmware, board)


CX6_ETHERNET = connectx(0x101D, ETHERNET, GEN4, "22.39.1002", "MT_0000000359")
CX6_VIRTUAL = connectx(0x101E, ETHERNET, GEN4, "22.39.1002", "MT_0000000359")
CX7 = connectx(0x1021, INFINIBAND, GEN5, "28.39.1002", "MT_0000000838")
CX7_STORAGE = replace(CX7, board="MT_0000000834")
CX7_BRIDGE = connectx(0x1021, INFINIBAND, Link(3, 2), "28.42.1270", "MT_0000001121")
CX7_ETHERNET = connectx(0x1021, ETHERNET, GEN5, "28.39.1002", "MT_0000000834")
CX8 = connectx(0x1023, INFINIBAND, GEN6, "40.44.1036", "MT_0000001167")
# It is part of the Kunpeng 920 processor, and lspci shows a link of 2.5 GT/s x1 that is not there.
HNS_ON_CHIP = Card(Chip(0x19E5, 0xA222, ETHERNET, Link(1, 1), "hns3"), HNS, "1.8.15.0")
THOR = Card(Chip(0x14E4, 0x1750, ETHERNET, GEN4, "bnxt_en"), BNXT_RE, "229.0.139.0")
GPU = Chip(0x10DE, 0x2330, 0x030200, GEN5, "nvidia")
MANAGEMENT_VGA = Chip(0x1A03, 0x2000, 0x030000, Link(2, 1), "ast")
PEX_SWITCH = Chip(0x1000, 0xC030, 0x060400, GEN5, "pcieport")
CX8_SWITCH = Chip(0x15B3, 0x1979, 0x060400, GEN6, "pcieport")

COMPUTE = Fabric(1, sm_lid=1)
STORAGE = Fabric(2, sm_lid=7)
NVLINK = Fabric(3, sm_lid=1)
LAN = Fabric(4)


def beside_a_gpu(host, node, switch_chip=PEX_SWITCH):
    """A free slot in a new PCIe switch that holds a GPU."""
    switch = host.pci.switch(host.pci.root_port(node, GEN5), switch_chip)
    host.pci.plug(host.pci.slot_in(switch), GPU)
    return host.pci.slot_in(switch)


def on_the_root(host, card, node=0, functions=1):
    slot = host.pci.root_port(node, GEN5)
    return [host.pci.plug(slot, card.chip, number) for number in range(functions)]


H100_INFINIBAND = [f"mlx5_{number}" for number in (0, 3, 4, 5, 6, 9, 10, 11)]
H100_ETHERNET = [f"mlx5_{number}" for number in (1, 2, 7, 8)]


def h100(host, half_width=None, gone=None, uncabled=(), narrow_uplink=None):
    """Eight 400G InfiniBand cards, each beside a GPU, and two Ethernet cards of two 100G ports."""
    host.pci.plug(host.pci.root_port(0, GEN4), MANAGEMENT_VGA)
    for rail, name in enumerate(H100_INFINIBAND):
        slot = beside_a_gpu(host, rail // 4)
        if name == narrow_uplink:
            for end in slot.way_to_the_root()[1:]:
                end.train(Link(5, 8))
        if name != gone:
            function = host.pci.plug(slot, CX7.chip)
            function.set_vpd("NVIDIA ConnectX-7 Single Port NDR", PN="MCX75310AAS-NEAT")
            host.infiniband(function, CX7, name, COMPUTE, 100 + 37 * rail, "NDR",
                            width=2 if name == half_width else 4)
    functions = [*on_the_root(host, CX6_ETHERNET, 0, 2), *on_the_root(host, CX6_ETHERNET, 1, 2)]
    for at, (name, function) in enumerate(zip(H100_ETHERNET, functions)):
        cabled = name not in uncabled
        host.ethernet(function, CX6_ETHERNET, name, LAN, f"ens{at // 2}f{at % 2}np{at % 2}",
                      cabled and f"192.0.2.{10 + at}/24", 100 * cabled, phys_port_name=f"p{at % 2}")


def b200(host, storage=STORAGE, storage_lids=(21, 22)):
    """Four compute cards, two on a storage fabric with the same prefix, and the NVSwitches' bridge.
    Only two of the bridge's four functions have the mark in their VPD."""
    for rail in range(4):
        function = host.pci.plug(beside_a_gpu(host, rail // 2), CX7.chip)
        host.infiniband(function, CX7, f"mlx5_{rail}", COMPUTE, 100 + rail, "NDR")
    for node, lid in enumerate(storage_lids):
        [function] = on_the_root(host, CX7_STORAGE, node)
        host.infiniband(function, CX7_STORAGE, f"mlx5_{4 + node}", storage, lid, "HDR")
    for at, function in enumerate(on_the_root(host, CX7_BRIDGE, functions=4)):
        function.set_vpd("ConnectX7 mezz", VA="MLX:MN=MLNX" + (":SMDL=SW_MNG" if at < 2 else ""))
        host.infiniband(function, CX7_BRIDGE, f"mlx5_{6 + at}", NVLINK, 1 + at, "EDR")


def gb300(host):
    """800G cards. Each has a Gen6 link to its own switch, and that a Gen5 link to the processor."""
    for rail in range(4):
        function = host.pci.plug(beside_a_gpu(host, rail // 2, CX8_SWITCH), CX8.chip)
        host.infiniband(function, CX8, f"mlx5_{rail}", COMPUTE, 100 + rail, "XDR")
        host.smi(function, CX8, f"smi{rail}", COMPUTE, 100 + rail)


def bonded(host, down=()):
    """Four cards, each with its two 200G ports in a bond."""
    for at in range(4):
        functions = on_the_root(host, CX7_ETHERNET, at // 2, 2)
        members = {f"eth{2 * at + number}": function for number, function in enumerate(functions)}
        host.bond(members, CX7_ETHERNET, f"mlx5_bond_{at}", LAN, f"bond{at}",
                  f"192.0.2.{10 + at}/24", 200, down=[name for name in down if name in members])


def infiniband_cards(host, fabrics, pkeys=(0xFFFF,), card=CX7):
    """A card of one model on each of these fabrics."""
    for at, fabric in enumerate(fabrics):
        [function] = on_the_root(host, card)
        host.infiniband(function, card, f"mlx5_{at}", fabric, 100 + at, "NDR", pkeys=pkeys)


def management_ports(host, count, cabled=True):
    """One Ethernet card, which may have more ports than the host has compute cards."""
    for at, function in enumerate(on_the_root(host, CX6_ETHERNET, functions=count)):
        host.ethernet(function, CX6_ETHERNET, f"mlx5_{10 + at}", LAN, f"eno{at}",
                      cabled and f"192.0.2.{10 + at}/24", 100 * cabled, phys_port_name=f"p{at}")


def tenant(host):
    """Limited members of the default partition, and full members of the tenant's own."""
    infiniband_cards(host, [COMPUTE] * 3, pkeys=(0x7FFF, 0x8012))


def switchdev(host):
    """Two cards in switchdev mode. RDMA goes through one virtual function of each."""
    for at in range(2):
        [physical] = on_the_root(host, CX6_ETHERNET, at)
        virtual = host.pci.virtual_function(physical, CX6_VIRTUAL.chip, 0)
        host.representors(physical, CX6_ETHERNET, f"mlx5_{at}", f"ens{at}np0", 200, vports=9)
        host.interface(physical, f"ens{at}r0", 200, phys_port_name="pf0vf0")
        host.ethernet(virtual, CX6_VIRTUAL, f"mlx5_{2 + at}", LAN, f"ens{at}v0",
                      f"192.0.2.{10 + at}/24", 200)


def hns(host, chip_gbps=200):
    for at, function in enumerate(on_the_root(host, HNS_ON_CHIP, functions=4)):
        host.ethernet(function, HNS_ON_CHIP, f"hns_{at}", LAN, f"enp125s0f{at}",
                      f"192.0.2.{10 + at}/24", 25, pcie_gbps=chip_gbps)


def bnxt_re(host, gbps=(200, 200, 200, 200)):
    for at, rate in enumerate(gbps):
        [function] = on_the_root(host, THOR, at // 2)
        host.ethernet(function, THOR, f"bnxt_re{at}", LAN, f"ens{at}np0", f"192.0.2.{10 + at}/24",
                      rate, phys_port_name="p0")
