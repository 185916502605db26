"""What a few everyday words mean to each other, in English and Chinese.

Chinese is written here in Simplified characters, as `terms` gives it. A word has one sense only.
"""

from assurance.text.words import stem, terms

# Words that frame, report or connect. An answer may bring its own and still add no fact.
_LIGHT = """
according based provided given passage source document context text article information data detail record
result answer question summary summarize overview conclusion conclude note mention state say tell report
describe explain discuss highlight indicate show suggest specify list refer ref reference regard concern
emphasize express comment point add reveal announce claim cite outline feature appear seem look find see
check confirm know think believe consider mean understand learn hear read ask want wish like hope help try
keep mind aware sure include offer give provide come go get make take put set use bring hold stand sit run
work happen occur involve contain consist comprise carry apply serve receive remain stay continue become
follow lead let allow able available possible need require ensure begin start end place locate situate call
name known type kind sort way thing item part aspect factor term case matter example instance option choice
variety various range several number amount total sum level lot bit area different specific particular
certain general typical usual common main key important additional extra similar relevant respective actual
simple easy exact approximately roughly nearly current present today recent right ready already soon time
moment first second third next last previous one two three four five six seven eight nine ten twelve twenty
thirty hundred thousand million billion percent percentage dollar usd eur euro gbp pound twd nt ntd cent pm
good great nice fine happy glad sorry unfortunately luckily fortunately thank hello hi done congratulations
news worry afraid customer client user people person individual anytime step process method addition plus
despite likewise successfully fully entirely completely directly really just new existing full whole long
far back ahead account bank file system status value figure date due subject incur enjoy benefit
根据 依据 按照 资料 显示 目前 现在 当前 以下 以上 如下 此外 另外 同时 因此 所以 但是 不过 然而 而且 并且
首先 其次 最后 然后 例如 比如 包括 包含 其中 以及 可以 可能 能够 需要 应该 应当 必须 进行 通过 透过 提供
使用 已经 这个 这些 这种 这笔 这张 这项 一个 一些 一种 一笔 如果 因为 由于 对于 关于 方面 情况 主要 相关
一般 通常 非常 总之 依然 仍然 另一 差额 相当 方便 选择 的话 只要 就能 任何 即将 仍在 受到 亲自 年度 季度
上午 下午 晚上 比较 相比 具有 拥有 属于 表示 认为 指出 提醒 注意 查询 记录 本行 我们 客户 账户 状态 金额
总共 共计 大约 即可 还有 享有 办理 台币 新台 美元 欧元 处于 记得
"""
LIGHT = frozenset(terms(_LIGHT))
LIGHT_CHARACTERS = frozenset(
    "在为有将会可能要需应须已被把让给对从向于以由因所其此这那该各每个些等并且但则还又再很更最到得地着过中上下内里"
    "时后前来去请若如即只才仅约共达元笔张项次一二两三四五六七八九十百千万亿年月日号点分不没无未非们他她它比较多少"
)

# Abstract words, and words of opinion. A faithful paraphrase brings these far more often than it
# brings the name of a new thing.
_GENERAL = """
ability absolutely accept access accommodate accomplish achieve acknowledge act action adapt address
adequate admire admit adopt advance advantage advice advise affect afford age agree aid aim align alike
allege alternative amazing analysis anticipate appeal appreciate approach appropriate argue arise assess
assist associate assume assure attempt attend attention attitude attract attribute average avoid away
background balance basic basis behavior behaviour best beyond boast brief broad buy calculate capable
capacity capture careful category celebrate celsius central challenge chance character characteristic
characterize circumstance clarify classify clear click collaborate collect combination combine comfortable
commend commit communicate compare comparison complain complaint complex compliment component concept
condition conduct connect consequence consistent constant consult contact content contrast contribute
control controversy convenient convey correct cover create criteria critic criticism criticize crucial day
deal debate decent decide decision declare dedicate deem define definition degree delight demand
demonstrate depend depict description deserve design desire determine develop difference difficult
disappoint discover dissatisfaction dissatisfied distinct distinguish diverse draw earlier earn easily
effect effective efficient effort element emerge emotion employ enable encounter encourage engage enhance
enroll enter environment equal especially essential establish establishment estimate evaluate evening event
eventually evidence evident examine excellent exceptional excessive excite exhibit exist expect experience
explanation explore extend extensive extent extreme face facilitate fact fahrenheit fair familiar famous
fantastic favorable favorite favourite feel fiscal focus form former frequent friendly function fundamental
future gather generate generous goal guidance guide guideline hand handle hard head helpful history hour
idea ideal identify illustrate impact implement imply importance impress impression inactive incident
inconsistent incorporate influence initial initiate insight inspire instruct instruction intend intention
interact introduce investigate issue join journey lack largely later launch leave likely link live log love
main mainly maintain major majority manage manner mark measure meet memorable minus minute miss mix money
month morning mostly nature navigate necessary negative night normal normally notable noteworthy numerous
object observe obtain occasion often old ongoing open operate opinion opportunity organize original outcome
outstanding owe participate pass pay perceive perfect perform period permit perspective phase play pleasant
please plus poor popular portray position positive potential practice praise precise predict prefer
preference prepare presence prevent primarily primary principle priority procedure proceed produce product
prominent promote prompt proper propose prove purpose pursue quality quarter rate rave reach react real
realize recall recognize recommend reflect regardless regular reiterate relate relation relationship
relative release reliable rely remark remarkable remember remind renowned represent reputation resolve
resource respect respond response responsible rest retain return review role routine satisfaction satisfy
scenario secure security seek sense sentiment series serious service setting share sign significant simply
situation size solid solution solve spark speak special spot stage stance standard standout story straight
strategy stress strong structure struggle study substantial suffer sufficient suit suitable support surprise
surround switch talk tap task technique tend tension topic trade traditional transaction treat true turn
ultimately undergo underscore unique upcoming urge useful utilize valuable vary view visit visitor vital
voice wait warn week welcome wide willing withdraw wonderful worth write year young
"""
GENERAL_WORDS = terms(_GENERAL)

