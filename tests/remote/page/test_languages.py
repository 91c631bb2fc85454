"""Every language has all that the page and the daemon can say."""

import re

import pytest

from feedctl.remote.page.document import CATALOGUES, SOURCE_LANGUAGE, catalogue, language_for, languages
from remote.page.phrases import daemon_phrases, missing, page_phrases

OTHERS = sorted(languages() - {SOURCE_LANGUAGE})


@pytest.mark.parametrize("language", OTHERS)
def test_nothing_lacks_a_translation_and_none_is_left_over(language):
    assert missing(language) == []
    assert catalogue(language, "page").keys() <= page_phrases().keys()


def test_the_rewordings_are_of_things_that_the_daemon_still_says():
    assert catalogue(SOURCE_LANGUAGE, "daemon").keys() <= daemon_phrases().keys()


@pytest.mark.parametrize("language", sorted(languages()))
def test_a_translation_uses_only_values_that_it_is_given(language):
    for english, words in (pair for name in CATALOGUES for pair in catalogue(language, name).items()):
        places = re.findall(r"\{(\d?)\}", words)
        if all(places):
            assert all(1 <= int(place) <= english.count("{}") for place in places), english
        else:
            assert places == [""] * english.count("{}"), english


@pytest.mark.parametrize(
    ("header", "language"),
    [
        ("zh-CN,zh;q=0.9,en;q=0.8", "zh"),
        ("fr-CH, fr;q=0.9, zh;q=0.8", "zh"),
        ("en-US,zh;q=0.9", "en"),
        ("../x", "en"),
    ],
)
def test_the_browsers_first_known_language_is_chosen(header, language):
    assert language_for(header) == language
