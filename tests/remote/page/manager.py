"""A farm with its page served, and a person who uses it by the words on the screen."""

import socket
from contextlib import closing

from playwright.async_api import expect

from feedctl.remote.adapters import ADAPTERS
from feedctl.remote.page.document import catalogue
from harness import Harness, free_port, until

TOKEN = "0f6c1d52a9b44e7c8a31"
MARKUP = "<img src=x onerror=\"document.title='run'\"><b>&amp;"
PAGE_WORDS = catalogue("zh", "page").keys()

expect.set_options(timeout=20_000)


def is_served(port):
    with closing(socket.socket()) as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def open_page(folder, tanks=("t1",), token=None, each=None, **settings):
    """`each` has the keys that every tank gets."""
    port = free_port()
    (folder / "token").write_text(f"\ufeff{token}\r\n")
    harness = Harness(
        folder, adapters=ADAPTERS, page={"port": port, "token_file": token and "token"}, **settings
    )
    for name in tanks:
        harness.add_tank(name, **{"policy": "timer"} | (each or {}))
    await harness.start()
    await until(lambda: is_served(port))
    return harness, f"http://127.0.0.1:{port}"


class Manager:
    """Takes the page's words in English, and looks for them in the browser's language."""

    def __init__(self, tab, language="en"):
        self.tab, self._words = tab, catalogue(language, "page")
        self.main, self.problem = tab.locator("main"), tab.locator(".problem")

    def say(self, english):
        return self._words.get(english, english)

    def region(self, name):
        return self.tab.get_by_role("region", name=self.say(name), exact=True)

    async def press(self, name, within=None):
        await (within or self.tab).get_by_role("button", name=self.say(name), exact=True).first.click()

    async def go(self, *links):
        for name in links:
            await self.tab.get_by_role("link", name=self.say(name), exact=name in PAGE_WORDS).first.click()
        assert await self.tab.evaluate("document.documentElement.scrollWidth <= innerWidth")

    async def submit(self, **fields):
        for name, value in fields.items():
            field = self.tab.locator(f'#sheet [name="{name}"]').first
            if await field.evaluate("field => field.tagName") == "SELECT":
                await field.select_option(value)
            else:
                await field.fill(value)
        await self.tab.locator("#sheet [type=submit]").click()

    async def record(self, button, within=None, **fields):
        """Opens a form, fills it in, and waits until it has been taken."""
        if button:
            await self.press(button, within)
        await self.submit(**fields)
        await expect(self.tab.locator("#sheet:not([hidden]) .problem:empty")).to_have_count(0)
        assert await self.problem.all_inner_texts() == []
