"""A PCI hierarchy in a made-up sysfs, laid out as drivers/pci/pci-sysfs.c has it."""

import os
import struct
from dataclasses import dataclass
from typing import NamedTuple

GIGATRANSFERS = {1: 2.5, 2: 5.0, 3: 8.0, 4: 16.0, 5: 32.0, 6: 64.0}
# The values of the PCI Express capability's port type.
ENDPOINT, ROOT_PORT, UPSTREAM_PORT, DOWNSTREAM_PORT = 0, 4, 5, 6


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (folder / name).write_text(f"{value}\n")


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


class Link(NamedTuple):
    generation: int
    width: int

    def payload_gbps(self):
        """Packet headers and the line code take about an eighth."""
        return GIGATRANSFERS[self.generation] * self.width * 0.87

    def files(self, prefix):
        speed = f"{GIGATRANSFERS[self.generation]} GT/s PCIe" if self.generation else "Unknown"
        return {f"{prefix}_link_speed": speed, f"{prefix}_link_width": self.width}


NO_LINK = Link(0, 0)


@dataclass(frozen=True)
class Chip:
    vendor: int
    device: int
    kind: int
    link: Link
    driver: str


class Function:
    """A bridge or an endpoint. `above` is its bridge, or None on a root bus."""

    def __init__(self, bus, above, chip, port_type, place, node):
        self.bus, self.above, self.chip, self.port_type = bus, above, chip, port_type
        self.node = node
        self.address = "0000:{:02x}:{:02x}.{}".format(*place)
        self.buses = [place[0], 0, 0]  # its own, the one below it, and the last below it
        self.children = 0
        self.trained = chip.link
        parent = above.path if above else bus.sys / "devices" / f"pci0000:{place[0]:02x}"
        self.path = parent / self.address
        cpus = bus.cpus[node]
        write(self.path, vendor=f"{chip.vendor:#06x}", device=f"{chip.device:#06x}", numa_node=node,
              subsystem_vendor=f"{chip.vendor:#06x}", subsystem_device="0x0001", revision="0x00",
              local_cpulist=f"{cpus[0]}-{cpus[-1]}", irq=0, resource="",
              **{"class": f"{chip.kind:#08x}"}, **chip.link.files("max"))
        driver = bus.sys / "bus/pci/drivers" / chip.driver
        if not driver.exists():
            driver.mkdir(parents=True)
            if port_type == ENDPOINT:
                link(driver / "module", bus.module(chip.driver))
        link(self.path / "driver", driver)
        link(self.path / "subsystem", bus.sys / "bus/pci")
        link(bus.sys / "bus/pci/devices" / self.address, self.path)
        self.train(chip.link)

    def train(self, trained):
        self.trained = trained
        write(self.path, **trained.files("current"))
        config = bytearray(256)
        struct.pack_into("<HHHHI", config, 0, self.chip.vendor, self.chip.device, 6, 0x10,
                         self.chip.kind << 8)
        if self.port_type != ENDPOINT:
            config[0x0E] = 1
            config[0x18:0x1B] = self.buses
        config[0x34] = 0x40
        struct.pack_into("<BBH8xI2xH", config, 0x40, 0x10, 0, self.port_type << 4 | 2,
                         self.chip.link.generation | self.chip.link.width << 4,
                         trained.generation | trained.width << 4)
        (self.path / "config").write_bytes(config)

    def way_to_the_root(self):
        return [self, *(self.above.way_to_the_root() if self.above else [])]

    def payload_gbps(self):
        return min(part.trained.payload_gbps() for part in self.way_to_the_root()
                   if part.trained != NO_LINK)

    def set_vpd(self, name, **fields):
        """Vital product data: the name, the read-only fields with their checksum, and an end."""
        body = b"".join(key.encode() + bytes([len(text)]) + text.encode()
                        for key, text in fields.items())
        data = (struct.pack("<BH", 0x82, len(name)) + name.encode()
                + struct.pack("<BH", 0x90, len(body) + 4) + body + b"RV\x01")
        (self.path / "vpd").write_bytes(data + bytes([-sum(data) % 256, 0x78]))


class Bus:
    """Build it depth first, since that is how buses are numbered."""

    cpus = (range(0, 56), range(56, 112))  # by NUMA node

    def __init__(self, sys):
        self.sys = sys
        self.last_bus = 0x10

    def module(self, name):
        write(self.sys / "module" / name, taint="", initstate="live")
        return self.sys / "module" / name

    def _new_bus_below(self, bridge):
        self.last_bus += 1
        bridge.buses[1] = self.last_bus
        for part in bridge.way_to_the_root():
            part.buses[2] = self.last_bus
            part.train(part.trained)
        return bridge

    def root_port(self, node, best):
        self.last_bus += 1
        chip = Chip(0x8086, 0x352A, 0x060400, best, "pcieport")
        place = (self.last_bus, 1, 0)
        return self._new_bus_below(Function(self, None, chip, ROOT_PORT, place, node))

    def plug(self, slot, chip, number=0, port_type=ENDPOINT):
        """Both ends of a link show what it trained to."""
        made = Function(self, slot, chip, port_type, (slot.buses[1], *divmod(number, 8)), slot.node)
        trained = Link(*map(min, slot.chip.link, chip.link))
        made.train(trained)
        slot.train(trained)
        return made

    def switch(self, slot, chip):
        return self._new_bus_below(self.plug(slot, chip, port_type=UPSTREAM_PORT))

    def slot_in(self, switch):
        place = (switch.buses[1], switch.children, 0)
        switch.children += 1
        return self._new_bus_below(
            Function(self, switch, switch.chip, DOWNSTREAM_PORT, place, switch.node))

    def virtual_function(self, physical, chip, index):
        """Its link status register is reserved, and reads as zero."""
        place = (physical.buses[0], *divmod(2 + index, 8))
        made = Function(self, physical.above, chip, ENDPOINT, place, physical.node)
        made.train(NO_LINK)
        link(made.path / "physfn", physical.path)
        link(physical.path / f"virtfn{index}", made.path)
        return made
