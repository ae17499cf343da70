"""The `bayes` method: its settings, and a stateful learner per shard."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from wordflip.methods.base import Corpus, Example, Learner
from wordflip.methods.bayes.kinds_learner import KindsLearner
from wordflip.methods.bayes.learner import ProbitLearner
from wordflip.methods.bayes.settings import BayesSettings


@dataclass(frozen=True)
class Bayes(BayesSettings, Learner):
    name = "bayes"
    transfers = True
    embeds_every_option = False

    def start_shard(self, examples: Sequence[Example], corpus: Corpus) -> Learner:
        if all(example.text.has_only_substitutions for example in examples):
            return ProbitLearner(examples, self)
        return KindsLearner(examples, self)

    def _require_shard(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("Call this method on the learner that Bayes.start_shard returns.")

    passes = learn = searcher = _require_shard
