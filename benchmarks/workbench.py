"""How soon the workbench shows a two-hour exhibit, and how it then responds. It needs Chromium, on Linux.

python benchmarks/workbench.py WORK_FOLDER
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import soundfile
from common import COMMAND, ROOT, family
from playwright.sync_api import expect, sync_playwright

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
samples, rate_hz = soundfile.read(ROOT / "examples" / "interview.opus", dtype="int16")
soundfile.write(folder / "long.flac", np.resize(samples, 7200 * rate_hz), rate_hz)
(folder / "case.toml").write_text('exhibits = [{ number = "K1", file = "long.flac", role = "known" }]')
expect.set_options(timeout=120_000)


def seconds_until(act, name, test):
    start = time.perf_counter()
    act()
    page.wait_for_selector(f"canvas[data-{name}]{test}", timeout=120_000)
    return time.perf_counter() - start


def seconds_for_a_sharp_picture(key):
    before = page.locator("canvas").get_attribute("data-shown")
    return seconds_until(lambda: page.keyboard.press(key), "shown", f":not([data-shown='{before}'])")


with psutil.Popen([*COMMAND, "workbench", folder, "--no-browser"], stdout=subprocess.PIPE) as server:
    try:
        address = server.stdout.readline().split()[-1].decode()
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1920, "height": 1080})
            whole_s = seconds_until(lambda: page.goto(f"{address}#listen"), "shown", "[data-shown='0.00-7200.00']")
            expect(page.get_by_text("more than one talker")).to_be_visible()
            slowest_s = max(map(seconds_for_a_sharp_picture, ["+"] * 10 + ["ArrowRight"] * 10))
            playing_s = seconds_until(lambda: page.keyboard.press(" "), "playing", "[data-playing='true']")
            status = Path(f"/proc/{server.pid}/status").read_text()
            own = sum(each.memory_full_info().pss for each in family(psutil.Process()) if "chrom" in each.name())
    finally:
        server.kill()
peak_mb = int(status.partition("VmHWM:")[2].split()[0]) / 1000
print(f"On screen whole in {whole_s:.1f} s. The slowest zoom or scroll was sharp in {slowest_s:.2f} s.")
print(
    f"Playing began in {playing_s:.2f} s. The server peaked at {peak_mb:.0f} MB, and Chromium took {own / 1e6:.0f} MB."
)
