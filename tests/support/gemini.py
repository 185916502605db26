import json

from tests.support.loopback import Loopback


class Gemini(Loopback):
    """Speaks `generateContent`.

    Set `reply` to a function of the request's JSON. It returns the model's text, a list of parts,
    an HTTP error status, or the raw bytes of the response.
    """

    def __init__(self, reply=lambda request: 500):
        self.reply, self.requests = reply, []

    def environment(self):
        return {
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GOOGLE_API_KEY": "unused",
            "GOOGLE_GENAI_USE_ENTERPRISE": "0",
        }

    def handle(self, path, body):
        self.requests.append(request := json.loads(body))
        reply = self.reply(request)
        if isinstance(reply, bytes):
            return 200, reply
        if isinstance(reply, int):
            return reply, json.dumps({"error": {"code": reply, "message": body.decode()}}).encode()
        content = {"role": "model", "parts": [{"text": reply}] if isinstance(reply, str) else reply}
        return 200, json.dumps({"candidates": [{"content": content, "finishReason": "STOP"}]}).encode()


def asked(request):
    """The answers that a planner's request shows."""
    return json.loads(request["contents"][0]["parts"][0]["text"])["answers"]


def choosing(choose):
    """A reply that plans `choose(answer)` for each answer shown."""
    return lambda request: json.dumps(
        {"choices": [{"number": answer["number"], "checks": choose(answer)} for answer in asked(request)]}
    )
