import pytest

from cotrain import InputError
from cotrain_sweep.data.preparation.text import analyser
from cotrain_sweep.spec.dataset import Dataset


@pytest.mark.parametrize(
    ("keys", "text", "terms"),
    [
        ({"language": "German", "stem": True}, "Die Häuser und das Haus", ["haus", "haus"]),
        ({"language": "ru"}, "Кошка и собака", ["кошка", "собака"]),
        ({"stop_words": ["Chat"]}, "the chat cafe\u0301", ["the", "café"]),
        ({"stop_words": False}, "हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ({"characters": 2}, "天气好，3点", ["天", "气", "好", "天气", "气好", "点"]),
        ({"html": True}, "<b class='bold'>fish</b> &amp; chips", ["fish", "chips"]),
    ],
)
def test_terms_in_other_languages_and_scripts(keys, text, terms):
    assert analyser(Dataset(source="x", **keys))(text) == terms


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"language": "germn"}, 'Did you mean "german"'),
        ({"language": "zh", "stem": True}, "no stemmer"),
    ],
)
def test_an_unknown_language_is_explained(keys, message):
    with pytest.raises(InputError, match=message):
        analyser(Dataset(source="x", **keys))
