from hashlib import sha256

from assurance.ledger.search_text import fragment

EVERY_CHARACTER = [chr(code) for code in range(0x30000) if not 0xD800 <= code < 0xE000]


def test_folding_is_the_same_in_every_release_and_under_every_python():
    """If this changes, `verify` takes each earlier ledger's search index for tampered with."""
    folded = fragment("".join(EVERY_CHARACTER))
    assert sha256(folded.encode()).hexdigest()[:16] == "6f552c9e7e872067"
    assert fragment(folded) == folded


def test_a_character_folds_alike_among_few_others_and_among_many():
    some = EVERY_CHARACTER[:0x3400] + EVERY_CHARACTER[0xF000:0xF800]
    few = (fragment("".join(some[start : start + 8])) for start in range(0, len(some), 8))
    assert "".join(few) == fragment("".join(some))
