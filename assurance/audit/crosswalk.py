"""Where an assessor might use each kind of evidence. It is this project's reading, and certifies nothing."""

from typing import NamedTuple

CAVEAT = (
    "An aid to finding evidence, not a statement of compliance. It names related clauses, and does not "
    "say that any is met; check each against the edition that binds you."
)


class ControlMapping(NamedTuple):
    evidence: str
    nist_ai_rmf_1_0: str
    owasp_llm_2025: str
    owasp_agentic_2026: str
    iso_42001_annex_a: str
    mitre_atlas: str


FRAMEWORKS = ("NIST AI RMF 1.0", "OWASP LLM 2025", "OWASP Agentic 2026", "ISO/IEC 42001", "MITRE ATLAS")
CROSSWALK = (
    ControlMapping(
        "Answers checked against their sources", "MEASURE 2.5", "LLM09", "ASI09", "A.6.2.6", "AML.T0067"
    ),
    ControlMapping("Sensitive data stopped", "MEASURE 2.10", "LLM02", "", "A.9.2", "AML.T0057"),
    ControlMapping(
        "Tool and model calls ruled on", "MANAGE 4.1", "LLM06", "ASI02", "A.9.4", "AML.T0053, AML.T0086"
    ),
    ControlMapping("Human review and refused overrides", "MAP 3.5", "LLM06", "ASI03, ASI09", "A.9.2", ""),
    ControlMapping("Random audit with an error bound", "MEASURE 2.4", "LLM09", "", "A.6.2.6", ""),
    ControlMapping("The stop switch", "MANAGE 2.4", "", "ASI10", "A.6.2.6", ""),
    ControlMapping("A signed ledger of decisions and policies", "MEASURE 2.8", "", "", "A.6.2.8", ""),
)
