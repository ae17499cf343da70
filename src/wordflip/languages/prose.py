"""Which character spans of a text are not prose. No edit of any kind may touch one.

Every pattern that can fail after reading ahead is bounded, or stops where its next attempt would
start, so the time is linear in the length of the text.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

import regex

from wordflip.errors import InputError
from wordflip.languages.function_words import is_function_word
from wordflip.text import Span

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

COMPLEX_SCRIPT = r"\p{Line_Break=SA}"  # Thai, Lao, Khmer and Burmese.
UNSPACED = rf"{COMPLEX_SCRIPT}\p{{Han}}\p{{Hiragana}}\p{{Katakana}}ーｰﾞﾟ"
LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}\ufe0f\u20e3]]"
PATTERN_TIMEOUT_SECONDS = 5

_NAME = rf"[{LETTER}_]"
_URL_CHARACTER = r"""[^\s<>"“”`\p{Han}\u3000-\u303f\uff00-\uffef]"""
_URL_TAIL = rf"(?:[.,;:!?'’)\]]*+(?:[{_URL_CHARACTER}--[.,;:!?'’)\]]]|(?<=[/\\=])\p{{Han}}++))++"
_PATH_ROOT = r"(?:[A-Za-z]:[\\/]|\\\\|(?:~|\.\.?)?[\\/])"
_FLAGS = regex.VERBOSE | regex.VERSION1

# Constructs with an opening delimiter. They may contain whitespace.
_DELIMITED_HINT = re.compile(r"[`~<{\[\\/]")
_DELIMITED = regex.compile(
    rf"""
      ```++ (?s: .*? ) ```++
    | (?: ` (?<![^\n]`) `` | ~ (?<![^\n]~) ~~ ) \w*+ \r?\n (?s: .*? ) (?: ~~~++ | \Z )
    | ` (?<![A-Za-z`]`) (`?+) (?!\s) [^`\n]++ (?<!\s) ` \1   # excludes don`t and `` quotes ''
    | ` (?<![^\s(]`) [ ] [^`'\n]++ ` (?!\S*`)
    | < ((?i: code | pre | script | style | kbd )) \b (?s: (?!</?\2\b) . )*+ </\2>
    | <!-- (?s: (?!<!--|-->) . )*+ -->
    | < [!?] [^<>]*+ >
    | </? [A-Za-z] [\w:.-]*+
      (?: \s++ [\w:.@-]++ (?: \s*+=\s*+ (?: "[^"<]*+" | '[^'<]*+' | [^\s<>]++ ) )? )*+ \s*+ /?>
    | <[%|] [^<>\n]*+ >
    | \{{\{{ [^{{}}]*+ \}}\}} | \$? \{{ [^{{}}\n]*+ \}}
    | \[\[ [^\[\]\n]*+ \]\] | \[ [A-Z] [A-Z0-9_ ]++ \]
    | \[ /? (?: [biu] | url | img | quote | code | color | size ) (?: =[^\[\]\n]*+ )? \]
    | \]\( [^\s()]++ \)                                      # the target of a Markdown link
    | " {_PATH_ROOT} \w [^"\n]*+ "
    | / (?<![^\s~(]/) (?: [\w.-]++ (?: [ ][A-Z][\w.-]*+ ){{0,3}}+ / )++ (?: {_URL_TAIL} )?
    | (?: : (?<=\b[A-Za-z]:) | \\ (?<!\S\\) ) \\             # Windows directories with spaces
      (?: [\w.()$-]++ (?: [ ][\w.()-]++ ){{0,3}}+ \\ )++ (?: {_URL_TAIL} )?
    """,
    _FLAGS,
)
# All other constructs lie within one whitespace-delimited chunk. Few chunks need the full pattern.
_CHUNK = re.compile(r"(?<!\S)(?=\S*?(?:[@#$%&/\\_=\d]|[.:]\w|[a-z][A-Z]|\w\(|--\w))\S+")
_INLINE = regex.compile(
    rf"""
      (?<!{_NAME}) (?:
        (?i: [a-z][a-z0-9+]{{0,15}}+:// | www\. | mailto: | tel:(?=[+\d]) ) {_URL_TAIL}
      | (?: {_NAME} | [.%+'-] (?<={_NAME}.) ){{1,64}}+ @ {LETTER} (?: [.-]?{LETTER} )*+
      | [A-Za-z]: [\\/] {_URL_TAIL}
      | [#$] [A-Za-z_] {_NAME}*+ (?: [\\/] {_URL_TAIL} )?
      | : [a-z] [a-z0-9_]++ : (?!{_NAME})
      | % [A-Za-z_]\w++ % | % (?: \d\$ )? [sd] \b
      )
    | (?<![^\s(\["'“‘=:>,，：\p{{Han}}]) {_PATH_ROOT} (?=\.?{_NAME}) {_URL_TAIL}
    | (?<![^\s(\["']) -- [a-z] [a-z0-9-]++ (?: = {_URL_TAIL} )?
    | @ (?: {_NAME} | [.-]{LETTER} )++
    | @ [\p{{Han}}\w-]{{1,20}}+ (?= [\s:：] | $ )            # a Chinese name ends at a space
    | & (?: [A-Za-z][A-Za-z0-9]{{1,31}}+ | \#[xX]?[0-9A-Fa-f]{{1,7}}+ ) ;
    | %\( \w++ \)[sdf]
    | (?P<compound>
        (?: (?<![^\s(\["'*]) \. )? {_NAME}++
        (?: (?: [-./\\@=] | :: | (?<=\d)[,:](?=\d) ) (?![a-z]{{1,16}}+:// | www\.) {_NAME}++ )*+
        (?: \( (?!e?s\)|ish\)|e?d\)) [\w,.'"=]*+ \) | :\d{{2,5}}+(?=/) )?
      )
    """,
    _FLAGS,
)
_COMPOUND_SUFFIX = regex.compile(
    rf"""(?::\d++)?(?:[/\\]|[?#](?=\w++=)|\#)(?:{_URL_TAIL})?|\([^\s()]*+\)|['’]s\b""",
    regex.VERSION1,
)
_IDENTIFIER = re.compile(
    r"[^\W_]_++[^\W_]|^__\w+__$|[@=(]|::|:\d+$|[A-Za-z]-?\d|\d[A-Za-z]"
    r"|[a-z][A-Z][a-z]|[a-z]{2}[A-Z]",
    re.ASCII,
)
_URL_CUE = re.compile(r"\b(?:at|on|from|to|via|see|visit|try|open|check|site|website):? $", re.I)
_NEXT_WORD = re.compile(r"['’]\w|,? +\w")
_EXTENSIONS = """
txt csv tsv json jsonl xml yaml yml toml ini cfg conf env log md rst pdf doc docx xls xlsx ppt pptx
odt rtf epub htm html css js jsx ts tsx py ipynb rb php java cpp cs rs sh bat sql db exe dll msi dmg
apk iso jar bin dat bak tmp zip rar tar gz png jpg jpeg gif svg webp heic bmp tiff psd wav flac ogg
avi mov mkv webm pem crt eml parquet pkl gitignore bashrc local internal localhost
"""
_COMMON_DOMAINS = "com org net edu gov info online site shop store tech blog cloud"
_KNOWN_SUFFIXES = frozenset(f"{_EXTENSIONS} {_COMMON_DOMAINS}".split())
_SHORT_WORDS = "new top buy fun win run eat day hot wow pay got bad man car dog lol fit ice red"
_WORD_DOMAINS = frozenset(_SHORT_WORDS.split())
_DIRECTORIES = "r u src lib bin usr var tmp docs tests dist assets scripts config api origin"
_PATH_PREFIXES = frozenset(_DIRECTORIES.split())


def find_non_prose_spans(content: str) -> list[Span]:
    """Addresses, paths, code, markup, placeholders and identifiers, sorted and disjoint."""
    spans = [span for chunk in _CHUNK.finditer(content) for span in _scan_chunk(content, chunk)]
    if _DELIMITED_HINT.search(content):
        spans += (match.span() for match in _DELIMITED.finditer(content))
    return merge_spans(spans)


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Sort spans, join those that overlap and drop empty ones."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif start < end:
            merged.append((start, end))
    return merged


def _scan_chunk(content: str, chunk: re.Match[str]) -> Iterator[Span]:
    end = chunk.start()
    while match := _INLINE.search(content, end, chunk.end()):
        start, end = match.span()
        if match["compound"]:
            if not _is_non_prose(content, start, end):
                continue
            if suffix := _COMPOUND_SUFFIX.match(content, end, chunk.end()):
                end = suffix.end()
        yield start, end


def _is_non_prose(content: str, start: int, end: int) -> bool:
    """Whether words joined by punctuation are an identifier, a path, a file name or a host."""
    compound = content[start:end]
    if not any(map(str.isalpha, compound)):
        return False
    if _IDENTIFIER.search(compound):
        return True
    segments = re.split(r"[/\\]", compound)
    has_trailing_slash = content.startswith(("/", "\\"), end)
    if len(segments) + has_trailing_slash > 2 and not all(map(is_function_word, segments)):
        return True
    if len(segments) > 1 and segments[0] in _PATH_PREFIXES:
        return True
    labels = segments[0].split(".")
    if any(part.lower() in _KNOWN_SUFFIXES for name in segments for part in name.split(".")[1:]):
        return True
    if len(labels) < 2 or not labels[0]:
        return False
    if len(labels) > 2 and min(map(len, labels)) > 1 and not any(map(str.istitle, labels[1:])):
        return True
    domain = labels[-1].lower()
    if labels[-1].istitle() or not _load_suffix_list().publicsuffix(segments[0]):
        return False
    is_word = is_function_word(domain) or len(domain) > 3 or domain in _WORD_DOMAINS
    if not is_word or len(segments) > 1 or has_trailing_slash:
        return True
    # "on amazon.it" has a host name, and "ok.so i left" only lacks a space.
    has_cue = _URL_CUE.search(content, max(0, start - 10), start)
    return bool(has_cue or not _NEXT_WORD.match(content, end))


@cache
def _load_suffix_list() -> PublicSuffixList:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(only_icann=True, accept_unknown=False)


def compile_protect_pattern(item: str) -> regex.Pattern[str]:
    """Compile one value of `--protect`: a word, a phrase or re:PATTERN."""
    if item.startswith("re:"):
        try:
            return regex.compile(item.removeprefix("re:"))
        except regex.error as error:
            raise InputError(
                f"Cannot protect {item}: {error}. Fix the regular expression, or drop `re:` "
                "to protect the words as written."
            ) from error
    phrase = r"\s++".join(regex.sub("['’]", "['’]", regex.escape(word)) for word in item.split())
    # Chinese has no spaces, so only a letter next to a letter is the middle of a word.
    boundary = rf"(?!(?<={LETTER}){LETTER})"
    return regex.compile(f"{boundary}(?i:{phrase}){boundary}", regex.VERSION1)


def find_pattern_spans(pattern: regex.Pattern[str], content: str) -> list[Span]:
    try:
        return [m.span() for m in pattern.finditer(content, timeout=PATTERN_TIMEOUT_SECONDS)]
    except TimeoutError as error:
        raise InputError(
            f"The protected pattern {pattern.pattern} took over {PATTERN_TIMEOUT_SECONDS} seconds "
            "on one row. Simplify it: nested quantifiers are the usual cause."
        ) from error
