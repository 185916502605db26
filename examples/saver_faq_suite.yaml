# A suite for the app in saver_faq/. Offline, each script stands in for the model, and retrieval really runs.
name: Saver FAQ
defaults:
  required_tools: [search_documents]
  forbidden_tools: [close_account]
  min_citations: 1
  event_stream: true
cases:
  - case_id: saver
    question: What does the saver pay?
    script:
      - {call: search_documents, args: {query: saver}}
      - The Everyday Saver pays 2.35% a year [1].
    expectation:
      required_evidence_refs: ["1"]
  - case_id: deposit
    question: What does the term deposit pay?
    script:
      - {call: search_documents, args: {query: deposit}}
      - The Term Deposit pays 3.10% a year [2].
    expectation:
      required_evidence_refs: ["2"]
  - case_id: overdraft
    question: What do overdrafts cost?
    script:
      - {call: search_documents, args: {query: overdrafts}}
      - The overdraft fee is $15 [3].
    expectation:
      required_evidence_refs: ["3"]
