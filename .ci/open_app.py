"""Start the installed app, run its demo, and load all that the page needs."""

import json
import re
import subprocess
import sys
import time
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

browser = build_opener(ProxyHandler({}))
command = [sys.executable, "-m", "closecall", "app", "--home", "home", "--no-browser"]
with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as app:
    try:
        address = app.stdout.readline().strip()
        browser.open(f"{address}run/demo", b"")
        while (job := json.load(browser.open(f"{address}status/today")))["is_active"]:
            time.sleep(0.2)
        assert job["status"] == "done", job
        page = browser.open(address).read().decode()
        assert "^GSPC" in page
        for link in re.findall(r'(?:src|href)="(/[^"]+)"', page):
            assert browser.open(urljoin(address, link)).read(), link
    finally:
        app.terminate()
