"""A kind of edit from outside the package. Use it with --kinds py:examples/hedge.py:Hedge."""

from wordflip.transformations import EditSite, Transformation


class Hedge(Transformation):
    """Inserts a hedge after "is" or "was"."""

    name = "hedge"

    def propose_edits(self, text):
        for word, token in zip(text.words, text.tokens, strict=True):
            if word in ("is", "was"):
                yield EditSite(token.field, token.end, token.end, [", I think,", ", it seems,"])
