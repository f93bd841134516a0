"""Work the analyst's page in a browser, as a person would."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

_TEXTS = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)"
_REVISION = "return document.getElementById('question').dataset.revision"
_KEYS = """return Object.fromEntries([...document.querySelectorAll('#question .options kbd')]
    .map(each => [each.parentNode.title, each.textContent]).filter(each => +each[1]))"""
_WAITING = "[aria-busy], .view:not([hidden]) [aria-disabled]"
_DELAY = "Network.emulateNetworkConditions"


class Tab:
    def __init__(self, browser: webdriver.Chrome, url: str) -> None:
        self.browser = browser
        browser.get(url)
        self.settle()

    def delay(self, milliseconds: int) -> None:
        """Of every request from now on."""
        self.browser.execute_cdp_cmd("Network.enable", {})
        speeds = {"downloadThroughput": -1, "uploadThroughput": -1}
        self.browser.execute_cdp_cmd(_DELAY, {"offline": False, "latency": milliseconds} | speeds)

    def settle(self) -> None:
        """Wait until the page has no request to wait for, and would take an answer."""
        self.until(lambda: self.texts("[data-ready=true]") and not self.texts(_WAITING))

    def look(self, width: int, height: int, theme: str = "light", scale: float = 1) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        scheme = {"name": "prefers-color-scheme", "value": theme}
        still = {"name": "prefers-reduced-motion", "value": "reduce"}  # no GPU draws it here
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme, still]})

    def until(self, condition: Callable[[], Any]) -> Any:
        return WebDriverWait(self.browser, 60, 0.02).until(lambda _: condition())

    def texts(self, selector: str) -> list[str]:
        return self.browser.execute_script(_TEXTS, selector)

    def text(self, selector: str) -> str:
        """It waits for there to be some."""
        return self.until(lambda: " ".join(self.texts(selector)))

    def press(self, *keys: str) -> None:
        ActionChains(self.browser, duration=0).send_keys(*keys).perform()

    def undo(self) -> None:
        with self.step():
            keys = ActionChains(self.browser, duration=0).key_down(Keys.CONTROL).send_keys("z")
            keys.key_up(Keys.CONTROL).perform()

    def click(self, selector: str, words: str = "") -> None:
        """The first such element that has these words."""

        def clicked() -> bool:
            found = [i for i, text in enumerate(self.texts(selector)) if words in text]
            try:
                self.browser.find_elements(By.CSS_SELECTOR, selector)[found[0]].click()
            except (IndexError, StaleElementReferenceException):  # not drawn yet, or drawn again
                return False
            return True

        self.until(clicked)

    def button(self, scope: str, words: str) -> None:
        """Press one that takes a step, and wait for that."""
        with self.step():
            self.click(f"{scope} button", words)

    def type(self, selector: str, text: str, place: int = 0) -> None:
        self.until(lambda: len(self.texts(selector)) > place)
        field = self.browser.find_elements(By.CSS_SELECTOR, selector)[place]
        field.clear()
        field.send_keys(text)

    @property
    def revision(self) -> str | None:
        return self.browser.execute_script(_REVISION)

    @contextmanager
    def step(self) -> Iterator[None]:
        """On leaving, wait for the page to show that a step was stored."""
        before = self.revision
        yield
        self.until(lambda: self.revision != before)
        self.settle()

    @property
    def ids(self) -> list[str]:
        """Of the question's rows."""
        return self.texts("#question thead th")

    def name(self, segment: str) -> None:
        """By its key, or by typing it if it has none."""
        key = self.browser.execute_script(_KEYS).get(segment)
        with self.step():
            self.press(*([key] if key else [segment, Keys.ENTER]))

    def segments(self) -> list[str]:
        """Once the model has caught up with the answers."""
        self.until(lambda: self.texts("#updating[hidden]"))
        return self.texts("#segments .name")
