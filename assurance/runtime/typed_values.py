"""The sensitive values that a user has typed in a session, so that a repeat with no label is masked too.

No store has the values, and a digest of a PIN would reveal it. So a stored message gives only the form of
each value, such as "4 digits". A process that did not see the value masks every value of that form.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from assurance.checks.sensitive_data import Settings, certain_hits
from assurance.text.sensitive import Hit, PlainText
from assurance.text.sensitive.repeats import KnownValues
from assurance.text.sensitive.replies import requested

_ANY_REQUEST = "Please enter your password, PIN and Social Security number."


@dataclass
class TypedValues:
    """What one process knows of one session."""

    values: KnownValues = field(default_factory=KnownValues)
    stored_forms: Counter[str] = field(default_factory=Counter)
    """The forms that this process gave to the session's store."""

    def read(self, text: str, request: str, forms: Iterable[str], settings: Settings) -> list[Hit]:
        """Learn a message's sensitive values, and return the hits that only its session shows.

        `request` is the agent's last text, and `forms` are those of the session's stored messages.
        """
        if unknown := Counter(forms) - self.stored_forms:
            self.values.learn(
                text, [hit for hit in requested(_ANY_REQUEST, text) if _form(text, hit) in unknown]
            )
        hits = [*requested(request, text), *self.values.find(text)]
        self.values.learn(text, [*hits, *certain_hits("", text, settings)])
        return hits

    def forms_to_store(self, text: str) -> list[str]:
        """Return the forms of the values in a message that was read. A card number needs none to be found."""
        forms = sorted({_form(text, hit) for hit in self.values.find(text) if hit.kind != "card"})
        self.stored_forms.update(forms)
        return forms


def _form(text: str, hit: Hit) -> str:
    value = PlainText(text[slice(*hit.span)]).text
    digits = value.replace(" ", "").replace("-", "").replace(".", "")
    return f"{len(digits)} digits" if digits.isdigit() else f"{len(value)} characters"
