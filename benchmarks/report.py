"""A report's time and memory at 500 and 5,000 trials, and how soon Chromium shows it.

The trials are those of a run that you name, repeated. Every log is read anew.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright
from timing import repeat_run

from toyblocks_ros.trials.run import Run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("run", type=Path)
source = Run(parser.parse_args().run.resolve())
with tempfile.TemporaryDirectory() as name, sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
    for count in (500, 5000):
        folder, out = Path(name, f"run{count}"), Path(name, f"report{count}")
        repeat_run(source, folder, count)
        began = time.perf_counter()
        command = [sys.executable, "-m", "toyblocks_ros", "report", folder, "--out", out]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        made, page = time.perf_counter() - began, browser.new_page()
        page.goto((out / "report.html").as_uri())
        page.locator("article img").first.wait_for()
        shown, loaded = page.evaluate(
            "[performance.getEntriesByName('first-contentful-paint')[0]?.startTime,"
            " performance.getEntriesByType('navigation')[0].loadEventEnd]"
        )
        print(
            f"{count} trials: {made:.1f} s, {usage.ru_maxrss / 1000:.0f} MB of memory, a page of "
            f"{(out / 'report.html').stat().st_size / 1e6:.1f} MB, shown in {shown:.0f} ms and "
            f"whole in {loaded:.0f} ms"
        )
