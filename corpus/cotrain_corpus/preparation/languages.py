"""Stop words and stemmers, by a language's English name or ISO 639-1 code."""

from collections.abc import Callable
from functools import cache

import stopwordsiso
from nltk.stem.snowball import SnowballStemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from cotrain_core.common.errors import InputError, suggestion
from cotrain_corpus.dataset import SHORT_LIST

_NAMES = """
af afrikaans ar arabic bg bulgarian bn bengali br breton ca catalan cs czech da danish de german
el greek en english eo esperanto es spanish et estonian eu basque fa persian fi finnish fr french
ga irish gl galician gu gujarati ha hausa he hebrew hi hindi hr croatian hu hungarian hy armenian
id indonesian it italian ja japanese ko korean ku kurdish la latin lt lithuanian lv latvian
mr marathi ms malay nl dutch no norwegian pl polish pt portuguese ro romanian ru russian sk slovak
sl slovenian so somali st sotho sv swedish sw swahili th thai tl tagalog tr turkish uk ukrainian
ur urdu vi vietnamese yo yoruba zh chinese zu zulu
""".split()  # noqa: SIM905
CODES = dict(zip(_NAMES[1::2], _NAMES[::2], strict=True))
# Articles, conjunctions, prepositions and forms of "be" and "have". Longer lists also drop question
# words, negations and personal pronouns, which in short texts may be all that tells the class.
SHORT_ENGLISH_LIST = frozenset(
    """
    about also am an and are as at be been being but by for from had has have if in into is it its
    of on or out over so than that the there these this those to up was were with
    """.split()  # noqa: SIM905
)


def _name(language: str) -> str:
    wanted = language.strip().casefold()
    return next((name for name, code in CODES.items() if code == wanted), wanted)


def stop_words(language: str) -> frozenset[str]:
    name = _name(language)
    if name == SHORT_LIST:
        return SHORT_ENGLISH_LIST
    if name not in CODES:
        raise InputError(
            f'dataset.stop_words: there is no list for "{language}". {suggestion(name, CODES)} '
            "Or give a list of your own, or false."
        )
    return frozenset(
        ENGLISH_STOP_WORDS if name == "english" else stopwordsiso.stopwords(CODES[name])
    )


def stemmer(language: str) -> Callable[[str], str]:
    if _name(language) not in SnowballStemmer.languages:
        known = ", ".join(SnowballStemmer.languages)
        raise InputError(f'dataset.stem: there is no stemmer for "{language}", only for {known}.')
    return cache(SnowballStemmer(_name(language)).stem)
