import multiprocessing
import re
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest

from shoprec.services.tasks import processes
from tests.helpers.storefront import TOKEN, serve_shop

VIEWS = {"english-desktop": ("en-GB", 1200), "chinese-phone": ("zh-CN", 360)}
FIND_UNNAMED_CONTROLS = """() => [...document.querySelectorAll("main :is(input:not([type=hidden]), select, textarea)")]
    .filter((control) => !control.labels.length && !control.ariaLabel).map((control) => control.name)"""


@pytest.fixture(autouse=True)
def preload_child_processes(monkeypatch):
    """Import the libraries once for all child processes, instead of once for each."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["shoprec.services.tasks.runner", "shoprec.pipeline.runner"])
    monkeypatch.setattr(processes, "PROCESS_CONTEXT", context)


class Dashboard:
    """A logged-in browser that presses each control from the keyboard, and checks each page that it reaches."""

    def __init__(self, context, url, width, is_chinese):
        self.context, self.url, self.width, self.is_chinese = context, url, width, is_chinese
        self.page = context.new_page()
        self.page.goto(f"{url}/login")
        self.page.fill("[name=token]", TOKEN)
        self.submit_form("main button")

    def open_page(self, path):
        self.page.goto(f"{self.url}/{path}")
        self.check_page()

    def submit_form(self, selector):
        with self.page.expect_navigation():
            self.page.press(selector, "Enter")
        self.check_page()

    def run_action(self, action):
        self.submit_form(f"form[action^='{action}?'] button")

    def confirm_action(self, action):
        """Open the confirmation, in which Cancel has the focus, and go back to the button that confirms."""
        self.page.press(f"button:has(+ [popover] form[action^='{action}?'])", "Enter")
        self.page.keyboard.press("Shift+Tab")
        self.submit_form(":focus")

    def download_file(self, selector):
        with self.page.expect_download() as download:
            self.page.press(selector, "Enter")
        return download.value

    def wait_for_task(self):
        """Return the status that the page shows at the end, which it must reach without a reload."""
        self.page.wait_for_selector("#task [data-progress=idle]")
        self.check_page()
        return self.page.get_attribute("#task .badge", "class").removeprefix("badge ")

    def assert_text(self, selector, english, chinese):
        assert (chinese if self.is_chinese else english) in self.page.inner_text(selector)

    def check_page(self):
        assert self.page.get_attribute("html", "lang") == ("zh-Hans" if self.is_chinese else "en")
        assert self.page.evaluate("document.documentElement.scrollWidth") <= self.width
        assert self.page.evaluate(FIND_UNNAMED_CONTROLS) == []


@pytest.fixture(params=VIEWS)
def open_dashboard(request, browser):
    """Yield a function that serves a shop and returns its `Dashboard`."""
    (locale, width), request_urls, script_errors = VIEWS[request.param], [], []
    with ExitStack() as stack:

        def open_shop(shop):
            client = stack.enter_context(serve_shop(shop, TOKEN))
            context = stack.enter_context(browser.new_context(locale=locale, viewport={"width": width, "height": 700}))
            context.set_default_timeout(180_000)
            context.on("request", lambda request: request_urls.append(request.url.removeprefix(client.url)))
            context.on("weberror", lambda error: script_errors.append(error.error))
            return Dashboard(context, client.url, width, locale == "zh-CN")

        yield open_shop
    assert all(url.startswith("/") for url in request_urls)
    assert script_errors == []


class Session:
    """A logged-in HTTP client that submits forms as a browser does."""

    def __init__(self, client):
        self.client, self.cookies = client, {}
        self.csrf_token = ""
        self.post_form("/login", {"token": TOKEN})
        self.csrf_token = re.search('name="csrf_token" value="(\\w+)"', self.get_page("/forget").text)[1]

    def get_page(self, path):
        return self.client.send_request(path, {"Cookie": "; ".join(self.cookies.values())})

    def post_body(self, path, body, headers):
        response = self.client.send_request(path, {"Cookie": "; ".join(self.cookies.values())} | headers, "POST", body)
        if cookie := (response.headers["set-cookie"] or "").partition(";")[0]:
            self.cookies[cookie.partition("=")[0]] = cookie
        return response

    def post_form(self, path, fields=None, headers=None):
        body = urlencode({"csrf_token": self.csrf_token} | (fields or {}))
        return self.post_body(path, body, {"Content-Type": "application/x-www-form-urlencoded"} | (headers or {}))

    def submit_form(self, path, fields=None):
        """Return the page that the form redirects to."""
        return self.get_page("/" + self.post_form(f"{path}?next=data", fields).headers["location"])

    def upload_files(self, contents_by_name):
        parts = [('name="csrf_token"', self.csrf_token)]
        parts += [(f'name="files"; filename="{name}"', content) for name, content in contents_by_name.items()]
        body = "".join(f"--end\r\nContent-Disposition: form-data; {head}\r\n\r\n{text}\r\n" for head, text in parts)
        headers = {"Content-Type": "multipart/form-data; boundary=end"}
        return self.post_body("/upload?next=data", f"{body}--end--\r\n".encode(), headers).headers["location"]


@pytest.fixture
def open_session():
    with ExitStack() as stack:
        yield lambda shop: Session(stack.enter_context(serve_shop(shop, TOKEN)))
