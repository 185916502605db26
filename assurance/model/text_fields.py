"""Find the fields in a text that is not JSON: JSON lines, printed objects, front matter and XML."""

import re

from assurance.model.label_names import WITHDRAWN_STATUS, Field, Role, kind_of

_QUOTED_FIELD = re.compile(
    r"""(["'])([\w. -]{2,40})\1: ?(?:\[?(["'])([^"'\n]{1,2048})\3(?!:)|([0-9]{1,13}|[Tt]rue))?"""
)
_ESCAPE = re.compile(r"\\(?:u((?![dD][89a-fA-F])[0-9a-fA-F]{4}))?")
"""A backslash, with the character that it encodes. Half of a surrogate pair could not be stored."""
_NEXT_OBJECT = re.compile(r"\}(?:,\s{0,8}|\r?\n)\{|(?<=: )\[\{|\), (?=\w{1,40}\()")
_LIST_NAME = re.compile(r"""\{["'](\w{2,40})["']: \[\{""")
_HEADER = re.compile(
    r"[\s\ufeff]{0,64}(?:---\r?\n.{0,16000}?\n---|(?:<\?xml[^>]{0,200}>\s{0,8})?<doc(?:ument)?s?[\s>].*)",
    re.DOTALL,
)
_LABEL_WORDS = ("class", "sensitiv", "confidential", "fetch", "retriev", "secur", "marking", "級", "级")
_LABEL_LINE = re.compile(
    r"""(?:^[ \t>*#-]{0,8}(?P<line>[\w -]{2,40}?)\*{0,2} ?[:：]\*{0,2} ?|[ (](?P<attribute>\w{2,40})=|"""
    r"""<(?P<element>\w{2,40})>)["']?(?P<value>[^"'<>\n]{1,64})(?![^"'<>\n])""",
    re.MULTILINE,
)
_NOTICE_CHARS = 500
_STAMP = re.compile(
    rf"[\s\ufeff#*>\[【]{{0,16}}(?:{WITHDRAWN_STATUS.pattern})[ *\]】]{{0,8}}\r?\n\s{{0,8}}\S"
)
_ENGLISH_NOTICE = re.compile(
    r"(?:This|THIS|this(?<=: this))"
    r"(?i: (?:document|page|article|publication|guidance|circular|notice|version) "
    rf"(?:has|is|was)(?: now)?(?: been)? (?:{WITHDRAWN_STATUS.pattern})(?! (?!by |on |and |as of )\w)\b)"
)
"""The subject must be the document itself. "This card has expired" states a fact, and withdraws nothing."""
_CHINESE_NOTICE = re.compile(
    rf"[本此](?<!\w.)(?:文件|頁面?|页面?|公告|版本|辦法|办法)已經?经?(?:{WITHDRAWN_STATUS.pattern})"
)


def may_have_labels(text: str) -> bool:
    """Return whether the text may contain labels. This is a quick test that rules out plain prose."""
    if announces_withdrawal(text):
        return True
    if not (":" in text or "=" in text or "<" in text or "：" in text):
        return False
    return '":' in text or "':" in text or bool(_HEADER.match(text)) or _has_label_word(text)


def announces_withdrawal(text: str) -> bool:
    """Return whether a text opens with a stamp or a sentence which says that the text itself is withdrawn."""
    opening = text[:_NOTICE_CHARS]
    # Only a pattern that starts with a letter is searched for quickly, so the two are not joined.
    return bool(
        _STAMP.match(text)
        or _ENGLISH_NOTICE.search(opening)
        or (not opening.isascii() and _CHINESE_NOTICE.search(opening))
    )


def printed_objects(text: str) -> list[list[Field]]:
    """Return the fields that have quoted names, as one list for each printed object."""
    objects = []
    # JSON inside a string has its quotes escaped, and Python's JSON escapes Chinese by default.
    plain_text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "", text)
    for part in _NEXT_OBJECT.split(plain_text):
        fields: list[Field] = [
            (key, kind, word or plain or kind is Role.BUSINESS)
            for _, key, _, word, plain in _QUOTED_FIELD.findall(part)
            if (kind := kind_of(key))
        ]
        if "page_content=" in part:
            fields.append(("page_content", Role.TEXT, ""))
        objects += [fields] if fields else []
    return objects


def list_name(text: str) -> str:
    """Return the key of a printed list of objects, as in `{'offers': [{...}]}`, or an empty string."""
    return match[1] if (match := _LIST_NAME.match(text)) else ""


def header_fields(text: str) -> list[Field]:
    """Return the fields of front matter or of an XML `<document>`. They are labels, and are not prose."""
    return _fields(header[0]) if (header := _HEADER.match(text)) else []


def unquoted_fields(text: str) -> list[Field]:
    """Return the fields, anywhere in the text, that may state a class or a retrieval date."""
    return _fields(text) if _has_label_word(text) else []


def _fields(text: str) -> list[Field]:
    matches = (
        (match["line"] or match["attribute"] or match["element"], match)
        for match in _LABEL_LINE.finditer(text)
    )
    return [(key, kind_of(key), match["value"].strip("[] \r")) for key, match in matches]


def _has_label_word(text: str) -> bool:
    lowered = text.lower()
    return any(word in lowered for word in _LABEL_WORDS)
