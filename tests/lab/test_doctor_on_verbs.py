"""`pairqual doctor` on Soft-RoCE devices."""

import json


def examine(lab, code, launcher=""):
    process = lab.shell(f"{launcher} pairqual doctor --format json", check=False)
    assert process.returncode == code, process.stdout + process.stderr
    return json.loads(process.stdout)


def test_doctor_names_each_fault_and_its_remedies_mend_them(lab):
    lab.shell("stock_fabric 3; container 0 c1 192.0.2.101; ip link set e1 mtu 1500; unplug 2")
    as_user = "prlimit --memlock=65536 setpriv --reuid=65534 --regid=65534 --clear-groups"
    lab.shell("chmod a+rw /dev/infiniband/*")
    report = examine(lab, 1, as_user)
    assert [(f["severity"], f["check"], *f["subjects"]) for f in report["findings"]] == [
        ("problem", "port", "lab/rxe2"),
        ("problem", "memlock", "lab"),
        ("problem", "arp", "lab"),
        ("warning", "mtu", "lab/rxe1"),
        ("warning", "mtu", "lab/rxe0"),
        ("warning", "arp", "lab"),
        ("warning", "counters", "lab/rxe2"),
    ]
    host = report["hosts"][0]
    assert host["devices"][0]["gid"] == "::ffff:192.0.2.1"
    assert "::ffff:192.0.2.101" in [gid["gid"] for gid in host["devices"][0]["rejected_gids"]]
    assert [name for name in host["versions"] if name.startswith("lib")] == [
        "libibverbs", "librdmacm", "librxe"]

    for finding in report["findings"]:
        if finding["check"] == "arp":
            lab.shell(finding["command"])
    lab.shell("ip link set e1 mtu 4200; heal")
    fixed = examine(lab, 0, "prlimit --memlock=65536")  # the limit does not bind root
    assert [f["check"] for f in fixed["findings"]] == ["counters"]
    assert "link_downed" in fixed["findings"][0]["summary"]
    counters = fixed["hosts"][0]["counters"]
    assert [port["values"]["sent_pkts"] for port in counters.values()] == [0, 0, 0]
