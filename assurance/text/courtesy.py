"""The parts of a sentence that assert nothing: greetings, thanks, refusals, offers and questions back.

Only what is recognised is set aside, clause by clause, so a claim attached to a courtesy remains a
claim, and so does any clause with a figure.
"""

import re

from assurance.text.words import HAN, one_script, terms, words

_SMALL_TALK = frozenset(
    terms("""
    hello hi hey dear greetings welcome good morning afternoon evening night day weekend bye goodbye thanks
    thank sorry apologies apologize apologise afraid unfortunately regret inconvenience confusion trouble
    frustration frustrating sure certainly absolutely course okay ok alright great wonderful nice lovely
    glad happy pleasure pleased hope help helpful assist assistance question ask asking reaching contacting
    patience waiting understand understood hear problem worries appreciate today news enjoy rest care take
    moment let know need like want got regards best kind sincerely cheers choosing banking clarifies answer
    information details query inquiry enquiry concern message letting getting touch
    """)
)
_SOURCES = r"(?:passages?|documents?|sources?|context|texts?|articles?|information|data|records?|results?)"
# Each of these governs the rest of its clause, whatever the topic.
_OPENER = re.compile(
    r"\b(?:(?:i|we)(?:'m|'re| am| are| was| were)? (?:\w+ly |still )?"
    r"(?:can ?not|can't|could ?n[o']t|do ?n[o']t|did ?n[o']t|won't be able to|unable to|(?:not|n't) able to)"
    r" (?:\w+ly )?(?:find|help|answer|provide|locate|see|access|assist|share|give|determine|confirm|say|tell"
    r"|disclose|discuss|advise|verify|know|understand|do|comment|retrieve|look|check|offer (?:\w+ )?advice"
    r"|have (?:\w+ ){0,3}(?:access|information|details|data|answer|that|this))"
    r"|i(?:'m| am) (?:not (?:sure|certain|able|allowed|permitted)|unable|(?:just "
    r"|only )?an? (?:\w+ ){0,2}assistant)"
    r"|i (?:can't|cannot|have no (?:information|details|access|way))(?! believe| deny| stress)"
    r"|(?:unable|impossible|not possible) to (?:answer|determine|say|tell|provide an?)"
    rf"|{_SOURCES} (?:\w+ ){{0,2}}(?:do|does|did) ?n[o']t (?:\w+ly )?"
    r"(?:say|mention|provide|contain|specify|state|cover|address|give|answer)"
    r"|(?:no|not enough|insufficient) (?:\w+ )?(?:information|mention) (?:\w+ )?(?:about"
    r"|on|of|in|regarding|to)"
    r"|let (?:me|us) know|let me (?:check|look|see|find|help|explain)|feel free to (?:ask"
    r"|reach|contact|let|get)"
    r"|do ?n[o']t hesitate|if you (?:have|need) (?:any|more|further|other|additional) "
    r"(?:\w+ )?(?:questions?|help|assistance|information|details|concerns?)"
    r"|(?:i|we)(?:'d|'ll|'m|'re| am| are| would| will| can)(?: be)?(?: (?:happy"
    r"|glad|here) to)? (?:help|assist)"
    r"|thanks?(?: you)?(?: so much| very much)? for (?:asking|your (?:\w+ )?(?:question|inquiry|interest)"
    r"|contacting|choosing|reaching|calling|being)"
    r"|please (?:tell me|clarify|rephrase|specify|try again|let me)"
    r"|(?:please|you (?:may|might|can|could)(?: want to| wish to)?|i (?:would )?(?:recommend"
    r"|suggest)(?: you)?)"
    r" (?:contact|consult|reach|speak|talk)(?:ing)?(?: out)?(?: to| with)?(?: (?:our|your|a|an|the))?"
    r"(?: \w+)? (?:us|support|service|branch|bank|advis[eo]r|professional|representative|team))\b"
    r"|(?:找不到|查不到|查无|没有?找到|未能?找到|没有?查到|我[们]?(?:目前|暂时|恐怕)?(?:无法"
    r"|不能|没办法|不清楚|不确定|不知道)"
    r"|无法(?:回答|确认|确定|得知|协助|为您|找到)|(?:资料|文件|来源)[中里]?并?(?:未"
    r"|没有)(?:提|说明|记载|相关)"
    r"|没有(?:相关|足够|这方面)|[如若]果?您?还?有(?:任何|其他)|[如若]果?您?有?需要?(?:任何"
    r"|其他|进一步|更多|协助)"
    r"|请(?:告诉|告知|稍|问)|(?:请|欢迎|建议)您?(?:随时|再|直接)?(?:洽|联[系络]|与我|咨询|询问|提出|告)"
    r"|[感谢]谢您?的?(?:来[信电]|询问|提问|耐心|使用|支持|联)|(?:高兴|乐意)[能为])"
)
_HAN_SMALL_TALK = re.compile(
    r"[您你]好|哈[啰囉]|嗨|[早午晚]安|(?:早上|下午|晚上)好|再见|[感谢]谢|不客气"
    r"|不好意思|抱歉|对不起|遗憾|好的|没问题|当然"
    r"|了解|明白|欢迎|光临|祝|愉快|顺心|顺利|美好|一天|希望|以上|这些?|资讯|信息|回答"
    r"|说明|[帮协]助|帮[到上]?忙?|造成|不便"
    r"|[敬请]|见谅|谅解|服务|随时|亲爱|客户|非常|十分|很|能|对|有所?|为|[的了是您你我们吗呢吧啊喔]"
)
_ASKS = re.compile(
    r"\W*(?:(?:and|or|so|but) )?(?:what|which|who|whom|when|where|why|how|would"
    r"|could|can|may|shall|should|will"
    r"|do|does|did|is|are|was|were|have|has|any|anything|want|need)\b"
)
_TELLS = re.compile(
    r"you (?:know|aware|reali[sz]e|hear|notice)(?! (?:wh|how|if|your \w+\?))|n't (?:it|that) |知道"
)
# A new clause starts at these. A comma before a bare noun only continues a list.
_BREAK = re.compile(
    r"[;:!—–。]+|\s-\s|,(?=[^\x00-\x7f])|,(?! ?\d)(?! (?:or|and)\b)(?!(?: [\w-]+){1,2}(?:,| or\b| and\b))"
    r"|\b(?:but|however|although|though|because|since|whereas|given that|now that)\b|但是?|不过|因为"
    r"|\b(?:and|as|so|that|which)(?= (?:i|it|we|you|they|there|is|are|has|pays|(?:the|your|our|this|all)"
    r"(?: [\w-]+){1,3} (?:is|are|was|were|has|have|will))\b)"
)
_FIGURE = re.compile(
    r"\d|百分之|[一二两三四五六七八九十百千万亿]{2}|\b(?:percent|hundred|thousand|[mb]illion)\b"
)
# A sentence with none of these words has no opener, and is spared the search for one.
_HINTS = frozenset(words("i me we us you please thanks thank feel not no unable impossible insufficient"))


