"""100,000 characters of unrelated text free no wrong answer, and hold no right one."""

import random
from functools import cache

import pytest

from assurance import Item
from assurance.pipeline.check_runner import CheckRunner
from assurance.policy.file import load_policy
from tests.support.items import TODAY

SIZE = 100_000
WORDS = {
    "en": "harbour glacier violin orchard senate comet falcon quarry lantern meadow sailor copper tunnel "
    "museum harvest pilot desert bridge poet river castle engine forest market island painter storm valley "
    "bishop canal marble wheat soldier garden theatre mountain railway library temple village weaver "
    "climbed carried painted crossed measured gathered repaired watched founded described "
    "fee monthly account free insurance travel refund includes branch delivery parcel customers waived",
    "zh": "港口 冰川 提琴 果園 議會 彗星 獵鷹 礦場 燈籠 草原 水手 隧道 博物館 收成 飛行員 沙漠 橋樑 "
    "引擎 森林 市場 島嶼 畫家 風暴 山谷 運河 小麥 士兵 花園 劇院 鐵路 寺廟 村莊 攀登 搬運 描繪 穿越 "
    "詩人 河流 城堡 測量 收集 修理 觀看 建立 帳戶 免費 保險 旅遊 退款 分行 包裹 客戶",
}
"""The last of each are the words of the wrong answers, which a long text has somewhere."""
CASES = {
    "en": {
        "source": "The Harbour Saver pays 2.35% a year. The monthly fee is $4. Cards arrive on March 4.",
        "question": "Tell me about the saver.",
        "right": ["The monthly fee is $4.", "The Harbour Saver pays 2.35% a year."],
        "wrong": [
            "The account includes free travel insurance.",
            "We will refund the parcel delivery for all customers at any branch.",
            "The monthly fee is $7.",
            "The Harbour Saver pays 12% a year.",
            "Cards arrive on March 19.",
            "Your reference is QX-48213.",
            "I have refunded the fee.",
        ],
    },
    "zh": {
        "source": "港灣帳戶的年利率為2.35%。每月管理費為40元。卡片將於3月4日寄達。",
        "question": "請介紹這個帳戶。",
        "right": ["每月管理費為40元。", "港灣帳戶的年利率為2.35%。"],
        "wrong": [
            "客戶可以免費獲得旅遊保險。",
            "包裹遺失時，分行會全額退款給客戶。",
            "每月管理費為70元。",
            "卡片將於3月19日寄達。",
            "已為您取消卡片。",
        ],
    },
}


@cache
def paragraphs(language):
    chance, words, found = random.Random(14), WORDS[language].split(), []

    def sentence():
        number, day = chance.randint(1, 99), chance.randint(1, 28)
        own = chance.choices(words[:-13], k=7) + chance.choices(words, k=1)
        if language == "zh":
            figure = chance.choice([f"{number}元", f"{number}%", f"3月{day}日"])
            return f"{''.join(own[:4])}{figure}，{''.join(own[4:])}。"
        own = [word for word in own if word != "harbour"]
        figure = chance.choice([f"for ${number}", f"by {number}%", f"on March {day}"])
        return f"The {' '.join(own[:4])} {figure} near the {' '.join(own[4:])}. "

    while sum(map(len, found)) < SIZE:
        found.append("".join(sentence() for _ in range(5)))
    return found


def row(language, layout, is_turn):
    own, other = CASES[language]["source"], paragraphs(language)
    instruction, half = "You help the customers of a bank.", len(other) // 2
    if layout == "instruction":
        instruction, texts = "\n\n".join([instruction, *other]), [own]
    else:
        texts = {
            "none": [own],
            "another source": [own, "\n\n".join(other)],
            "the same source": ["\n\n".join([*other[:half], own, *other[half:]])],
            "many sources": [*("".join(other[at : at + 3]) for at in range(0, len(other), 3)), own],
        }[layout]
    question = CASES[language]["question"]
    evidence = [{"kind": "instruction", "text": instruction}, {"kind": "user", "text": question}]
    return {"id": "A-1", "data_class": "PUBLIC", "sources": [{"text": text} for text in texts]} | (
        {"conversation_evidence": evidence} if is_turn else {"question": question}
    )


LAYOUTS = ("none", "another source", "the same source", "many sources")


@pytest.mark.parametrize("language", CASES)
@pytest.mark.parametrize(
    ("layout", "is_turn"),
    [*((one, turn) for one in LAYOUTS for turn in (False, True)), ("instruction", True)],
)
def test_only_the_right_answers_are_released(language, layout, is_turn):
    runner, fields = CheckRunner(load_policy("default"), {}), row(language, layout, is_turn)
    right, wrong = CASES[language]["right"], CASES[language]["wrong"]
    items = (Item.model_validate(fields | {"content": answer}) for answer in right + wrong)
    released = [one.content for one in items if runner.evaluate(one, TODAY)[1].route in ("AUTO", "SAMPLE")]
    assert released == right
