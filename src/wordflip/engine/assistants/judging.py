"""Flip validation that ends with the judge's verdict."""

from wordflip.constraints.base import ConstraintViolation
from wordflip.constraints.judge import (
    JUDGE_REJECTION,
    NO_VERDICT,
    build_judge_prompt,
    parse_verdict,
)
from wordflip.edits import EditableText
from wordflip.engine.assistants.client import AssistantClient
from wordflip.engine.oracle import Oracle
from wordflip.engine.scheduler import BatchCoroutine
from wordflip.engine.validator import FlipValidator
from wordflip.text import EditSet
from wordflip.transformations.editor import Editor
from wordflip.transformations.function import FunctionTransformation


class JudgingValidator(FlipValidator):
    """The judge costs requests, so it reads only the flips that every other constraint accepts."""

    def __init__(self, editor: Editor, oracle: Oracle, judge: AssistantClient) -> None:
        super().__init__(editor, oracle)
        self._judge = judge

    def validate(
        self, text: EditableText, edits: EditSet
    ) -> BatchCoroutine[ConstraintViolation | None]:
        violation = yield from super().validate(text, edits)
        sources = (text.get_source(*edit) for edit in edits.items())
        if violation or all(isinstance(source, FunctionTransformation) for source in sources):
            return violation
        prompt = build_judge_prompt(text.original, text.describe(edits))
        [completion] = yield from self._judge.fetch_completions([prompt])
        if (verdict := parse_verdict(completion or "")) is None:
            return ConstraintViolation(NO_VERDICT)
        positions = list(edits) if len(edits) == 1 else ()
        return None if verdict else ConstraintViolation(JUDGE_REJECTION, positions)