def _is_small_talk(sentence: str) -> bool:
    said = terms(sentence)
    return bool(said) and _SMALL_TALK.issuperset(said) and not _FIGURE.search(sentence)


def claims_in(sentence: str) -> str:
    """A folded sentence with its courtesies blanked, at the same length."""
    if sentence.isascii() and "?" not in sentence and _HINTS.isdisjoint(words(sentence)):
        return "".ljust(len(sentence)) if _is_small_talk(sentence) else sentence
    plain = one_script(sentence).lower()
    if len(plain) != len(sentence):
        return sentence
    kept, start = [], 0
    asking = plain.rstrip("\"') *").endswith("?") and not _TELLS.search(plain)
    for end, resume in [*(found.span() for found in _BREAK.finditer(plain)), (len(plain), len(plain))]:
        keep = _claim_length(plain[start:end], asking, end == len(plain))
        kept.append(sentence[start : resume if keep == end - start else start + keep].ljust(resume - start))
        start = resume
    return "".join(kept)


def _claim_length(clause: str, asking: bool, last: bool) -> int:
    """How much of the clause, from its start, may assert something."""
    if _FIGURE.search(clause):
        return len(clause)
    chinese = HAN.search(clause)
    if asking and (_ASKS.match(clause) or (chinese and last)):
        return 0
    opener = _OPENER.search(clause)
    head = clause[: opener.start()] if opener else clause
    if _SMALL_TALK.issuperset(terms(_HAN_SMALL_TALK.sub(" ", head) if chinese else head)):
        return 0 if opener or chinese or terms(head) else len(clause)
    return 0 if opener and len(terms(head)) <= (5 if chinese else 1) else len(head)
