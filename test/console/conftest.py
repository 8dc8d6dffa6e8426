"""Real Chromium, for the page's tests."""

import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from test.console.page_rig import CAMERAS, QUARTERS, start_rig
from test.console.page_user import tidy

_BROWSERS = ('chromium', 'chromium-browser', 'google-chrome')
_FLAGS = [
    '--disable-gpu',
    '--disable-quic',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
]
_DESKTOP = {'viewport': {'width': 1440, 'height': 900}}
_PHONE = {'viewport': {'width': 390, 'height': 844}, 'has_touch': True, 'is_mobile': True}
_PATIENCE_MS = 60_000

expect.set_options(timeout=_PATIENCE_MS)


@pytest.fixture(scope='module')
def browser():
    """For one module only, as Playwright keeps an event loop running in this thread."""
    path = os.environ.get('AXVLM_CHROMIUM') or next(filter(None, map(shutil.which, _BROWSERS)), '')
    if not path:
        pytest.skip('Chromium is not on PATH, and AXVLM_CHROMIUM names none')
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS)


@pytest.fixture(scope='module')
def page_rig(browser, tmp_path_factory):
    with start_rig(tmp_path_factory.mktemp('page')) as rig:
        yield rig


@pytest.fixture(scope='module')
def page_errors():
    """What the browser logs as errors. A test that provokes some takes them out."""
    return []


@pytest.fixture(scope='module')
def shared_page(browser, page_rig, page_errors):
    with _opened(browser, page_rig.url, page_errors, _DESKTOP) as page:
        yield page


@pytest.fixture(scope='module')
def shared_phone(browser, page_rig, page_errors):
    with _opened(browser, page_rig.url, page_errors, _PHONE) as page:
        yield page


@pytest.fixture
def page(shared_page, page_rig, page_errors):
    yield from _lend(shared_page, page_rig, page_errors)


@pytest.fixture
def phone(shared_phone, page_rig, page_errors):
    yield from _lend(shared_phone, page_rig, page_errors)


@contextmanager
def _opened(browser, url, errors, device):
    def check_origin(sent):
        if urlsplit(sent.url).netloc not in ('', urlsplit(url).netloc):
            errors.append(f'A request to {sent.url}')

    with browser.new_context(**device) as context:
        page = context.new_page()
        page.set_default_timeout(_PATIENCE_MS)
        page.on('pageerror', lambda error: errors.append(str(error)))
        page.on('console', lambda line: line.type == 'error' and errors.append(line.text))
        page.on('request', check_origin)
        page.on('websocket', check_origin)
        page.goto(url)
        yield page


def _lend(page, rig, errors):
    """With the node ready, and both cameras live on `QUARTERS`."""
    for name in CAMERAS:
        rig.show(QUARTERS, name)
    expect(page.locator('#status')).to_have_text('Ready')
    expect(page.locator('.camera.live')).to_have_count(len(CAMERAS))
    tidy(page)
    yield page
    logged, errors[:] = list(errors), []
    assert logged == []
