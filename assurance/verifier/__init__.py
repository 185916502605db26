"""Ask a verifier about an answer's claims. It gives evidence; the checks test it, and the router decides."""

from assurance.verifier.prompt import parse_reply, prompt_text

__all__ = ["parse_reply", "prompt_text"]
