"""Headless Chromium, with pages that fail their test if they log an error or ask for anything."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
BINARY = os.environ.get("FORETIDE", ROOT / "target/release/foretide")


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium")
    assert path, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def foretide(tmp_path):
    def run(command, rows=""):
        arguments = [BINARY, *command.split(), "--quiet"]
        done = subprocess.run(arguments, input=rows, text=True, capture_output=True, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def visit(browser, tmp_path):
    faults, pages = [], []

    def open_file(name="page.html", **options):
        address = (tmp_path / name).as_uri()
        page = browser.new_page(**{"viewport": {"width": 1200, "height": 900}, **options})
        pages.append(page)
        page.on("console", lambda message: "willReadFrequently" in message.text or faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        return page

    yield open_file
    for page in pages:
        page.close()
    assert not faults
