import logging
import pickle

import pytest

from bpexp.common.log import get_logger
from bpexp.errors import InputError
from bpexp.i18n import RenderedMessage, get_language, join_messages, pluralise, translate, use_language

BILINGUAL = RenderedMessage({"en": "network", "zh": "网络"})


def test_str_follows_the_active_language_which_is_then_restored():
    with pytest.raises(KeyError), use_language("zh"):
        assert str(BILINGUAL) == "网络"
        raise KeyError
    assert get_language() == "en"
    assert str(BILINGUAL) == "network"


def test_arguments_are_rendered_in_the_same_language():
    message = translate("{part}: {error}", part=BILINGUAL, error=InputError(BILINGUAL))
    assert message.render("en") == "network: network"
    assert message.render("zh").count("网络") == 2


def test_arguments_are_never_parsed_as_templates():
    assert str(translate("<{name}>", name="{0.__class__} %s")) == "<{0.__class__} %s>"


@pytest.mark.parametrize(("count", "expected"), [(0, "0 rows"), (1, "1 row"), (1030, "1,030 rows")])
def test_plural_form_follows_the_count(count, expected):
    assert str(pluralise("{count:,} row", "{count:,} rows", count)) == expected


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ((BILINGUAL, "", BILINGUAL), "网络网络"),
        ((BILINGUAL, "RMSE", BILINGUAL), "网络 RMSE 网络"),
        ((BILINGUAL, "/data/a.csv"), "网络 /data/a.csv"),
        (("完成。", "RMSE"), "完成。RMSE"),
    ],
)
def test_chinese_has_spaces_only_beside_latin_text(parts, expected):
    assert join_messages(*parts).render("zh") == expected


def test_chinese_adds_no_space_inside_a_path_or_quotes():
    message = translate('"{directory}/{name}"', directory="数据", name="水泥")
    assert message.render("zh") == '"数据/水泥"'


def test_message_survives_pickling():
    message = translate("<{part}>", part=BILINGUAL)
    assert pickle.loads(pickle.dumps(message)) == message


def test_logger_prints_in_the_active_language_and_can_be_silenced(capsys):
    logger = get_logger("bpexp.example")
    with use_language("zh"):
        logger.info(BILINGUAL)
    assert capsys.readouterr().err == "网络\n"
    logging.getLogger("bpexp").setLevel(logging.ERROR)
    try:
        logger.info(BILINGUAL)
    finally:
        logging.getLogger("bpexp").setLevel(logging.INFO)
    assert capsys.readouterr().err == ""
