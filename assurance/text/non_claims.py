"""The parts of a sentence that assert nothing: greetings, thanks, refusals, offers and questions back.

Only what is recognised is set aside, clause by clause, so a claim attached to a courtesy remains a
claim, and so does any clause with a figure. Chinese patterns are in Simplified characters.
"""

import re

from assurance.text.words import has_han, one_script, terms, words

_SMALL_TALK = frozenset(
    terms("""
    hello hi hey dear greetings welcome good morning afternoon evening night day weekend bye goodbye thanks
    thank sorry apologies apologize apologise afraid unfortunately regret inconvenience confusion trouble
    frustration frustrating sure certainly absolutely course okay ok alright great wonderful nice lovely
    glad happy pleasure pleased hope help helpful assist assistance question ask asking reaching contacting
    patience waiting understand understood hear problem worries worry appreciate today news enjoy rest care
    take moment let know need like want got regards best kind sincerely cheers choosing banking clarifies
    answer information details query inquiry enquiry concern message letting getting touch thing assured
    congratulations luck stressful delay bear excellent perfect fantastic pleasant trip safe week anytime
    noted
    """)
)
_HAN_SMALL_TALK = re.compile(
    r"^\w{0,4}[您你]好|哈[啰囉]|嗨|[早午晚]安|(?:早上|下午|晚上)好|再见|[感谢]谢|不客气|不好意思"
    r"|抱歉|对不起|遗憾|好的|没问题|当然|了解|明白|欢迎|光临|祝|愉快|顺心|顺利|美好|一天|希望"
    r"|以上|这些?|资讯|信息|回答|说明|[帮协]助|帮[到上]?忙?|造成|不便|[敬请]|见谅|谅解|服务"
    r"|随时|亲爱|客户|非常|十分|[别不]用?担心|有所?|[很能对为的了是您你我们吗呢吧啊喔]"
)
_ADDRESSED = re.compile(
    r"\W*(?i:hi|hello|hey|dear|good \w+|thanks|thank you|welcome(?: back)?),? "
    r"((?:M[rs]s?\.? |Dr\.? )?[A-Z][a-z]+(?: [A-Z][a-z]+)?)(?=[,.!]|$)"
)

