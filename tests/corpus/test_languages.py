from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cotrain import InputError
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.preparation import word_counts
from cotrain_corpus.preparation.word_counts import make_analyser


@pytest.mark.parametrize(
    ("keys", "sentence", "terms"),
    [
        ({"language": "German", "stem": True}, "Die Häuser und das Haus", ["haus", "haus"]),
        ({"language": "ru"}, "Кошка и собака", ["кошка", "собака"]),
        ({"stop_words": ["Chat"]}, "the chat cafe\u0301", ["the", "café"]),
        ({"stop_words": False}, "हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ({"characters": 2}, "天气好，3点", ["天", "气", "好", "天气", "气好", "点"]),
        ({"html": True}, "<b class='bold'>fish</b> &amp; chips", ["fish", "chips"]),
    ],
)
def test_terms_in_other_languages_and_scripts(keys, sentence, terms):
    assert make_analyser(Dataset(source="x", **keys))(sentence) == terms


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"language": "germn"}, 'Did you mean "german"'),
        ({"language": "zh", "stem": True}, "no stemmer"),
    ],
)
def test_an_unknown_language_is_explained(keys, message):
    with pytest.raises(InputError, match=message):
        make_analyser(Dataset(source="x", **keys))


@given(
    st.lists(st.text("abΣσé\u0301ि天_1<>&;' \t\n\u00a0\x1c", max_size=30), min_size=1, max_size=9),
    st.sampled_from([{}, {"stem": True}, {"characters": 2}, {"html": True}, {"ngrams": 2}]),
)
def test_counting_by_pieces_gives_the_terms_of_each_whole_text(texts, keys):
    texts, dataset = [*texts, "lone \ud800 half"], Dataset(source="x", min_df=1, **keys)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(word_counts, "TEXTS_AT_A_TIME", 4)
        counts, terms = word_counts.count_terms(texts, dataset)
    counted = [
        {term: n for term, n in zip(terms, row, strict=True) if n} for row in counts.toarray()
    ]
    assert counted == [Counter(make_analyser(dataset)(text)) for text in texts]
    assert terms == sorted(terms)
