from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import servers
from tests.support.pages import DESKTOP_VIEWPORT, PHONE_VIEWPORT, sign_in

TIMEOUT_MS = 60_000
expect.set_options(timeout=TIMEOUT_MS)


# Module scope: Playwright runs an event loop while it is open, which Django and asyncio tests cannot share.
@pytest.fixture(scope="module")
def browser():
    chromium_path = servers.find_program("chromium-headless-shell")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def open_page(browser):
    """Return a factory: `open_page(server)` opens a page in a new context, signed in as the first admin.

    The test fails on a console error or a cross-origin request. Chromium logs every failed request as an error, so list
    substrings of the intended ones in `expected`, such as `["409"]`.
    """
    contexts, errors = [], []

    def create_page(server, phone=False, signed_in=True, expected=(), **options):
        context = browser.new_context(
            base_url=server.url,
            viewport=PHONE_VIEWPORT if phone else DESKTOP_VIEWPORT,
            has_touch=phone,
            is_mobile=phone,
            **{"locale": "en-GB", "timezone_id": "UTC", "reduced_motion": "reduce", **options},
        )
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MS)
        page = context.new_page()

        def on_console_message(message):
            if message.type == "error" and not any(text in message.text for text in expected):
                errors.append(f"{page.url}: {message.text} {message.location['url']}")

        def on_request(request):
            url = urlsplit(request.url)
            if url.scheme not in ("data", "blob") and url.netloc != urlsplit(server.url).netloc:
                errors.append(f"{page.url} made a cross-origin request to {request.url}")

        page.on("console", on_console_message)
        page.on("pageerror", lambda error: errors.append(f"{page.url}: {error}"))
        page.on("request", on_request)
        page.on("websocket", on_request)
        if signed_in:
            sign_in(page, server)
        return page

    yield create_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(open_page, server):
    return open_page(server)
