"""The heat map: what is in view, what the cells say, and whether they can be read."""

import pytest

from page_samples import long_name

pytestmark = pytest.mark.unsanitized

PHONE = 390

# The lowest contrast, as WCAG defines it, of any text in these elements. Stripes count too.
LOWEST_CONTRAST = """
const light = (colour) => {
  const [r, g, b] = colour.match(/[\\d.]+/g).map((value) => value / 255)
    .map((value) => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
const behind = (element) => {
  const { backgroundImage, backgroundColor } = getComputedStyle(element);
  return backgroundImage.match(/rgb\\([^)]*\\)/g) ??
    (backgroundColor.startsWith("rgba") ? behind(element.parentElement) : [backgroundColor]);
};
return [...document.querySelectorAll(arguments[0])].flatMap((element) =>
  behind(element).map((paper) => {
    const ratio = light(paper) / light(getComputedStyle(element).color);
    return [Math.max(ratio, 1 / ratio), element.outerHTML];
  })).sort((left, right) => left[0] - right[0])[0];
"""


@pytest.mark.parametrize("width", [1280, 1024, PHONE])
@pytest.mark.parametrize("name", ["three_hosts", "eight_hosts"])
def test_the_only_red_cell_is_in_view_with_its_headings(show_sample, name, width):
    page = show_sample(name, width=width)
    (red,) = page.all("#heat a.fail")
    assert page.in_view(red)
    headings = page.browser.execute_script(
        "const cell = arguments[0].closest('td');"
        "return [cell.parentElement.cells[0], cell.closest('table').rows[0].cells[cell.cellIndex]]",
        red)
    assert all(page.in_view(heading) for heading in headings)
    assert [heading.text for heading in headings] == {
        "three_hosts": ["node003/mlx5_7", "node003/mlx5_6"],
        "eight_hosts": ["node007", "node008"]}[name]
    assert page.browser.execute_script("return document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("names, labels", [
    (["node1", "node2"], ["node1", "node2"]),
    (["r1-compute-gpu-a.lab.example", "r2-compute-gpu-b.lab.example"], ["r1…a", "r2…b"]),
    (["training-gpu-07", "training-gpu-11"], ["gpu-07", "gpu-11"]),
    (["ip-10-0-1-10.ec2.internal", "ip-10-0-1-11.ec2.internal", "ip-10-0-2-10.ec2.internal"],
     ["0-1-10", "0-1-11", "0-2-10"]),
    (["averyveryverylongprefix01", "averyveryverylongprefix02"], ["01", "02"]),
    (["supercomputernodealpha", "supercomputernodebeta"], ["…odealpha", "…odebeta"]),
    (["big-training-cluster-n1", "big-training-cluster-n2", "login"], ["n1", "n2", "login"]),
    (["compute-node-1", "compute-node-1.example.com"], ["compute-node-1", "example.com"]),
])
def test_names_are_shortened_where_they_are_alike(show_sample, names, labels):
    page = show_sample("gaps")
    shown = page.browser.execute_script("return [...shortLabels(arguments[0]).values()]", names)
    assert shown == labels


def test_a_long_finding_does_not_hide_the_next(show_sample):
    page = show_sample("three_hosts")
    assert [page.in_view(badge) for badge in page.all(".finding .badge")] == [True, True]


def test_a_finding_has_short_names_but_its_command_has_whole_ones(show_sample):
    page = show_sample("eight_hosts")
    assert "path node007/mlx5_2 → node008/mlx5_7" in page.text(".finding summary")
    assert f"--from {long_name(7)}/mlx5_2" in page.text(".finding .command")


def test_among_many_columns_slow_and_failing_cells_keep_their_figure(show_sample):
    page = show_sample("three_hosts")
    page.choose("metric", "Bandwidth")
    assert page.texts("#heat a.fail") == ["✕ 390"]
    cells = page.texts("#heat a")
    assert cells.count("▼ 190") == 46 and cells.count("390") == 24 * 23 - 47
    assert page.in_view(page.find("#heat a.fail"))


@pytest.mark.parametrize("metric", ["Bandwidth", "Failure rate"])
def test_by_host_a_failing_cell_is_red_whatever_its_other_pairs_do(show_sample, metric):
    page = show_sample("eight_hosts")
    red = page.cell(long_name(7), long_name(8)).value_of_css_property("background-color")
    page.choose("metric", metric)
    assert page.cell(long_name(7), long_name(8)).value_of_css_property("background-color") == red


def test_a_bad_path_on_a_dead_devices_host_has_its_mark(show_sample):
    page = show_sample("many_hosts")
    assert page.all("#heat .mark") == [page.cell(long_name(10), long_name(26))]
    assert page.texts("#heat .name") == ["row node010", "column node010"]
    assert page.texts("#heat .along-top span")[:2] == ["node001", "node005"]


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize("name", ["every_shade", "standings"])
def test_all_text_in_cells_has_enough_contrast(show_sample, name, dark):
    page = show_sample(name, dark=dark)
    for metric in ("status", "failures", "bandwidth", "latency"):
        page.go(f"metric={metric}")
        ratio, where = page.browser.execute_script(LOWEST_CONTRAST, "#heat td > *, .badge, .banner")
        assert ratio >= 4.5, (metric, where)
