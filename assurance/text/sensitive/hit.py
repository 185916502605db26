"""What a detector reports. A hit holds offsets and no text, so it is safe to log."""

import re
from typing import NamedTuple

from assurance.model.results import Span


class Hit(NamedTuple):
    kind: str
    """`card`, `national_id`, `secret`, `iban`, `email`, `phone`, or the name of a user's pattern."""
    span: Span
    certain: bool = False
    """Whether it must never go out. Any other hit may be public, or may only look like its kind."""


def follows(label: re.Pattern[str], text: str, start: int, within: int = 40) -> bool:
    """Whether `label` stands shortly before `start`."""
    return label.search(text, max(0, start - within), start) is not None


OTHER_LABEL = re.compile(
    r"(?:(?<![a-z])(?:order|invoice|receipt|ref(?:erence)?|tracking|ticket|case|part|sku|serial|model|isbn|ean"
    r"|barcode|transaction|confirmation|policy)(?:[ _]?(?:number|no|id|code))?(?: is)?"
    r"|(?:訂單|订单|發票|发票|收據|案件|交易|序|型|條碼|保單)(?:編號|编号|號碼|号码|號|号)?[為是]?)"
    r"[\s\"'*#:.=]{0,5}\Z",
    re.IGNORECASE,
)
"""Says that the number after it is something else. It counts against a shape, not against a full checksum."""
