"""Known column and class names."""

import re
from collections.abc import Sequence


def _split_names(spaced: str) -> set[str]:
    return set(spaced.split())


# Tiers in priority order: "text" before "review", and "label" before "category".
TEXT = (
    _split_names("text texts 文本"),
    _split_names(
        "sentence sentences review reviews reviewtext reviewbody content body utterance utterances "
        "message messages comment comments commenttext tweet tweets tweettext fulltext document "
        "phrase feedback sms input inputs inputtext texte texto 评论 内容 句子 评论内容"
    ),
    _split_names("question query prompt post description headline title abstract summary"),
)
LABEL = (
    _split_names("label labels 标签"),
    _split_names("goldlabel truelabel gold groundtruth classlabel labeltext labelname"),
    _split_names(
        "class classindex target y sentiment polarity intent emotion category topic 情感 类别 分类"
    ),
)
LABEL_SETS = _split_names("tags intents categories topics emotions classes")
"""Names of a column that may hold each row's label set."""
PAIRS = (
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("sentencea", "sentenceb"),
    ("text1", "text2"),
    ("texta", "textb"),
    ("text", "textpair"),
    ("question1", "question2"),
    ("question", "sentence"),
)
KNOWN = frozenset[str]().union(*TEXT, *LABEL, *PAIRS)
UNAMBIGUOUS_TEXT = frozenset[str]().union(*TEXT[:2], *PAIRS)
CLASSES = _split_names("pos neg positive negative neutral entailment contradiction true false 0 1")

_METADATA = _split_names(
    "id idx index uuid guid no row unnamed date time timestamp created updated year month url link "
    "split fold note notes remark remarks 编号 序号 日期 时间"
)
_AMBIGUOUS = "rating|star|score|grade|pred|prob|confidence|lang|source|author|user|评分"


def normalize_name(name: str) -> str:
    """Map "Review Text", "review_text" and "reviewText" to one key."""
    return re.sub(r"[\s_.\-\ufeff]+", "", name).casefold()


def normalize_requested(requested: Sequence[str]) -> set[str]:
    """Return the normalized names in `requested`, without column numbers."""
    return {normalize_name(name) for name in requested if not name.strip().isdigit()}


def is_metadata(name: str) -> bool:
    """Whether `name` denotes row metadata, such as an ID or a date."""
    words = set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))
    return bool(words & _METADATA) and not any(words & tier for tier in LABEL)


def is_ambiguous(name: str) -> bool:
    """Whether `name` denotes a rating, prediction or source, which may not be the label."""
    return bool(re.search(_AMBIGUOUS, name.casefold()))
