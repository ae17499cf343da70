"""Grammar errors, as counted by the user's LanguageTool server."""

from collections.abc import Sequence

from wordflip.edits import split_windows
from wordflip.errors import InputError
from wordflip.languages import load_language
from wordflip.text import Edit, Text

WINDOW = 1000
"""Tokens sent at once, well under the 20,000 characters that a server allows by default."""


def count_added_errors(url: str, flips: Sequence[tuple[Text, Sequence[Edit]]]) -> list[int]:
    """Return each edited text's error count minus its original's."""
    import httpx2

    endpoint = url.rstrip("/").removesuffix("/check").removesuffix("/v2") + "/v2/check"

    def count_errors(text: Text, edits: Sequence[Edit]) -> int:
        forms = (
            {"text": window, "language": load_language(text.language).languagetool_code}
            for window in split_windows(text, edits, WINDOW)
        )
        responses = (client.post(endpoint, data=form).raise_for_status() for form in forms)
        return sum(len(response.json()["matches"]) for response in responses)

    try:
        with httpx2.Client(timeout=60) as client:
            return [count_errors(text, edits) - count_errors(text, []) for text, edits in flips]
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError, TypeError) as error:
        # The httpx2 message would include the URL, which may contain a password.
        raise InputError(
            f"The LanguageTool request failed ({type(error).__name__}). Check the server "
            "at the --languagetool address, such as http://localhost:8081, and run again with "
            "the same --out."
        ) from None
