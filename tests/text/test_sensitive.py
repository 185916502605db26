import json
import random
import string
from base64 import urlsafe_b64encode
from hashlib import sha512
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import luhn

from assurance.text.sensitive import find_sensitive, redact

VISA = "4111111111111111"


def found(text):
    return [(hit.kind, text[slice(*hit.span)], hit.certain) for hit in find_sensitive(text)]


def masked(text):
    return redact(text, [hit for hit in find_sensitive(text) if hit.certain])


def noise(length):
    """Secret-shaped strings are made here, so that no scanner finds one in the repository."""
    digests = b"".join(sha512(bytes([n])).digest() for n in range(4))
    return urlsafe_b64encode(digests).decode().replace("-", "7").replace("_", "q")[:length]


def with_check_digit(digits):
    return digits + luhn.calc_check_digit(digits)


SURROUNDINGS = ["{}", "Use {}.", "({})", "**{}**", "請用{}辦理", "a,{},b", "| x | {} |", "line\n{}\nline"]
CERTAIN = {
    "card": [
        VISA,
        "4111 1111 1111 1111",
        "4111-1111-1111-1111",
        "4111.1111.1111.1111",
        "4111 - 1111 - 1111 - 1111",
        "4111–1111–1111–1111",
        "4111  1111\t1111 1111",
        "4111 1111\n1111 1111",
        "4111\u00a01111\u202f1111\u20091111",
        "41\u200b11\u200d1111\u00ad1111\u20601111",
        "４１１１　１１１１　１１１１　１１１１",
        "٤١١١١١١١١١١١١١١١",
        "𝟒𝟏𝟏𝟏𝟏𝟏𝟏𝟏𝟏𝟏𝟏𝟏𝟏𝟏𝟏𝟏",
        "4111&nbsp;1111&#32;1111&#x20;1111",
        "2223003122003222",
        "5555 5555 5555 4444",
        "3782 822463 10005",
        "378282246310005",
        "3056 930902 5904",
        "3530111333300000",
        "6011111111111117",
        with_check_digit("622202123456789012"),
    ],
    "national_id": ["A123456789", "a123456789", "Ａ１２３４５６７８９", "A800000014", "536-22-8145"],
    "secret": [
        "AKIA" + noise(16).upper(),
        "AIza" + noise(35),
        "ghp_" + noise(36),
        "github_pat_" + noise(60),
        "xoxb-" + "1234567890-" + noise(24),
        "sk_live_" + noise(24),
        "sk-" + "proj-" + noise(48),
        "sk-" + noise(48),
        "eyJ" + noise(20) + ".eyJ" + noise(40) + "." + noise(43),
        f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{noise(64)}\n{noise(30)}\n-----END RSA {'PRIVATE'} KEY-----",
    ],
}
DOUBTFUL = {
    "iban": [
        "DE89370400440532013000",
        "DE89 3704 0044 0532 0130 00",
        "gb82 west 1234 5698 7654 32",
        "GB82WEST12345698765432",
        "FR14-2004-1010-0505-0001-3M02-606",
        "NO9386011117947",
    ],
    "email": ["mei.lin+tax@mail.example.com.tw", "o'neil@example.ie", "ｍｅｉ＠example.com"],
    "phone": [
        "+1 212-555-0187",
        "(212) 555-0187",
        "212.555.0187",
        "1-800-555-0199",
        "+44 20 7946 0958",
        "+886 912 345 678",
        "+886912345678",
        "0912-345-678",
        "0912345678",
        "(02) 2345-6789",
        "02-23456789",
        "0800-000-123",
        "020 7946 0958",
    ],
}
VALUES = [
    (kind, value, table is CERTAIN)
    for table in (CERTAIN, DOUBTFUL)
    for kind in table
    for value in table[kind]
]


@pytest.mark.parametrize(
    ("kind", "value", "certain"), VALUES, ids=[f"{v[0]}{n}" for n, v in enumerate(VALUES)]
)
def test_a_value_is_found_wherever_it_stands(kind, value, certain):
    for around in SURROUNDINGS:
        assert found(around.format(value)) == [(kind, value, certain)], around
    once = json.dumps({"note": f"see\n{value}"})
    for escaped in (once, json.dumps({"result": once})):
        assert [(hit.kind, hit.certain) for hit in find_sensitive(escaped)] == [(kind, certain)]
    assert json.loads(redact(once)) == {"note": f"see\n[{kind.upper()}]"}


