"""A grower at the bud pages, with and without a browser."""

import io
import json
import re
from datetime import timedelta

import numpy as np
from PIL import Image

from tests.fakes import discs
from tests.fakes.pages import words


def post(one, address, content=None, **fields):
    """Returns the words of the page that follows."""
    data = fields | ({} if content is None else {"photo": (io.BytesIO(content), "IMG 1.jpg")})
    answer = one.client.post(address, data=data, headers={"Referer": "http://localhost/buds/"}, follow_redirects=True)
    assert answer.status_code == 200 and "<b>" not in answer.text
    return words(answer)


def send(one, vine, view, shot):
    """A minute after the last photo. Photos are numbered from 1, as they arrive."""
    one.page.clock.time += timedelta(minutes=1)
    return post(one, "/buds/uploads", discs.png(shot=shot), vine=vine, view=view)


def version_of(one, photo_id):
    return re.search(r'name="version" value="(.*?)"', one.client.get(f"/buds/photos/{photo_id}").text)[1]


def unmarking(one, photo_id):
    """What the button "Remove my marks" sends."""
    page = one.client.get(f"/buds/photos/{photo_id}").text
    return {"version": re.search(r'<button name="version" value="(.*?)"', page)[1]}


def mark(one, photo_id, visible, hidden=0, version=None):
    marks = [[20 + 20 * number, 60, 18, number >= visible] for number in range(visible + hidden)]
    version = version_of(one, photo_id) if version is None else version
    return post(one, f"/buds/photos/{photo_id}", marks=json.dumps(marks), version=version)


def jpeg(rgb, *, sideways=False):
    """A phone stores a portrait photo lying down, with a tag that says so."""
    file, tags = io.BytesIO(), Image.Exif()
    tags[0x0112] = 6 if sideways else 1
    Image.fromarray(np.rot90(rgb) if sideways else rgb).save(file, "JPEG", quality=92, exif=tags)
    return file.getvalue()


def choose(tab, *contents):
    files = [{"name": f"{n}.jpg", "mimeType": "image/jpeg", "buffer": content} for n, content in enumerate(contents)]
    tab.locator("input[type=file]").set_input_files(files)


def plain(shot):
    return jpeg(np.full((1200, 1600, 3), 90 + 9 * shot, np.uint8))


def take(tab, content):
    """With the one tap that opens the camera."""
    with tab.expect_file_chooser() as camera:
        tab.locator("#shoot").click()
    with tab.expect_navigation():
        camera.value.set_files({"name": "image.jpg", "mimeType": "image/jpeg", "buffer": content})


def tap(tab, x_px, y_px, width_px=1600, **manner):
    scale = tab.locator("#marking").bounding_box()["width"] / width_px
    tab.locator("#marking").click(position={"x": (x_px + 0.5) * scale, "y": (y_px + 0.5) * scale}, **manner)
