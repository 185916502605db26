"""Words that tell how a figure is meant: which way it moved, and what arithmetic gave it."""

import re

FALL = re.compile(
    r"\b(?:decreas|declin|f[ae]ll|drop|down\b|reduc|lower|less\b|shr[aiu]nk|cut\b|slip|contract(?:ed|ion))"
    r"|減|减|降|跌|下滑|衰退|少"
)
RISE = re.compile(
    r"\b(?:increas|r[io]se|gr[eo]w|up\b(?! to)|higher|gain|climb|jump)|增|[漲涨]|上升|提高|成[長长]"
)
LOSS = re.compile(
    rf"{FALL.pattern}|\b(?:los[est]|deficit|negative|minus|below|outflow|overdr|owe|debit|used\b|short)|[虧亏損损負负欠扣]|赤字|零下"
)
GAIN = re.compile(
    rf"{RISE.pattern}|\b(?:income|profit|earn|return|surplus|balance)|[獲获淨净盈][利餘余]|收益|[報报]酬|[餘余][額额]"
)
NEGATION = re.compile(r"\b(?:no|not|never|cannot|without|unless|ineligible)\b|n't|[不未無无沒没非免]")
NEGATED_BOUND = re.compile(
    r"\b(?:no|not|cannot)(?: be)? (?:\w+ than|exceed|over|under|above|below)|[不未][得能可]?(?:[超低高少逾到足滿满達达])"
)
SUPPOSING = re.compile(r"\b(?:if|suppose|supposing|assum\w+|would)\b|如果|若|假[設设如]")
ADDRESSING = re.compile(r"\b(?:you|your)\b|[您你]")
SPEAKING_OF_SELF = re.compile(r"\b(?:i|my|we|our)\b|我")

PERIODS = {
    "day": re.compile(r"\b(?:(?:a|per|each|every) day|daily)\b|/day|每[日天]|[單单]日"),
    "week": re.compile(r"\b(?:(?:a|per|each|every) week|weekly)\b|/week|每[週周]"),
    "month": re.compile(r"\b(?:(?:a|per|each|every) month|monthly)\b|/mo|每個?月|月[費费利租薪]"),
    "quarter": re.compile(r"\b(?:(?:a|per|each|every) quarter|quarterly)\b|每季"),
    "year": re.compile(
        r"\b(?:(?:a|per|each|every) (?:year|annum)|yearly|annual(?:ly)?)\b|/y(?:ea)?r|每年|年[費费利薪]"
    ),
}

CHANGE = re.compile(
    rf"{FALL.pattern}|{RISE.pattern}|\b(?:chang|differ|more\b|exceed|gap\b|remain|left\b|leav|sav(?:e|ing)\b|net\b|exclud"
    r"|without|after\b|cheaper|spread\b|compar|greater|larger|smaller|minus|available)|[變变][動动化]|差|多|剩|[餘余]|高出|省|=| - "
)
MEAN = re.compile(r"\b(?:average|mean)\b|平均|=")
SUM = re.compile(
    r"\b(?:total|sum|combin|together|altogether|aggregate|in all|overall|both|plus|across|cumulative)"
    r"|[合總总共累][計计共和額额]|共|加[總总]|[=+]"
)
RATIO = re.compile(
    r"\b(?:percent|proportion|ratio|share|fraction|margin|portion|times|per\b|accounts? for|accounted for|represent"
    r"|ma[kd]es? up|rate\b|utili[sz])|% of|[佔占比率倍]|[=/]"
)
PRODUCT = re.compile(
    r"\b(?:would|will|comes? to|works? out|amounts? to|total|earn|equal|equivalent|that is|cost|pay|fee|interest)"
    r"|[=×*]|可[得獲获領领]|利息|[費费]|共|相[當当][於于]"
)


def periods(text: str) -> set[str]:
    """The periods that a rate or fee in `text` is counted by."""
    return {name for name, pattern in PERIODS.items() if pattern.search(text)}
