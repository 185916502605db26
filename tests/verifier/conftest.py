from tests.support.verifiers import verifier  # noqa: F401
