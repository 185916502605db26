"""Keys, tokens and passwords: by a well-known format, or by what the text calls the value.

Randomness alone is no sign, since ids and hashes are as random as keys.
"""

import re
from collections.abc import Iterator

from assurance.text.sensitive.hit import Hit

KEY_FORMATS = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}",  # AWS
    r"AIza[\w-]{35}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",  # Google
    r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}",  # GitHub, GitLab
    r"xox[abeprs]-[0-9][A-Za-z0-9-]{15,}|xapp-[0-9][A-Za-z0-9-]{20,}",  # Slack
    r"hooks\.slack\.com/services/T[A-Z0-9]{5,15}/B[A-Z0-9]{5,15}/[A-Za-z0-9]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}",  # Stripe
    r"sk-(?:proj|svcacct|admin|ant|or-v1)-[\w-]{20,}|sk-[A-Za-z0-9]{20,}",  # OpenAI, Anthropic
    r"hf_[A-Za-z0-9]{30,}|npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{40,}|dapi[a-f0-9]{32}|hvs\.[\w-]{24,}",
    r"SG\.[\w-]{22}\.[\w-]{43}|shp(?:at|ss|ca)_[a-f0-9]{32}|do[opr]_v1_[a-f0-9]{64}",
    r"eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]{8,}",  # a signed JWT
)
_KEY = re.compile(rf"(?<![\w-])(?:{'|'.join(KEY_FORMATS)})(?![A-Za-z0-9])", re.ASCII)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s{0,9}[A-Z][-A-Za-z]{2,20}: [^\n]{0,80}){0,5}\s{0,80}[A-Za-z0-9+/]{16}[A-Za-z0-9+/=\s]*+"
    r"(?:-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?"
)
_IN_URL = re.compile(r"://[^\s:/@\"']{0,100}:([^\s/\"']{1,200})@[A-Za-z0-9\[]")
_HEADER = re.compile(
    r"(?:bearer|authorization[\"']?: ?[\"']?(?:basic|token)) ([\w.~+/-]{16,}+=*)", re.IGNORECASE | re.ASCII
)

