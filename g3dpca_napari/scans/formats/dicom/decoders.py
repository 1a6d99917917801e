"""A pydicom plugin that decodes the JPEG family with imagecodecs, lossless JPEG included."""

from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels import get_decoder

_LABEL = "g3dpca"
_CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(
        set(uid.JPEG2000TransferSyntaxes) - {uid.JPEG2000MCLossless, uid.JPEG2000MC},
        "jpeg2k_decode",
    ),
}


def plugin_for(syntax: uid.UID) -> str:
    """The name to give pydicom as its `decoding_plugin`; empty where it needs none."""
    return _LABEL if syntax in _CODECS else ""


def is_available(syntax: uid.UID) -> bool:
    """What pydicom asks of each plugin."""
    return syntax in _CODECS


def decode_frame(encoded: bytes, runner: Any) -> bytes:
    """One frame's pixels, each as wide as the header allots."""
    pixels = getattr(imagecodecs, _CODECS[runner.transfer_syntax])(encoded)
    return pixels.astype(f"<{pixels.dtype.kind}{runner.bits_allocated // 8}").tobytes()


for _syntax in _CODECS:
    get_decoder(_syntax).add_plugin(_LABEL, (__name__, decode_frame.__name__))
