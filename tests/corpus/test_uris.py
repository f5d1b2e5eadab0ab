import pytest

from cotrain import InputError
from cotrain_corpus.uris import check_no_secret


@pytest.mark.parametrize(
    "uri", ["s3://id:sec?ret@b/x", "s3://id:sec/ret@b/x", "HTTPS://token@h/x", "abfs://c/x?sig=1"]
)
def test_a_secret_in_a_uri_is_refused(uri):
    with pytest.raises(InputError, match="may not hold"):
        check_no_secret(uri)


@pytest.mark.parametrize("uri", ["abfs://box@account/x", "s3://b/a@b?endpoint_override=h:1"])
def test_an_at_sign_need_not_be_one(uri):
    assert check_no_secret(uri) is None
