"""A Python function from a list of texts to their labels or scores."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from wordflip.data.label_sets import Label
from wordflip.errors import InputError, ModelError, describe_error
from wordflip.text import Input
from wordflip.victims.base import Victim
from wordflip.victims.predictions import UNDECLARED, OutputFormat, parse_predictions


class FunctionVictim(Victim):
    batch_invariant = False

    def __init__(
        self, predict: Callable[[list[Input]], Any], output_format: OutputFormat = UNDECLARED
    ) -> None:
        self._predict, self._output_format = predict, output_format
        if output_format.is_multi_label:
            self.is_multi_label, self.indexed, self.classes = True, True, output_format.classes
        self.identity = f"py:{getattr(predict, '__name__', type(predict).__name__)}"

    def labels(self, inputs: Sequence[Input]) -> list[Label | None]:
        try:
            output = self._predict(list(inputs))
            if isinstance(output, Iterator):
                output = list(output)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise ModelError(
                f"The model raised {describe_error(error)}. It must take a list of texts (a pair "
                "is a "
                "tuple) and return a list of labels."
            ) from error
        return parse_predictions(output, len(inputs), self._output_format)
