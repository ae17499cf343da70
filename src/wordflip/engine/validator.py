"""Flip validation as a batch processor, so that the flips of many rows are validated at once."""

from collections.abc import Sequence

from wordflip.constraints.base import ConstraintViolation
from wordflip.edits import EditableText
from wordflip.engine.oracle import Oracle
from wordflip.engine.scheduler import BatchCoroutine
from wordflip.text import EditSet
from wordflip.transformations.base import Flip
from wordflip.transformations.editor import Editor


class FlipValidator:
    batch_size = 256
    concurrency = 1

    def __init__(self, editor: Editor, oracle: Oracle) -> None:
        self._editor, self._oracle = editor, oracle
        self._violations: dict[bytes, ConstraintViolation | None] = {}

    def validate(
        self, text: EditableText, edits: EditSet
    ) -> BatchCoroutine[ConstraintViolation | None]:
        key = b"%d" % id(text)  # A row awaits one validation at a time.
        yield self, {key: (text, edits)}
        return self._violations.pop(key)

    def get_length(self, flip: Flip) -> int:
        return len(flip[0])

    def count_items(self, item_count: int) -> None:
        """Validation costs no queries."""

    def process_batch(self, flips: Sequence[Flip]) -> list[ConstraintViolation | None]:
        with self._oracle.restore_blas_threads():
            return self._editor.validate_flips(flips)

    def record_outputs(
        self, batch: dict[bytes, Flip], violations: Sequence[ConstraintViolation | None]
    ) -> None:
        self._violations.update(zip(batch, violations, strict=True))
