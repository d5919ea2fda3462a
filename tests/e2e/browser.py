"""Headless Chromium, for the HTML report."""

import json
import os
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait


def program(name):
    path = shutil.which(name)
    if not path:
        raise RuntimeError(f"{name} is not on PATH; scripts/setup test installs it")
    return path


def start_browser(profile):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server",
                 "--disable-dev-shm-usage", f"--user-data-dir={profile}"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    browser = webdriver.Chrome(service=Service(program("chromedriver")), options=options)
    browser.set_page_load_timeout(120)
    set_screen(browser)
    return browser


def set_screen(browser, width=1280, dark=False):
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": width, "height": 760, "deviceScaleFactor": 1, "mobile": width < 600})
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
        "media": "", "features": [{"name": "prefers-color-scheme",
                                   "value": "dark" if dark else "light"}]})


def requested_addresses(browser):
    """Everything that pages asked for since the last call."""
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    return [event["params"]["request"]["url"] for event in events
            if event["method"] == "Network.requestWillBeSent"
            and event["params"]["documentURL"].startswith("file:")]


class Page:
    def __init__(self, browser, file):
        self.browser = browser
        self.file = file

    def find(self, selector):
        return WebDriverWait(self.browser, 20, 0.02).until(
            lambda browser: browser.find_element(By.CSS_SELECTOR, selector))

    def text(self, selector):
        return " ".join(self.find(selector).text.split())

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """Of those that are shown."""
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter((one) => one.checkVisibility())"
            ".map((one) => one.innerText.trim().replace(/\\s+/g, ' '))", selector)

    def go(self, fragment):
        self.browser.execute_script("location.hash = arguments[0]", fragment)
        self.settle()

    def follow(self, selector, text):
        next(link for link in self.all(f"{selector} a") if text in link.text).click()
        self.settle()

    def in_view(self, element):
        """All of it is on the screen, with nothing over it."""
        return self.browser.execute_script("""
            const { left, right, top, bottom } = arguments[0].getBoundingClientRect();
            const [x, y] = [(left + right) / 2, (top + bottom) / 2];
            return right <= document.documentElement.clientWidth &&
              [[left + 2, y], [right - 2, y], [x, top + 2], [x, bottom - 2]].every((point) =>
                arguments[0].contains(document.elementFromPoint(...point)));""", element)

    def cell(self, initiator, target, arrow="→"):
        return self.find(f'#heat a[aria-label^="{initiator} {arrow} {target}:"]')

    def settle(self):
        """The page follows its address in an event of its own."""
        self.browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def choose(self, name, text):
        Select(self.find(f"select[name={name}]")).select_by_visible_text(text)
        self.settle()

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()
        self.settle()

    def focused(self):
        return self.browser.switch_to.active_element.get_attribute("aria-label") or ""

    def on_first_screen(self, selector):
        return self.browser.execute_script(
            "return arguments[0].getBoundingClientRect().bottom <= innerHeight && scrollY === 0",
            self.find(selector))
