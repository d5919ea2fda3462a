"""Files that are not UTF-8 are read rightly, or refused with a remedy that works."""

import itertools
import random

import pytest
from runs import DATA, Run

WESTERN = ["é", "à", "5 €", "“late”", "it’s", "Größe", "GRÖßE", "ação", "CONFIGURAÇÃO", "créée",
           "«\u00a0échec\u00a0»", "»Übertragung«", "¿Él?", "¡¡Ojo!!", "Ääni", "jäätyä", "þýðing",
           "ÄÖÜäöüß", "±5 µs", "25 °C", "m³·s", "Nestlé®", "a — b…", "§§ 3", "cœur", "på",
           "öö", "äöüß"]
CHINESE = ["超时", "通过", "机房", "节点", "交换机", "网卡故障", "重试", "系统", "模式", "状态", "卡", "是",
           "传输失败，请检查网卡", "未知", "RDMA卡", "原始"]
OTHERS = {
    "big5": ["失敗", "網路", "連線逾時", "交換器", "請檢查網路卡"],
    "cp932": ["失敗", "接続", "タイムアウト", "再試行", "応答がありません"],
    "cp949": ["실패", "연결", "시간 초과", "장치", "응답이 없습니다"]}


def table(notes):
    return "devices,case,outcome,reason\n" + "".join(f"5 6,put,fail,{note}\n" for note in notes)


@pytest.fixture
def imported(pairqual, tmp_path):
    numbers = itertools.count()

    def run(content, *flags):
        (tmp_path / "input").write_bytes(content)
        out = tmp_path / f"run{next(numbers)}"
        return Run(out, pairqual("import", "input", *flags, "--out", out))

    return run


def reasons(run):
    return [attempt.get("reason") for attempt in run.exited(0).attempts()]


def samples(words):
    """Each word alone, and then seeded tables in which words repeat."""
    chooser = random.Random(1)
    return [[word] for word in words] + [
        chooser.choices(chooser.sample(words, chooser.randint(1, 5)), k=20) for _ in range(8)]


def test_windows_1252_is_read_however_short(imported):
    for notes in samples(WESTERN):
        run = imported(table(notes).encode("cp1252"))
        assert reasons(run) == [note.replace("\u00a0", " ") for note in notes]
        assert "read as Windows-1252" in run.process.stderr


def test_gbk_is_read_rightly_or_refused_with_the_flag(imported):
    for notes in samples(CHINESE):
        content = table(notes).encode("gbk")
        run = imported(content)
        if run.process.returncode == 2:
            assert "input:2: " in run.process.stderr and "--encoding GB18030" in run.process.stderr
            run = imported(content, "--encoding", "GB18030")
        assert reasons(run) == notes


def test_a_few_chinese_words_need_no_flag(imported):
    notes = CHINESE + ["無法連線", "C:\\logs~1"]
    assert reasons(imported(table(notes).encode("gbk"))) == notes


@pytest.mark.parametrize("encoding, notes", OTHERS.items())
def test_other_east_asian_tables_need_the_flag(imported, encoding, notes):
    content = table(notes).encode(encoding)
    assert encoding.upper() in imported(content).exited(2).process.stderr
    assert reasons(imported(content, "--encoding", encoding.upper())) == notes


@pytest.mark.parametrize("encoding, mark", [
    *itertools.product(["utf-8", "utf-16-le", "utf-16-be"], ["", "\ufeff"]),
    ("utf-32-le", "\ufeff"), ("utf-32-be", "\ufeff")])
def test_unicode_is_read_without_a_warning(imported, encoding, mark):
    for note in "Größe 超时 𝄞", "да µΩ °С phương":
        run = imported((mark + table([note])).encode(encoding))
        assert (reasons(run), run.process.stderr) == ([note], "")


def test_a_bad_byte_costs_one_character(imported):
    run = imported(table(["传输失败，请检查网卡 ?", "超"]).encode().replace(b"?", b"\xff")[:-3])
    assert reasons(run) == ["传输失败，请检查网卡 \ufffd", "\ufffd"]
    assert "some bad bytes" in run.process.stderr
    marked = table(["a?"]).encode("utf-8-sig").replace(b"?", b"\x81")
    assert reasons(imported(marked)) == ["a\ufffd"]


@pytest.mark.parametrize("output", [b"\xff", b"\xe2\x82", b"\0\0", b"\xfe\xed\x81\xc0\x90\xb7"])
def test_a_log_is_read_whatever_its_tests_print(imported, output):
    log = (DATA / "import" / "ci.log").read_bytes()
    assert reasons(imported(log + output)) == reasons(imported(log))


def test_xml_names_its_own_encoding(imported):
    run = imported("<?xml version='1.0' encoding='KOI8-R'?><testsuite><testcase name='тест'/>"
                   "</testsuite>".encode("koi8-r"), "--devices", "5,6")
    assert run.exited(0).attempts()[0]["case"] == "тест"


def test_a_wrong_encoding_flag_is_refused(imported):
    content = table(["é"]).encode("cp1252")
    for name, message in ("UTF-8", "input:2: the text is not valid"), ("x", "unknown encoding"):
        assert message in imported(content, "--encoding", name).exited(2).process.stderr


def test_a_command_without_the_flag_asks_for_utf_8(imported, pairqual, tmp_path):
    run = imported(table(["lost"]).encode()).exited(0)

    def report(rows, encoding):
        (tmp_path / "known.csv").write_bytes(f"devices,expires,note\n{rows}\n".encode(encoding))
        return pairqual("report", run.path, "--known-issues", "known.csv")

    refused = report("5 6,2099-01-01,超时", "gb18030")
    assert refused.returncode == 2
    assert "known.csv:2: " in refused.stderr and "Save the file as UTF-8" in refused.stderr
    assert "--encoding" not in refused.stderr
    assert report("5 6,2099-01-01,超时", "utf-8").returncode == 0
