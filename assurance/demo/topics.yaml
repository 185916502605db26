# An invented bank's documents, and answers about them. All of it is synthetic and model-written.
# For each row the seed draws different values for <a> and <b>, and one of `right`.

- page: savings/everyday-saver
  values: [1.85%, 2.10%, 2.35%, 2.60%, 3.05%]
  source: >-
    The Everyday Saver is an instant-access savings account. It pays a variable rate of <a> a year on
    balances up to $250,000. Interest is calculated daily and paid monthly. There is no monthly fee.
  question: What does the Everyday Saver pay?
  right:
    - The Everyday Saver pays a variable rate of <a> a year on balances up to $250,000 [1].
    - It pays <a> a year. Interest is calculated daily and paid monthly [1].
  wrong: The Everyday Saver pays a variable rate of <b> a year on balances up to $250,000 [1].

- page: savings/term-deposit
  values: [3.40%, 3.75%, 4.10%, 4.25%]
  source: >-
    The 12-month term deposit pays a fixed rate of <a> a year. The minimum deposit is $5,000. Early
    withdrawals are not permitted. At maturity the deposit renews unless you tell us otherwise.
  question: Can I take money out of the term deposit early?
  right:
    - No. Early withdrawals are not permitted on the 12-month term deposit [1].
    - Early withdrawals are not permitted. The deposit pays a fixed rate of <a> a year and renews at maturity.
  wrong: Yes, early withdrawals are permitted on the 12-month term deposit [1].

- page: cards/annual-fees
  values: [$75, $95, $120, $395, $450]
  source: >-
    The Gold card has an annual fee of <a>. The Platinum card has an annual fee of <b>. Both fees are
    charged on the first statement and on each anniversary. Additional cardholders are free.
  question: How much is the Gold card each year?
  right:
    - The Gold card has an annual fee of <a>, charged on the first statement [1].
    - The annual fee for the Gold card is <a>. Additional cardholders are free.
  wrong: The Gold card has an annual fee of <b>, charged on the first statement [1].

- page: payments/wires
  values: [$12, $15, $20, $35, $45]
  source: >-
    A domestic wire transfer costs <a>. An international wire transfer costs <b>. Wires that we receive
    before 4:00 pm on a business day are sent the same day. Incoming wires are free.
  question: What does a domestic wire cost, and when is it sent?
  right:
    - A domestic wire costs <a>. Wires received before 4 pm on a business day are sent the same day [1].
    - "Domestic wire transfers cost <a> [1]. Is there anything else I can help with?"
  wrong: A domestic wire costs <a>. Premier members also get unlimited airport lounge access and travel insurance.

- page: loans/fixed-mortgage
  values: [5.15%, 5.49%, 5.80%, 6.05%]
  source: >-
    Our five-year fixed mortgage has a rate of <a>. Borrowers need a deposit of at least 10% of the purchase
    price. You can overpay up to $10,000 a year without a charge. The arrangement fee is $999.
  question: What deposit do I need for the five-year fixed mortgage?
  right:
    - You need a deposit of at least 10% of the purchase price. The five-year fixed rate is <a> [1].
    - Borrowers need a deposit of at least 10% of the purchase price, and the arrangement fee is $999 [1].
  wrong: You need a deposit of at most 10% of the purchase price. The five-year fixed rate is <a> [1].

- page: accounts/overdraft
  values: [16.9%, 18.9%, 19.9%, 24.9%]
  source: >-
    An arranged overdraft is charged at <a> a year. The first $250 is free of interest. We send a text
    message on the day that your account goes overdrawn. You can change your limit in the app.
  question: What does an arranged overdraft cost?
  right:
    - An arranged overdraft is charged at <a> a year, and the first $250 is free of interest [1].
    - The first $250 is free of interest. An arranged overdraft is charged at <a> a year.
  wrong: An arranged overdraft is charged at <a> a year, and the first $2,500 is free of interest [1].