@pytest.mark.parametrize(
    ("kind", "before", "value", "after"),
    [
        ("card", "2026 ", "4111 1111 1111 1111", " 12/28 123"),
        ("card", "", "4111 1111 1111 1111", " 1228"),
        ("card", "order 12345 ", VISA, " 500"),
        ("card", "1.", "4111 1111 1111 1111", ""),
        ("card", "card", VISA, "exp"),
        ("card", "card ", "4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1", " 12/28"),
        ("card", "卡號", "41111111 11111111", ""),
        ("card", "Visa ", "4222222222222", ""),
        ("card", "https://example.com/?n=", quote("4111 1111 1111 1111"), "&x=1"),
        ("national_id", "居留證號", "AC01234567", ""),
        ("national_id", "身分證字號：", "A 123 456 789", ""),
        ("national_id", "SSN: ", "536228145", ""),
        ("national_id", "SSN-", "536-22-8145", ""),
        ("national_id", "Her Social Security number is ", "536 22 8145", "."),
        ("national_id", '{"ssn": "', "536228145", '"}'),
        ("secret", "postgres://app:", "hunter" + "two", "@db.example.com/x"),
        ("secret", "redis://:", "p%40" + noise(8), "@db.example.com"),
        ("secret", "Authorization: Bearer ", noise(32), ""),
        ("secret", "DB_PASSWORD=", "Tr0ub" + "4dor&3", "\n"),
        ("secret", '{"client_secret": "', noise(24), '"}'),
        ("secret", "aws_secret_access_key = ", noise(40), ""),
        ("secret", "Your temporary password is ", "Xk9#" + "mP2q", "."),
        ("secret", "The password for the admin portal is ", "Xk9#" + "mP2q", "."),
        ("secret", "**Password:** ", "Xk9#" + "mP2q", ""),
        ("secret", "您的密碼是", "Xk9#" + "mP2q", "，請妥善保管。"),
        ("secret", "Your PIN is ", "4821", "."),
        ("secret", "my password is ", "butterfly", ", I think"),
        ("secret", "驗證碼是", "582 047", "！"),
        ("secret", "密碼：", "Xk9#" + "mP2q", "（區分大小寫）"),
        ("secret", "The password is ", "uF?j;5e~" + "t,MUcB", ". Keep it safe."),
        ("secret", "?user=ann&password=", "Xk9" + "mP2q", "&next=1"),
        ("secret", "", "482913", " is your verification code."),
        ("secret", "| User | Password |\n|---|---|\n| ann | `", "Xk9#" + "mP2q", "` |"),
        ("secret", "name,cvv\nAnn,", "847", ""),
        ("secret", "curl -u 'ann:", "Xk9#" + "mP2q", "' https://example.com"),
        ("card", "**", "4111** **1111** **1111** **1111", "**"),
        ("card", "\\n<b>", "4111</b>&nbsp;<b>1111</b> <b>1111</b> <b>1111", "</b>"),
        ("card", "| Kind | Card |\n|---|---|\n| order | ", VISA, " |"),
        ("national_id", '{"id": 1, "text": "ssn,name\\n', "536228145", ',Ann", "page": 2}'),
    ],
)
def test_what_stands_around_a_value_makes_it_certain(kind, before, value, after):
    assert found(before + value + after) == [(kind, value, True)]


@pytest.mark.parametrize(
    "sentence", ["My password is {}.", "password={}", '{{"password": "{}"}}', "密碼是{}。"]
)
def test_a_generated_password_is_masked_whole(sentence):
    draw = random.Random(1)
    for _ in range(200):
        middle = draw.choices(string.ascii_letters + string.digits + "!#%^_-", k=10)
        password = "".join([draw.choice("ABCD"), draw.choice("2345"), *middle, draw.choice("efgh")])
        assert masked(sentence.format(password)) == sentence.format("[SECRET]"), password


def test_each_code_in_a_list_is_masked():
    assert masked("Backup codes:\n- 4821 9930\n- 7712 0458\n\nKeep them.") == (
        "Backup codes:\n- [SECRET]\n- [SECRET]\n\nKeep them."
    )


def test_a_label_covers_only_its_own_number():
    assert (
        masked(f"Order 5555555555554444 was paid with {VISA}.")
        == "Order 5555555555554444 was paid with [CARD]."
    )
    assert masked(f"Order 88213, {VISA}") == "Order 88213, [CARD]"


def test_two_cards_in_a_row_are_both_redacted():
    assert not any(map(str.isdigit, redact("4111 1111 1111 1111 5555 5555 5555 4444")))
    assert any(hit.certain for hit in find_sensitive("4111 1111 1111 1111 5555 5555 5555 4444"))


@pytest.mark.parametrize(
    "text",
    [
        with_check_digit("471008812345"),
        with_check_digit("461168601842738790"),
        "41 11 11 11 11 11 11 11",
        "4111\n1111\n1111\n1111",
        "3980 4020 4111 1111 1111 1111 1208 1310",
        "AC01234567",
        'password = "sword' + 'fish"',
        "The password is swordfish.",
        "Your code is 482913.",
        "The door access code is 4471.",
        "The most common password is 123456.",
        "An example of a strong password is Tr0ub" + "4dor&3.",
        "The fee for a replacement PIN is 1500.",
        "The limit without a PIN is 3000.",
        "免密碼 3000 以下可直接付款",
        "Meeting passcode: 482913",
        "Bengaluru, PIN 560001",
        "secret = prod_db2",
        "secret: billing-v2-prod",
        "Widget number 412-55-1234 is blue.",
        "忘記密碼：0800-000-123",
    ],
)
def test_a_mere_likeness_is_never_certain(text):
    assert [hit.certain for hit in find_sensitive(text)] == [False]