_SOURCES = r"(?:passages?|documents?|sources?|context|texts?|articles?|information|data|records?|results?)"
_WE = r"(?:i|we)(?:'d|'ll|'m|'re| am| are| was| were| would| will| can)?"
_CANNOT = r"(?:can ?not|can't|(?:could|do|did) ?n[o']t|(?:won't be|not|wasn't|weren't) able to|unable to)"
# A refusal, an offer or a referral governs the rest of its clause, whatever the topic.
_REFUSAL = re.compile(
    rf"\b(?:{_WE} (?:\w+ly |still )?{_CANNOT} (?:\w+ly )?"
    r"(?:find|help|answer|provide|locate|see|access|assist|share|give|determine|confirm|say|tell|disclose"
    r"|discuss|advise|verify|know|understand|do|comment|retrieve|look|check|offer (?:\w+ )?advice"
    r"|have (?:\w+ ){0,3}(?:access|information|details|data|answer|that|this))"
    rf"|i (?:was )?{_CANNOT} (?:complete|process|perform|carry out|proceed|execute)"
    r"|(?:that|this) (?:action|operation|tool) (?:is|was)(?:(?: not|n't) (?:allowed|permitted)| prohibited)"
    r"|something went wrong|i (?:won't|will not) (?:do|make|send|proceed|go ahead)"
    r"|i(?:'m| am) (?:not (?:sure|certain|able|allowed|permitted)|unable)"
    r"|i (?:can't|cannot|have no (?:information|details|access|way))(?! believe| deny| stress)"
    r"|(?:unable|impossible|not possible) to (?:answer|determine|say|tell|provide an?)"
    r"|(?:outside|beyond) (?:of )?(?:my|what i|the scope of (?:what i|my))|n[o']t something (?:i|we) can"
    rf"|{_SOURCES} (?:\w+ ){{0,2}}(?:do|does|did) ?n[o']t (?:\w+ly )?"
    r"(?:say|mention|provide|contain|specify|state|cover|address|give|answer)"
    r"|(?:no|not enough) (?:\w+ )?(?:information|mention) (?:\w+ )?"
    r"(?:about|on|of|in|regarding|to))\b"
    r"|找不到|查不到|查无|没有?[找查]到|未能?找到|没有(?:相关|足够|这方面)"
    r"|我们?(?:目前|暂时|恐怕)?(?:不清楚|不确定|不知道)|我(?:目前|暂时|恐怕)?(?:无法|不能|没办法)"
    r"|无法(?:回答|确认|确定|得知|协助|为您|找到)|(?:资料|文件|来源)[中里]?并?(?:未|没有)(?:提|说明|记载)"
)
_OFFER = re.compile(
    r"\b(?:let (?:me|us) know|let me (?:check|look|see|find|help|explain|connect|transfer you)"
    r"|one moment|feel free to (?:ask|reach|contact|let|get)|do ?n[o']t hesitate"
    r"|if you (?:have|need) (?:any|more|further|other|additional) "
    r"(?:\w+ )?(?:questions?|help|assistance|information|details|concerns?)"
    rf"|{_WE}(?: be)? (?:(?:happy|glad|here) to (?:help|assist|look|check|explain|answer)|help|assist"
    r"|(?:connect|transfer|put|pass) you)|i(?:'m| am) (?:\w+,? ){1,5}assistant"
    r"|thanks?(?: you)?(?: so much| very much)? for (?:asking|your (?:\w+ )?(?:question|inquiry|interest)"
    r"|contacting|choosing|reaching|calling|being)|please (?:tell me|clarify|rephrase|specify|try again|let)"
    r"|(?:please|you (?:may|might|can|could)(?: want to| wish to)?|i (?:would )?(?:recommend|suggest))"
    r"(?: you)? (?:contact|consult|reach|speak|talk)(?:ing)?(?: out)?(?: to| with)?(?: (?:our|your|an?|the))?"
    r"(?: \w+)? (?:us|support|service|branch|bank|advis[eo]r|professional|representative|team))\b"
    r"|[如若]果?您?还?有(?:任何|其他)(?:问题|疑问|需)|[如若]果?您?有?需要?(?:任何|其他|进一步|更多|协助)"
    r"|请(?:告诉|告知|稍|问)|(?:请|欢迎|建议)您?(?:随时|再|直接)?(?:洽|联[系络]|与我|咨询|询问|提出|告)"
    r"|[感谢]谢您?的?(?:来[信电]|询问|提问|耐心|使用|支持|联)|(?:高兴|乐意)[能为]|我是\w{0,8}(?:助[理手]|客服)"
    r"|我(?:可以|能|来)(?:协助|帮|为)您|为您转接"
)
# An offer or a question that holds out one of these has made a claim.
_PROMISE = re.compile(r"guarante|risk.free|(?:no|zero) (?:\w+ )?(?:risk|fee)|for free|free of|保证|稳赚|免费")
_ASKS = re.compile(
    r"\W*(?:(?:and|or|so|but) )?(?:what|which|who|whom|when|where|why|how|would|could|can|may|shall|should"
    r"|will|do|does|did|is|are|was|were|have|has|any|anything|want|need)\b"
)
_ASIDE = re.compile(r", (?:which|who)(?= (?:\w+s|are|will|can) (?!(?:it|you|your|the)\b))|because|since")
_TELLS = re.compile(
    r"you (?:know|aware|reali[sz]e|hear|notice)(?! (?:wh|how|if|your ))|n't (?:it|that) |知道"
)
# A new clause starts at these. A comma before a bare noun only continues a list.
_BREAK = re.compile(
    r"[;:!—–。]+|\s-\s|,(?=[^\x00-\x7f])|,(?! ?\d)(?! (?:or|and)\b)(?!(?: [\w-]+){1,2}(?:,| or\b| and\b))"
    r"|\b(?:but|however|although|though|because|since|whereas|given that|now that)\b|但是?|不过|因为"
    r"|\b(?:and|as|so(?! i can )|that|which)"
    r"(?= (?:i|it|we|you|they|there|is|are|has|pays|(?:the|your|our|this|all)"
    r"(?: [\w-]+){1,3} (?:is|are|was|were|has|have|will))\b)"
)
_FIGURE = re.compile(
    r"\d|百分之|[一二两三四五六七八九十百千万亿]{2}|\b(?:percent|hundred|thousand|[mb]illion)\b"
)
# A sentence with none of these words is spared the search for a courtesy within it.
_HINTS = frozenset(
    words(
        "i me my we us you please thanks thank hello hi good sorry feel not no unable impossible wrong moment"
    )
)
_SHORT = 60


def claims_in(sentence: str) -> str:
    """A folded sentence with its courtesies blanked, at the same length."""
    if name := _ADDRESSED.match(sentence):
        sentence = sentence[: name.start(1)].ljust(name.end(1)) + sentence[name.end(1) :]
    if sentence.isascii() and "?" not in sentence and _HINTS.isdisjoint(words(sentence)):
        idle = len(sentence) < _SHORT and _is_small_talk(sentence) and not _FIGURE.search(sentence)
        return " " * len(sentence) if idle else sentence
    plain = one_script(sentence).lower()
    if len(plain) != len(sentence):
        return sentence
    kept, start = [], 0
    asking = plain.rstrip("\"') *").endswith("?") and not _TELLS.search(plain)
    for end, resume in [*(found.span() for found in _BREAK.finditer(plain)), (len(plain), len(plain))]:
        clause = plain[start:end]
        asks = asking and (_ASKS.match(clause) or (end == len(plain) and has_han(clause)))
        aside = _ASIDE.search(plain, max(start - 12, 0), start + 12)
        keep = _claim_length(clause, bool(asks) and not (aside and aside.start() <= start <= aside.end()))
        kept.append(sentence[start : resume if keep == end - start else start + keep].ljust(resume - start))
        start = resume
    return "".join(kept)


def _is_small_talk(text: str) -> bool:
    if has_han(text):
        return not terms(_HAN_SMALL_TALK.sub(" ", text))
    said = terms(text)
    return bool(said) and _SMALL_TALK.issuperset(said)


def _claim_length(clause: str, asks: bool) -> int:
    """How much of the clause, from its start, may assert something."""
    if _FIGURE.search(clause):
        return len(clause)
    opener = _REFUSAL.search(clause)
    if not opener:
        opener = _OFFER.search(clause)
        if (asks or opener) and _PROMISE.search(clause):
            return len(clause)
    head = clause[: opener.start()] if opener else clause
    if asks or _is_small_talk(head) or (opener and len(terms(head)) <= (5 if has_han(head) else 1)):
        return 0
    return len(head)
