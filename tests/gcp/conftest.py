from tests.support.google import no_credentials  # noqa: F401