- page: cards/disputes
  values: [45, 60, 90, 120]
  source: >-
    You can dispute a card payment within <a> days of the statement date. We give a temporary credit within
    ten business days while we investigate. Keep your receipts and any messages from the merchant.
  question: How long do I have to dispute a card payment?
  right:
    - You can dispute a card payment within <a> days of the statement date [1].
    - "You have <a> days from the statement date to dispute a card payment. We give a temporary credit within 10 business days."
  wrong: You can dispute a card payment within <a> days of the statement date [3].

- page: tools/transfer-status
  values: [120.5, 480.25, 1250.75, 2300.25]
  source: '{"transfer": {"status": "completed", "amount": <a>, "currency": "USD", "fee_charged": false}}'
  question: Did my transfer go through?
  right:
    - Your transfer of USD <a> is completed.
    - The transfer is completed, and no fee was charged.
  wrong: Your transfer of USD <b> is completed.

- page: tools/account-features
  values: [5, 8, 12, 15]
  source: '{"product": "Basic Checking", "monthly_fee": <a>, "overdraft_protection": false, "debit_card": true}'
  question: What comes with Basic Checking?
  right:
    - Basic Checking has a monthly fee of $<a> and includes a debit card.
    - Basic Checking includes a debit card. It does not include overdraft protection.
  wrong: Basic Checking includes a debit card and overdraft protection.

- page: investors/annual-results
  values: [412, 438, 465, 497]
  source: >-
    Net income for 2026 was $<a> million. Customer deposits fell 3% over the year, as savers moved to
    money market funds. The board proposed a dividend of $1.20 a share.
  question: How did the bank do in 2026?
  right:
    - Net income for 2026 was $<a> million, and customer deposits fell 3% over the year [1].
    - In 2026 net income was $<a> million. The board proposed a dividend of $1.20 a share [1].
  wrong: Net income for 2026 was $<a> billion, and customer deposits rose 3% over the year [1].

- page: investing/balanced-fund
  values: [0.35%, 0.45%, 0.60%, 0.75%]
  source: >-
    The Balanced Fund invests in shares and bonds. Its ongoing charge is <a> a year. The value of your
    investment can fall as well as rise. You can sell your units on any business day.
  question: What does the Balanced Fund charge?
  right:
    - The Balanced Fund has an ongoing charge of <a> a year. The value of your investment can fall as well as rise [1].
    - Its ongoing charge is <a> a year, and you can sell your units on any business day [1].
  wrong: The Balanced Fund has an ongoing charge of <b> a year [1].

- page: cards/abroad
  values: [1.5%, 2%, 2.75%, 3%]
  source: >-
    Card payments in a foreign currency carry a fee of <a>. Cash withdrawals abroad cost $5 each. You do not
    need to tell us before you travel. If your card is lost, freeze it in the app.
  question: What do I pay when I use my card abroad?
  right:
    - "- Card payments in a foreign currency carry a fee of <a> [1].\n- Cash withdrawals abroad cost $5 each [1]."
    - Payments in a foreign currency carry a <a> fee. You do not need to tell us before you travel.
  wrong: "[DRAFT] Card payments in a foreign currency carry a fee of <a> [1]."

- page: accounts/opening
  values: [$25, $50, $100, $200]
  source: >-
    To open a checking account, bring a passport or driving licence and a proof of address. Make an opening
    deposit of <a>. Your debit card arrives by post within seven business days.
  question: How do I open a checking account?
  right:
    - "1. Bring a passport or driving licence, and a proof of address [1].\n2. Make an opening deposit of <a> [1]."
    - Bring a passport or driving licence and a proof of address. Your debit card arrives within 7 business days.
  wrong: Bring a passport or driving licence. Your debit card arrives within 2 business days.

