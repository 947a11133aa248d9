"""Reading a page: its words, its plots and pictures, and what a browser makes of it."""

import base64
import html
import io
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

MARKUP = """"'><b id=x>猫 & $y$"""
PHONE = 360
SOUND = {"broken plots": 0, "injected": False, "overflows": False}
"""What `use_in_browser` sees of any page."""

# Chromium's window cannot be as narrow as a phone, so the page runs in a frame.
_FRAME = """<iframe width={width} height=700 src="used.html"></iframe><script>
addEventListener("message", (event) => {{ document.body.textContent = event.data; }});
</script>"""
_READER = """<script>addEventListener("load", () => {{
  const seen = {{
    "broken plots": [...document.images].filter((image) => !image.naturalWidth).length,
    injected: document.getElementById("x") !== null,
    overflows: document.documentElement.scrollWidth > innerWidth,
  }};
  try {{ {script} }} catch (error) {{ seen.error = String(error); }}
  parent.postMessage(JSON.stringify(seen), "*");
}});</script></body>"""


def use_in_browser(page, width, script=""):
    """Run a script on the page, and return what it left in the object `seen`."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    used = page.read_text(encoding="utf-8").replace("</body>", _READER.format(script=script))
    page.with_name("used.html").write_text(used, encoding="utf-8")
    (frame := page.with_name("frame.html")).write_text(_FRAME.format(width=width))
    browser = [chromium, "--headless", "--no-sandbox", f"--user-data-dir={page.parent / 'profile'}"]
    command = [*browser, "--virtual-time-budget=5000", "--dump-dom", frame.as_uri()]
    shown = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search("<body>(.*)</body>", shown, re.DOTALL)[1]))


def words_of(page):
    body = page.read_text(encoding="utf-8").partition("<body>")[2].partition("<script>")[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def summary_of(page):
    return [*map(html.unescape, re.findall("<li>(.*?)</li>", page.read_text(encoding="utf-8")))]


def plots_of(page):
    """The text in each plot, with wrapped lines joined, by the plot's description."""
    plots = re.findall(r'svg\+xml;base64,([^"]*)" alt="([^"]*)', page.read_text(encoding="utf-8"))
    drawings = {name: ElementTree.fromstring(base64.b64decode(code)) for code, name in plots}
    words = {name: "".join(drawing.itertext()).split() for name, drawing in drawings.items()}
    return {name: " ".join(each) for name, each in words.items()}


def pictures_of(page):
    """The pixels of each photo or label map."""
    image = pytest.importorskip("PIL.Image")
    codes = re.findall(r'<image href="[^,]*,([^"]*)', page.read_text(encoding="utf-8"))
    return [np.asarray(image.open(io.BytesIO(base64.b64decode(code)))) for code in codes]
