# The preset `declared` trusts the evidence that the producer declares, and reads no source text.
# It runs no advisory check, asks no verifier and draws no random sample.
extends: default

audit_rate: 0

verifier: {use: none}

checks:
  # The cited share of `claimed_sources`: PASS from 0.8, WARN from 0.5, else FAIL.
  citation_coverage: {trust_declared: true}
  # The oldest source is aged against the item's `reference_date`.
  source_ttl: {use_reference_date: true}
  # Only `numeric_claims`: FAIL when more than 1% from `source_value`.
  numeric_claim_check: {read_text: false}
  # content_integrity and sensitive_data stay as in `default`.
  claim_support: {role: unused}
  source_coverage: {role: unused}
  source_admission: {role: unused}
  action_claims: {role: unused}
  run_contract: {role: unused}
  quotations: {role: unused}
  promissory_language: {role: unused}
  names: {role: unused}
  relevance: {role: unused}