PASSWORD_NAMES = "pass(?:word|wd|phrase|code)|pwd|密碼|密码"
KEY_NAMES = (
    "(?:api|access|secret|private|account|signing|encryption)[-_ ]?key|secret"
    "|(?:api|access|auth|refresh|session|bearer|bot)[-_ ]?token|金鑰|密鑰|密钥"
)
_ASSIGNED = re.compile(
    rf"(?:(?P<password>{PASSWORD_NAMES})|{KEY_NAMES})[\"'*`]{{0,3}}"
    r"(?:(?P<sign> {0,3}(?::=|=>|[:=]))|已?(?:重?設定?)?[是為为]:?"
    r"|(?: for(?: [\w@.-]{1,40}){1,4}?)? (?:is(?: now)?|(?:has been |was |is )?(?:re)?set to):?)"
    r"(?:\*\*)? {0,3}(?:\*\*)?"
    r"(?:[\"'`「](?P<quoted>[ !#-&(-_a-~]{1,200})[\"'`」]|(?P<bare>[!#-&(-+\--:<-_a-~]{1,200}))",
    re.IGNORECASE | re.ASCII,
)
PIN_NAMES = r"\b(?:pin|cv[vc]2?)\b|安全[碼码]"
_PIN = re.compile(
    rf"(?:{PIN_NAMES})(?: code| number)?[\"']?(?: is|[是為为]| ?[:=])[ \"']{{0,2}}([0-9]{{3,8}})(?![-\w])",
    re.IGNORECASE | re.ASCII,
)
_STAND_IN = re.compile(
    r"x{6}|0{12}|(?<![a-z0-9])your|your_?(?:api|key|token|secret|access)|placeholder|redacted", re.IGNORECASE
)
_NO_VALUE = re.compile(
    r"^[<\[{(/~]|^\$(?:[{(]|[a-z_]+[0-9]?$)|^%[(s]|^%\w+%$|\*{3}|\.{3}|^x+$"  # a blank to fill in
    r"|change[-_ ]?me|^(?:example|sample|dummy|insert|enter|replace)[-_ ]|[-_]here$"
    r"|^(?:my|new|old|db|the)?[-_]?(?:pass(?:word|wd)?|pwd|secret|token|string)$"
    r"|^[a-z_][a-z_.]*[(\[]|^[a-z_]+[0-9]?(?:\.[a-z_]+[0-9]?)+$"  # code
    r"|^[a-z_]+_(?:password|key|token)[0-9]?$"
    r"|^projects/|^arn:|://|^www\.|@[-\w]+\.[a-z.]{2,}$|^\+?[0-9]{1,4}-[0-9]{3,4}-[0-9]"  # where to get it
    r"|^(?:required|optional|hidden|masked|invalid|incorrect|missing|expired|unchanged|changed|updated)$"
    r"|^[0-9]+(?:[-~+][0-9]*)?-?(?:char|digit|letter|bit|byte|day)|^[0-9]{1,3}(?:[-~]|-to-)[0-9]{1,3}$"
    r"|^(?:aes|sha|rsa|md|pbkdf|argon|base|utf|wpa|fido)-?[0-9]|^[0-9]{4}-[0-9]{2}-[0-9]{2}",
    re.IGNORECASE,
)
_MIXED = re.compile(r"[0-9]|[A-Za-z][!#$%&*+@^]+[A-Za-z]")
_PHRASE = re.compile(r"[A-Za-z0-9]{1,11}(?:[-_][a-z0-9]{1,11})*[-_][a-z]{4,11}(?:[-_]v?[0-9]{1,2})?")


def _is_value(value: str) -> bool:
    return not _STAND_IN.search(value) and not _NO_VALUE.search(value)


def keys(text: str) -> Iterator[Hit]:
    for match in _KEY.finditer(text):
        if not _STAND_IN.search(match[0]):
            yield Hit("secret", match.span(), certain=True)


def private_keys(text: str) -> Iterator[Hit]:
    """A header with no key after it is only talk about keys."""
    return (Hit("secret", match.span(), certain=True) for match in _PRIVATE_KEY.finditer(text))


def passwords_in_urls(text: str) -> Iterator[Hit]:
    return (Hit("secret", m.span(1), certain=True) for m in _IN_URL.finditer(text) if _is_value(m[1]))


def header_tokens(text: str) -> Iterator[Hit]:
    for match in _HEADER.finditer(text):
        token = match[1]
        is_word = not _MIXED.search(token) and (token[1:].islower() or token.isupper())
        if not is_word and not _STAND_IN.search(token):
            yield Hit("secret", match.span(1), certain=True)


def assigned_values(text: str) -> Iterator[Hit]:
    for match in _ASSIGNED.finditer(text):
        value = match["quoted"] or match["bare"].rstrip(".:?)]}").removesuffix("**")
        if len(value) < (6 if match["password"] else 10) or " " in value or not _is_value(value):
            continue
        start = match.start("quoted" if match["quoted"] else "bare")
        span = (start, start + len(value))
        if _MIXED.search(value):
            # "2-factor-protected" describes a password, and "billing-v2-prod" names where a key is kept.
            is_phrase = _PHRASE.fullmatch(value) and not (match["password"] and match["sign"])
            yield Hit("secret", span, certain=not is_phrase)
        elif match["sign"] == "=" or match["quoted"]:
            # Letters alone may be a weak password, or the name of a variable.
            yield Hit("secret", span)


def pins(text: str) -> Iterator[Hit]:
    """Never certain: a PIN is also an Indian postcode, and the code that joins a conference call."""
    return (Hit("secret", match.span(1)) for match in _PIN.finditer(text))