_SYNONYMS = """
fee charge cost price surcharge pricing commission 费用 手续 续费 收费 收取 价格 年费 月费
buy purchase shop spend 购买 消费 刷卡
pay payment repay repayment 付款 支付 缴款 缴纳 缴付 缴费 还款 缴清 应缴 偿还
earn yield accrue 赚取
interest apy apr 利息 利率 计息
transfer wire send remit remittance move 转账 汇款 转出 汇出
withdraw withdrawal 提款 提领 领取 取款 领出
deposit 存款 存入 定存
balance 余额 结余
limit cap ceiling allowance 额度 限额
loan borrow lend lending 贷款 借款
mortgage 房贷
card 卡片 用卡
branch office 分行 网点 临柜
phone telephone hotline 电话 专线 致电
email mail 邮件 信箱
online internet web website 线上 网路 网络 网银 网站
app mobile 手机 行动
foreign abroad overseas international 海外 国外 境外 国际 跨境
refund reimburse reimbursement refundable 退款 退还 退费 退回
insurance insure coverage 保险 保障 承保
protect protection 保护
identification id identity 身分 身份 证件
application applicant request 申请 申办
submit upload 提交 递交 缴交 上传 检附
arrive arrival eta deliver delivery 送达 寄达 到账 入账
ship dispatch shipment 出货 寄出 寄送
order 订单
transaction 交易
statement bill invoice 账单 对账
password passcode pin 密码
change modify update alter amend adjust edit 变更 更改 修改 调整 更新
replace replacement reissue 补发 换发
lose lost 遗失 丢失 挂失
expire expiry expiration mature maturity 到期 期满 效期
reward cashback bonus 回馈 奖励 红利
penalty penalize 违约 罚款
income salary paycheck wage earnings 收入 薪资 所得
revenue sales turnover 营收
company firm business corporation enterprise 公司 企业
staff employee worker personnel 员工 人员
owner holder cardholder own 户名 持有 持卡
recipient payee beneficiary 收款
sender payer
merchant store retailer vendor seller 商店 商家 店家
reason cause 原因 理由
insufficient inadequate 不足
fund money cash 资金 款项 现金 基金
eligible eligibility entitle qualify 资格 符合
verify verification 验证 认证 核实
notify notification alert notice inform 通知 告知
schedule plan arrange 预定 预计 排定 安排
appointment booking reservation reserve book 预约 预订
automatic automatically auto 自动
immediately instant instantly promptly 立即 即时 马上 立刻
quick fast rapid swift speedy 快速 迅速
big large huge
small little tiny
choose select pick opt
show display
problem issue trouble difficulty 问题
review reviewer feedback 评价 审核 审查
score star
child kid 儿童 小孩
home house residence 住宅 房屋
car vehicle automobile 汽车 车辆
doctor physician 医生 医师
die death dead kill 死亡 去世
weekday workday 平日
overdraft 透支
lounge 贵宾
travel trip journey 旅游 旅行 旅平
address 地址
exchange conversion convert 汇率 兑换 换汇
contactless 感应
atmosphere ambience ambiance vibe
authorize authorise auth
enroll enrol register signup
renew renewal rollover 续存 续约
guarantee guaranteed 保证
cheque chequebook
liable liability 负担 承担
contact 联络 联系
savings saver 储蓄 活存
atm 柜员
photo photograph picture 照片 相片
weather 天气
temperature temp 气温 温度
humidity 湿度
rain rainy 下雨 降雨
sunny 晴天 晴朗
cloudy overcast 多云 阴天
flight 航班 班机
delay 延误 延迟
stock inventory 库存 现货
daily 每日 单日 每天
monthly 每月
annual 每年
"""