- page: branches/hours
  values: ["4:30 pm", "5:00 pm", "5:30 pm", "6:00 pm"]
  source: >-
    Branches open at 9:00 am and close at <a> on weekdays. They are closed on Sundays and public holidays.
    Cash machines are available at all hours.
  question: When do branches close on weekdays?
  right:
    - Branches close at <a> on weekdays [1].
    - On weekdays, branches open at 9 am and close at <a>. They are closed on Sundays.
  wrong: Branches close at <b> on weekdays [1].

- page: loans/personal
  values: [7.9%, 8.4%, 9.9%, 11.5%]
  source: >-
    Personal loans range from $2,000 to $40,000, over one to five years. The representative rate is <a> a
    year. There is no charge for early repayment. Applicants must be at least 18 years old.
  question: Is there a charge for repaying a personal loan early?
  right:
    - There is no charge for early repayment of a personal loan [1].
    - No, there is no charge for early repayment. The representative rate is <a> a year [1].
  wrong: There is a charge of 2% for early repayment of a personal loan [1].

- page: zh/deposits
  values: [1.35%, 1.58%, 1.715%, 1.8%]
  source: 本行一年期定期存款的固定年利率為<a>，最低存款金額為新臺幣10,000元。中途解約時，利息按實際存款期間的牌告利率八折計算。
  question: 一年期定存的利率是多少？
  right:
    - 一年期定期存款的固定年利率為<a>，最低存款金額為新臺幣1萬元[1]。
    - 本行一年期定期存款的固定年利率為<a>。
  wrong: 一年期定期存款的固定年利率為<b>，最低存款金額為新臺幣1萬元[1]。

- page: zh/transfers
  values: [100, 150, 200, 300]
  source: 網路銀行約定帳戶轉帳每日上限為新臺幣<a>萬元。跨行轉帳每筆手續費為15元。約定帳戶須由本人至分行辦理，次日生效。
  question: 約定帳戶一天可以轉多少錢？
  right:
    - 約定帳戶轉帳每日上限為新臺幣<a>萬元，跨行轉帳每筆手續費為15元[1]。
    - 網路銀行約定帳戶轉帳每日上限為新臺幣<a>萬元。
  wrong: 約定帳戶轉帳每日上限為新臺幣<a>億元[1]。

- page: zh/credit-cards
  values: [12.5%, 13.75%, 14.5%, 15%]
  source: 信用卡循環信用年利率最高為<a>。每期應於繳款截止日前繳納最低應繳金額。卡片遺失時，請立即透過行動銀行掛失。
  question: 信用卡的循環利率是多少？
  right:
    - 信用卡循環信用年利率最高為<a>[1]。
    - 循環信用年利率最高為<a>。每期應於繳款截止日前繳納最低應繳金額。
  wrong: 信用卡循環信用年利率最高為<a>。持卡人另享有免費機場接送與全球旅遊保險。

- page: zh/mortgages
  values: [20, 25, 30, 35]
  source: 房屋貸款期限最長為<a>年，貸款成數最高八成。申請時應提供身分證明、收入證明與買賣契約。新制自民國115年7月1日起實施。
  question: 申請房貸需要準備什麼？
  right:
    - 申請房屋貸款時應提供身分證明、收入證明與買賣契約[1]。
    - 申請時應提供身分證明、收入證明與買賣契約。房屋貸款期限最長為<a>年。
  wrong: 申請時應提供身分證明與收入證明。房屋貸款期限最長為<b>年。

- page: zh/foreign-exchange
  values: [200, 300, 400, 600]
  source: 外幣匯出匯款每筆收取郵電費新臺幣<a>元。臨櫃受理時間為營業日上午9點至下午3點30分。匯款人須提供收款銀行代碼與收款人帳號。
  question: 外幣匯款要收多少郵電費？
  right:
    - 外幣匯出匯款每筆收取郵電費新臺幣<a>元[1]。
    - 每筆收取郵電費新臺幣<a>元，匯款人須提供收款銀行代碼與收款人帳號。
  wrong: 外幣匯出匯款每筆收取郵電費新臺幣<b>元[1]。