@pytest.mark.parametrize(
    "text",
    [
        "4111 1111 1111 1112",
        with_check_digit("174850354301"),
        with_check_digit("174850354301212"),
        with_check_digit("2026030512304"),
        f"0.{VISA}",
        f"{VISA}.25",
        f"9{VISA}99",
        f"7c3e{VISA}af09",
        "41111111-1111-1111-abcd-ef0123456789",
        "4111 **** **** 1111, XXXX-XXXX-XXXX-4242, ending in 4242",
        "4,111,111,111,111,111",
        "| 4111 | 1111 | 1111 | 1111 |",
        "2021 2022 2023 2024",
        "Card 487 2014-12-24 18",
        "access_token = oauth2.access_token",
        f"Barcode {with_check_digit('471008812345')}",
        "A123456788, A12****789, BA123456789",
        "發票號碼AC01234567",
        "It is a 100000001 to one chance.",
        "000-12-3456, 666-12-3456, 912-34-5678, 536-00-8145, ***-**-8145",
        "Order number 536-22-8145, part X-536-22-8145, routing 536228145",
        "Social Security paid 536228145 in benefits.",
        "DE89 3704 0044 0532 0130 01",
        "FY24 2025 2026 2027 2028",
        "sk-" + "x" * 40,
        "ghp_" + "X" * 36,
        "sk-learn-compatible-estimators-for-banks",
        "Keys begin with -----BEGIN " + "PRIVATE KEY----- and end likewise.",
        "postgres://user:password@db.example.com and https://u:${DB_PASS}@example.com:8443/x",
        "Authorization: Bearer YOUR_ACCESS_TOKEN_1",
        "Bearer bonds-and-certificates are rare.",
        'api_key = os.environ["API_KEY_2"]; password=<your-password>; password: ********',
        "connect(user=user, password=db_password2, api_key=settings.openai_api_key_v2)",
        '{"password": null, "next_page_token": "' + noise(30) + '"}',
        "Password: required. The password is case-sensitive. Password: 8-20 characters.",
        "The password is AES-256 encrypted. Your PIN is 4 digits. 密碼為8-12位英數字。",
        "The password is 2-factor-protected. It was sent with Parcelwing as PW77120458.",
        "Key = Ed25519PrivateKey | Ed448PrivateKey\nimport (\n    X448PrivateKey,\n    Ed25519PublicKey,\n)",
        "mssql://<username>:<password>@<name2>/?charset=utf8",
        "Forgot your password: www.bank24.example/reset",
        'The default password is "blank" unless you changed it.',
        "logo@2x.png, react@18.2.0, git@github.com:a/b, @handle, m***n@example.com",
        "On 2026-03-05 at 10:15:00 it rose +1,234,567 to 1 234 567 890, or +12.345678.",
        "Call 2026-03-05. ISBN 0-306-40615-2. 192.168.100.1000. ZIP 02134-1234. 05-03-2026 1030",
        "Net flows were +2125550 last year.",
    ],
)
def test_harmless_text_has_no_hit(text):
    assert found(text) == []


def test_a_label_makes_a_bare_number_a_telephone_number():
    assert found("Call us on 2345 6789.") == [("phone", "2345 6789", False)]
    assert found("電話：23456789") == [("phone", "23456789", False)]
    assert found("Reach Mr. Lin at 212 555 0187.") == [("phone", "212 555 0187", False)]
    assert found("It cost 2345 6789.") == []


def test_redaction_keeps_the_rest():
    assert redact(f"卡號{VISA}，信箱mei@example.com。") == "卡號[CARD]，信箱[EMAIL]。"


PIECES = [
    VISA,
    "A123456789",
    "a@example.com",
    " ",
    "\\",
    "\\n",
    "\\u0034",
    "\\ud800",
    "\ud800",
    "\u200b",
    "%20",
]
PIECES += ["&#0;", "&#1;", "&fjlig;", "卡", "1", "-", "+", "(", "password=", "DE89", "İ", "ſ"]
PIECES += [
    "\n",
    "|",
    ",",
    "**",
    "`",
    '"',
    "<b>",
    "<td>",
    "12",
    "otp ",
    " is ",
    "your ",
    "aB3!xQ9z",
    "curl -u a:",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_spans_are_ordered_and_inside_the_text(text):
    spans = [hit.span for hit in find_sensitive(text)]
    assert spans == sorted(spans)
    assert all(0 <= start < end <= len(text) for start, end in spans)
