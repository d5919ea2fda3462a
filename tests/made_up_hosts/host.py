"""A made-up host: its RDMA and network devices in sysfs, and the way to run a command on it.

The files are those of the kernel's drivers/infiniband/core/sysfs.c, net/core/net-sysfs.c and
drivers/net/bonding/bond_sysfs.c. stand_in.hpp says what the wiring is for.
"""

import ipaddress
import shlex
import shutil
from dataclasses import dataclass

from made_up_hosts.pci import Bus, Chip, link, write
from runs import PROGRAM

STAND_IN = PROGRAM.parent / "tests/made_up_hosts/libmade_up_verbs.so"
LANE_GBPS = {"EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}
PAYLOAD_SHARE = 0.98  # of a cable's rate, with packets of 4 KiB
STRICT_GBPS = 128  # what UCX's users measured on Emerald Rapids without relaxed ordering
PORT_COUNTERS = """symbol_error link_error_recovery link_downed port_rcv_errors port_xmit_wait
    port_rcv_remote_physical_errors port_rcv_switch_relay_errors port_xmit_discards VL15_dropped
    port_xmit_constraint_errors port_rcv_constraint_errors local_link_integrity_errors
    excessive_buffer_overrun_errors port_xmit_data port_rcv_data port_xmit_packets
    port_rcv_packets""".split()


@dataclass(frozen=True)
class Driver:
    module: str
    library: str
    hw_counters: str
    has_port_counters: bool
    inline_bytes: int
    segments: int
    timeouts_to_give_up: float = 7  # with 6 retries
    least_timeout: int = 0


@dataclass(frozen=True)
class Card:
    chip: Chip
    driver: Driver
    firmware: str
    board: str = ""  # not every driver has the file


@dataclass(frozen=True)
class Fabric:
    """Ports meet only if they are on the same one."""

    number: int
    sm_lid: int = 0
    prefix: int = 0xFE80 << 48


def in_groups(number, groups):
    digits = f"{number:0{4 * groups}x}"
    return ":".join(digits[at:at + 4] for at in range(0, len(digits), 4))


class Host:
    def __init__(self, folder):
        self.folder = folder
        self.sys = folder / "sys"
        self.pci = Bus(self.sys)
        self.interfaces = []  # lines for `ip -batch`
        # Without these, Linux keeps two Ethernet ports of one host from finding each other.
        self.sysctls = {"accept_local": 1, "arp_ignore": 1, "arp_announce": 2, "rp_filter": 0}
        self.driver = None
        self.verbs_nodes = 0
        write(self.sys / "class/infiniband_verbs", abi_version=6)
        for name in ("devices/system", "fs/cgroup", "class/infiniband"):
            (self.sys / name).mkdir(parents=True)
        for name in ("ib_core", "ib_uverbs"):
            self.pci.module(name)

    def _add_to_class(self, kind, function, name):
        folder = (function.path if function else self.sys / "devices/virtual") / kind / name
        folder.mkdir(parents=True)
        link(self.sys / "class" / kind / name, folder)
        link(folder / "subsystem", self.sys / "class" / kind)
        if function:
            link(folder / "device", function.path)
        return folder

    @staticmethod
    def _guid(function):
        _, bus, rest = function.address.split(":")
        return 0xA088C203_00000000 | int(bus, 16) << 16 | int(rest.replace(".", ""), 16)

    def _device(self, function, card, name, has_verbs=True):
        self.driver = card.driver
        self.pci.module(card.driver.module)
        folder = self._add_to_class("infiniband", function, name)
        guid = self._guid(function)
        write(folder, node_type="1: CA", node_desc=f"made-up {name}", fw_ver=card.firmware,
              node_guid=in_groups(guid, 4), sys_image_guid=in_groups(guid & ~0xFFFF, 4))
        if card.board:
            write(folder, board_id=card.board, hca_type=f"MT{card.chip.device}", hw_rev="0x0")
        if has_verbs:
            node = self._add_to_class("infiniband_verbs", function, f"uverbs{self.verbs_nodes}")
            write(node, ibdev=name, abi_version=1, dev=f"231:{192 + self.verbs_nodes}")
            self.verbs_nodes += 1
        return folder

    @staticmethod
    def _port(folder, driver, link_layer, gbps, mode, up=True, gids=(), pkeys=(), lid=0, sm_lid=0):
        write(folder, link_layer=link_layer, rate=f"{gbps} Gb/sec ({mode})", lid=f"{lid:#x}",
              sm_lid=f"{sm_lid:#x}", sm_sl=0, lid_mask_count=0, cap_mask="0xa751e848",
              state="4: ACTIVE" if up else "1: DOWN",
              phys_state="5: LinkUp" if up else "3: Disabled")
        write(folder / "gids", **{str(at): in_groups(gid, 8) for at, gid in enumerate(gids)})
        write(folder / "pkeys", **{str(at): f"{key:#06x}" for at, key in enumerate(pkeys)})
        write(folder / "hw_counters", lifespan=10, **dict.fromkeys(driver.hw_counters.split(), 0))
        if driver.has_port_counters:
            write(folder / "counters", **dict.fromkeys(PORT_COUNTERS, 0))

    def _wire(self, name, card, fabric, cables, gbps, pcie_gbps):
        driver = card.driver
        words = (fabric.number, cables, gbps * PAYLOAD_SHARE, pcie_gbps, STRICT_GBPS,
                 driver.timeouts_to_give_up, driver.least_timeout, driver.inline_bytes,
                 driver.segments)
        write(self.folder / "wiring", **{name: " ".join(map(str, words))})

    def infiniband(self, function, card, name, fabric, lid, speed, width=4, pkeys=(0xFFFF,)):
        port = self._device(function, card, name) / "ports/1"
        gbps = LANE_GBPS[speed] * width
        self._port(port, card.driver, "InfiniBand", gbps, f"{width}X {speed}", lid=lid,
                   sm_lid=fabric.sm_lid, pkeys=[*pkeys, *[0] * (16 - len(pkeys))],
                   gids=[fabric.prefix << 64 | self._guid(function), *[fabric.prefix << 64] * 7])
        write(port / "gid_attrs/types", **{"0": "IB/RoCE v1"})
        self._wire(name, card, fabric, 1, gbps, function.payload_gbps())

    def smi(self, function, card, name, fabric, lid):
        """It has a port for each plane of the card, and no uverbs node."""
        folder = self._device(function, card, name, has_verbs=False)
        for plane in range(1, 5):
            self._port(folder / f"ports/{plane}", card.driver, "InfiniBand", 200, "1X XDR",
                       lid=lid, sm_lid=fabric.sm_lid, pkeys=[0xFFFF])

    def interface(self, function, name, gbps, mac=None, **files):
        """A rate of 0 means that it has no link. The namespace has a veth in its place."""
        folder = self._add_to_class("net", function, name)
        index = 10 + len(list((self.sys / "class/net").iterdir()))
        mac = mac or f"a0:88:c2:00:00:{index:02x}"
        write(folder, **{"address": mac, "ifindex": index, "type": 1, "mtu": 9000, "duplex": "full",
                         "speed": gbps * 1000 or -1, "carrier": int(gbps > 0),
                         "operstate": "up" if gbps else "down",
                         "carrier_up_count": int(gbps > 0), "carrier_down_count": 1, **files})
        self.interfaces += [
            f"link add {name} index {index} address {mac} mtu 9000 up type veth"
            f" peer name cable{index} index {index + 100}",
            *([f"link set cable{index} up"] if gbps else [])]
        return folder

    def _roce(self, function, card, name, interface, address, gbps):
        """Each address has a GID of each version, and the first comes from the MAC."""
        mac = int((interface / "address").read_text().replace(":", ""), 16) ^ 2 << 40
        gids = [0xFE80 << 112 | mac >> 24 << 40 | 0xFFFE << 24 | mac & 0xFFFFFF] * 2
        if address:
            gids += [0xFFFF << 32 | int(ipaddress.ip_interface(address).ip)] * 2
            self.interfaces.append(f"address add {address} dev {interface.name}")
        port = self._device(function, card, name) / "ports/1"
        mode = {0: "4X QDR", 25: "1X EDR", 100: "4X EDR", 200: "4X HDR", 400: "4X NDR"}[gbps]
        self._port(port, card.driver, "Ethernet", gbps or 40, mode, up=gbps > 0, pkeys=[0xFFFF],
                   gids=[*gids, *[0] * (16 - len(gids))])
        for at in range(len(gids)):
            write(port / "gid_attrs/types", **{str(at): "RoCE v2" if at % 2 else "IB/RoCE v1"})
            write(port / "gid_attrs/ndevs", **{str(at): interface.name})

    def ethernet(self, function, card, name, fabric, netdev, address, gbps, pcie_gbps=None,
                 **files):
        interface = self.interface(function, netdev, gbps, **files)
        self._roce(function, card, name, interface, address, gbps)
        self._wire(name, card, fabric, 1, gbps, pcie_gbps or function.payload_gbps())

    def bond(self, members, card, name, fabric, netdev, address, gbps, down=()):
        """`members` maps interfaces' names to the functions of one card. With 802.3ad, mlx5 shows
        one device, on the first function, with one member's rate. The bond's own is their sum."""
        cables = len(members) - len(down)
        bond = self.interface(None, netdev, gbps * cables)
        write(bond / "bonding", slaves=" ".join(members), mode="802.3ad 4", miimon=100,
              mii_status="up", xmit_hash_policy="layer3+4 1", ad_num_ports=cables, active_slave="")
        for number, (member, function) in enumerate(members.items()):
            folder = self.interface(function, member, 0 if member in down else gbps,
                                    mac=(bond / "address").read_text().strip(),
                                    phys_port_name=f"p{number}")
            write(folder / "bonding_slave", mii_status="down" if member in down else "up",
                  state="backup" if member in down else "active")
            link(folder / "master", bond)
            link(bond / f"lower_{member}", folder)
        first = next(iter(members.values()))
        self._roce(first, card, name, bond, address, gbps)
        self._wire(name, card, fabric, cables, gbps, first.payload_gbps())

    def representors(self, function, card, name, netdev, gbps, vports):
        """In switchdev mode a card's own device has a port for its uplink and for each function
        that it could have. They take only raw packets, and have no GID or P_Key table."""
        self.interface(function, netdev, gbps, phys_port_name="p0", phys_switch_id="00c288a0")
        folder = self._device(function, card, name)
        for number in range(1, vports + 1):
            self._port(folder / f"ports/{number}", card.driver, "Ethernet", gbps, "4X HDR",
                       up=number <= 1 + len(list(function.path.glob("virtfn*"))))

    def launcher(self):
        """The words that run a command on this host, in namespaces of its own."""
        assert STAND_IN.exists(), f"{STAND_IN} is not built"
        library = self.folder / self.driver.library
        shutil.copy(STAND_IN, library)
        (self.folder / "interfaces").write_text("\n".join(["link set lo up", *self.interfaces, ""]))
        settings = "".join(f"echo {value} >/proc/sys/net/ipv4/conf/all/{name}\n"
                           f"echo {value} >/proc/sys/net/ipv4/conf/default/{name}\n"
                           for name, value in self.sysctls.items())
        # The processors and the memory stay those of the real machine.
        script = f"""
            export MADE_UP_HOST={shlex.quote(str(self.folder))}
            {settings}
            PATH=$PATH:/usr/sbin:/sbin ip -batch "$MADE_UP_HOST/interfaces"
            mount --rbind /sys/devices/system "$MADE_UP_HOST/sys/devices/system"
            mount --rbind /sys/fs/cgroup "$MADE_UP_HOST/sys/fs/cgroup"
            mount --rbind "$MADE_UP_HOST/sys" /sys
            LD_PRELOAD=$MADE_UP_HOST/{library.name} exec "$@"
        """
        return ["unshare", "--map-root-user", "--mount", "--net", "sh", "-ec", script, "sh"]

    def traffic(self):
        """For each queue pair that has sent, its bytes to or from strict and relaxed regions."""
        lines = (self.folder / "traffic").read_text().splitlines()
        return [tuple(map(int, line.split())) for line in lines]