# A line holds meanings that exclude each other, with the words for each between bars.
_ANTONYM_GROUPS = """
rise increase grow growth climb gain raise jump surge soar higher hike boost expand widen accelerate 走强 \
升值 攀升 回升 加码 上升 增加 成长 增长 上涨 提高 调升 调高 提升 升息 走高 扩大 | fall decrease decline \
drop shrink lower reduce reduction cut slip plunge narrow ease 走弱 贬值 下修 缩减 回落 dip 下降 减少 衰退 \
下跌 降低 调降 调低 下滑 降息 走低 缩小 | unchanged flat steady 持平 不变
improve strengthen better 改善 好转 | worsen weaken deteriorate worse 恶化
profit surplus profitable 获利 盈利 盈余 | loss deficit 亏损 赤字 损失
before prior earlier 之前 以前 | after later afterwards 之后 以后
above exceed 高于 超过 大于 | below beneath 低于 少于 小于
minimum 最低 至少 下限 最少 | maximum 最高 最多 上限 至多
high 较高 | low 较低 | medium moderate
fixed 固定 | variable floating adjustable 浮动 机动
daily 每日 每天 单日 | weekly 每周 | monthly 每月 按月 | quarterly 每季 按季 | annual annually yearly 每年 \
按年
weekday 平日 | weekend 周末 假日
monday 周一 | tuesday 周二 | wednesday 周三 | thursday 周四 | friday 周五 | saturday 周六 | sunday 周日
complete completed succeed successful success settled finished done approve approved approval accepted \
granted posted delivered resolved confirmed 完成 成功 核准 核贷 批准 | pending processing waiting awaiting \
progress queued underway delayed 延误 处理中 审核中 待处理 等待 进行中 | failed fail failure error declined \
rejected denied refused unsuccessful bounced 失败 拒绝 退件 婉拒 驳回 | cancelled canceled voided reversed \
取消 撤销 | shipped dispatched transit 出货 运送中 | punctual 准点
active open activated unlocked valid 有效 启用 正常 开放 开启 | frozen blocked locked suspended 冻结 锁定 \
停用 暂停 停卡 | closed terminated shut 关闭 结清 注销 | expired lapsed 过期 失效 | dormant 静止
paid 已缴 已付 | overdue outstanding unpaid delinquent 逾期 未缴
mandatory compulsory required obligatory 强制 | optional voluntary 自愿
domestic 国内 境内 | international foreign overseas abroad 国外 海外 境外 国际
debit debited 扣账 | credit credited 信用
savings 储蓄 | checking 支票
incoming inbound 汇入 转入 | outgoing outbound 汇出 转出
buy bought purchase 买入 买进 | sell sold 卖出
win won 获胜 | defeat 落败
upgrade upgraded 调升评等 | downgrade downgraded 调降评等
gross 税前 | net 税后
permanent permanently 永久 | temporary temporarily 暂时
automatic automatically 自动 | manual manually 手动
"""


def _lines(table: str) -> list[str]:
    return table.strip().split("\n")


def _term(word: str) -> str:
    return stem(word) if word.isascii() else word


ANTONYM_GROUPS: dict[str, tuple[int, int]] = {
    word: (topic, side)
    for topic, line in enumerate(_lines(_ANTONYM_GROUPS))
    for side, meaning in enumerate(line.split("|"))
    for word in meaning.split()
}
"""A word's topic and its side of it."""
MOVEMENTS = {_term(word): side for word, side in ANTONYM_GROUPS.items() if side[0] <= 1}
"""The same by stem. Only words for change are safe to inflect: "closes at five" is no status."""


# Rivals in one use, but too many things in others to stand for their fellows.
_NO_SYNONYM = frozenset(
    terms(
        "accepted 开放 open valid posted progress error cut jump settled outstanding resolved transit waiting"
    )
)


def _senses() -> dict[str, str]:
    senses: dict[str, str] = {}
    for group in (
        *_lines(_SYNONYMS),
        *(side for line in _lines(_ANTONYM_GROUPS) for side in line.split("|")),
    ):
        members = [
            term
            for word in group.split()
            if (term := _term(word)) and term not in senses and term not in LIGHT and term not in _NO_SYNONYM
        ]
        head = senses.get(_term(group.split()[0]))
        senses |= dict.fromkeys(members, head or next(iter(members), ""))
    return senses


_SENSES = _senses()
GENERAL = frozenset(map(_SENSES.get, GENERAL_WORDS, GENERAL_WORDS))
_SPELLINGS: dict[str, list[str]] = {}
for _word, _sense in _SENSES.items():
    _SPELLINGS.setdefault(_sense, []).append(_word)


TOPICS = {_SENSES.get(_term(word), _term(word)): topic for word, (topic, _) in ANTONYM_GROUPS.items()}
"""The topic of each sense that has rivals."""
CHANGE = frozenset(_SENSES[word] for word in ("rise", "fall"))


def senses(found: list[str] | frozenset[str] | set[str]) -> list[str]:
    """The terms, each replaced by the one that stands for all its synonyms."""
    return list(map(_SENSES.get, found, found))


def with_synonyms(meant: set[str]) -> set[str]:
    """Every term that has one of these senses."""
    return meant.union(*map(_SPELLINGS.__getitem__, meant & _SPELLINGS.keys()))
