"""Which encoding a file is in. Bytes that only look damaged are never explained away as another encoding."""

import codecs
import re

_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp950", "gb18030", "cp932", "cp949", "cp874", *(f"cp{page}" for page in range(1250, 1258))),
)
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]+")
_LONG_ASCII = re.compile(rb"([\x00-\x7f]{12})[\x00-\x7f]+([\x00-\x7f]{12})")
_STRAY = re.compile(rb"[\x81\x8d\x8f\x90\x9d\xfe\xff]")
_FEW_BYTES = 8
_MARKS = (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE, codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BIG5_EURO = b"\xa3\xe1"


def is_marked(start: bytes) -> bool:
    """Whether a file's first bytes tell its encoding: a byte order mark, or the NULs of UTF-16 or 32."""
    return start.startswith(_MARKS) or start[:8].count(0) >= 3


def encoding_of(sample: bytes) -> str:
    """UTF-8, unless the sample is marked otherwise or most of what is not ASCII in it is not UTF-8."""
    if is_marked(sample):
        # A mark alone decides, whatever damage follows it. Without one, no character may be cut in two.
        sample = next(filter(sample.startswith, _MARKS), sample[: len(sample) // 4 * 4])
    else:
        runs = _BEYOND_ASCII.findall(sample)
        odd = [run for run in runs if run.decode(errors="ignore").encode() != run]
        joined = b"".join(odd)
        if 2 * len(odd) <= len(runs) or (len(joined) < _FEW_BYTES and _STRAY.search(joined)):
            return "utf-8"
        # Pages of English would outvote the few words that tell the encodings apart, and the library
        # would rule Big5 out for the euro sign that Microsoft added to it.
        sample = _LONG_ASCII.sub(rb"\1 \2", sample).replace(_BIG5_EURO, b"")
    import chardet

    found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False, no_match_encoding=None)
    # The library names Big5 by its Hong Kong variant; Excel in Taiwan writes Microsoft's.
    return (found["encoding"] or "utf-8").replace("big5hkscs", "cp950")
