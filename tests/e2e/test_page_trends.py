"""The chart of speed over time, in a browser."""

import pytest

from made_up_runs import AWKWARD
from speed_histories import slow_from, touching, upgraded, write_nights

pytestmark = pytest.mark.unsanitized


def heights(page, series):
    dots = page.all(f'#trends [data-series^="{series}"] .dot')
    return [float(dot.get_attribute("cy")) for dot in dots]


@pytest.mark.parametrize("width", [1280, 390])
def test_a_slowdown_is_drawn_with_its_version(show, tmp_path, width):
    page = show(write_nights(tmp_path / "h", 12, noise=0, boot=lambda day, _: f"boot{day // 9}",
                             **upgraded({3: 8})), width=width)
    assert page.text(".trend-headline") == (
        "−51% 390 Gb/s → 190 Gb/s since firmware 28.40, on device node2/mlx5_1")
    own, others = heights(page, "device node2/mlx5_1"), heights(page, "the other pairs")
    assert len(set(others)) == 1 and own[:8] == others[:8] and min(own[8:]) > others[0] + 50
    assert page.text("#trends .event.strong text") == "firmware 28.40"
    assert "reboot" in page.text("#trends .event:not(.strong) text")
    assert page.browser.execute_script(
        "return document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    if width > 1000:
        assert page.on_first_screen("#trends .chart")


def test_the_table_chooses_the_chart(show, tmp_path):
    page = show(write_nights(tmp_path / "h", 4, slow_from(9, touching()),
                             cases=("bw.put", "lat.put")))
    assert page.text("#trends figcaption") == "bw.put Bandwidth (Gb/s)"
    page.follow("#trends", "lat.put")
    assert page.text("#trends figcaption") == "lat.put Latency (µs)"
    assert len(heights(page, "all pairs")) == 4 and not page.all("#trends .event")


def test_a_version_stays_text(show, tmp_path):
    page = show(write_nights(tmp_path / "h", 8, slow_from(4, lambda *_: True),
                             facts=lambda day, _: {"firmware": AWKWARD} if day >= 4 else {}))
    assert "<img src=x>" in page.text(".trend-headline") and not page.all("#trends img")
