"""Turns a photo file into upright RGB pixels, or says why it cannot."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import pi_heif
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from monitor.errors import PhotoError
from monitor.measure.memory import OutOfMemoryError, require_memory, within_memory

MAX_MEGAPIXELS = 120
MAX_FILE_BYTES = 1_000_000_000  # 120 MP of uncompressed 16-bit RGBA
Image.MAX_IMAGE_PIXELS = None  # `open_photo` applies the limit above
pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)

_JPEG_BYTES_PER_PIXEL, _BYTES_PER_PIXEL = 7, 11  # at the peak of decoding and measuring a large photo
_STRIP_ROWS = 256
_FORMATS = ("JPEG", "PNG", "TIFF", "HEIF")
# libjpeg only warns of these, and paints the missing part. Webcams pad a sound photo with a few bytes, never 100.
_JPEG_DAMAGE = re.compile(r"premature end|bad \w+ code|instead of RST|\d{3,} extraneous bytes", re.IGNORECASE)
# EXIF orientation: (swap rows and columns first, then this cv2.flip code)
_ORIENTATIONS = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}


def read_photo(path: Path) -> NDArray[np.uint8]:
    return decode_photo(read_photo_bytes(path))


def read_photo_bytes(path: Path) -> bytes:
    with open_photo_file(path) as file:
        with open_photo(file):  # refuses a video or a huge photo before it is loaded
            file.seek(0)
        return file.read()


def decode_photo(content: bytes) -> NDArray[np.uint8]:
    """The upright photo as (height, width, 3) RGB."""
    with open_photo(io.BytesIO(content)) as image:
        is_jpeg = image.format in ("JPEG", "MPO")
        require_memory(image.width * image.height * (_JPEG_BYTES_PER_PIXEL if is_jpeg else _BYTES_PER_PIXEL))
        if is_jpeg:
            try:
                pixels = simplejpeg.decode_jpeg(content, strict=True)
            except ValueError as error:
                if _JPEG_DAMAGE.search(str(error)):
                    raise
            else:
                return _upright(pixels, image.getexif().get(ExifTags.Base.Orientation, 1))
        ImageOps.exif_transpose(image, in_place=True)
        return _rgb_pixels(image)


def require_whole(content: bytes) -> None:
    """A shot that cannot be checked for lack of memory passes, so that it is kept. Measuring will name it."""
    with suppress(OutOfMemoryError):
        decode_photo(content)


def read_whole_photo(path: Path) -> bytes | None:
    """The file's content, or None unless all of it decodes."""
    try:
        content = read_photo_bytes(path)
        require_whole(content)
    except PhotoError:
        return None
    return content


def count_pixels(path: Path) -> int:
    """From the header. 0 if that cannot be read."""
    with suppress(PhotoError), open_photo_file(path) as file, open_photo(file) as image:
        return image.width * image.height
    return 0


@contextmanager
def open_photo_file(path: Path) -> Iterator[BinaryIO]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise PhotoError(f"the file is over {MAX_FILE_BYTES // 10**9} GB; save it smaller")
        if not path.is_file():
            raise PhotoError("it is not a file; name the photos themselves")
        with within_memory(), path.open("rb") as file:
            yield file
    except OSError as error:
        raise PhotoError(f"it cannot be read: {error.strerror}") from error


@contextmanager
def open_photo(file: BinaryIO) -> Iterator[Image.Image]:
    """Reads the header only. Whatever goes wrong in decoding within the block becomes a `PhotoError`."""
    try:
        with within_memory(), warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            megapixels = image.width * image.height / 1e6
            if megapixels > MAX_MEGAPIXELS:
                raise PhotoError(f"it has {megapixels:.0f} megapixels, over the limit of {MAX_MEGAPIXELS}; crop it")
            yield image
    except UnidentifiedImageError as error:
        raise PhotoError("it is not a JPEG, HEIC, PNG or TIFF photo, or its start is damaged") from error
    except (OSError, ValueError, SyntaxError, TypeError, EOFError, RuntimeError) as error:  # decoders raise all these
        raise PhotoError("it is cut off or damaged; copy it again from its source") from error


def _upright(pixels: NDArray[np.uint8], orientation: int) -> NDArray[np.uint8]:
    swap, flip = _ORIENTATIONS.get(orientation, (False, None))
    turned = cv2.transpose(pixels) if swap else pixels
    if flip is not None:
        cv2.flip(turned, flip, dst=turned)
    return np.asarray(turned, np.uint8)


def _rgb_pixels(image: Image.Image) -> NDArray[np.uint8]:
    """Strip by strip, since each conversion copies what it is given."""
    rgb = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, _STRIP_ROWS):
        rgb[top : top + _STRIP_ROWS] = _as_rgb(image.crop((0, top, image.width, min(top + _STRIP_ROWS, image.height))))
    return rgb


def _as_rgb(image: Image.Image) -> NDArray[np.uint8]:
    if image.mode.startswith("I;16"):  # Pillow would clip 16-bit grey, not scale it
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in ("I", "F"):
        raise PhotoError("its 32-bit pixels have no fixed white level; save it with 8 or 16 bits")
    if image.has_transparency_data:  # what lies under transparent pixels is not part of the picture
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))
